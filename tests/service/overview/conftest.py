import pytest

from tests.control.conftest import store as store
from tests.service.overview.watch import Watch


@pytest.fixture
def watch(store):
    return Watch(store)
