from contextlib import ExitStack

import pytest

from qanat.connectors.cdc.mysql import barrier
from tests.connectors.cdc.mysql.helpers import Capture
from tests.connectors.jdbc.mysql.helpers import PRODUCTS


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    """A test's own statements have committed by the time that they return."""
    monkeypatch.setattr(barrier, "GRACE_SECONDS", 0)


@pytest.fixture(params=PRODUCTS)
def db(request, new_database):
    """A database on MySQL, then one on MariaDB."""
    return new_database(request.param)


@pytest.fixture
def without_gtids(mysql):
    with mysql.server.gtids(on=False):
        yield mysql


@pytest.fixture(params=[*PRODUCTS, "without_gtids"])
def any_db(request):
    """As `db`, and then one on a MySQL that has no GTIDs."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def capture():
    """`capture(database, *tables)` follows those tables from now on."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(Capture(*args, **options))
