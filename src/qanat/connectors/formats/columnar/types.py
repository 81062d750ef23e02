"""From the many types of Arrow to ours. Each is given one that holds all its values."""

from __future__ import annotations

import pyarrow as pa

from qanat.data.types import DataType, Kind, array_of, decimal, map_of, row_of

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
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
_FRACTION_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


class NoSuchType(ValueError):
    """It has no counterpart among our types."""


def type_of(arrow: pa.DataType) -> DataType:
    if isinstance(arrow, pa.BaseExtensionType):
        return DataType(Kind.STRING) if isinstance(arrow, pa.UuidType) else type_of(arrow.storage_type)
    if arrow in _KINDS:
        return DataType(_KINDS[arrow])
    if pa.types.is_dictionary(arrow):
        return type_of(arrow.value_type)
    if pa.types.is_uint64(arrow):
        return decimal(20, 0)
    if pa.types.is_decimal(arrow):
        return decimal(arrow.precision, arrow.scale)
    if pa.types.is_fixed_size_binary(arrow):
        return DataType(Kind.BYTES)
    if pa.types.is_duration(arrow):
        return DataType(Kind.BIGINT)
    if pa.types.is_time(arrow):
        return DataType(Kind.TIME)
    if pa.types.is_timestamp(arrow):
        return DataType(Kind.TIMESTAMP_TZ if arrow.tz else Kind.TIMESTAMP)
    if pa.types.is_map(arrow):
        return map_of(type_of(arrow.key_type), type_of(arrow.item_type))
    if isinstance(arrow, _LISTS):
        return array_of(type_of(arrow.value_type))
    if pa.types.is_struct(arrow) and 0 < arrow.num_fields == len(set(arrow.names)):
        return row_of({field.name: type_of(field.type) for field in arrow})
    raise NoSuchType(f"its type, {arrow}, cannot be read")


def fraction_digits(arrow: pa.DataType) -> int | None:
    is_clock = pa.types.is_time(arrow) or pa.types.is_timestamp(arrow)
    return _FRACTION_DIGITS[arrow.unit] if is_clock else None
