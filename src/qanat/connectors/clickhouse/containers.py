"""Takes Arrow's lists, maps and structs apart, and puts them together again around other values."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.lists import as_lists, offsets_of


def children_of(values: pa.Array) -> list[pa.Array]:
    """A list's items, a map's keys and values, or a struct's fields."""
    if pa.types.is_list(values.type):
        return [values.flatten()]
    return list((as_lists(values).flatten() if pa.types.is_map(values.type) else values).flatten())


def with_children(values: pa.Array, children: Sequence[pa.Array], field_names: Sequence[str]) -> pa.Array:
    if pa.types.is_struct(values.type):
        return pa.StructArray.from_arrays(children, field_names, mask=values.is_null() if values.null_count else None)
    offsets = offsets_of(as_lists(values))
    return (pa.MapArray if pa.types.is_map(values.type) else pa.ListArray).from_arrays(offsets, *children)


def parent_of(values: pa.Array, child_row: int) -> int:
    if pa.types.is_struct(values.type):
        return child_row
    return int(pc.list_parent_indices(as_lists(values))[child_row].as_py())
