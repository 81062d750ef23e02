"""From the many types of Arrow to ours. Each is given one that holds all its values."""

from __future__ import annotations

from collections.abc import Callable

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


def counterpart(arrow: pa.DataType, of_child: Callable[[pa.DataType], DataType]) -> DataType | None:
    """None if it has none. A caller that takes more types, or fewer, passes itself as `of_child`."""
    types = pa.types
    if isinstance(arrow, pa.BaseExtensionType):
        return None
    if types.is_dictionary(arrow):
        return of_child(arrow.value_type)
    if types.is_map(arrow):
        return map_of(of_child(arrow.key_type), of_child(arrow.item_type))
    if types.is_list(arrow) or types.is_large_list(arrow) or types.is_fixed_size_list(arrow):
        return array_of(of_child(arrow.value_type))
    if types.is_struct(arrow) and 0 < len(set(arrow.names)) == arrow.num_fields:
        return row_of({field.name: of_child(field.type) for field in arrow})
    if types.is_decimal(arrow):
        return decimal(arrow.precision, arrow.scale)
    if types.is_uint64(arrow):
        return decimal(20, 0)
    if types.is_timestamp(arrow):
        return DataType(Kind.TIMESTAMP_TZ if arrow.tz else Kind.TIMESTAMP)
    if types.is_time(arrow):
        return DataType(Kind.TIME)
    if types.is_fixed_size_binary(arrow):
        return DataType(Kind.BYTES)
    return DataType(_KINDS[arrow]) if arrow in _KINDS else None
