"""Takes the rows of MySQL's binary protocol apart. It spares the server a third of its work: printing numbers.

A row is a zero byte, a bit for each NULL (after two unused ones), and the other values. Integers and doubles have
their own width. A date or a time has a length and that many of: year (2 bytes), month, day, hour, minute, second,
microsecond (4 bytes). All else is as in the text protocol.
"""

from __future__ import annotations

from calendar import isleap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from struct import Struct

import pyarrow as pa
import pyarrow.compute as pc
from pymysql.constants import FIELD_TYPE, FLAG

from qanat.connectors.jdbc.mysql import types
from qanat.connectors.jdbc.mysql.rows import value_bounds
from qanat.connectors.jdbc.mysql.wire import Field
from qanat.data import text
from qanat.data.batch import arrow_type
from qanat.data.packets import Block, int32, int64, positions, spread
from qanat.data.table import Column
from qanat.data.types import INTEGERS, Kind

_INTEGER_BITS = {
    FIELD_TYPE.TINY: 8,
    FIELD_TYPE.SHORT: 16,
    FIELD_TYPE.INT24: 32,
    FIELD_TYPE.LONG: 32,
    FIELD_TYPE.LONGLONG: 64,
}
_AS_TEXT = {
    *(FIELD_TYPE.VARCHAR, FIELD_TYPE.VAR_STRING, FIELD_TYPE.STRING, FIELD_TYPE.JSON, FIELD_TYPE.NEWDECIMAL),
    *(FIELD_TYPE.TINY_BLOB, FIELD_TYPE.BLOB, FIELD_TYPE.MEDIUM_BLOB, FIELD_TYPE.LONG_BLOB, FIELD_TYPE.GEOMETRY),
}
_KINDS = {
    **dict.fromkeys(_INTEGER_BITS, (*INTEGERS, Kind.BOOLEAN, Kind.DECIMAL)),
    FIELD_TYPE.DOUBLE: (Kind.DOUBLE, Kind.FLOAT),
    FIELD_TYPE.DATE: (Kind.DATE,),
    FIELD_TYPE.DATETIME: (Kind.TIMESTAMP,),
}
_UNUSED_BITS = 2
_MOMENT = Struct("<HBBBBBI")
_DAY_BYTES = 4
_DAYS_BEFORE_1970 = 719_528
_MONTHS = (0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


def selected(expression: str, column: Column) -> str:
    """What is not decoded here is asked for as text."""
    is_rounded = column.type.kind is Kind.DOUBLE and column.scale is not None
    is_rare = column.type.kind is Kind.TIME or types.base_name(column.native) == "year"
    return f"CONCAT({expression})" if is_rounded or is_rare else expression


def are_decodable(fields: Sequence[Field], columns: Sequence[Column]) -> bool:
    return len(fields) == len(columns) and all(map(_is_decodable, fields, columns))


def _is_decodable(field: Field, column: Column) -> bool:
    """To just what its text would give. A double with a fixed scale is not: its text is rounded."""
    is_rounded = field.type_code == FIELD_TYPE.DOUBLE and field.scale < types.NO_FIXED_SCALE
    return field.type_code in _AS_TEXT or (column.type.kind in _KINDS.get(field.type_code, ()) and not is_rounded)


def decode(
    data: bytes | bytearray, row_starts: Sequence[int], fields: Sequence[Field], columns: Sequence[Column]
) -> Iterator[pa.Array]:
    """Each column in its own type; or, where that cannot hold every value, a binary array of the server's text."""
    for raw, field, column in zip(_split_columns(data, row_starts, fields), fields, columns, strict=True):
        if number_type := _number_type(field):
            yield _numbers(raw, number_type, column)
        else:
            yield raw if field.type_code in _AS_TEXT else _moments(raw, field)


def _number_type(field: Field) -> pa.DataType | None:
    if bits := _INTEGER_BITS.get(field.type_code):
        return pa.type_for_alias(f"{'u' if field.flags & FLAG.UNSIGNED else ''}int{bits}")
    return pa.float64() if field.type_code == FIELD_TYPE.DOUBLE else None


def _split_columns(data: bytes | bytearray, row_starts: Sequence[int], fields: Sequence[Field]) -> Iterator[pa.Array]:
    block, rows = Block(data, len(row_starts)), positions(row_starts)
    bitmap = [block.number(rows, [1 + place]) for place in range((len(fields) + _UNUSED_BITS + 7) // 8)]
    at = pc.add(rows, int32(1 + len(bitmap)))
    for number, field in enumerate(fields, _UNUSED_BITS):
        is_null = pc.not_equal(pc.bit_wise_and(bitmap[number // 8], int32(1 << number % 8)), int32(0))
        is_null = is_null if is_null.true_count else None
        if number_type := _number_type(field):
            starts, ends = at, pc.add(at, int32(number_type.byte_width))
        else:  # A NULL has no bytes, not even a length. Its row's first byte is a zero.
            starts, ends = value_bounds(block, at if is_null is None else pc.if_else(is_null, rows, at))
        if is_null is not None:
            starts, ends = pc.if_else(is_null, at, starts), pc.if_else(is_null, at, ends)
        yield block.values(starts, ends, is_null)
        at = ends


def _numbers(raw: pa.Array, type_: pa.DataType, column: Column) -> pa.Array:
    values = spread(pa.Array.from_buffers(type_, len(raw) - raw.null_count, [None, raw.buffers()[2]]), raw)
    wanted = arrow_type(column.type)
    if values.type == wanted:
        return values
    if column.type.kind is Kind.FLOAT:
        return values.cast(wanted, safe=False)
    if column.type.kind is not Kind.BOOLEAN or {*pc.min_max(values).as_py().values()} <= {0, 1, None}:
        with suppress(pa.ArrowInvalid):
            return values.cast(wanted)
    return values.cast(pa.string()).view(pa.binary())


def _moments(raw: pa.Array, field: Field) -> pa.Array:
    width = _DAY_BYTES if field.type_code == FIELD_TYPE.DATE else _MOMENT.size
    present = raw.drop_null()
    if len(text.bytes_of(present)) != width * len(present):  # Zeros at the end are left out.
        present = pc.binary_replace_slice(present, width, width, bytes(width))
        present = pc.binary_slice(present, 0, width)
    parts = _Parts(bytes(text.bytes_of(present)), width)
    if (days := _days(parts.number(0, 2), parts.number(2), parts.number(3))) is None:
        return pa.array([value if value is None else _text(value, field) for value in raw.to_pylist()], pa.binary())
    if width == _DAY_BYTES:
        return spread(days.view(pa.date32()), raw)
    minutes = pc.add(pc.multiply(parts.number(4), int32(60)), parts.number(5))
    seconds = pc.add(pc.multiply(minutes, int32(60)), parts.number(6)).cast(pa.int64())
    seconds = pc.add(pc.multiply(days.cast(pa.int64()), int64(86_400)), seconds)
    ticks = pc.add(pc.multiply(seconds, int64(1_000_000)), parts.number(7, 4).cast(pa.int64()))
    return spread(ticks.view(pa.timestamp("us")), raw)


class _Parts:
    def __init__(self, records: bytes, width: int) -> None:
        self._records = records
        self._width = width

    def number(self, start: int, size: int = 1) -> pa.Array:
        """Of each record, as int32."""
        count = len(self._records) // self._width
        words = bytearray(4 * count)
        for place in range(size):
            words[place::4] = self._records[start + place :: self._width]
        return pa.Array.from_buffers(pa.int32(), count, [None, pa.py_buffer(words)])


def _days(years: pa.Array, months: pa.Array, days: pa.Array) -> pa.Array | None:
    """Since 1970. None if any is not in the calendar, such as 0000-00-00 or the 30th of February."""
    year_starts, year_kinds, month_starts, month_lengths = _calendar()
    if len(years) and (
        pc.min(pc.multiply(years, days)).as_py() == 0 or pc.max(months).as_py() > 12 or pc.max(years).as_py() > 9999
    ):
        return None
    months = pc.add(year_kinds.take(years), months)
    if pc.greater(days, month_lengths.take(months)).true_count:
        return None
    return pc.add(pc.add(year_starts.take(years), month_starts.take(months)), days)


@cache
def _calendar() -> tuple[pa.Array, pa.Array, pa.Array, pa.Array]:
    """By year: the day before its first, and where its months begin in the other two, which are by month."""
    leaps = list(map(isleap, range(10_000)))
    usual, longer = _MONTHS, (*_MONTHS[:2], 29, *_MONTHS[3:])
    return (
        positions(accumulate((365 + leap for leap in leaps), initial=-_DAYS_BEFORE_1970 - 1)),
        positions(leap * len(_MONTHS) for leap in leaps),
        positions(start for months in (usual, longer) for start in accumulate(months[:-1], initial=0)),
        positions((*usual, *longer)),
    )


def _text(value: bytes, field: Field) -> bytes:
    *whole, microseconds = _MOMENT.unpack(value.ljust(_MOMENT.size, b"\0"))
    if field.type_code == FIELD_TYPE.DATE:
        return b"%04d-%02d-%02d" % tuple(whole[:3])
    fraction = (b".%06d" % microseconds)[: 1 + field.scale] if field.scale else b""
    return b"%04d-%02d-%02d %02d:%02d:%02d" % tuple(whole) + fraction
