"""Says which process serves a cluster from a SEATUNNEL_HOME. The server keeps the file open and locked."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote

import psutil

from qanat.model.errors import QanatError
from qanat.model.nodes import Role

_SUFFIX = ".pid"


def logs_folder(seatunnel_home: Path) -> Path:
    return seatunnel_home / "logs"


def unwritable(path: Path, error: OSError) -> QanatError:
    fix = "start the server as a user who may write to this folder"
    return QanatError(f"cannot write this file: {error.strerror}", at=str(path), fix=fix)


@contextmanager
def claimed(seatunnel_home: Path, cluster_name: str, role: Role) -> Iterator[None]:
    path = _path(seatunnel_home, cluster_name, role)
    try:
        descriptor = _locked(path)
        os.ftruncate(descriptor, 0)
        os.write(descriptor, f"{os.getpid()}\n".encode())
    except BlockingIOError:
        fix = "stop it first with stop-seatunnel-cluster.sh"
        raise QanatError(
            f"a {'server' if role is Role.BOTH else role} of {cluster_name} is already running", at=str(path), fix=fix
        ) from None
    except OSError as error:
        raise unwritable(path, error) from None
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        os.close(descriptor)


def server_process(seatunnel_home: Path, cluster_name: str, role: Role) -> psutil.Process | None:
    """After a crash the number may have passed to a stranger, who will not have the file open."""
    path = _path(seatunnel_home, cluster_name, role)
    try:
        process = psutil.Process(int(path.read_text()))
        return process if any(Path(file.path) == path.resolve() for file in process.open_files()) else None
    except (FileNotFoundError, ValueError, OverflowError, psutil.NoSuchProcess):
        return None
    except (OSError, psutil.AccessDenied):
        if not _is_locked(path):
            return None
        raise QanatError("this server is another user's", at=str(path), fix="stop it as that user") from None


def running_clusters(seatunnel_home: Path) -> list[str]:
    paths = filter(_is_locked, logs_folder(seatunnel_home).glob(f"*{_SUFFIX}"))
    return sorted({unquote(path.stem.partition("+")[0]) for path in paths})


def _path(seatunnel_home: Path, cluster_name: str, role: Role) -> Path:
    stem = quote(os.fsencode(cluster_name), safe="") + ("" if role is Role.BOTH else f"+{role}")
    return logs_folder(seatunnel_home) / (stem + _SUFFIX)


def _locked(path: Path) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o644)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(descriptor).st_nlink:  # Or else a server that was stopping has removed it meanwhile.
            return descriptor
        os.close(descriptor)


def _is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError | PermissionError)
    return False
