"""From the text that pgoutput sends to the values that the Jdbc source reads."""

from __future__ import annotations

import re
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.jdbc.postgres import binary
from qanat.connectors.jdbc.postgres.reading import from_text
from qanat.data import text
from qanat.data.table import Column
from qanat.data.types import Kind

_MOMENT = re.compile(
    r"(\d{1,7})-(\d\d)-(\d\d)(?: (\d\d):(\d\d):(\d\d)(?:\.(\d{1,6}))?(?:([-+])(\d\d)(?::(\d\d))?(?::(\d\d))?)?)?( BC)?"
)
_CYCLE_DAYS, _CYCLE_YEARS = 146_097, 400
_EPOCH = date(2000, 1, 1)


def typed(values: pa.Array, column: Column, money_scale: int) -> pa.Array:
    """Raises `ValueError` or `OverflowError` for text that no server writes."""
    kind = column.type.kind
    if kind is Kind.BYTES:
        return _from_hex(values)
    if column.native == "money":  # Its signs and separators are those of the server's locale.
        values = pa.array([each and _amount(each, money_scale) for each in values.to_pylist()], pa.string())
    parsed = from_text(values, column)
    if kind in (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMP_TZ) and (
        text.is_text(parsed) or _may_leave_the_calendar(values, kind)
    ):
        bits = 32 if kind is Kind.DATE else 64
        ticks = [None if each is None else _ticks(each, kind, 1 << bits - 1) for each in values.to_pylist()]
        return binary.times(pa.array(ticks, pa.int32() if kind is Kind.DATE else pa.int64()), column.type)
    return parsed


def _from_hex(values: pa.Array) -> pa.Array:
    if pc.any(pc.invert(pc.starts_with(values, "\\x"))).as_py():
        raise ValueError("bytes are not in hex")
    return pa.array([None if each is None else bytes.fromhex(each[2:]) for each in values.to_pylist()], pa.binary())


def _amount(written: str, scale: int) -> str:
    digits = tuple(map(int, re.findall("[0-9]", written)))
    return f"{Decimal((int('-' in written or '(' in written), digits, -scale)):f}"


def _may_leave_the_calendar(values: pa.Array, kind: Kind) -> bool:
    """In UTC, an instant at either end of it may be in another year."""
    if kind is not Kind.TIMESTAMP_TZ:
        return False
    ends = pc.min_max(values).as_py()
    return bool(ends["min"] and (ends["min"].startswith("0001-01-01") or ends["max"].startswith("9999-12-31")))


def _ticks(written: str, kind: Kind, limit: int) -> int:
    """As in the binary form: days or microseconds since 2000. For what Arrow does not parse, such as 44 BC."""
    if written in ("infinity", "-infinity"):
        return limit - 1 if written == "infinity" else -limit
    if not (parts := _MOMENT.fullmatch(written)):
        raise ValueError("a date is not in the ISO style")
    year, month, day, hour, minute, second = (int(part or 0) for part in parts.groups()[:6])
    cycles, year = divmod((1 - year if parts[12] else year) - _EPOCH.year, _CYCLE_YEARS)
    days = (date(_EPOCH.year + year, month, day) - _EPOCH).days + cycles * _CYCLE_DAYS
    if kind is Kind.DATE:
        return days
    offset = sum(int(part or 0) * unit for part, unit in zip(parts.groups()[8:11], (3600, 60, 1), strict=True))
    seconds = days * 86_400 + hour * 3600 + minute * 60 + second + (offset if parts[8] == "-" else -offset)
    return seconds * 1_000_000 + int((parts[7] or "").ljust(6, "0"))
