import errno
import os
import tempfile
from pathlib import Path

import pytest

from qanat.connectors.storage.local import LocalStorage
from qanat.model.errors import TransientError


def test_a_path_may_be_relative_or_a_file_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    for spelling in ("a", f"file://{tmp_path}/a", f"file:{tmp_path}/a/"):
        assert LocalStorage().resolve(spelling) == f"{tmp_path}/a"


def test_a_file_is_moved_between_disks(tmp_path):
    if not Path("/dev/shm").is_dir() or Path("/dev/shm").stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("there is no second file system")
    (tmp_path / "a").write_bytes(b"old")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        Path(other, "staged").write_bytes(b"new")

        LocalStorage().move(f"{other}/staged", f"{tmp_path}/a")

        assert list(Path(other).iterdir()) == []
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"new"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_a_full_disk_may_pass():
    file = LocalStorage().create("/dev/full")
    file.stream.write(b"1")

    with pytest.raises(TransientError, match=f"{os.strerror(errno.ENOSPC)}.*\n  fix: free some space"):
        file.complete()
    file.abandon()


def test_a_pipe_is_not_listed_since_reading_it_would_never_end(tmp_path):
    os.mkfifo(tmp_path / "pipe")

    assert list(LocalStorage().walk(str(tmp_path))) == []
    assert LocalStorage().entry(f"{tmp_path}/pipe") is None
