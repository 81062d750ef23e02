"""Writes to DuckDB: each batch is one statement that reads it as Arrow."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from qanat.connectors.fitting import Fit
from qanat.connectors.jdbc.duckdb import types, vetting
from qanat.connectors.jdbc.duckdb.engine import ROWS
from qanat.connectors.jdbc.duckdb.foreseeing import Foresight
from qanat.connectors.jdbc.duckdb.nesting import fit_nested
from qanat.connectors.jdbc.duckdb.session import DuckDbSession
from qanat.connectors.jdbc.duckdb.types import quoted
from qanat.connectors.jdbc.loader import Destination, Loader
from qanat.data import text
from qanat.data.json_values import to_values
from qanat.model.errors import BadRow, JobError


class DuckDbLoader(Loader[DuckDbSession]):
    binds_lists = True

    def __init__(self, session: DuckDbSession) -> None:
        super().__init__(session)
        self._foresight = Foresight(session)

    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        if not types.is_supported(target := how.target):
            cause = f"its type {target.native} cannot be written"
            raise JobError(cause, at=f"column {target.name}", fix="give it another type, or leave it out")
        return fit_nested(values, how, self.vet) if target.type.children else vetting.vet(self.session, values, how)

    def append(self, to: Destination, rows: pa.RecordBatch) -> None:
        self._check(to, rows, are_new=True)
        self.session.load(f"INSERT INTO {self._name(to)} ({self.session.quote_all(to.names)}) FROM {_cast(to)}", rows)

    def upsert(self, to: Destination, rows: pa.RecordBatch) -> None:
        """Not by ON CONFLICT, which needs an index, and takes rows whose keys are NULL for one."""
        self._check(to, rows, are_new=False)
        changes = ", ".join(f"{name} = given.{name}" for name in map(quoted, to.other_names))
        self.session.load(
            f"MERGE INTO {self._name(to)} kept USING {_cast(to)} ON {_same_key(to)} "
            + (f"WHEN MATCHED THEN UPDATE SET {changes} " if changes else "")
            + f"WHEN NOT MATCHED THEN INSERT ({self.session.quote_all(to.names)}) "
            f"VALUES ({', '.join(f'given.{quoted(name)}' for name in to.names)})",
            rows,
        )

    def delete(self, to: Destination, keys: pa.RecordBatch) -> None:
        self.session.load(f"DELETE FROM {self._name(to)} kept USING {_cast(to)} WHERE {_same_key(to)}", keys)

    def run_for_each(self, sql: str, values: Sequence[pa.Array], to: Destination | None) -> None:
        self.session.execute_for_each(sql, zip(*map(_python_values, values), strict=True))

    def _name(self, to: Destination) -> str:
        return self.session.name_of(to.table.path)

    def _check(self, to: Destination, rows: pa.RecordBatch, *, are_new: bool) -> None:
        for column in to.columns:
            if not column.nullable and rows[column.name].null_count:
                raise BadRow("the value NULL is not allowed", at=f"column {column.name} ({column.native})")
        if self.session.has_replayed:
            self._foresight.check(to, _cast(to), rows, are_new=are_new)


def _cast(to: Destination) -> str:
    values = (f"CAST({quoted(column.name)} AS {column.native}) AS {quoted(column.name)}" for column in to.columns)
    return f"(SELECT {', '.join(values)} FROM {ROWS}) given"


def _same_key(to: Destination) -> str:
    return types.same_key(map(to.table.column, to.key), "kept", "given")


def _python_values(values: pa.Array) -> list[object]:
    if pa.types.is_decimal256(values.type):  # DuckDB would bind a float.
        values = text.render(values)
    return list(values.to_pylist(maps_as_pydicts="strict")) if pa.types.is_nested(values.type) else to_values(values)
