"""Turns rows as the log has them into rows of the table that the sinks have."""

from __future__ import annotations

from collections.abc import Callable

import pyarrow as pa

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.evolution import shown_table
from qanat.data import text
from qanat.data.batch import Batch, arrow_type
from qanat.data.table import Column
from qanat.data.types import Kind
from qanat.model.errors import JobError


class Showing:
    """The two differ only in flags, or where the policy ignores schema changes."""

    def __init__(self, definition: Definition, shown: Definition, narrows_flags: bool) -> None:
        self.definition = definition
        table = shown_table(shown, narrows_flags)
        sources = [definition.columns.get(number) for number in shown.ids]
        is_same = shown.ids == definition.ids and all(
            source and (source.name, source.type, source.native) == (column.name, column.type, column.native)
            for source, column in zip(sources, table.columns, strict=True)
        )
        self.table = table
        self.read_as = table if is_same else definition.table
        """What to ask of a snapshot's query. Rows that need no change can stay as their server sent them."""
        self._columns = [_converter(source, column) for source, column in zip(sources, table.columns, strict=True)]

    def __call__(self, batch: Batch) -> Batch:
        if batch.table is self.table:
            return batch
        return batch.with_columns(self.table, [convert(batch) for convert in self._columns])


def _converter(source: Column | None, column: Column) -> Callable[[Batch], pa.Array]:
    def convert(batch: Batch) -> pa.Array:
        if source is None:
            return pa.nulls(len(batch), arrow_type(column.type))
        values = batch.rows[source.name]
        if source.type == column.type:
            return values
        if any(each.type.children or each.type.kind is Kind.BYTES for each in (source, column)):
            cause = f"it has become {source.native}, whose values make no {column.native}"
            raise JobError(cause, at=f"column {column.name}", fix="resume the job with schema-changes.policy = apply")
        return text.parse(text.render(values), column.type)  # What does not fit stays text, for the sink to name.

    return convert
