"""Bulk writes to MySQL: `LOAD DATA LOCAL`, or multi-row `INSERT` where the server forbids that."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting import Fit
from qanat.connectors.jdbc.loader import Destination, Loader
from qanat.connectors.jdbc.mysql import encoding, errors, vetting, wire, zones
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.data import text
from qanat.data.table import Column
from qanat.data.types import DataType, Kind
from qanat.model.errors import BadRow, JobError

_STATEMENT_BYTES = 1 << 20
_KEY_LIST_BYTES = 16 << 10
"""Past a few thousand keys, the optimizer gives up on the index."""
_STAGE = "_qanat_stage"
_ROW_OF_PARAMETERS = re.compile(r"(?<!\w)VALUES?\s*(\(\s*%s(?:\s*,\s*%s)*\s*\))", re.IGNORECASE)
_UNKNOWN_COLUMN = Column("", DataType(Kind.NULL))


class MySqlLoader(Loader[MySqlSession]):
    def __init__(self, session: MySqlSession) -> None:
        super().__init__(session)
        self._collated_differently: set[tuple[str, str]] = set()
        """The names and collations of the columns that may take two of their source's values for the same."""

    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        if how.target.collation and how.target.collation != how.source.collation:
            self._collated_differently.add((how.target.name, how.target.collation))
        return vetting.vet(values, how)

    def append(self, to: Destination, rows: pa.RecordBatch) -> None:
        table, written = self.session.name_of(to.table.path), set(to.names)
        with zones.in_zone(self.session, zones.offset_for(rows.columns, to.columns)):
            # LOAD DATA makes up a zero for a column that is left out and has no default. An INSERT is refused.
            if any(not (c.nullable or c.generated or c.name in written) for c in to.table.columns):
                self._insert(table, to, rows.slice(0, 1))
                rows = rows.slice(1)
            if len(rows):
                self._load(table, to, rows)

    def upsert(self, to: Destination, rows: pa.RecordBatch) -> None:
        with zones.in_zone(self.session, zones.offset_for(rows.columns, to.columns)):
            if to.is_key_unique and len(to.table.unique_keys) == 1:
                with suppress(errors.SeveralRows):  # The merge will name the row.
                    self._insert(self.session.name_of(to.table.path), to, rows, self._on_duplicate_key(to))
                    return
            self._merge(to, rows)

    def delete(self, to: Destination, keys: pa.RecordBatch) -> None:
        session = self.session
        columns = [
            encoding.key_literals(values, column, session.has_backslash_escapes)
            for values, column in zip(keys.columns, to.columns, strict=True)
        ]
        start = f"DELETE FROM {session.name_of(to.table.path)} WHERE ({session.quote_all(to.key)}) IN"
        with zones.in_zone(session, zones.offset_for(keys.columns, to.columns)):
            for _, listed in encoding.value_lists(columns, _KEY_LIST_BYTES):
                session.execute(f"{start} ({listed})")

    def run_for_each(self, sql: str, values: Sequence[pa.Array], to: Destination | None) -> None:
        if to is None:
            values, offsets = zones.for_any_column(self.session, values)
            for row, offset in zip(self._rows_of(values, [_UNKNOWN_COLUMN] * len(values)), offsets, strict=True):
                with zones.in_zone(self.session, offset):
                    self.session.execute_exactly(sql % row)
            return
        rows = pa.RecordBatch.from_arrays(list(values), names=to.names)
        with zones.in_zone(self.session, zones.offset_for(values, to.columns)):
            # Under IGNORE, warnings about duplicates would crowd out those about changed values.
            if (place := _ROW_OF_PARAMETERS.search(sql)) and not re.search(r"(?i)\bIGNORE\b", sql[: place.start()]):
                self._in_statements(sql[: place.start(1)] % (), to, rows, sql[place.end(1) :] % ())
            else:
                for number, row in enumerate(self._rows_of(values, to.columns)):
                    self._execute(sql % row, to, rows.slice(number, 1))

    def _literals(self, values: Sequence[pa.Array], columns: Sequence[Column]) -> list[pa.Array]:
        has_escapes = self.session.has_backslash_escapes
        return [encoding.literals(array, column, has_escapes) for array, column in zip(values, columns, strict=True)]

    def _rows_of(self, values: Sequence[pa.Array], columns: Sequence[Column]) -> list[tuple[str, ...]]:
        return list(zip(*(array.to_pylist() for array in self._literals(values, columns)), strict=True))

    def _load(self, table: str, to: Destination, rows: pa.RecordBatch) -> None:
        session = self.session
        if not session.may_load_data:
            self._insert(table, to, rows)
            return
        statement = encoding.load_statement(table, list(map(session.quote, to.names)), to.columns)
        try:
            with session.translating():
                loaded, warned = wire.load_data(session.connection, statement, encoding.load_lines(rows, to.columns))
            if warned:  # LOCAL turns errors into warnings.
                warnings = session.warnings() or [(1105, "the server warned, and kept no text of it")]
                raise session.error(*min(warnings, key=lambda warning: warning[0] == errors.DUPLICATE_KEY))
        except JobError as error:
            errors.name_the_value(error, to, rows)
            raise
        if loaded != len(rows):
            raise JobError(f"the server loaded {loaded} of {len(rows)} rows, and did not say why")

    def _insert(self, table: str, to: Destination, rows: pa.RecordBatch, ending: str = "") -> None:
        self._in_statements(f"INSERT INTO {table} ({self.session.quote_all(to.names)}) VALUES ", to, rows, ending)

    def _in_statements(self, start: str, to: Destination, rows: pa.RecordBatch, ending: str) -> None:
        most_bytes = self.session.max_packet_bytes
        room = most_bytes - len((start + ending).encode()) - 16
        columns = self._literals(rows.columns, to.columns)
        for first, listed in encoding.value_lists(columns, min(room, _STATEMENT_BYTES)):
            if len(listed) > room // 4 and len(listed.encode()) > room:
                widest = max(range(len(columns)), key=lambda n: pc.binary_length(columns[n][first]).as_py())
                raise BadRow(
                    f"the value {text.shown(rows.column(widest), first)} makes a statement longer than "
                    f"the server's max_allowed_packet of {most_bytes} bytes",
                    at=f"column {to.names[widest]}",
                    fix="raise max_allowed_packet",
                )
            self._execute(start + listed + ending, to, rows.slice(first))

    def _execute(self, statement: str, to: Destination, rows: pa.RecordBatch) -> None:
        try:
            self.session.execute_exactly(statement)
        except JobError as error:
            errors.name_the_value(error, to, rows)
            raise

    def _same_key(self, to: Destination, stored: str, given: str, equals: str) -> str:
        """`stored` and `given` are patterns for a column's name."""
        conditions = []
        for column in map(to.table.column, to.key):
            sides = [pattern.format(self.session.quote(column.name)) for pattern in (stored, given)]
            conditions.append(f" {equals} ".join(sides))
            if (column.name, column.collation) in self._collated_differently:
                conditions.append(f" {equals} ".join(f"CAST({side} AS BINARY)" for side in sides))
        return " AND ".join(conditions)

    def _on_duplicate_key(self, to: Destination) -> str:
        """It fires on any unique index, even on a prefix or an expression, so it fails on the row of another key."""
        first = self.session.quote(to.key[0])
        fail = f"(SELECT {first} IS NULL UNION ALL SELECT 1)"  # It names a column so that it is not run beforehand.
        check = f"{first} = IF({self._same_key(to, '{}', 'VALUES({})', '<=>')} OR {fail}, VALUES({first}), NULL)"
        update = ", ".join(f"{name} = VALUES({name})" for name in map(self.session.quote, to.names))
        return f" ON DUPLICATE KEY UPDATE {check}, {update}"

    def _merge(self, to: Destination, rows: pa.RecordBatch) -> None:
        session, table = self.session, self.session.name_of(to.table.path)
        stage = f"{session.quote(to.table.path.database or '')}.{_STAGE}"
        names, same_key = session.quote_all(to.names), self._same_key(to, "t.{}", "s.{}", "=")
        # An outer join that finds nothing gives the columns their types without their NOT NULL or defaults.
        columns = ", ".join(f"t.{name}" for name in map(session.quote, to.names))
        session.execute(f"DROP TEMPORARY TABLE IF EXISTS {stage}")  # A merge that met a taken key has left it.
        session.execute(
            f"CREATE TEMPORARY TABLE {stage} SELECT {columns} FROM (SELECT 1) one LEFT JOIN {table} t ON FALSE LIMIT 0"
        )
        self._load(stage, to, rows)
        # A key is assigned too where its collation finds the row under another spelling.
        changed = [column.name for column in to.columns if column.name not in to.key or column.collation]
        if update := ", ".join(f"t.{name} = s.{name}" for name in map(session.quote, changed)):
            session.execute_exactly(f"UPDATE {table} t JOIN {stage} s ON {same_key} SET {update}")
        session.execute_exactly(
            f"INSERT INTO {table} ({names}) SELECT {names} FROM {stage} s "
            f"WHERE NOT EXISTS (SELECT 1 FROM {table} t WHERE {same_key})"
        )
