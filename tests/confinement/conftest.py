import os
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass(frozen=True)
class Folders:
    inside: Path
    outside: Path
    home: Path
    key: Path


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """Confines this process to `inside`, which holds Qanat's home, its key, and `link`, which leads to `outside`."""
    inside, outside = tmp_path / "inside", tmp_path / "inside-not"
    made = Folders(inside, outside, inside / "own" / "home", inside / "keys" / "key")
    for folder in (made.home, made.key.parent, outside):
        folder.mkdir(parents=True)
    for file in (made.key, made.home / "store.db", outside / "private.txt"):
        file.write_text("private\n")
    (inside / "link").symlink_to(outside)
    settings = {
        "HOME": tmp_path,
        "QANAT_HOME": made.home,
        "QANAT_KEY_FILE": made.key,
        "QANAT_ALLOWED_PATHS": inside,
        "QANAT_ALLOWED_VARIABLES": "SHOP_*",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, os.fspath(value))
    return made
