"""Messages between a supervisor and one of its own processes, and the socket that carries them."""

from __future__ import annotations

import pickle
import select
import socket
import struct
import threading
from dataclasses import dataclass, field

from qanat.model.cursors import CursorSet
from qanat.model.json import Json
from qanat.model.progress import Checkpoint, Counts, Lag

ROWS_LOGGER = "qanat.rows"
"""Its records are users' data, which is shown as it is."""
_LENGTH = struct.Struct("!Q")


@dataclass(frozen=True)
class Stop:
    """To the attempt: checkpoint if at a mark, and end."""


@dataclass(frozen=True)
class Answer:
    """To the attempt, after each request that reads or writes the store."""

    is_live: bool
    result: object = None


@dataclass(frozen=True)
class Confirm:
    pass


@dataclass(frozen=True)
class SavePrepared:
    prepared: Json
    share_count: int
    follower_count: int = 0


@dataclass(frozen=True)
class SaveCheckpoint:
    checkpoint: Checkpoint


@dataclass(frozen=True)
class CountRejects:
    """Of the run's other tasks."""


@dataclass(frozen=True)
class ReadCursors:
    name: str


@dataclass(frozen=True)
class SaveCursors:
    """The result is whether they were still as they were read."""

    cursors: CursorSet
    former: tuple[str, int] | None = None


@dataclass(frozen=True)
class Announce:
    """A result, for the user's screen and the run's history."""

    text: str


@dataclass(frozen=True)
class CheckpointBegan:
    pass


@dataclass(frozen=True)
class Progress:
    counts: Counts | None = None
    lag: Lag | None = None


@dataclass(frozen=True)
class Blocked:
    description: str


@dataclass(frozen=True)
class Waiting:
    """No rows move, and no server names a blocker."""

    description: str
    is_working: bool = False


@dataclass(frozen=True)
class LogRecord:
    logger: str
    level: int
    text: str


@dataclass(frozen=True)
class Conceal:
    """Every secret that only the attempt knows, such as a password that it has read."""

    secrets: tuple[str, ...] = field(repr=False)


class Channel:
    """Any thread may send; one receives. Both ends run the same code, so pickle is safe here."""

    def __init__(self, connection: socket.socket, send_timeout_seconds: float | None = None) -> None:
        connection.settimeout(send_timeout_seconds)
        self._socket = connection
        self._readable = select.poll()
        self._readable.register(connection, select.POLLIN)
        self._received = bytearray()
        self._sending = threading.Lock()

    def send(self, message: object) -> None:
        body = pickle.dumps(message)
        with self._sending:
            self._socket.sendall(_LENGTH.pack(len(body)) + body)

    def receive(self, timeout_seconds: float | None = None) -> object | None:
        """None after a silence, also one in mid-message: a frozen peer holds nobody. `EOFError` if it is gone."""
        while (message := self._take()) is None:
            if not self._readable.poll(None if timeout_seconds is None else timeout_seconds * 1000):
                return None
            if not (more := self._socket.recv(1 << 18)):
                raise EOFError
            self._received += more
        return message

    def _take(self) -> object | None:
        if len(self._received) < _LENGTH.size:
            return None
        end = _LENGTH.size + _LENGTH.unpack_from(self._received)[0]
        if len(self._received) < end:
            return None
        message: object = pickle.loads(self._received[_LENGTH.size : end])
        del self._received[:end]
        return message

    def close(self) -> None:
        self._socket.close()
