import pytest

from tests.connectors.cdc.rig import Capture


@pytest.fixture(params=["postgres", "mysql", "mariadb"])
def capture(request, qanat, new_database):
    return Capture(qanat, new_database(request.param), new_database("postgres"))


@pytest.fixture(params=["postgres", "mysql"])
def either(request, qanat, new_database):
    """For what MySQL and MariaDB do alike."""
    return Capture(qanat, new_database(request.param), new_database("postgres"))


@pytest.fixture
def from_postgres(qanat, new_database):
    return Capture(qanat, new_database("postgres"), new_database("postgres"))


@pytest.fixture
def from_mysql(qanat, new_database):
    return Capture(qanat, new_database("mysql"), new_database("postgres"))
