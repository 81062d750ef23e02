"""Waits until queries see what the log holds: a transaction is written there before its engine commits it."""

from __future__ import annotations

import re
import time
from collections.abc import Callable

from qanat.connectors.cdc.log import SILENCE_SECONDS
from qanat.connectors.cdc.mysql.points import BinlogPoint, Position, file_number, position_of
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.model.errors import TransientError

GRACE_SECONDS = 1
"""Without GTIDs, MySQL shows a commit in progress only in its process list, and only to those who may see that."""
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.001, 0.1
_COMMITTING = re.compile(r"waiting for handler commit|semi-sync ACK", re.IGNORECASE)


class Barrier:
    def __init__(self, session: MySqlSession) -> None:
        self._session = session
        self._passed: Position | None = None

    def wait_for(self, head: BinlogPoint) -> None:
        """`head` has just been read. The session has no view open."""
        if position_of(head) == self._passed:
            return
        if self._session.is_mariadb:
            _wait(lambda: "" if self._committed_position() >= position_of(head) else f"before offset {head['offset']}")
        elif head["gtids"] is not None:
            owned = self._owned_gtids()
            _wait(lambda: ", ".join(sorted(owned and owned & self._owned_gtids())))
        else:
            began = time.monotonic()
            time.sleep(GRACE_SECONDS)
            _wait(lambda: self._committing_for(int(time.monotonic() - began)))
        self._passed = position_of(head)

    def _committed_position(self) -> Position:
        file, offset = snapshot_of(self._session)
        return file_number(file), offset

    def _owned_gtids(self) -> set[str]:
        """The server writes them as uuid:number#connection:number#connection."""
        [(owned,)] = self._session.query("SELECT @@GLOBAL.gtid_owned")
        return {
            f"{part.strip().partition(':')[0]}:{number} of connection {connection}"
            for part in owned.split(",")
            for number, connection in re.findall(r"(\d+)#(\d+)", part)
        }

    def _committing_for(self, seconds: int) -> str:
        processes = self._session.query("SHOW PROCESSLIST")
        slow = (row[0] for row in processes if _COMMITTING.search(row[6] or "") and (row[5] or 0) >= seconds)
        return ", ".join(f"of connection {connection}" for connection in slow)


def open_view(session: MySqlSession) -> None:
    session.begin()
    session.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    session.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")


def snapshot_of(session: MySqlSession) -> tuple[str, int]:
    """On MariaDB, the file and offset up to which the open view holds the log, or else a new one would."""
    status = {name.lower(): value for name, value in session.query(r"SHOW STATUS LIKE 'binlog_snapshot_%'")}
    return status["binlog_snapshot_file"], int(status["binlog_snapshot_position"])


def _wait(unfinished: Callable[[], str]) -> None:
    deadline, pause = time.monotonic() + SILENCE_SECONDS, _FIRST_PAUSE_SECONDS
    while which := unfinished():
        if time.monotonic() > deadline:
            raise TransientError(
                f"a transaction ({which}) has not finished its commit in {SILENCE_SECONDS} s",
                fix="see what it waits for in SHOW PROCESSLIST, and resume the job",
            )
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
