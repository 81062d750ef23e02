"""Takes columns of lists apart and puts them together again. Maps go as lists, since few kernels take them."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc


def as_lists(values: pa.Array) -> pa.Array:
    """A map as a list of its entries. Arrow's own cast and view of a slice leave fields of the null type too short."""
    if not pa.types.is_map(values.type):
        return values
    type_, buffers = pa.list_(values.type.field(0)), values.buffers()[:2]
    return pa.Array.from_buffers(type_, len(values), buffers, values.null_count, values.offset, [values.values])


def offsets_of(lists: pa.Array) -> pa.Array:
    """Into the items that `lists.flatten()` gives. Arrow's own also count those outside a slice or under a null."""
    return _from_zero(pc.fill_null(pc.list_value_length(lists), 0).cast(pa.int32()))


def _from_zero(lengths: pa.Array) -> pa.Array:
    return pa.concat_arrays([pa.array([0], lengths.type), pc.cumulative_sum(lengths)])


def with_items(lists: pa.Array, items: pa.Array) -> pa.Array:
    """Lists as long as these, holding other items: one for each that `pc.list_flatten(lists)` gives."""
    return pa.ListArray.from_arrays(offsets_of(lists), items, mask=lists.is_null())


def filter_items(lists: pa.Array, is_kept: pa.Array) -> pa.Array:
    """`is_kept` has a value for each item that `pc.list_flatten(lists)` gives."""
    items = pc.list_flatten(lists)
    offsets = _from_zero(is_kept.cast(pa.int32())).take(offsets_of(lists))
    return pa.ListArray.from_arrays(offsets, items.filter(is_kept), mask=lists.is_null())


def parents_of(lengths: pa.Array) -> pa.Array:
    """Each row's number, as often as its length says."""
    offsets = _from_zero(lengths)
    return pc.list_parent_indices(pa.ListArray.from_arrays(offsets, pa.nulls(offsets[-1].as_py())))


def side_by_side(columns: Sequence[pa.Array]) -> pa.Array:
    """For each row, a list of its value in each column."""
    width, count = len(columns), len(columns[0])
    places = pa.arange(0, width * count)
    by_row = pc.add(pc.multiply(pc.remainder(places, width), count), pc.divide(places, width))
    offsets = pa.arange(0, width * count + 1, width).cast(pa.int32())
    return pa.ListArray.from_arrays(offsets, pa.concat_arrays(columns).take(by_row))
