import pytest

from tests.server.tls.material import Material


@pytest.fixture
def material(tmp_path):
    return Material(tmp_path / "tls")
