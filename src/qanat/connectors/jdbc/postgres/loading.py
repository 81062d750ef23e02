"""Bulk writes to PostgreSQL: binary `COPY`, or CSV where the server must read some column's text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
from pgpq import ArrowToPostgresBinaryEncoder
from psycopg.abc import Buffer

from qanat.connectors.fitting import Fit
from qanat.connectors.jdbc.loader import Destination, Loader
from qanat.connectors.jdbc.postgres import binary
from qanat.connectors.jdbc.postgres.catalog import PostgresCatalog
from qanat.connectors.jdbc.postgres.session import PostgresSession
from qanat.connectors.jdbc.postgres.types import has_binary_form
from qanat.connectors.jdbc.postgres.vetting import Vetter
from qanat.data import text
from qanat.data.batch import EncodedBatch
from qanat.data.table import Column, TablePath
from qanat.data.types import Kind

_PIECE_BYTES = 256 << 10
"""The server works on one piece of a batch while the next is encoded."""
_MOST_PIECES = 8
"""Each costs some work for every column."""
_STAGES_KEPT = 200
"""A session's end drops them in one transaction. With thousands that runs out of locks, and they stay behind."""


class PostgresLoader(Loader[PostgresSession]):
    binds_lists = True

    def __init__(self, session: PostgresSession) -> None:
        super().__init__(session)
        self._takes_copy = cache(PostgresCatalog(session).takes_copy)
        self._vetter = Vetter(session)
        self._stages: dict[tuple[TablePath, tuple[str, ...]], str] = {}

    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        return self._vetter.vet(values, how)

    def append(self, to: Destination, rows: pa.RecordBatch) -> None:
        if self._takes_copy(to.table.path):
            self._copy(self.session.name_of(to.table.path), to, rows)
            return
        with self._staged(to, rows) as stage:
            self.session.execute(self._insert(to, stage))

    def takes_as_encoded(self, to: Destination, batch: EncodedBatch) -> bool:
        pairs = zip(batch.table.columns, to.columns, strict=True)
        is_twin = batch.encoding == binary.ENCODING and all(_holds_unchanged(*pair) for pair in pairs)
        return is_twin and self._takes_copy(to.table.path)

    def append_encoded(self, to: Destination, batch: EncodedBatch) -> None:
        self._send(self.session.name_of(to.table.path), to, "binary", (binary.HEADER, batch.data, binary.TRAILER))

    def upsert(self, to: Destination, rows: pa.RecordBatch) -> None:
        session, table = self.session, self.session.name_of(to.table.path)
        others = list(map(session.quote, to.other_names))
        with self._staged(to, rows) as stage:
            if to.is_key_unique:
                update = "UPDATE SET " + ", ".join(f"{name} = excluded.{name}" for name in others)
                conflict = f"ON CONFLICT ({session.quote_all(to.key)}) DO {update if others else 'NOTHING'}"
                session.execute(f"{self._insert(to, stage)} {conflict}")
                return
            if others:
                update = ", ".join(f"{name} = s.{name}" for name in others)
                session.execute(f"UPDATE {table} t SET {update} FROM {stage} s WHERE {self._same_key(to)}")
            session.execute(
                f"{self._insert(to, stage)} WHERE NOT EXISTS (SELECT FROM {table} t WHERE {self._same_key(to)})"
            )

    def delete(self, to: Destination, keys: pa.RecordBatch) -> None:
        with self._staged(to, keys) as stage:
            table = self.session.name_of(to.table.path)
            self.session.execute(f"DELETE FROM {table} t USING {stage} s WHERE {self._same_key(to)}")

    def run_for_each(self, sql: str, values: Sequence[pa.Array], to: Destination | None) -> None:
        # Where the column is known, text suits it whatever its type. Elsewhere the server needs the value's type.
        columns = (_as_text(array) if to else array for array in values)
        self.session.execute_for_each(sql, zip(*(column.to_pylist() for column in columns), strict=True))

    def _insert(self, to: Destination, stage: str) -> str:
        names = self.session.quote_all(to.names)
        table = self.session.name_of(to.table.path)
        return f"INSERT INTO {table} ({names}) OVERRIDING SYSTEM VALUE SELECT {names} FROM {stage} s"

    def _same_key(self, to: Destination) -> str:
        return " AND ".join(f"t.{name} = s.{name}" for name in map(self.session.quote, to.key))

    @contextmanager
    def _staged(self, to: Destination, rows: pa.RecordBatch) -> Iterator[str]:
        session, key = self.session, (to.table.path, tuple(to.names))
        if len(self._stages) < _STAGES_KEPT:
            self._stages.setdefault(key, f"pg_temp.qanat_stage_{len(self._stages)}")
        stage = self._stages.get(key, "pg_temp.qanat_stage")
        columns = ", ".join(f"{session.quote(column.name)} {column.native}" for column in to.columns)
        # Every time, since a rollback to a savepoint may have taken it away.
        session.execute(f"CREATE TEMPORARY TABLE IF NOT EXISTS {stage} ({columns})")
        self._copy(stage, to, rows)
        yield stage
        session.execute(f"{'TRUNCATE' if key in self._stages else 'DROP TABLE'} {stage}")

    def _copy(self, table: str, to: Destination, rows: pa.RecordBatch) -> None:
        is_binary = all(_is_binary(values, column) for values, column in zip(rows.columns, to.columns, strict=True))
        if is_binary:
            self._send(table, to, "binary", _binary(rows))
        else:
            self._send(table, to, "csv", map(_csv, _pieces(rows)))

    def _send(self, table: str, to: Destination, format_: str, pieces: Iterable[Buffer]) -> None:
        statement = f"COPY {table} ({self.session.quote_all(to.names)}) FROM STDIN (FORMAT {format_})"
        with self.session.translating(), self.session.connection.cursor().copy(statement) as copy:
            for piece in pieces:
                copy.write(memoryview(piece))


def _holds_unchanged(source: Column, target: Column) -> bool:
    is_free_text = source.type.kind is Kind.STRING and target.native in ("text", "character varying")
    return is_free_text or source.native == target.native


def _is_binary(values: pa.Array, column: Column) -> bool:
    is_encodable = not pa.types.is_decimal256(values.type) and text.is_text(values) == (column.type.kind is Kind.STRING)
    is_left_to_server = column.type.kind is Kind.TIMESTAMP_TZ and not getattr(values.type, "tz", None)
    return is_encodable and has_binary_form(column) and not is_left_to_server


def _pieces(rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    count = max(1, len(rows) * _PIECE_BYTES // max(rows.nbytes, 1), len(rows) // _MOST_PIECES)
    return (rows.slice(start, count) for start in range(0, len(rows), count))


def _binary(rows: pa.RecordBatch) -> Iterator[bytes]:
    encoder = ArrowToPostgresBinaryEncoder(rows.schema)
    yield encoder.write_header()
    yield from map(encoder.write_batch, _pieces(rows))
    yield encoder.finish()


def _as_text(values: pa.Array) -> pa.Array:
    return text.joined("\\x", text.to_hex(values)) if pa.types.is_binary(values.type) else text.render(values)


def _csv(rows: pa.RecordBatch) -> memoryview:
    def field(values: pa.Array) -> pa.Array:
        words = _as_text(values)
        if text.is_text(values):  # Quotes tell an empty text from NULL.
            words = text.joined('"', pc.replace_substring(words, '"', '""'), '"')
        return pc.fill_null(words, "")

    return text.bytes_of(text.joined(text.joined(*map(field, rows.columns), separator=","), "\n"))
