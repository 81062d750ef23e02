from contextlib import closing

import pytest

from tests.support.cli import Qanat


@pytest.fixture(scope="module")
def shared_qanat(tmp_path_factory):
    """Five nodes take long to start, so a module's tests share them."""
    with closing(Qanat(tmp_path_factory.mktemp("cluster"))) as qanat:
        yield qanat


@pytest.fixture
def nodes(shared_nodes):
    yield shared_nodes.heal()
    print(shared_nodes.logs())  # Shown only for a failure.
    shared_nodes.check_logs()
