"""Writes by the driver's `executemany`, in SQL that every database has."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import pyarrow as pa

from qanat.connectors.fitting import Fit
from qanat.connectors.jdbc.generic.products import has_transactions
from qanat.connectors.jdbc.generic.session import GenericSession
from qanat.connectors.jdbc.loader import Destination, Loader
from qanat.data.table import Column
from qanat.data.types import Kind


class GenericLoader(Loader[GenericSession]):
    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        if not how.target.nullable:  # Some databases would make up a number or a time instead.
            how.refuse(values.is_null(), "is not allowed there")
        return self.session.flavor.vet(values, how) if values.null_count < len(values) else values

    def append(self, to: Destination, rows: pa.RecordBatch) -> None:
        self._run(f"{self._insert(to)} VALUES ({_markers(to)})", to, rows, to.names)

    def upsert(self, to: Destination, rows: pa.RecordBatch) -> None:
        """The server matches the keys, by its own collation."""
        steps = [self._update, self._insert_missing]
        # Keys that differ here may be one key there. The last row then wins only if the updates come last.
        if any(to.table.column(name).type.kind is Kind.STRING for name in to.key):
            steps.reverse()
        for step in steps:
            step(to, rows)

    def _update(self, to: Destination, rows: pa.RecordBatch) -> None:
        if to.other_names:
            sql = f"UPDATE {self._table(to)} SET {self._equal(to.other_names, ', ')} WHERE {self._has_key(to)}"
            self._run(sql, to, rows, [*to.other_names, *to.key])

    def _insert_missing(self, to: Destination, rows: pa.RecordBatch) -> None:
        is_missing = f"NOT EXISTS (SELECT 1 FROM {self._table(to)} WHERE {self._has_key(to)})"
        sql = f"{self._insert(to)} SELECT {_markers(to)}{self.session.no_table} WHERE {is_missing}"
        self._run(sql, to, rows, [*to.names, *to.key])

    def delete(self, to: Destination, keys: pa.RecordBatch) -> None:
        self._run(f"DELETE FROM {self._table(to)} WHERE {self._has_key(to)}", to, keys, to.key)

    def unless_key_is_taken(self, append: Callable[[], None]) -> bool:
        if has_transactions(self.session.address):
            return super().unless_key_is_taken(append)
        append()
        return True

    def run_for_each(self, sql: str, values: Sequence[pa.Array], to: Destination | None) -> None:
        self._execute(sql, values, to.columns if to else [None] * len(values))

    def _run(self, sql: str, to: Destination, rows: pa.RecordBatch, names: Sequence[str]) -> None:
        self._execute(sql, [rows[name] for name in names], list(map(to.table.column, names)))

    def _execute(self, sql: str, values: Sequence[pa.Array], columns: Sequence[Column | None]) -> None:
        flavor = self.session.flavor
        rows = zip(*map(flavor.bindable, values, columns), strict=True)
        self.session.execute_for_each(sql, rows, partial(flavor.prepare, values=values, columns=columns))

    def _table(self, to: Destination) -> str:
        return self.session.name_of(to.table.path).replace("%", "%%")

    def _insert(self, to: Destination) -> str:
        names = self.session.quote_all(to.names).replace("%", "%%")
        return f"{self.session.flavor.insert} INTO {self._table(to)} ({names})"

    def _has_key(self, to: Destination) -> str:
        return self._equal(to.key, " AND ")

    def _equal(self, names: Sequence[str], separator: str) -> str:
        return separator.join(f"{self.session.quote(name).replace('%', '%%')} = %s" for name in names)


def _markers(to: Destination) -> str:
    return ", ".join(["%s"] * len(to.columns))
