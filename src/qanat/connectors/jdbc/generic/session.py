"""A connection through SQLAlchemy. Values go straight to and from the driver, past its lossy conversions."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, tzinfo
from typing import Any

import sqlalchemy as sa

from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.errors import KeyConflict
from qanat.connectors.jdbc.generic import connecting, errors
from qanat.connectors.jdbc.generic.flavors import flavor_of
from qanat.connectors.jdbc.generic.products import has_transactions
from qanat.connectors.jdbc.generic.settings import settings_of
from qanat.connectors.jdbc.generic.statements import Statements
from qanat.connectors.jdbc.session import Result, Session
from qanat.data.table import TablePath
from qanat.model.errors import JobError, QanatError, TransientError

_KEEP = "/* unless it is there */"


class GenericSession(Session):
    """The driver is never in autocommit, which not all have. Outside a transaction, each call commits."""

    def __init__(self, address: Address, writes: bool) -> None:
        settings = settings_of(address)
        self.address = address
        self.flavor = flavor_of(address)
        self.zone = settings.zone
        self.no_table = self.flavor.no_table
        self._connection = connecting.connect(address, settings, self.flavor)
        self._connection.begin()  # SQLAlchemy never reconnects within a transaction, and this one it never sees end.
        self._driver: Any = self._connection.connection.dbapi_connection
        self._is_in_transaction = False
        self.dialect = self._connection.dialect
        self.statements = Statements(self.dialect)

    @property
    def now_sql(self) -> str:  # type: ignore[override]
        """By the worker's clock, which is near enough for what is kept for days."""
        return str(int(time.time()))

    @contextmanager
    def _working(self, sql: str = "") -> Iterator[None]:
        try:
            yield
            if not self._is_in_transaction:
                self._driver.commit()
        except QanatError:
            raise
        except Exception as error:  # Drivers raise what they like.
            translated = self._translated(getattr(error, "orig", None) or error, sql)
            if not self._is_in_transaction:
                self.abandon()
            raise translated from None

    def _translated(self, error: Any, sql: str) -> QanatError:
        is_lost = self._connection.invalidated or self._connection.closed
        with suppress(Exception):  # It expects its driver's own errors.
            is_lost = is_lost or self.dialect.is_disconnect(error, self._driver, None)
        fault = TransientError if is_lost else self.flavor.fault_of(error)
        return self.flavor.refusal() or errors.error_of(self.address, fault, errors.words_of(error), sql)

    @contextmanager
    def cursor_after(self, sql: str, parameters: Sequence[object] | None = None) -> Iterator[Any]:
        with self._working(sql), closing(self._driver.cursor()) as cursor:
            if parameters:
                cursor.execute(self.statements.for_driver(sql), tuple(parameters))
            else:
                cursor.execute(sql if parameters is None else sql.replace("%%", "%"))
            yield cursor

    def execute(self, sql: str, parameters: Sequence[object] | None = None) -> int:
        try:
            with self.cursor_after(sql, parameters) as cursor:
                return int(cursor.rowcount)
        except KeyConflict as conflict:
            if sql.endswith(_KEEP):
                raise TransientError(f"another attempt has just added this row: {conflict.cause}") from None
            raise

    def query(self, sql: str, parameters: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        with self.cursor_after(sql, parameters) as cursor:
            return list(map(tuple, cursor.fetchall()))

    def execute_for_each(
        self, sql: str, rows: Iterable[Sequence[object]], prepare: Callable[[Any], None] | None = None
    ) -> None:
        """`prepare` is given the driver's cursor first."""
        if listed := list(rows):
            with self._working(sql), closing(self._driver.cursor()) as cursor:
                if prepare:
                    prepare(cursor)
                statement = self.statements.for_driver(sql)
                if self.flavor.suits_executemany(sql):
                    cursor.executemany(statement, listed)
                else:
                    for row in listed:
                        cursor.execute(statement, row)

    @contextmanager
    def streaming(self, sql: str) -> Iterator[sa.CursorResult[Any]]:
        """By a cursor on the server, where the driver would otherwise fetch all."""
        with self._working(sql):
            result = self._connection.exec_driver_sql(
                sql, execution_options={"stream_results": True, "no_parameters": True}
            )
            try:
                yield result
            except (GeneratorExit, QanatError):
                self.close()  # Some drivers can drop a result only by reading the rest of it.
                raise
            result.close()

    @contextmanager
    def inspecting(self) -> Iterator[sa.Inspector]:
        with self._working(), warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
            yield sa.inspect(self._connection)

    def run(self, sql: str, values: Sequence[object], limit: int, may_end_early: bool) -> Result:
        raise JobError(f"SQL steps have no dialect for {self.address.dialect}", fix="use a job, or a shell step")

    def literal(self, value: str | bytes) -> str:
        if isinstance(value, bytes):
            raise JobError(f"bytes cannot be written into the SQL of {self.address.dialect}")
        return self.statements.literal(value)

    def quote(self, name: str) -> str:
        return self.statements.quote(name)

    def own_name(self, name: str) -> str:
        return self.statements.quote_if_needed(name)

    def name_of(self, path: TablePath) -> str:
        return ".".join(map(self.quote, [*self.flavor.spaces_of(path), path.name]))

    def limited(self, select: str, count: int) -> str:
        return self.statements.limited(select, count)

    def on_conflict_keep(self, column: str) -> str:
        """No clause is common to all. So a conflict fails the attempt, and the next one finds the row."""
        return _KEEP

    def server_zone(self) -> tzinfo | None:
        return UTC if self.flavor.works_in_utc else None

    def check_constraints_at_once(self) -> None:
        if self.flavor.immediate_constraints:
            self.execute(self.flavor.immediate_constraints)

    def limit_lock_waits(self, is_limited: bool) -> None:
        if self.flavor.lock_waits:
            self.execute(self.flavor.lock_waits[is_limited])

    def begin(self) -> None:
        self._is_in_transaction = True
        if self.flavor.beginning:
            self.execute(self.flavor.beginning)

    def commit(self) -> None:
        with self._working():
            self._is_in_transaction = False

    @contextmanager
    def savepoint(self, name: str, undone_by: type[JobError]) -> Iterator[None]:
        if not has_transactions(self.address):
            raise JobError(f"rows cannot be set aside, since {self.address.dialect} is not known to roll back")
        with self._working():
            self.dialect.do_savepoint(self._connection, name)
        try:
            yield
        except undone_by as error:
            self._undo(name, error)
            raise
        with self._working():
            self.dialect.do_release_savepoint(self._connection, name)

    def _undo(self, savepoint: str, reason: JobError) -> None:
        try:
            with self._working():
                self.dialect.do_rollback_to_savepoint(self._connection, savepoint)
                self.dialect.do_release_savepoint(self._connection, savepoint)
        except JobError:  # As SQL Server does for a value that it cannot convert.
            cause = f"{reason.cause}; the server ended the transaction for it, so the row cannot be set aside"
            raise JobError(cause, at=reason.at, fix=reason.fix) from None

    def abandon(self) -> None:
        with suppress(Exception):
            self._driver.rollback()

    def close(self) -> None:
        if self._is_in_transaction:  # Some drivers commit when they close.
            self.abandon()
        if not self._connection.closed:
            self.flavor.before_closing(self._driver)
            self._connection.invalidate()  # A plain close would first read the rest of a result.
            self._connection.close()
