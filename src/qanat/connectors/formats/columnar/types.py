"""The types of a file's columns as ours."""

from __future__ import annotations

import pyarrow as pa

from qanat.data.arrow_types import counterpart
from qanat.data.types import DataType, Kind, array_of

_FRACTION_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


class NoSuchType(ValueError):
    """It has no counterpart among our types."""


def type_of(arrow: pa.DataType) -> DataType:
    if isinstance(arrow, pa.BaseExtensionType):
        return DataType(Kind.STRING) if isinstance(arrow, pa.UuidType) else type_of(arrow.storage_type)
    if pa.types.is_duration(arrow):
        return DataType(Kind.BIGINT)
    if isinstance(arrow, pa.ListViewType | pa.LargeListViewType):
        return array_of(type_of(arrow.value_type))
    if type_ := counterpart(arrow, type_of):
        return type_
    raise NoSuchType(f"its type, {arrow}, cannot be read")


def fraction_digits(arrow: pa.DataType) -> int | None:
    is_clock = pa.types.is_time(arrow) or pa.types.is_timestamp(arrow)
    return _FRACTION_DIGITS[arrow.unit] if is_clock else None
