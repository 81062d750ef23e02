import pytest

from tests.runtime.verifying.helpers import Verifier


@pytest.fixture
def verify(tmp_path):
    return Verifier(tmp_path)
