"""Excel's dates and times, which are numbers of days. They are exact to a millisecond."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.cells.errors import BadCell
from qanat.connectors.formats.cells.kernels import null_where
from qanat.connectors.formats.excel.sheet import Cell
from qanat.data.text import first_where, joined, render, shown
from qanat.data.types import Kind

_DAY_MS = 86_400_000
_UNIX_DAY_FROM_1900, _UNIX_DAY_FROM_1904 = 25_569, 24_107
_END_OF_9999 = 2_932_897  # In days from 1970.
_FALSE_LEAP_DAY = 60  # Excel counts a 29 February 1900.


def moment_texts(days: pa.Array, kinds: pa.Array, counts_from_1904: bool, target: Kind) -> pa.Array:
    """The ISO text of each number of days, with all that it holds, whatever its format hides."""
    unix_day = _UNIX_DAY_FROM_1904 if counts_from_1904 else _UNIX_DAY_FROM_1900
    in_range = pc.and_(pc.greater_equal(days, 0), pc.less(days, unix_day + _END_OF_9999 - 0.5 / _DAY_MS))
    _refuse(pc.invert(in_range), days, "which Excel cannot show as one")
    ticks = pc.round(pc.multiply(days, float(_DAY_MS))).cast(pa.int64())
    day = pc.divide(ticks, _DAY_MS)
    has_no_day = pc.equal(day, 0)
    is_duration = pc.equal(kinds, Cell.DURATION.value)
    is_clock = pc.or_(is_duration, pc.and_(has_no_day, pc.equal(kinds, Cell.TIME.value)))
    if not counts_from_1904:
        is_unreal = pc.and_not(pc.or_(has_no_day, pc.equal(day, _FALSE_LEAP_DAY)), is_clock)
        _refuse(is_unreal, days, "which Excel shows as a day of 1900 that does not exist")
        ticks = pc.if_else(pc.less(day, _FALSE_LEAP_DAY), pc.add(ticks, _DAY_MS), ticks)
    texts = render(pc.subtract(ticks, unix_day * _DAY_MS).cast(pa.timestamp("ms")).cast(pa.timestamp("us")))
    is_day = pc.and_(pc.ends_with(texts, " 00:00:00"), pc.or_(pc.equal(kinds, Cell.DATE.value), target is Kind.DATE))
    dated = pc.if_else(is_day, pc.utf8_slice_codeunits(texts, 0, 10), texts)
    if not is_clock.true_count:
        return dated
    hours = pc.add(pc.multiply(day, 24), pc.utf8_slice_codeunits(texts, 11, 13).cast(pa.int64())).cast(pa.string())
    return pc.if_else(is_clock, joined(pc.ascii_lpad(hours, 2, "0"), pc.utf8_slice_codeunits(texts, 13)), dated)


def serials_of(values: pa.Array) -> pa.Array:
    """Days from 1900. Null for a value that has microseconds, or lies outside March 1900 to 9999."""
    if pa.types.is_date(values.type):
        ticks = pc.multiply(values.cast(pa.int32()).cast(pa.int64()), _DAY_MS)
    else:
        microseconds = values.cast(pa.int64())
        ticks = pc.divide(microseconds, 1000)
        ticks = null_where(ticks, pc.not_equal(pc.multiply(ticks, 1000), microseconds))
    if not pa.types.is_time(values.type):
        first = (_FALSE_LEAP_DAY + 1 - _UNIX_DAY_FROM_1900) * _DAY_MS
        is_outside = pc.or_(pc.less(ticks, first), pc.greater_equal(ticks, _END_OF_9999 * _DAY_MS))
        ticks = pc.add(null_where(ticks, is_outside), _UNIX_DAY_FROM_1900 * _DAY_MS)
    return pc.divide(ticks.cast(pa.float64()), float(_DAY_MS))


def _refuse(mask: pa.Array, days: pa.Array, why: str) -> None:
    if (row := first_where(mask)) is not None:
        cause = f"{shown(days, row)} is formatted as a date or time, {why}"
        raise BadCell(row, cause, "correct or clear the cell, or format it as a number")
