"""LATERAL VIEW EXPLODE: a row for each element of an array."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.batch import BATCH_BYTES, Batch
from qanat.data.lists import parents_of
from qanat.data.table import Column, Table
from qanat.data.types import Kind
from qanat.transforms.sql.binding import Binder
from qanat.transforms.sql.rows import Rows
from qanat.transforms.sql.syntax import LateralView, Name, QueryError
from qanat.transforms.sql.values import reserve, spread


class Explosion:
    def __init__(self, view: LateralView, source: Table, table_name: str) -> None:
        fix = "LATERAL VIEW works on the selected columns, so add this one to them"
        fixes = {node.parts[0]: fix for node in view.array.walk() if isinstance(node, Name)}
        binder = Binder(source.columns, (table_name, source.path.name), fixes)
        self._array = binder.bind(view.array)
        if self._array.type.kind is not Kind.ARRAY:
            raise QueryError(view.array.at, f"EXPLODE takes an array, not {self._array.type}")
        self._constant_bytes = binder.constant_bytes
        self._is_outer = view.is_outer
        columns = {column.name: column for column in source.columns}
        columns[view.name] = Column(view.name, self._array.type.children[0])
        self._place = list(columns).index(view.name)
        # Rows repeat now, so an upsert by the old key would keep only the last element.
        keys = tuple(key for key in source.keys if key not in source.unique_keys and view.name not in key.columns)
        self.table = replace(source, columns=tuple(columns.values()), keys=keys)

    def apply(self, batch: Batch) -> Iterator[Batch]:
        reserve(self._constant_bytes * (len(batch) - 1), len(batch))
        columns = batch.rows.columns
        parents, elements = self._pairs(spread(self._array.values(Rows(columns, len(batch))), len(batch)))
        others = columns[: self._place] + columns[self._place + 1 :]
        sizes = pc.add(_row_bytes(others, len(batch)).take(parents), _row_bytes([elements], len(elements)))
        start = 0
        for end in pc.run_end_encode(pc.divide(pc.cumulative_sum(sizes), BATCH_BYTES)).run_ends.to_pylist():
            some = parents[start:end]
            output = [column.take(some) for column in others]
            output.insert(self._place, elements[start:end])
            kinds, stamps = (None if part is None else part.take(some) for part in (batch.kinds, batch.stamps))
            yield Batch.of(self.table, output, kinds, stamps)
            start = end

    def _pairs(self, lists: pa.Array) -> tuple[pa.Array, pa.Array]:
        """For each row of the output, the number of the row that it comes from, and its element."""
        lengths = pc.list_value_length(lists).fill_null(0)
        if self._is_outer:
            lists = pc.if_else(pc.equal(lengths, 0), pa.scalar([None], lists.type), lists)
            lengths = pc.list_value_length(lists)
        parents, elements = parents_of(lengths), lists.flatten()
        if elements.null_count and not self._is_outer:
            return parents.filter(elements.is_valid()), elements.drop_null()
        return parents, elements


def _row_bytes(columns: Sequence[pa.Array], count: int) -> pa.Array:
    total = pa.repeat(pa.scalar(0, pa.int64()), count)
    for column in columns:
        total = pc.add(total, _value_bytes(column))
    return total


def _value_bytes(values: pa.Array) -> pa.Array | int:
    type_ = values.type
    if pa.types.is_string(type_) or pa.types.is_binary(type_):
        return pc.add(pc.binary_length(values).fill_null(0), 4)
    if pa.types.is_struct(type_):
        return _row_bytes(values.flatten(), len(values))
    if pa.types.is_list(type_) or pa.types.is_map(type_):
        first, last = values.offsets[0], values.offsets[-1]
        inner = values.values[first.as_py() : last.as_py()]
        sums = pa.concat_arrays([pa.array([0]), pc.cumulative_sum(_row_bytes([inner], len(inner)))])
        ends = sums.take(pc.subtract(values.offsets, first))
        return pc.add(pc.subtract(ends[1:], ends[:-1]), 4)
    return 1 if pa.types.is_null(type_) else max(1, int(type_.bit_width) // 8)
