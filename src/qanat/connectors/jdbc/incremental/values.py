"""A cursor's value: its source's own text for a number or a time, so that no digit is lost. Pure."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Context, Decimal

from qanat.connectors.jdbc.incremental.options import LookBack
from qanat.model.errors import JobError

_NUMBER = re.compile(r"-?[0-9]{1,200}(\.[0-9]{1,200})?([eE][-+]?[0-9]{1,3})?")
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}.*)?")
_DATE_LENGTH = len("2000-01-01")
_EXACT = Context(prec=1500)
_USUAL_FOR_TIMES = LookBack(Decimal(600), is_time=True)
_USUAL_FOR_NUMBERS = LookBack(Decimal(1000), is_time=False)


def is_number(value: str) -> bool:
    return _NUMBER.fullmatch(value) is not None


def time_of(value: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(value) if _TIME.fullmatch(value) else None
    return None


def day_of(value: str) -> str:
    return value[:_DATE_LENGTH]


def in_utc(time: datetime) -> datetime:
    """A zoneless time keeps its reading."""
    return time.replace(tzinfo=time.tzinfo or UTC)


def later_of(first: str | None, second: str) -> str:
    def place(value: str) -> Decimal | float:
        time = time_of(value)
        return Decimal(in_utc(time).timestamp()) if time else Decimal(value)

    return first if first is not None and place(first) >= place(second) else second


def usual_look_back(value: str) -> LookBack:
    return _USUAL_FOR_NUMBERS if is_number(value) else _USUAL_FOR_TIMES


def stepped_back(value: str, look_back: LookBack, clocks: tzinfo | None) -> str:
    """`clocks` is the zone in which the server stamps rows."""
    if not look_back.amount:
        return value
    if (time := time_of(value)) is None:
        if look_back.is_time:
            raise JobError("it holds numbers, and incremental.look_back is a time", fix="leave the unit out")
        return f"{_EXACT.subtract(Decimal(value), look_back.amount):f}"
    if not look_back.is_time:
        raise JobError("it holds times, and incremental.look_back has no unit", fix='write one, as in "10m"')
    try:
        earlier = time - timedelta(seconds=float(look_back.amount)) - _repeated_span(time, clocks)
    except OverflowError:
        earlier = datetime.min.replace(tzinfo=time.tzinfo) + timedelta(days=1)
    return earlier.date().isoformat() if value == day_of(value) else earlier.isoformat(" ")


def _repeated_span(time: datetime, clocks: tzinfo | None) -> timedelta:
    """When the clocks go back, later rows get earlier readings."""
    if time.tzinfo or not clocks:
        return timedelta()
    first, second = (time.replace(tzinfo=clocks, fold=fold).utcoffset() or timedelta() for fold in (0, 1))
    return max(first - second, timedelta())
