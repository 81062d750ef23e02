"""The worker's own disk. It uses the system's calls, since exactly-once needs `fsync` and a true rename."""

from __future__ import annotations

import errno
import io
import logging
import os
import shutil
import socket
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from qanat.connectors.local_paths import missing_path_fix
from qanat.connectors.storage.contract import Entry, NewFile, Storage
from qanat.connectors.storage.options import local_path
from qanat.model.confinement import Confinement
from qanat.model.errors import JobError, TransientError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

log = logging.getLogger(__name__)

_BUFFER_BYTES = 1 << 18
_FIXES = {
    errno.ENOENT: missing_path_fix(),
    errno.EACCES: "give the account that runs Qanat access to it",
    errno.EPERM: "give the account that runs Qanat access to it",
    errno.EROFS: "choose a path that can be written",
    errno.ENOTDIR: "a file stands where a folder is needed; choose another path",
    errno.EEXIST: "a file stands where a folder is needed; choose another path",
    errno.EISDIR: "a folder stands where a file is needed; choose another path",
    errno.ENAMETOOLONG: "shorten the name, or the value that it is made from",
    errno.ELOOP: "mend the link, which leads round in a circle",
}
"""For the errors that will not pass by themselves."""


@contextmanager
def _explained(doing: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause, number = f"cannot {doing} it: {error.strerror or error}", error.errno or 0
        if number in _FIXES:
            code = "COMMON-22" if number == errno.ENOENT else "COMMON-01"
            raise JobError(cause, at=path, fix=_FIXES[number], code=code) from None
        fix = "free some space, and resume the job" if number in (errno.ENOSPC, errno.EDQUOT) else None
        raise TransientError(cause, at=path, fix=fix, code="COMMON-01") from None
    except ValueError as error:  # A NUL in the path.
        raise JobError(f"cannot {doing} it: {error}", at=repr(path), code="COMMON-01") from None


class LocalStorage(Storage):
    missing_fix = missing_path_fix()

    def __init__(self) -> None:
        self._confinement = Confinement.from_environment()

    def resolve(self, path: str) -> str:
        return local_path(path)

    def identity(self, path: str) -> str:
        with _explained("look at", path):
            return f"file://{socket.gethostname()}{os.path.realpath(path)}".rstrip("/")

    def without_links(self, path: str) -> str:
        return os.path.realpath(path)

    def is_folder(self, path: str) -> bool:
        self._confinement.require_path(path)
        status = _status(path)
        return status is not None and stat.S_ISDIR(status.st_mode)

    def entry(self, path: str) -> Entry | None:
        self._confinement.require_path(path)
        status = _status(path)
        return Entry(path, status.st_size, status.st_mtime) if status and stat.S_ISREG(status.st_mode) else None

    def walk(self, folder: str, *, follows_links: bool = True) -> Iterator[Entry]:
        to_visit: list[tuple[str, frozenset[tuple[int, int]]]] = [(folder, frozenset())]
        while to_visit:
            path, above = to_visit.pop()
            self._confinement.require_path(path)
            with _explained("list", path):
                own = Path(path).stat()
                if (inode := (own.st_dev, own.st_ino)) in above:
                    continue
                children = [child.path for child in os.scandir(path) if not child.name.startswith(".")]
            for child in children:
                self._confinement.require_path(child)
                if (status := _status(child, follows_links)) is None:
                    if Path(child).is_symlink():
                        log.warning("%s is a link that leads nowhere", child)
                    continue
                if stat.S_ISDIR(status.st_mode):
                    to_visit.append((child, above | {inode}))
                elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    yield Entry(child, status.st_size, status.st_mtime)

    def prune(self, folder: str) -> None:
        self._confinement.require_tree(folder)
        below = []
        for parent, children, _ in os.walk(folder):
            children[:] = [name for name in children if not name.startswith(".")]
            below += [Path(parent, name) for name in children]
        for path in reversed(below):
            with suppress(OSError):
                path.rmdir()

    def open(self, path: str) -> BinaryIO:
        self._confinement.require_path(path)
        with _explained("read", path):
            return io.BufferedReader(_ExplainedFile(path), _BUFFER_BYTES)

    def make_folder(self, path: str) -> None:
        self._confinement.require_path(path)
        with _explained("make", path):
            missing = [folder for folder in (Path(path), *Path(path).parents) if not folder.is_dir()]
            for folder in reversed(missing):
                self._confinement.require_path(folder)
                folder.mkdir(exist_ok=True)
                _sync(folder.parent)

    def create(self, path: str) -> NewFile:
        self._confinement.require_path(path)
        with _explained("write", path):
            return _LocalFile(path)

    def move(self, source: str, target: str) -> None:
        self._confinement.require_tree(source)
        self._confinement.require_tree(target)
        with _explained("write", target):
            try:
                Path(source).replace(target)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                _move_between_disks(Path(source), Path(target))
            _sync(Path(target).parent)

    def remove(self, path: str) -> None:
        self._confinement.require_tree(path)
        with _explained("delete", path), suppress(FileNotFoundError, NotADirectoryError):
            if stat.S_ISDIR(Path(path).lstat().st_mode):
                _remove_folder(path)
            else:
                Path(path).unlink()

    def close(self) -> None:
        """Nothing is held."""


class _ExplainedFile(io.FileIO):
    def readinto(self, buffer: WriteableBuffer, /) -> int:
        with _explained("read", str(self.name)):
            return super().readinto(buffer)

    def readall(self) -> bytes:
        with _explained("read", str(self.name)):
            return super().readall()

    def write(self, data: ReadableBuffer, /) -> int:
        with _explained("write", str(self.name)):
            return super().write(data)


class _LocalFile(NewFile):
    def __init__(self, path: str) -> None:
        self._path = path
        self._file = _ExplainedFile(path, "w")
        self.stream = io.BufferedWriter(self._file, _BUFFER_BYTES)

    def complete(self) -> None:
        with _explained("write", self._path):
            self.stream.flush()
            os.fsync(self._file)
            self.stream.close()
            _sync(Path(self._path).parent)

    def abandon(self) -> None:
        with suppress(OSError):
            self._file.close()


def _status(path: str, follows_links: bool = True) -> os.stat_result | None:
    with _explained("look at", path):
        try:
            return Path(path).stat(follow_symlinks=follows_links)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                raise
    return None


def _remove_folder(path: str) -> None:
    # Whenever another process takes something first, `rmtree` gives up on the rest.
    while os.path.lexists(path):
        with suppress(FileNotFoundError):
            shutil.rmtree(path)


def _move_between_disks(source: Path, target: Path) -> None:
    # Named after its source, so that a second try takes over what a killed first one left.
    hidden = target.with_name(f".qanat-{uuid.uuid5(uuid.NAMESPACE_URL, str(source)).hex}")
    try:
        shutil.copyfile(source, hidden)
        _sync(hidden)
        hidden.replace(target)
    finally:
        hidden.unlink(missing_ok=True)
    _sync(target.parent)
    source.unlink()


def _sync(path: Path) -> None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except PermissionError:  # A drop box: a folder that may be written and not read.
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Some network file systems cannot sync a folder.
            raise
    finally:
        os.close(descriptor)
