"""What SFTP and FTP have in common: an fsspec file system on one connection, and the ways a server says no."""

from __future__ import annotations

import socket
from abc import abstractmethod
from typing import BinaryIO, ClassVar, Literal, TypedDict

from fsspec import AbstractFileSystem

from qanat.connectors.storage.streams import Chunks
from qanat.model.errors import JobError, QanatError, TransientError


class Refusal(Exception):
    """The server has answered, in these words, and the connection is still good."""

    kind: ClassVar[type[QanatError]] = JobError
    fix: ClassVar[str] = "check the path, and what the account may do there"
    code: ClassVar[str] = "COMMON-01"


class Missing(Refusal):
    fix = "correct the path; one that does not start with / is below the folder where the account logs in"
    code = "COMMON-22"


class Denied(Refusal):
    fix = "give the account access to it, or choose another path"


class Unsupported(Refusal):
    fix = "allow that operation on the server"


class Failure(Refusal):
    """One that may pass."""

    kind = TransientError
    fix = "check the server's free space and the account's quota, and that tmp_path is on the same disk as path"


class Info(TypedDict):
    name: str
    """The whole path."""
    type: Literal["file", "directory", "link", "other"]
    size: int
    mtime: float


class Session(AbstractFileSystem):  # type: ignore[misc]
    """What `TreeStorage` needs beyond fsspec's `mkdir`, `rmdir`, `rm_file` and `mv`.

    A method that raises anything but a `Refusal` leaves the connection of no use.
    """

    cachable = False
    connection_errors: ClassVar[tuple[type[Exception], ...]] = (OSError, EOFError)

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return path  # fsspec would read it as a URL, in which ? and # mean something.

    @abstractmethod
    def is_alive(self) -> bool:
        """False once the server has hung up. It sends nothing."""

    @abstractmethod
    def disconnect(self) -> None:
        """Waits for nothing and raises nothing."""

    @abstractmethod
    def home(self) -> str: ...

    @abstractmethod
    def real_path(self, path: str) -> str:
        """With its links resolved, as far as the server tells. It exists."""

    def folder_id(self, path: str) -> str:
        """The same by whichever links the folder is reached."""
        return self.real_path(path)

    @abstractmethod
    def info(self, path: str) -> Info:
        """Follows links."""

    @abstractmethod
    def children(self, folder: str, *, marks_links: bool) -> list[Info]:
        """Hidden ones too. Without `marks_links`, a link may be given as what it leads to."""

    @abstractmethod
    def chunks(self, path: str, start: int, end: int, wanted: int) -> Chunks:
        """Nothing else is asked of the session until this is closed."""

    @abstractmethod
    def upload(self, file: BinaryIO, path: str) -> None: ...

    @abstractmethod
    def is_link(self, path: str) -> bool: ...


def keep_alive(connection: socket.socket) -> None:
    """So that no firewall forgets a connection that is quiet while a long transfer runs."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_KEEPIDLE"):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
