"""Dates and times. A column that has an odd value goes by way of the server's text, as the Jdbc source's do."""

from __future__ import annotations

from datetime import datetime, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.cdc.mysql.rows.arrays import big_endian, bits, each, little_endian
from qanat.connectors.jdbc.mysql.reading import typed_column
from qanat.connectors.jdbc.mysql.settings import ZeroDates
from qanat.data import text
from qanat.data.packets import int64
from qanat.data.table import Column
from qanat.data.types import DataType, Kind

_MICROSECONDS = 1_000_000
_ZERO_DAY = "0000-00-00"
_EPOCH = datetime(1970, 1, 1)
_FRACTION_BITS, _CLOCK_BITS = 24, 17
_TIME_ZERO = 0x800000


def dates(raw: pa.Array, column: Column, zero_dates: ZeroDates) -> pa.Array:
    days = each(little_endian(raw, 3), lambda day: f"{day >> 9:04}-{day >> 5 & 15:02}-{day & 31:02}", pa.binary())
    return typed_column(days, column, zero_dates)


def datetimes(raw: pa.Array, column: Column, zero_dates: ZeroDates) -> pa.Array:
    scale, whole = column.scale or 0, bits(big_endian(raw, 0, 5), 0, 39)
    fractions = _microseconds(raw, 5, scale)
    days = text.parse(each(bits(whole, _CLOCK_BITS, 22), _day_text, pa.string()), DataType(Kind.DATE))
    if text.is_text(days):
        packed = pc.add(pc.shift_left(whole, int64(_FRACTION_BITS)), fractions)
        return typed_column(each(packed, partial(datetime_text, scale=scale), pa.binary()), column, zero_dates)
    midnights = days.cast(pa.timestamp("us")).view(pa.int64())
    return pc.add(midnights, _since_midnight(bits(whole, 0, _CLOCK_BITS), fractions)).view(pa.timestamp("us"))


def timestamps(raw: pa.Array, column: Column, zero_dates: ZeroDates) -> pa.Array:
    scale = column.scale or 0
    instants = pc.add(pc.multiply(big_endian(raw, 0, 4), int64(_MICROSECONDS)), _microseconds(raw, 4, scale))
    if pc.min(instants).as_py() == 0:
        return typed_column(each(instants, partial(_instant_text, scale=scale), pa.binary()), column, zero_dates)
    return instants.view(pa.timestamp("us", "UTC"))


def times(raw: pa.Array, column: Column, zero_dates: ZeroDates) -> pa.Array:
    scale = column.scale or 0
    clocks = pc.subtract(big_endian(raw, 0, 3), int64(_TIME_ZERO))
    if pc.any(pc.or_(pc.less(clocks, int64(0)), pc.greater_equal(clocks, int64(24 << 12)))).as_py():
        return typed_column(each(raw, partial(_stored_time_text, scale=scale), pa.binary()), column, zero_dates)
    return _since_midnight(clocks, _microseconds(raw, 3, scale)).view(pa.time64("us"))


def _microseconds(raw: pa.Array, start: int, scale: int) -> pa.Array:
    """Each byte holds two digits."""
    width = (scale + 1) // 2
    return pc.multiply(big_endian(raw, start, width), int64(100 ** (3 - width))) if width else int64(0)


def _since_midnight(clocks: pa.Array, fractions: pa.Array) -> pa.Array:
    minutes = pc.add(pc.multiply(bits(clocks, 12, 5), int64(60)), bits(clocks, 6, 6))
    seconds = pc.add(pc.multiply(minutes, int64(60)), bits(clocks, 0, 6))
    return pc.add(pc.multiply(seconds, int64(_MICROSECONDS)), fractions)


def _day_text(day: int) -> str:
    year, month = divmod(day >> 5, 13)
    return f"{year:04}-{month:02}-{day & 31:02}"


def _fraction_text(microseconds: int, scale: int) -> str:
    return f".{microseconds:06}"[: scale + 1] if scale else ""


def time_text(packed: int, scale: int) -> str:
    clock, microseconds = divmod(abs(packed), 1 << _FRACTION_BITS)
    sign = "-" if packed < 0 else ""
    return f"{sign}{clock >> 12:02}:{clock >> 6 & 63:02}:{clock & 63:02}{_fraction_text(microseconds, scale)}"


def datetime_text(packed: int, scale: int) -> str:
    day, time = divmod(packed, 1 << _CLOCK_BITS + _FRACTION_BITS)
    return f"{_day_text(day)} {time_text(time, scale)}"


def _stored_time_text(raw: bytes, scale: int) -> str:
    width = len(raw) - 3
    signed = int.from_bytes(raw) - (_TIME_ZERO << 8 * width)
    clock, fraction = divmod(abs(signed), 1 << 8 * width)
    packed = (clock << _FRACTION_BITS) + fraction * 100 ** (3 - width)
    return time_text(-packed if signed < 0 else packed, scale)


def _instant_text(microseconds: int, scale: int) -> str:
    if not microseconds:
        return f"{_ZERO_DAY} 00:00:00"
    moment = _EPOCH + timedelta(microseconds=microseconds)
    return f"{moment:%Y-%m-%d %H:%M:%S}{_fraction_text(moment.microsecond, scale)}"
