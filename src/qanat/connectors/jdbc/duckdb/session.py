"""A connection to a DuckDB file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, tzinfo
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from qanat.connectors.contract import Activity
from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.duckdb.engine import ROWS, VECTOR_ROWS, Connection, duckdb, showing
from qanat.connectors.jdbc.duckdb.settings import files_of, settings_of
from qanat.connectors.jdbc.duckdb.tape import Tape
from qanat.connectors.jdbc.duckdb.turns import Access, accesses, require_file
from qanat.connectors.jdbc.duckdb.types import quoted
from qanat.connectors.jdbc.session import Result, Session, Tag
from qanat.data.table import TablePath
from qanat.model.errors import JobError

_STATUS_COLUMNS = (["Count"], ["Success"])


class DuckDbSession(Session):
    """DuckDB has no savepoints, and any error ends its transaction. So that is played again, from a tape."""

    now_sql = "CAST(epoch(now()) AS BIGINT)"

    def __init__(self, address: Address, writes: bool) -> None:
        """An address with no database gives an empty one in memory."""
        self.address = address
        self._settings = settings_of(address)
        self.zone = self._settings.zone
        _require_allowed(address, writes)
        self.access = Access(address, writes)
        if self.access.path:
            require_file(self.access.path)
        self._scratch = Access(replace(address, database=None), True)
        self._tape: Tape | None = None
        self.is_in_transaction = self._is_aborted = False
        self.has_replayed = False
        """In this transaction. Its next error is better foreseen."""

    def execute(self, sql: str, parameters: Sequence[object] | None = None) -> int:
        if sql == "ROLLBACK":
            self._forget_transaction()
        return self._change(sql if parameters is None else _with_question_marks(sql), [parameters or ()], None)

    def execute_for_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._change(_with_question_marks(sql), list(rows), None)

    def load(self, sql: str, rows: pa.RecordBatch) -> None:
        """A statement that reads them from the view `ROWS`."""
        self._change(sql, [()], rows)

    def query(
        self, sql: str, parameters: Sequence[object] | None = None, rows: pa.RecordBatch | None = None
    ) -> list[tuple[Any, ...]]:
        with self._using() as connection, showing(connection, rows):
            # Its comments nest, so what passed for one statement of a user's may be several.
            statement, *others = connection.extract_statements(sql if parameters is None else _with_question_marks(sql))
            if others:
                raise JobError(f"this holds {1 + len(others)} SQL statements", fix="give exactly one")
            return connection.execute(statement, parameters).fetchall()

    def computed(self, expression: str, values: pa.Array) -> pa.Array:
        """Of each value `v`. Apart from the file, and from the transaction."""
        with self._scratch.using() as connection, showing(connection, pa.record_batch([values], names=["v"])):
            return connection.sql(f"SELECT {expression} FROM {ROWS}").to_arrow_table()[0].combine_chunks()

    def run(self, sql: str, values: Sequence[object], limit: int, may_end_early: bool) -> Result:
        sql = _with_question_marks(sql)
        with self._using() as connection:
            if [each.type for each in connection.extract_statements(sql)] == [duckdb.StatementType.SELECT]:
                query = connection.sql(sql, params=values or None)
                with query.project("CAST(COLUMNS(*) AS VARCHAR)").to_arrow_reader(VECTOR_ROWS) as texts:
                    rows = (
                        row
                        for batch in texts
                        for row in zip(*(each.to_pylist() for each in batch.columns), strict=True)
                    )
                    return Result.of(query.columns, islice(rows, limit + 1 if may_end_early else None), limit)
            columns = [column[0] for column in connection.execute(sql, values).description or ()]
            if not columns or columns in _STATUS_COLUMNS:
                return Result([], [], _count(connection))
            return Result.of(columns, iter(connection.fetchone, None), limit)

    def act_as_any_client(self) -> None:
        self.access.release()
        path = self.access.path
        self.access.writes = not self._settings.is_read_only and (not path or os.access(path, os.W_OK))

    def literal(self, value: str | bytes) -> str:
        if isinstance(value, bytes):
            return f"unhex('{value.hex()}')"
        text = "'" + value.replace("'", "''") + "'"
        return "(" + text.replace("\0", "' || chr(0) || '") + ")" if "\0" in value else text

    def name_of(self, path: TablePath) -> str:
        return f"{self.name_of_schema(path.schema)}.{quoted(path.name)}" if path.schema else quoted(path.name)

    def name_of_schema(self, schema: str) -> str:
        """DuckDB calls the database after its file, and could not tell a schema of that name from it."""
        is_ambiguous = schema.lower() in (self.database.lower(), "temp", "system")
        return f"{quoted(self.database)}.{quoted(schema)}" if is_ambiguous else quoted(schema)

    @cached_property
    def database(self) -> str:
        return str(self.query("SELECT current_database()")[0][0])

    def begin(self) -> None:
        self._forget_transaction()
        self.execute("BEGIN")
        self.is_in_transaction, self._tape = True, Tape()

    def commit(self) -> None:
        self._apply("COMMIT", [()], None)
        self._forget_transaction()

    @contextmanager
    def savepoint(self, name: str, undone_by: type[JobError]) -> Iterator[None]:
        assert self._tape or not self.is_in_transaction, "savepoints were forgone"
        start = self._tape.end if self._tape else 0
        try:
            yield
        except undone_by:
            if self._tape and (self._is_aborted or self._tape.end != start):
                self._replay(self._tape, start)
            raise

    def forgo_savepoints(self) -> None:
        if self._tape:
            self._tape.close()
        self._tape = None

    def rest(self) -> None:
        self.access.release()

    def abandon(self) -> None:
        self._is_aborted = self.is_in_transaction
        self.access.release()

    def close(self) -> None:
        self._forget_transaction()
        self.access.release()
        self._scratch.release()

    def server_zone(self) -> tzinfo | None:
        return UTC

    def wear(self, tag: Tag) -> None:
        self.access.tag = tag

    def end_connections(self, tag: Tag) -> None:
        for access in accesses():
            if access.tag and access.tag.task == tag.task and access.tag.epoch <= tag.epoch:
                access.end()

    def activity(self, tag: Tag) -> Activity | None:
        activities = filter(None, (access.activity for access in accesses() if access.tag == tag))
        return min(activities, key=lambda activity: activity.is_working, default=None)

    @contextmanager
    def _using(self) -> Iterator[Connection]:
        if self._is_aborted:  # DuckDB would answer a COMMIT by rolling back, and call that a success.
            raise JobError(f"{self.address}: an earlier error has ended this transaction")
        try:
            with self.access.using() as connection:
                yield connection
        except Exception:
            self._is_aborted = self.is_in_transaction
            raise

    def _change(self, sql: str, values: Sequence[Sequence[object]], rows: pa.RecordBatch | None) -> int:
        count = self._apply(sql, values, rows) if values else 0
        if self._tape and values:
            self._tape.add((sql, values), rows)
        return count

    def _apply(self, sql: str, values: Sequence[Sequence[object]], rows: pa.RecordBatch | None) -> int:
        with self._using() as connection, showing(connection, rows):
            return _count(connection.executemany(sql, values) if values[1:] else connection.execute(sql, values[0]))

    def _replay(self, tape: Tape, end: int) -> None:
        self._is_aborted, self.has_replayed = False, True
        self._apply("ROLLBACK; BEGIN", [()], None)
        for (sql, values), rows in tape.play(end):
            self._apply(sql, values, rows)

    def _forget_transaction(self) -> None:
        self.forgo_savepoints()
        self.is_in_transaction = self._is_aborted = self.has_replayed = False


def create_file(address: Address) -> None:
    """Unless someone else just has."""
    _require_allowed(address, True)
    access = Access(address, True, creates=True)
    try:
        with access.using():
            pass
    finally:
        access.release()


def _require_allowed(address: Address, writes: bool) -> None:
    for file in files_of(address):
        address.confinement.require_path(Path(file).absolute())
    if writes and settings_of(address).is_read_only:
        raise JobError(f"{address}: its URL allows only reading", fix="remove duckdb.read_only or access_mode")


def _count(connection: Connection) -> int:
    is_count = [column[0] for column in connection.description or ()] == ["Count"]
    return int((connection.fetchone() or [0])[0] or 0) if is_count else 0


def _with_question_marks(sql: str) -> str:
    return re.sub("%[s%]", lambda marker: "?" if marker[0] == "%s" else "%", sql)
