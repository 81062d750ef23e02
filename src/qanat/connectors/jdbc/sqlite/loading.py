"""Writes to SQLite."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting import Fit, fit
from qanat.connectors.jdbc.loader import Destination, Loader
from qanat.connectors.jdbc.sqlite import numerals
from qanat.connectors.jdbc.sqlite.session import SqliteSession
from qanat.connectors.jdbc.sqlite.types import Affinity, affinity, is_untyped
from qanat.connectors.losses import Loss
from qanat.data import text
from qanat.data.table import Column
from qanat.data.types import DataType, Kind
from qanat.model.errors import BadRow

_CONVERTS_NUMERALS = (Affinity.INTEGER, Affinity.REAL, Affinity.NUMERIC)


class SqliteLoader(Loader[SqliteSession]):
    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        stored_as = affinity(how.target.native)
        if stored_as is Affinity.NONE and how.source.type.kind is Kind.DECIMAL and is_untyped(how.source.native):
            # Integers among floats, which must not turn into text.
            values = fit(values, replace(how, target=replace(how.target, type=DataType(Kind.DOUBLE))))
        if pa.types.is_floating(values.type):
            how.refuse(pc.is_nan(values), "would be stored as NULL")
            if stored_as is not Affinity.NONE:
                is_negative_zero = pc.equal(values.cast(pa.float64()).view(pa.int64()), -(2**63))
                how.refuse(is_negative_zero, "would lose its sign", Loss.ROUNDING)
        if stored_as in _CONVERTS_NUMERALS and (pa.types.is_decimal(values.type) or text.is_text(values)):
            numerals.require_unchanged(text.render(values), how)
        return values

    def append(self, to: Destination, rows: pa.RecordBatch) -> None:
        _require_row_ids(to, rows)
        self.session.execute_for_each(f"{self._insert(to)} VALUES ({_markers(to)})", _bound(to, rows, to.names))

    def upsert(self, to: Destination, rows: pa.RecordBatch) -> None:
        _require_row_ids(to, rows)
        session, others = self.session, list(map(self._quote, to.other_names))
        if to.is_key_unique:
            update = "UPDATE SET " + ", ".join(f"{name} = excluded.{name}" for name in others)
            conflict = f"ON CONFLICT ({', '.join(map(self._quote, to.key))}) DO {update if others else 'NOTHING'}"
            session.execute_for_each(
                f"{self._insert(to)} VALUES ({_markers(to)}) {conflict}", _bound(to, rows, to.names)
            )
            return
        table = self._quote(to.table.path.name)
        if others:
            session.execute_for_each(
                f"UPDATE OR ABORT {table} SET {', '.join(f'{name} = %s' for name in others)} WHERE {self._has_key(to)}",
                _bound(to, rows, [*to.other_names, *to.key]),
            )
        session.execute_for_each(
            f"{self._insert(to)} SELECT {_markers(to)} "
            f"WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE {self._has_key(to)})",
            _bound(to, rows, [*to.names, *to.key]),
        )

    def delete(self, to: Destination, keys: pa.RecordBatch) -> None:
        table = self._quote(to.table.path.name)
        self.session.execute_for_each(f"DELETE FROM {table} WHERE {self._has_key(to)}", _bound(to, keys, to.names))

    def run_for_each(self, sql: str, values: Sequence[pa.Array], to: Destination | None) -> None:
        columns = to.columns if to else [None] * len(values)
        self.session.execute_for_each(sql, zip(*map(_python_values, values, columns), strict=True))

    def _quote(self, name: str) -> str:
        return self.session.quote(name).replace("%", "%%")

    def _insert(self, to: Destination) -> str:
        # OR ABORT overrules a table's own ON CONFLICT IGNORE or REPLACE.
        return f"INSERT OR ABORT INTO {self._quote(to.table.path.name)} ({', '.join(map(self._quote, to.names))})"

    def _has_key(self, to: Destination) -> str:
        return " AND ".join(f"{self._quote(name)} = %s" for name in to.key)


def _require_row_ids(to: Destination, rows: pa.RecordBatch) -> None:
    """In place of a NULL, an INTEGER PRIMARY KEY would take the next free number."""
    key = to.table.primary_key
    for column in to.columns:
        if key and key.columns == (column.name,) and not column.nullable and rows[column.name].null_count:
            raise BadRow(
                "the value NULL cannot be its primary key",
                at=f"column {column.name} ({column.native})",
                fix="to have rows numbered, leave the column out with a query",
            )


def _markers(to: Destination) -> str:
    return ", ".join(["%s"] * len(to.columns))


def _bound(to: Destination, rows: pa.RecordBatch, names: Sequence[str]) -> Iterator[tuple[object, ...]]:
    columns = {column.name: column for column in to.columns}
    return zip(*(_python_values(rows[name], columns[name]) for name in names), strict=True)


def _python_values(values: pa.Array, column: Column | None) -> list[object]:
    if pa.types.is_decimal(values.type) or pa.types.is_temporal(values.type):
        values = text.render(values)
    if column and text.is_text(values) and affinity(column.native) in _CONVERTS_NUMERALS:
        return numerals.bound(values)
    return list(values.to_pylist())
