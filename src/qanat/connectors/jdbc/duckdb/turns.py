"""Takes turns at a file with other processes.

A process never waits for a file while its readers hold one: they first set the rest of their rows aside, and let go.
So a reader that is held up by its own sink cannot keep that sink, or another task's, out for ever.
"""

from __future__ import annotations

import logging
import math
import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakSet

import pyarrow as pa

from qanat.connectors.contract import Activity
from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.duckdb.engine import Connection, duckdb
from qanat.connectors.jdbc.duckdb.errors import translating
from qanat.connectors.jdbc.duckdb.holding import Held, Hold
from qanat.connectors.jdbc.duckdb.settings import settings_of
from qanat.connectors.jdbc.duckdb.streams import Stream
from qanat.connectors.jdbc.errors import MissingDatabase
from qanat.connectors.jdbc.session import Tag
from qanat.connectors.local_paths import missing_path_fix
from qanat.model.errors import TransientError

log = logging.getLogger(__name__)

_TASK_PATIENCE_SECONDS = 600
"""A job's tasks must wait out each other's commits."""
_SILENT_SECONDS = 5
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.01, 0.25
_RECENT_SECONDS = 1

_accesses: WeakSet[Access] = WeakSet()
_accesses_lock = threading.Lock()


def accesses() -> list[Access]:
    """Of this process."""
    with _accesses_lock:
        return list(_accesses)


def require_file(path: Path) -> None:
    if not os.path.exists(path):  # noqa: PTH110 - `Path.exists` raises for a folder that is closed to us.
        fix = missing_path_fix("correct the path in the URL")
        raise MissingDatabase(f"there is no file {path}", fix=fix, code="API-04")


class Access:
    """One session's way to its file, which it takes on first use."""

    def __init__(self, address: Address, writes: bool, *, creates: bool = False) -> None:
        self.path = Path(address.database).absolute() if address.database else None
        self.writes = writes
        self.tag: Tag | None = None
        self._address = address
        self._settings = settings_of(address)
        self._creates = creates
        self._hold: Hold | None = None
        self._streams: list[Stream] = []
        self._busy = threading.RLock()  # The garbage collector may close a stream at any moment.
        self._is_ended = threading.Event()
        self._holder: str | None = None
        self._used_at = -math.inf
        """Infinite during a statement."""
        with _accesses_lock:
            _accesses.add(self)

    @contextmanager
    def using(self) -> Iterator[Connection]:
        with self._working():
            self._hold = self._hold or self._take()
            yield self._hold.connection

    def stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        with self.using() as connection:
            self._streams.append(stream := Stream(connection.cursor(), sql))
        try:
            while True:
                with self._working():
                    rows = stream.next()
                if rows is None:
                    return
                yield rows
        finally:
            with self._busy:
                self._streams.remove(stream)
                stream.close()
                if not (self.writes or self._streams) and self._hold and self._hold.is_exclusive:
                    self._let_go()  # It came in with a writer, whose turn it must not prolong.

    def release(self) -> None:
        with self._busy:
            self._let_go()

    def end(self) -> None:
        """From another thread."""
        self._is_ended.set()
        for user in (self._hold, *self._streams):
            with suppress(duckdb.Error):  # It has just been closed.
                if user:
                    user.connection.interrupt()

    @property
    def activity(self) -> Activity | None:
        if holder := self._holder:
            return Activity(False, self._wait_for(holder))
        is_working = time.monotonic() - self._used_at < _RECENT_SECONDS
        return Activity(True, f"DuckDB is working on {self.path}") if is_working else None

    @contextmanager
    def _working(self) -> Iterator[None]:
        with self._busy, translating(self._address):
            self._require_alive()
            self._used_at = math.inf
            try:
                yield
            finally:
                self._used_at = time.monotonic()

    def _require_alive(self) -> None:
        if self._is_ended.is_set():
            raise TransientError(f"{self._address}: this connection has been ended")

    def _take(self) -> Hold:
        patience = self._settings.busy_seconds or (
            _TASK_PATIENCE_SECONDS if self.tag else self._address.connect_seconds
        )
        started, pause, has_said = time.monotonic(), _FIRST_PAUSE_SECONDS, False
        try:
            while True:
                if self.path and not self._creates:
                    require_file(self.path)  # Or DuckDB would make an empty one.
                try:
                    return Hold(self.path, self._settings, self.writes)
                except Held as held:
                    holder = str(held)
                if (waited := time.monotonic() - started) > patience:
                    raise TransientError(
                        f"{self._address}: after {patience:g} s it is still held by {holder}",
                        fix="close that program, or raise busy_timeout. A file takes one writer, or only readers",
                    )
                if waited > _SILENT_SECONDS and not has_said:
                    has_said = True
                    log.warning("%s", self._wait_for(holder))
                for other in accesses():
                    other._give_way()
                self._holder = holder
                self._is_ended.wait(pause * random.uniform(0.5, 1))
                self._require_alive()
                pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
        finally:
            self._holder = None

    def _wait_for(self, holder: str) -> str:
        return f"waiting to {'write' if self.writes else 'read'} {self.path}, which is held by {holder}"

    def _give_way(self) -> None:
        """Called by the thread that waits. One that is at work is asked again."""
        if self.path and not self.writes and self._hold and self._busy.acquire(blocking=False):
            try:
                for stream in list(self._streams):
                    stream.set_aside(self._address)
                self._let_go()
            finally:
                self._busy.release()

    def _let_go(self) -> None:
        for stream in list(self._streams):
            stream.disconnect()
        if hold := self._hold:
            self._hold = None
            hold.release()
