"""Into date and time columns, each of which holds only some years."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, tzinfo

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.clickhouse.native_types import MICROSECOND_DIGITS, NativeType
from qanat.connectors.fitting import Fit, Misfit, fit
from qanat.connectors.fitting.fit import unlike
from qanat.data import text
from qanat.data.types import DataType, Kind
from qanat.data.zones import zone_named

_INSTANTS = pa.timestamp("us", "UTC")
_UNREADABLE = "is not a date or time that it can hold"
_DATE = r"\d{4}-\d\d-\d\d"
_RANGES = {"Date": ("1970-01-01", "2149-06-06"), "DateTime": ("1970-01-01", "2106-02-07 06:28:15")}
_WHERE_TICKS_FIT = {8: ("0001-01-01", "4892-10-07"), 9: ("1677-09-22", "2262-04-11 23:47:16")}
"""By the digits after the second."""


@dataclass(frozen=True)
class Calendar:
    zone: tzinfo
    """Of a column that names none."""
    has_all_years: bool
    """Older servers hold only 1900 to 2299."""

    def range_of(self, native: NativeType) -> tuple[datetime, datetime]:
        years = ("0001-01-01", "9999-12-31") if self.has_all_years else ("1900-01-01", "2299-12-31")
        first, last = _RANGES.get(native.name) or (years[0], f"{years[1]} 23:59:59.999999")
        earliest, latest = _WHERE_TICKS_FIT.get(native.digits, (first, last))
        return datetime.fromisoformat(max(first, earliest)), datetime.fromisoformat(min(last, latest))


def to_dates(values: pa.Array, native: NativeType, how: Fit, calendar: Calendar) -> pa.Array:
    target = replace(how.target, type=DataType(Kind.DATE))
    dates = fit(values, Fit(how.source, target, replace(how.rules, reading_zone=calendar.zone)))
    if text.is_text(dates):
        dates = _parsed(dates, _DATE, pa.date32(), how)
    first, last = calendar.range_of(native)
    _require_within(dates, first.date(), last.date(), how)
    return dates


def to_instants(values: pa.Array, native: NativeType, how: Fit, calendar: Calendar) -> pa.Array:
    """With nanoseconds, as text in UTC."""
    zone = (zone_named(native.zone) if native.zone else None) or calendar.zone
    finer: pa.Array | str = ""
    if native.has_nanoseconds and text.is_text(values):
        is_too_fine = pc.match_substring_regex(values, rf":\d\d\.\d{{{native.digits}}}0*[1-9]")
        how.refuse(is_too_fine, f"has more than {native.digits} digits after the second")
        found = pc.extract_regex(values, r":\d\d\.\d{6}(?P<finer>\d{1,3})")
        finer = pc.fill_null(found.flatten()[0], "")
        values = pc.replace_substring_regex(values, r"(:\d\d\.\d{6})\d+", r"\1")
    target = replace(how.target, type=DataType(Kind.TIMESTAMP_TZ), scale=min(native.digits, MICROSECOND_DIGITS))
    needs_no_shift = zone is UTC and not text.is_text(values)
    fitted = fit(values, Fit(how.source, target, replace(how.rules, instant_zone=None if needs_no_shift else zone)))
    is_text = text.is_text(fitted)
    instants = _parsed(fitted, rf"{_DATE} [\d:.]+\+00:00", _INSTANTS, how) if is_text else fitted.cast(_INSTANTS)
    readings = instants.cast(pa.timestamp("us"))
    _require_within(readings, *calendar.range_of(native), how)
    return text.joined(text.render(readings, trims_fraction=False), finer) if native.has_nanoseconds else instants


def _parsed(written: pa.Array, pattern: str, type_: pa.DataType, how: Fit) -> pa.Array:
    """Fitting leaves odd values as they were. One day that does not exist leaves all like it, so it is named first."""

    def existing(value: str) -> str:
        try:
            date.fromisoformat(value[:10])
        except ValueError:
            raise Misfit(0, _UNREADABLE) from None
        return value

    is_odd = unlike(written, pattern)
    if not is_odd.true_count:
        try:
            return written.cast(type_)
        except pa.ArrowInvalid:
            is_odd = written.is_valid()
    how.mend(written, is_odd, existing)
    raise Misfit(text.first_where(is_odd) or 0, _UNREADABLE, column=how.target.name)


def _require_within(values: pa.Array, first: date, last: date, how: Fit) -> None:
    is_outside = pc.or_(
        pc.less(values, pa.scalar(first, values.type)), pc.greater(values, pa.scalar(last, values.type))
    )
    how.refuse(is_outside, f"is out of its range, {first} to {last}")
