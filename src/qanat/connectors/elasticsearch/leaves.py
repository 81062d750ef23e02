"""Changes the plain values inside a column, however deep they lie, each by the field that maps it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa

from qanat.connectors.elasticsearch.mappings import Field, field_at
from qanat.data.lists import as_lists, offsets_of, with_items
from qanat.data.types import DataType, Kind


def with_leaf_types(type_: DataType, field: Field, change: Callable[[DataType, Field], DataType]) -> DataType:
    match type_.kind:
        case Kind.ARRAY:
            children = [with_leaf_types(type_.children[0], field, change)]
        case Kind.MAP:
            children = [type_.children[0], with_leaf_types(type_.children[1], {}, change)]
        case Kind.ROW:
            fields = zip(type_.names, type_.children, strict=True)
            children = [with_leaf_types(child, field_at(field, name), change) for name, child in fields]
        case _:
            return change(type_, field)
    return replace(type_, children=tuple(children))


def with_leaves(
    values: pa.Array, type_: DataType, field: Field, change: Callable[[pa.Array, DataType, Field], pa.Array]
) -> pa.Array:
    match type_.kind:
        case Kind.ARRAY:
            return with_items(values, with_leaves(values.flatten(), type_.children[0], field, change))
        case Kind.MAP:
            keys, items = (lists := as_lists(values)).flatten().flatten()
            items = with_leaves(items, type_.children[1], {}, change)
            return pa.MapArray.from_arrays(offsets_of(lists), keys, items, mask=values.is_null())
        case Kind.ROW if type_.names:
            fields = zip(type_.names, values.flatten(), type_.children, strict=True)
            children = [with_leaves(inner, child, field_at(field, name), change) for name, inner, child in fields]
            return pa.StructArray.from_arrays(children, type_.names, mask=values.is_null())
    return change(values, type_, field)
