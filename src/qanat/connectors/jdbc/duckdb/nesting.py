"""Into LIST, ARRAY, MAP and STRUCT columns. Each inner value is fitted as a column of its type would fit it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting import Fit, Misfit, fit
from qanat.connectors.jdbc.duckdb import types
from qanat.data.json_values import layout_of
from qanat.data.table import Column
from qanat.data.types import DataType, Kind

Vet: TypeAlias = Callable[[pa.Array, Fit], pa.Array]


def fit_nested(values: pa.Array, how: Fit, vet: Vet) -> pa.Array:
    if values.null_count == len(values):
        return pa.nulls(len(values), pa.string())
    given, parts = layout_of(how.source.type), types.parts_of(how.target)
    if given.kind is not how.target.type.kind:
        how.refuse_type(values)
    if not pa.types.is_nested(values.type):
        how.refuse(values.is_valid(), "is an array with several dimensions or its own bounds")
    if given.kind is Kind.ROW:
        return _structs(values, how, parts, vet)

    if given.kind is Kind.MAP:
        values = values.cast(pa.list_(pa.struct([values.type.key_field, values.type.item_field])))
    lengths = pc.list_value_length(values)
    if (length := types.fixed_length(how.target)) is not None:
        how.refuse(pc.not_equal(lengths, length), f"does not have {length} items")
    ends = pc.cumulative_sum(pc.fill_null(lengths, 0))
    offsets, items = pa.concat_arrays([pa.array([0], pa.int32()), ends]), values.flatten()

    def row_of(item: int) -> int:
        return int(pc.index(pc.greater(ends, item), True).as_py())

    inner = zip(items.flatten() if given.kind is Kind.MAP else [items], given.children, parts, strict=True)
    fitted = [_fitted(each, type_, part, how, vet, row_of) for each, type_, part in inner]
    return (pa.MapArray if given.kind is Kind.MAP else pa.ListArray).from_arrays(
        offsets, *fitted, mask=values.is_null()
    )


def _structs(values: pa.Array, how: Fit, parts: list[Column], vet: Vet) -> pa.Array:
    """By name, in any letter case. A field that the source lacks is NULL."""
    given, wanted = how.source.type, {part.name.lower() for part in parts}
    fields = dict(zip(map(str.lower, given.names), zip(values.flatten(), given.children, strict=True), strict=True))
    if len(fields) < len(given.names):
        how.refuse(values.is_valid(), "has fields whose names differ only in letter case")
    for name in given.names:
        if name.lower() not in wanted:
            how.refuse(fields[name.lower()][0].is_valid(), f"has the field {name}, which it lacks")
    missing = pa.nulls(len(values)), DataType(Kind.NULL)
    fitted = [_fitted(*fields.get(part.name.lower(), missing), part, how, vet, int) for part in parts]
    return pa.StructArray.from_arrays(fitted, [part.name for part in parts], mask=values.is_null())


def _fitted(
    values: pa.Array, type_: DataType, part: Column, how: Fit, vet: Vet, row_of: Callable[[int], int]
) -> pa.Array:
    inner = Fit(Column(how.source.name, type_), part, replace(how.rules, holds_nested=True))
    try:
        return vet(fit(values, inner), inner)
    except Misfit as misfit:
        reason = f"holds a value that {misfit.reason}"
        raise Misfit(row_of(misfit.row), reason, misfit.loss, column=how.target.name) from None
