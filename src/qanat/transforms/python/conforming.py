"""Between the Arrow types that a user's function gives and ours. A conversion that would change a value is refused."""

from __future__ import annotations

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data import text
from qanat.data.arrow_types import counterpart
from qanat.data.lists import as_lists, offsets_of
from qanat.data.types import MAX_DECIMAL_DIGITS, NUMBERS, DataType, Kind

_ARROW_ERRORS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError)


class Unfit(ValueError):
    """Its message follows the name of a column."""


def type_of(arrow: pa.DataType) -> DataType:
    is_odd_decimal = pa.types.is_decimal(arrow) and not 0 <= arrow.scale <= arrow.precision <= MAX_DECIMAL_DIGITS
    if is_odd_decimal or (type_ := counterpart(arrow, type_of)) is None:
        raise Unfit(f"has the Arrow type {arrow}, which no column can have")
    return type_


def conformed(values: pa.Array, wanted: pa.DataType) -> pa.Array:
    """Only the width, unit or layout may differ: numbers never become text, nor instants readings of a clock."""
    if values.type == wanted:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), wanted)
    if pa.types.is_dictionary(values.type):
        return conformed(values.dictionary_decode(), wanted)
    given, type_ = type_of(values.type), type_of(wanted)
    if given.names != type_.names or (given.kind is not type_.kind and not {given.kind, type_.kind} <= NUMBERS):
        raise Unfit(f"has values of type {given} in place of {type_}")
    mask = values.is_null() if values.null_count else None
    if type_.kind is Kind.ROW:
        fields = [conformed(child, field.type) for child, field in zip(values.flatten(), wanted, strict=True)]
        return pa.StructArray.from_arrays(fields, fields=list(wanted), mask=mask)
    if type_.kind is Kind.ARRAY:
        return pa.ListArray.from_arrays(offsets_of(values), conformed(values.flatten(), wanted.value_type), mask=mask)
    if type_.kind is Kind.MAP:
        entries = as_lists(values)
        keys, items = entries.flatten().flatten()
        keys, items = conformed(keys, wanted.key_type), conformed(items, wanted.item_type)
        return pa.MapArray.from_arrays(offsets_of(entries), keys, items, mask=mask)
    if (cast := _cast_exactly(values, wanted)) is None:
        raise Unfit(f"has the value {_first_changed(values, wanted)}, which {type_} cannot hold exactly")
    return cast


def _cast_exactly(values: pa.Array, wanted: pa.DataType) -> pa.Array | None:
    with suppress(*_ARROW_ERRORS):
        # Arrow refuses a decimal that is too narrow for the integer's type, whatever the values.
        is_widened = pa.types.is_integer(values.type) and pa.types.is_decimal(wanted)
        cast = (values.cast(pa.decimal128(20, 0)) if is_widened else values).cast(wanted)
        if not pa.types.is_floating(values.type):
            return cast if cast.cast(values.type).equals(values) else None
        doubles = values.cast(pa.float64())
        is_same = pc.or_(pc.equal(cast.cast(pa.float64()), doubles), pc.is_nan(doubles))
        return cast if not is_same.false_count else None
    return None


def _first_changed(values: pa.Array, wanted: pa.DataType) -> str:
    while len(values) > 1:
        head, tail = values[: len(values) // 2], values[len(values) // 2 :]
        values = head if _cast_exactly(head, wanted) is None else tail
    return str(values.cast(pa.string())[0]) if pa.types.is_temporal(values.type) else text.shown(values, 0)
