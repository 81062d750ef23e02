"""A connection to a SQLite file."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, tzinfo
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.errors import Denied, KeyConflict, MissingDatabase
from qanat.connectors.jdbc.session import Result, Session
from qanat.connectors.jdbc.sqlite.guard import Guard
from qanat.connectors.jdbc.sqlite.settings import settings_of
from qanat.connectors.local_paths import missing_path_fix
from qanat.model.errors import BadRow, JobError, QanatError, TransientError

_PASSING = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_PROTOCOL")
_CONFLICTS = ("SQLITE_CONSTRAINT_PRIMARYKEY", "SQLITE_CONSTRAINT_UNIQUE")


class SqliteSession(Session):
    now_sql = "CAST(strftime('%%s', 'now') AS INTEGER)"

    def __init__(self, address: Address, writes: bool) -> None:
        """An address with no database gives an empty one in memory."""
        self._address = address
        settings = settings_of(address)
        path = Path(address.database).absolute() if address.database else None
        self.confinement = address.confinement
        self._guard = Guard(self.confinement)
        if path:
            self.confinement.require_path(path)
        if path and not os.path.exists(path):  # noqa: PTH110 - `Path.exists` raises for a folder that is closed to us.
            raise MissingDatabase(
                f"there is no file {path}", fix=missing_path_fix("correct the path in the URL"), code="API-04"
            )
        with self.translating():
            self.connection = sqlite3.connect(
                f"{path.as_uri()}?mode=rw" if path else ":memory:",
                uri=True,
                timeout=settings.busy_seconds,
                isolation_level=None,
            )
        self.connection.set_authorizer(self._guard)
        if settings.checks_foreign_keys:
            self.execute("PRAGMA foreign_keys = ON")

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            raise self._guard.take_refusal() or self._error(name, str(error)) from None

    def _error(self, name: str, said: str) -> QanatError:
        if name.startswith(_PASSING):
            return TransientError(f"{self._address}: {said}", fix="see who holds the file and that its disk has room")
        if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
            return Denied(f"{self._address}: {said}", fix="check the permissions of the file and its folder")
        if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            return JobError(f"{self._address}: {said}", fix="correct the path in the URL")
        if name in _CONFLICTS:
            return KeyConflict(said)
        return BadRow(said) if name.startswith(("SQLITE_CONSTRAINT", "SQLITE_MISMATCH")) else JobError(said)

    def _cursor_after(self, sql: str, parameters: Sequence[object] | None) -> sqlite3.Cursor:
        return self.connection.execute(sql if parameters is None else _with_question_marks(sql), parameters or ())

    def execute(self, sql: str, parameters: Sequence[object] | None = None) -> int:
        with self.translating():
            return self._cursor_after(sql, parameters).rowcount

    def query(self, sql: str, parameters: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        with self.translating():
            return self._cursor_after(sql, parameters).fetchall()

    def execute_for_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.translating():
            self.connection.executemany(_with_question_marks(sql), rows)

    def run(self, sql: str, values: Sequence[object], limit: int, may_end_early: bool) -> Result:
        with self.translating():
            cursor = self._cursor_after(sql, [float(each) if isinstance(each, Decimal) else each for each in values])
            if not (columns := [column[0] for column in cursor.description or ()]):
                return Result([], [], max(cursor.rowcount, 0))
            result = Result.of(columns, islice(cursor, limit + 1 if may_end_early else None), limit)
            cursor.close()
        return result

    def literal(self, value: str | bytes) -> str:
        return str(self.query("SELECT quote(%s)", [value])[0][0])

    def quote(self, name: str) -> str:
        # In double quotes, the name of a column that does not exist would be read as text.
        return "`" + name.replace("`", "``") + "`"

    def begin(self) -> None:
        self.execute("BEGIN IMMEDIATE")

    def close(self) -> None:
        self.connection.close()

    def server_zone(self) -> tzinfo | None:
        return UTC


def _with_question_marks(sql: str) -> str:
    return re.sub("%[s%]", lambda marker: "?" if marker[0] == "%s" else "%", sql)
