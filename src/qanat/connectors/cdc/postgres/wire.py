"""The replication connection: messages in, and how far they have been saved out. psycopg has no words for this."""

from __future__ import annotations

import select
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import psycopg

from qanat.connectors.cdc.log import QUIET_SECONDS, SILENCE_SECONDS
from qanat.connectors.cdc.postgres.points import lsn_text
from qanat.connectors.jdbc.postgres.session import PostgresSession
from qanat.model.errors import JobError, QanatError

_STATUS = struct.Struct("!cQQQq?")
_ASK_SECONDS = 0.2
"""The server says how far it has read only when asked, or when it has nothing to do."""
_CLOSE_SECONDS = 0.3


def malformed(what: str) -> JobError:
    return JobError(
        f"the server sent {what} that is not valid pgoutput",
        fix="check that it is PostgreSQL, with no proxy that changes replication messages, and then: qanat resume ID",
    )


class Wire:
    def __init__(self, session: PostgresSession, is_server_busy: Callable[[int], bool]) -> None:
        self._session = session
        self._libpq = session.connection.pgconn
        self._is_server_busy = is_server_busy
        self._is_started = False
        self.saved_lsn = 0
        """Set from any thread. 0 leaves the slot where it is."""

    def start(self, slot: str, publication: str, lsn: int) -> None:
        session = self._session
        # The server must not hang up on a reader whose target is slow.
        session.execute("SET wal_sender_timeout = 0")
        names = session.quote(publication).replace("'", "''")
        options = f"proto_version '1', publication_names '{names}'"
        command = f"START_REPLICATION SLOT {session.quote(slot)} LOGICAL {lsn_text(lsn)} ({options})"
        session.call(partial(self._libpq.send_query, command.encode()))
        self._is_started = True

    def messages(self) -> Iterator[list[bytes]]:
        """Those that have come, again and again. None have, if the server has been quiet for a while."""
        libpq, readable = self._libpq, select.poll()
        heard_at = asked_at = time.monotonic()
        with self._session.translating():
            readable.register(libpq.socket, select.POLLIN)
            next_message = libpq.get_copy_data
            while True:
                libpq.consume_input()
                messages: list[bytes] = []
                size, message = next_message(1)
                while size > 0:
                    messages.append(message.tobytes())
                    size, message = next_message(1)
                now = time.monotonic()
                if size == 0 and now - asked_at >= _ASK_SECONDS:
                    self._send_status(asks=True)
                    asked_at = now
                if messages:
                    yield messages
                    heard_at = time.monotonic()
                elif size < 0:
                    self._is_started = False
                    self._session.call(lambda: None)
                    raise psycopg.OperationalError("the server has ended the replication")
                elif not readable.poll(QUIET_SECONDS * 1000):
                    if now - heard_at >= SILENCE_SECONDS:
                        if not self._is_server_busy(libpq.backend_pid):
                            raise psycopg.OperationalError(f"no heartbeat has come for {SILENCE_SECONDS} s")
                        heard_at = now
                    yield messages
                    heard_at += time.monotonic() - now - QUIET_SECONDS  # The caller's pause was no silence.

    def close(self) -> None:
        if self._is_started:
            with suppress(QanatError), self._session.translating():
                self._say_goodbye()
        self._session.close()

    def _send_status(self, *, asks: bool) -> None:
        lsn = self.saved_lsn
        self._libpq.put_copy_data(_STATUS.pack(b"r", lsn, lsn, lsn, 0, asks))
        self._libpq.flush()

    def _say_goodbye(self) -> None:
        """Closing a socket with unread data resets it, and the last status could be lost with that."""
        libpq, until = self._libpq, time.monotonic() + _CLOSE_SECONDS
        self._send_status(asks=False)
        libpq.put_copy_end()
        libpq.flush()
        while (size := libpq.get_copy_data(1)[0]) >= 0 and (left := until - time.monotonic()) > 0:
            if size == 0:
                select.select([libpq.socket], [], [], left)
                libpq.consume_input()
