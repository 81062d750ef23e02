"""Rows as JSON objects, for a receiver that cannot be told of a row's kind."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.contract import Reject
from qanat.connectors.formats.json.writing import objects_of
from qanat.connectors.sifting import sifted
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.json_columns import json_texts
from qanat.data.kinds import RowKind
from qanat.data.places import place_of_change
from qanat.model.errors import BadRow, JobError

_KEEP_THE_KIND = "keep each row's kind in a column with the RowKindExtractor transform, or drop some with FilterRowKind"


class Objects:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch = _without_old_halves(batch)
        try:
            texts = text.joined(objects_of(batch.table, batch.rows.columns), "\n")
        except JobError as error:
            raise BadRow(error.cause, at=error.at, fix=error.fix) from None
        self.lines = text.bytes_of(texts)
        """Each object, and a newline after it. No other newline is left unescaped."""
        self._texts = texts

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *pc.cumulative_sum(pc.binary_length(self._texts)).to_pylist()]

    def at(self, row: int) -> bytes:
        return bytes(self.lines[self._starts[row] : self._starts[row + 1] - 1])

    def as_array(self, start: int, end: int) -> bytes:
        return b"[%b]" % bytes(self.lines[self._starts[start] : self._starts[end] - 1]).replace(b"\n", b",")

    def runs(self, most_rows: int, most_bytes: int) -> Iterator[tuple[int, int]]:
        """One larger row is a run of its own."""
        start = 0
        while start < len(self._batch):
            fitting = bisect_right(self._starts, self._starts[start] + most_bytes) - 1
            yield start, (start := max(min(start + most_rows, fitting), start + 1))

    def named(self, start: int, end: int) -> str:
        more = f" and the {end - start - 1:,} after it" if end - start > 1 else ""
        return place_of_change(self._batch.slice(start, 1)) + more

    def rejected(self, row: int, reason: str) -> Reject:
        return Reject(self._batch.table.id, reason, self._batch.origin, self._batch.slice(row, 1))


def encoded(batch: Batch, set_aside: Callable[[Reject], None] | None) -> Iterator[Objects]:
    if not len(batch):
        return
    for each in sifted(batch, Objects, BadRow) if set_aside else [Objects(batch)]:
        if not isinstance(each, Reject):
            yield each
        elif set_aside:
            set_aside(each)


def _without_old_halves(batch: Batch) -> Batch:
    """An update is its new row. A row that has gone would look like a new one, so it is refused."""
    if batch.kinds is None:
        return batch
    is_old_half = pc.equal(batch.kinds, RowKind.UPDATE_BEFORE)
    is_replaced = pc.equal(batch.kinds[1:], RowKind.UPDATE_AFTER)
    for name in batch.table.primary_key.columns if batch.table.primary_key else ():
        values = batch.rows[name]
        keys = json_texts(values, batch.table.column(name).type) if pa.types.is_nested(values.type) else values
        is_replaced = pc.and_(is_replaced, pc.fill_null(pc.equal(keys[:-1], keys[1:]), True))
    is_replaced = pa.concat_arrays([is_replaced, pa.array([False])])
    has_gone = pc.or_(pc.equal(batch.kinds, RowKind.DELETE), pc.and_not(is_old_half, is_replaced))
    if (row := text.first_where(has_gone)) is not None:
        cause = "it is deleted, or its key has changed, and a plain JSON object cannot say so"
        raise BadRow(cause, at=place_of_change(batch.slice(row, 1)), fix=_KEEP_THE_KIND)
    return batch.filter(pc.invert(is_old_half))
