import os

import pytest

from tests.support.cli import plain_environment


@pytest.fixture(autouse=True)
def as_a_new_user(tmp_path, monkeypatch):
    for name in os.environ.keys() - plain_environment().keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("QANAT_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
