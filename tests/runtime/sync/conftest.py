from contextlib import closing

import pytest

from tests.runtime.sync.jobs import Jobs
from tests.support.api import Api
from tests.support.cli import Qanat


@pytest.fixture(scope="session")
def sync_server(tmp_path_factory):
    with closing(Qanat(tmp_path_factory.mktemp("sync"))) as qanat:
        server = Api.start(qanat, "--slots", 4)
        yield server
        server.check_log()


@pytest.fixture
def jobs(sync_server):
    return Jobs(sync_server)
