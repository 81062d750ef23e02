"""The few shapes of step that most transforms are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import pyarrow as pa

from qanat.data import text
from qanat.data.batch import BATCH_BYTES, Batch, EncodedBatch
from qanat.data.piecewise import first_failing
from qanat.data.places import place_of, place_of_row
from qanat.data.table import Column, Table
from qanat.model.errors import JobError
from qanat.transforms.columns import projected, with_columns
from qanat.transforms.contract import Step


def passing(output: Table) -> Step:
    """The same values in the same order, described by `output`."""
    return Step((output,), lambda batch: (under(output, batch),))


def selecting(table: Table, new_names: Mapping[str, str]) -> Step:
    output, old_names = projected(table, new_names), tuple(new_names)
    if old_names == table.names:
        return passing(output)
    return Step((output,), lambda batch: (batch.with_columns(output, batch.rows.select(old_names).columns),))


def computing(table: Table, columns: Sequence[Column], compute: Callable[[Batch], Sequence[pa.Array]]) -> Step:
    """`compute` gives the values of `columns`."""
    output, names = with_columns(table, columns), [column.name for column in columns]
    return Step((output,), lambda batch: bounded(filled(output, batch, dict(zip(names, compute(batch), strict=True)))))


def under(table: Table, batch: Batch) -> Batch:
    """Rows that are still encoded stay so, and can reach a like server without being decoded."""
    if batch.table is table:
        return batch
    if isinstance(batch, EncodedBatch):
        return _Relabelled(table, batch.original if isinstance(batch, _Relabelled) else batch)
    return batch.with_columns(table, batch.rows.columns)


class _Relabelled(EncodedBatch):
    """However many views of a batch there are, its rows are decoded once."""

    def __init__(self, table: Table, original: EncodedBatch) -> None:
        super().__init__(table, original.encoding, original.data, len(original), lambda: original.rows.columns)
        self.original: EncodedBatch = original


def filled(output: Table, batch: Batch, new: Mapping[str, pa.Array]) -> Batch:
    return batch.with_columns(output, [new[name] if name in new else batch.rows[name] for name in output.names])


def bounded(batch: Batch) -> Iterator[Batch]:
    """Cuts up a batch that has grown to several times its usual size."""
    count = max(1, len(batch) * 4 * BATCH_BYTES // max(batch.nbytes, 1))
    if count >= len(batch):
        return iter((batch,))
    return (batch.slice(start, count) for start in range(0, len(batch), count))


def values_of(batch: Batch, column: Column) -> pa.Array:
    """For a transform that looks into them. Read as verbatim text, a plain array would depend on its neighbours."""
    values = batch.rows[column.name]
    if column.type.children and text.is_text(values):
        raise JobError(
            f"it has a value that is no {column.type}, such as an array of two dimensions",
            at=place_of(batch.table, column.name),
            fix="cast the column to text or JSON in the source's query",
        )
    return values


def texts_of(batch: Batch, column: Column) -> pa.Array:
    """A transform that works on text takes any column, as Java would print it."""
    from qanat.data.java.text import java_text

    values = values_of(batch, column)
    try:
        return java_text(values, column.type)
    except JobError as error:
        row = first_failing(values, lambda part: java_text(part, column.type), JobError)
        cause = f"{error.cause}: {text.shown(values, row)}"
        raise JobError(cause, at=place_of_row(batch, row, column.name), fix=error.fix) from None
