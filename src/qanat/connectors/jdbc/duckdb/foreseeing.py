"""Asks whether rows would break a constraint. Finding out by trying costs a replay of the whole transaction."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from qanat.connectors.jdbc.duckdb.constraints import Constraint, constraints_of
from qanat.connectors.jdbc.duckdb.session import DuckDbSession
from qanat.connectors.jdbc.duckdb.types import quoted, same_key
from qanat.connectors.jdbc.errors import PARENTS_FIRST, KeyConflict
from qanat.connectors.jdbc.loader import Destination
from qanat.data.table import TablePath
from qanat.model.errors import BadRow


class _Probe(NamedTuple):
    columns: tuple[str, ...]
    condition: str
    """Follows the rows, and leaves those that break it."""
    complaint: str
    error: type[BadRow] = BadRow
    fix: str | None = None


class Foresight:
    def __init__(self, session: DuckDbSession) -> None:
        self._session = session
        self._constraints: dict[TablePath, list[Constraint]] = {}

    def check(self, to: Destination, source: str, rows: pa.RecordBatch, *, are_new: bool) -> None:
        """`source` gives the rows the name `given`. What is missed here, DuckDB still refuses."""
        for probe in (*self._of_constraints(to), *(self._of_keys(to) if are_new else ())):
            if probe.columns and set(probe.columns) <= set(to.names):
                values = ", ".join(f"CAST(given.{quoted(name)} AS VARCHAR)" for name in probe.columns)
                for found in self._session.query(
                    f"SELECT {values} FROM {source} {probe.condition} LIMIT 1", None, rows
                ):
                    row = ", ".join(f"{name} = {value}" for name, value in zip(probe.columns, found, strict=True))
                    raise probe.error(f"the row with {row} {probe.complaint}", fix=probe.fix)

    def _of_keys(self, to: Destination) -> Iterator[_Probe]:
        for key in to.table.unique_keys:
            names, table = self._session.quote_all(key.columns), self._session.name_of(to.table.path)
            complaint = "has a duplicate key, which violates a unique constraint"
            repeated = f"WHERE {_are_present(key.columns)} GROUP BY {names} HAVING count(*) > 1"
            is_taken = same_key(map(to.table.column, key.columns), "kept", "given")
            yield _Probe(key.columns, f"SEMI JOIN {table} kept ON {is_taken}", complaint, KeyConflict)
            yield _Probe(key.columns, repeated, complaint, KeyConflict)

    def _of_constraints(self, to: Destination) -> Iterator[_Probe]:
        if (path := to.table.path) not in self._constraints:
            self._constraints[path] = constraints_of(self._session, path)
        for each in self._constraints[path]:
            if each.kind == "CHECK":
                yield _Probe(each.columns, f"WHERE NOT ({each.expression})", f"fails the constraint {each.text}")
            elif each.parent and each.parent != each.table:
                pairs = zip(map(quoted, each.columns), map(quoted, each.parent_columns), strict=True)
                is_parent = " AND ".join(f"given.{own} = parent.{its}" for own, its in pairs)
                orphans = f"ANTI JOIN {self._session.name_of(each.parent)} parent ON {is_parent}"
                complaint = f"violates a foreign key constraint: it has no parent in {each.parent}"
                yield _Probe(
                    each.columns, f"{orphans} WHERE {_are_present(each.columns)}", complaint, fix=PARENTS_FIRST
                )


def _are_present(names: tuple[str, ...]) -> str:
    return " AND ".join(f"given.{quoted(name)} IS NOT NULL" for name in names)
