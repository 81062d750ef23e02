"""Decodes the rows of a binary `COPY`: a count of fields, then for each a length (-1 for NULL) and its bytes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.jdbc.postgres import numerics
from qanat.data import text
from qanat.data.batch import arrow_type
from qanat.data.packets import Block, big_endian, int32, positions, spread
from qanat.data.types import DataType, Kind

ENCODING = "PostgreSQL binary COPY"
HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = b"\xff\xff"

_FIELD_COUNT_BYTES, _LENGTH_BYTES = 2, 4
_DAY = 86_400_000_000
_EPOCH = datetime(2000, 1, 1)
_EPOCH_DAYS = (_EPOCH - datetime(1970, 1, 1)).days
_FIRST_DAY, _END_DAY = (date.min - _EPOCH.date()).days, (date.max - _EPOCH.date()).days + 1
_CYCLE_DAYS, _CYCLE_YEARS = 146_097, 400


def split_columns(data: bytes | bytearray, row_sizes: Sequence[int], column_count: int) -> Iterator[pa.Array]:
    """One binary array for each column."""
    block, sizes = Block(data, len(row_sizes)), positions(row_sizes)
    at = pc.subtract(pc.cumulative_sum(sizes, start=int32(_FIELD_COUNT_BYTES)), sizes)
    width = (pc.max(sizes).as_py().bit_length() + 7) // 8  # No length needs more bytes than that of its row.
    null_mark = int32(-1 if width == _LENGTH_BYTES else (1 << 8 * width) - 1)
    for _ in range(column_count):
        lengths = block.number(at, range(_LENGTH_BYTES - width, _LENGTH_BYTES))
        is_null = pc.equal(lengths, null_mark)
        starts = pc.add(at, int32(_LENGTH_BYTES))
        has_nulls = is_null.true_count > 0
        at = pc.add(starts, pc.if_else(is_null, int32(0), lengths) if has_nulls else lengths)
        yield block.values(starts, at, is_null if has_nulls else None)


def decode(raw: pa.Array, type_: DataType) -> pa.Array:
    match type_.kind:
        case Kind.BYTES:
            return raw
        case Kind.STRING:
            return raw.view(pa.string())  # The server has checked it.
        case Kind.BOOLEAN:
            return pc.equal(raw, pa.scalar(b"\1", pa.binary()))
        case Kind.DECIMAL:
            return numerics.decode(raw, type_)
        case Kind.DATE | Kind.TIME | Kind.TIMESTAMP | Kind.TIMESTAMP_TZ:
            return times(_numbers(raw, pa.int32() if type_.kind is Kind.DATE else pa.int64()), type_)
        case _:
            return _numbers(raw, arrow_type(type_))


def _numbers(raw: pa.Array, type_: pa.DataType) -> pa.Array:
    return spread(big_endian(raw, type_), raw)


def times(ticks: pa.Array, type_: DataType) -> pa.Array:
    """Verbatim if any is infinite, before year 1, after year 9999, or 24:00:00."""
    kind = type_.kind
    unit = 1 if kind is Kind.DATE else _DAY
    first, end, shift = (0, 1, 0) if kind is Kind.TIME else (_FIRST_DAY, _END_DAY, _EPOCH_DAYS)
    is_odd = pc.fill_null(pc.or_(pc.less(ticks, first * unit), pc.greater_equal(ticks, end * unit)), False)
    usual = pc.add(ticks, pa.scalar(shift * unit, ticks.type)).view(arrow_type(type_))
    if not is_odd.true_count:
        return usual
    odd = [_odd_time(tick, kind, 1 << (ticks.type.bit_width - 1)) for tick in ticks.filter(is_odd).to_pylist()]
    return pc.replace_with_mask(text.render(pc.if_else(is_odd, None, usual)), is_odd, pa.array(odd, pa.string()))


def _odd_time(tick: int, kind: Kind, limit: int) -> str:
    if kind is Kind.TIME:
        return "24:00:00"
    if tick in (-limit, limit - 1):
        return "infinity" if tick > 0 else "-infinity"
    days, microseconds = (tick, 0) if kind is Kind.DATE else divmod(tick, _DAY)
    cycles, days = divmod(days, _CYCLE_DAYS)  # The calendar repeats, so Python's can stand in.
    moment = _EPOCH + timedelta(days, microseconds=microseconds)
    year = moment.year + cycles * _CYCLE_YEARS
    clock = "" if kind is Kind.DATE else f" {moment.time()}{text.UTC_SUFFIX if kind is Kind.TIMESTAMP_TZ else ''}"
    return f"{year if year > 0 else 1 - year:04}-{moment:%m-%d}{clock}{'' if year > 0 else ' BC'}"
