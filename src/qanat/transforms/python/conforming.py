"""Between the Arrow types that a user's function gives and ours. A conversion that would change a value is refused."""

from __future__ import annotations

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data import text
from qanat.data.maps import as_lists
from qanat.data.types import MAX_DECIMAL_DIGITS, NUMBERS, DataType, Kind, array_of, decimal, map_of, row_of

_KINDS = {
    pa.null(): Kind.NULL,
    pa.bool_(): Kind.BOOLEAN,
    pa.int8(): Kind.TINYINT,
    **dict.fromkeys((pa.int16(), pa.uint8()), Kind.SMALLINT),
    **dict.fromkeys((pa.int32(), pa.uint16()), Kind.INT),
    **dict.fromkeys((pa.int64(), pa.uint32()), Kind.BIGINT),
    **dict.fromkeys((pa.float16(), pa.float32()), Kind.FLOAT),
    pa.float64(): Kind.DOUBLE,
    **dict.fromkeys((pa.string(), pa.large_string(), pa.string_view()), Kind.STRING),
    **dict.fromkeys((pa.binary(), pa.large_binary(), pa.binary_view()), Kind.BYTES),
    **dict.fromkeys((pa.date32(), pa.date64()), Kind.DATE),
}
_ARROW_ERRORS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError)


class Unfit(ValueError):
    """Its message follows the name of a column."""


def type_of(arrow: pa.DataType) -> DataType:
    types = pa.types
    if types.is_dictionary(arrow):
        return type_of(arrow.value_type)
    if types.is_map(arrow):
        return map_of(type_of(arrow.key_type), type_of(arrow.item_type))
    if types.is_list(arrow) or types.is_large_list(arrow) or types.is_fixed_size_list(arrow):
        return array_of(type_of(arrow.value_type))
    if types.is_struct(arrow) and 0 < len(set(arrow.names)) == arrow.num_fields:
        return row_of({field.name: type_of(field.type) for field in arrow})
    if types.is_decimal(arrow) and 0 <= arrow.scale <= arrow.precision <= MAX_DECIMAL_DIGITS:
        return decimal(arrow.precision, arrow.scale)
    if types.is_uint64(arrow):
        return decimal(20, 0)
    if types.is_timestamp(arrow):
        return DataType(Kind.TIMESTAMP_TZ if arrow.tz else Kind.TIMESTAMP)
    if types.is_time(arrow):
        return DataType(Kind.TIME)
    if types.is_fixed_size_binary(arrow):
        return DataType(Kind.BYTES)
    if isinstance(arrow, pa.BaseExtensionType) or arrow not in _KINDS:
        raise Unfit(f"has the Arrow type {arrow}, which no column can have")
    return DataType(_KINDS[arrow])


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
        return pa.ListArray.from_arrays(_offsets(values), conformed(values.flatten(), wanted.value_type), mask=mask)
    if type_.kind is Kind.MAP:
        entries = as_lists(values)
        keys, items = entries.flatten().flatten()
        keys, items = conformed(keys, wanted.key_type), conformed(items, wanted.item_type)
        return pa.MapArray.from_arrays(_offsets(entries), keys, items, mask=mask)
    if (cast := _cast_exactly(values, wanted)) is None:
        raise Unfit(f"has the value {_first_changed(values, wanted)}, which {type_} cannot hold exactly")
    return cast


def _offsets(lists: pa.Array) -> pa.Array:
    ends = pc.cumulative_sum(pc.fill_null(pc.list_value_length(lists), 0)).cast(pa.int32())
    return pa.concat_arrays([pa.array([0], pa.int32()), ends])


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
