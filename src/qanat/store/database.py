"""Connections to the store, on SQLite or PostgreSQL, with the settings that keep it durable and unblocked."""

from __future__ import annotations

import copy
import fcntl
import os
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from qanat.model.errors import ConfigError, TransientError
from qanat.model.keys import KeyPlaces
from qanat.model.masking import Masker
from qanat.store import postgres
from qanat.store.sealing import Seals

LEASE_SECONDS = 10
"""A worker that has not written for this long may be replaced."""
_POOL_SIZE = 4
_IN_DOUBT = "the change may have been stored all the same: look before you repeat it"

commit_deadline: ContextVar[float | None] = ContextVar("commit_deadline", default=None)
"""On the monotonic clock. Set by a caller that will report a failure after that, so nothing may be stored later."""


class StoreUnavailable(TransientError):
    """The store did not answer. Whether the last write took effect is unknown, so every write is repeatable."""


class Database:
    def __init__(
        self, new_engine: Callable[..., sa.Engine], place: str, secrets: list[str], client_id: str = ""
    ) -> None:
        self.client_id = client_id or uuid.uuid4().hex
        """Names this process's connections, and the process itself if it is a worker."""
        self._new_engine = partial(new_engine, pool_timeout=LEASE_SECONDS, hide_parameters=True)
        self._engine = self._new_engine(pool_size=_POOL_SIZE)
        self._mask = Masker(secrets)
        self.is_embedded = self._engine.dialect.name == "sqlite"
        # SQLite's writers poll for its lock. Threads of one process queue here instead, which is quick and fair.
        self._turn: AbstractContextManager[object] = threading.Lock() if self.is_embedded else nullcontext()
        self.place = place
        self.key_places = KeyPlaces()

    def apart(self, size: int = _POOL_SIZE, *, is_checked: bool = False) -> Database:
        """The same store through connections of its own, so that one kind of work cannot starve another.

        `is_checked` tests each before use, for callers who would not try again after a restart of the store.
        """
        other = copy.copy(self)
        other._engine = self._new_engine(pool_size=size, pool_pre_ping=is_checked and not self.is_embedded)
        return other

    @classmethod
    def embedded(cls, path: Path) -> Database:
        # It is private even where it is not encrypted. SQLite gives its side files the mode of the main one.
        # Closing a descriptor drops this process's locks on its file, so an existing store is never opened here.
        with suppress(OSError):  # Connecting says what is wrong.
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        new_engine = partial(
            sa.create_engine, "sqlite://", creator=lambda: _connect_sqlite(path), poolclass=sa.QueuePool
        )
        return cls(new_engine, f"the store {path}", [])

    @classmethod
    def shared(cls, text: str) -> Database:
        client_id = uuid.uuid4().hex
        url = postgres.url_of(text, client_id, LEASE_SECONDS)
        place = f"the store at {postgres.address_of(url)}"
        secrets = [url.password or "", str(url.query.get("password", ""))]
        try:
            return cls(partial(postgres.new_engine, url), place, secrets, client_id)
        except sa.exc.ArgumentError:
            raise ConfigError("its hosts or ports are malformed", at="QANAT_STORE", fix=postgres.URL_FIX) from None

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._transaction(is_writing=False) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        is_committing = False
        try:
            with self._turn, self._transaction(is_writing=True) as connection:
                yield connection
                if (deadline := commit_deadline.get()) is not None and time.monotonic() >= deadline:
                    raise StoreUnavailable("it answered too late, and nothing was stored", at=self.place)
                is_committing = True
        except StoreUnavailable as outage:
            if is_committing:
                outage.fix = _IN_DOUBT
            raise

    @contextmanager
    def _transaction(self, *, is_writing: bool) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                if self.is_embedded:
                    # A deferred transaction that starts to write fails at once if another has, whatever the timeout.
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if is_writing else "BEGIN")
                else:
                    postgres.begin(connection, is_writing=is_writing)
                connection.info[Seals] = Seals(self.key_places, connection)
                yield connection
        except (sa.exc.IntegrityError, sa.exc.DataError):  # These are about one write, and waiting cannot mend them.
            raise
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            raise self.outage(error) from None

    def outage(self, error: Exception) -> StoreUnavailable:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        if isinstance(error, sa.exc.TimeoutError):
            cause = f"no connection came free within {LEASE_SECONDS} s"
        return StoreUnavailable(self._mask(cause), at=self.place, fix=self._fix_for(cause))

    def driver_arguments(self) -> dict[str, Any]:
        """For a connection that no pool may hold."""
        return dict(self._engine.dialect.create_connect_args(self._engine.url)[1])

    def own_address(self) -> str:
        """This machine's, on the network by which it reaches PostgreSQL."""
        with self.reading() as connection:
            return postgres.own_address(connection)

    def _fix_for(self, cause: str) -> str:
        if not self.is_embedded:
            return "check QANAT_STORE and the server"
        if "locked" in cause:
            return "a suspended `qanat run` (Ctrl-Z) may hold it: let that one go on, or kill it"
        return "check the file and its disk, or set QANAT_HOME to another folder"

    def compact(self) -> None:
        """Rewrites the embedded store, whose free pages and log still hold what rows used to."""
        try:
            with self._turn, self._engine.connect() as connection:
                connection.exec_driver_sql("VACUUM")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            raise self.outage(error) from None

    def close(self) -> None:
        self._engine.dispose()


def _connect_sqlite(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=LEASE_SECONDS, isolation_level=None, check_same_thread=False)
    if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
        _switch_to_wal(connection, path)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


def _switch_to_wal(connection: sqlite3.Connection, path: Path) -> None:
    # The switch ignores the busy timeout, so processes that start together on a new store take turns.
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        connection.execute("PRAGMA journal_mode = WAL")
