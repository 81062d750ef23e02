"""How an error names a table, a column or a row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from qanat.data.table import Table

if TYPE_CHECKING:
    from qanat.data.batch import Batch


def place_of(table: Table, column: str | None = None) -> str:
    return f"table {table.id}" + (f", column {column}" if column else "")


def place_of_row(batch: Batch, row: int, column: str | None = None) -> str:
    return with_row(place_of(batch.table, column), batch, row)


def place_of_change(change: Batch, key: Sequence[str] = ()) -> str:
    """One row, or both halves of an update: by the sink's `key`, or else the table's, or else its first column."""
    table = change.table
    return with_row(place_of(table), change, len(change) - 1, key or _key_of(table) or table.names[:1])


def with_row(place: str, batch: Batch, row: int, key: Sequence[str] = ()) -> str:
    """Adds the row's values in `key`, or else in its table's key. Without either, nothing tells the row."""
    from qanat.data.text import shown  # Checking a job names places too, and loads no Arrow.

    values = ", ".join(f"{name} = {shown(batch.rows[name], row)}" for name in key or _key_of(batch.table))
    return f"{place}, row with {values}" if values else place


def _key_of(table: Table) -> Sequence[str]:
    return table.unique_keys[0].columns if table.unique_keys else ()
