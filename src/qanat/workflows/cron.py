"""When a cron expression fires, in a zone whose clocks may change. Times are seconds since the Unix epoch.

A job at a time of day runs once on every day: just after a gap that swallows its time, and at the first of two.
A job that repeats within the hour, or in every hour, follows real time through a repeated hour.
"""

from __future__ import annotations

import calendar
import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from qanat.model.errors import ConfigError
from qanat.workflows.cron_fields import HOUR, MINUTE, MONTH, SECOND, YEAR, DayRule, quartz_days, unix_days

_EPOCH = datetime(1970, 1, 1)
_CHANGE_SECONDS = 3 * 3600
"""No clock is put back by more."""
_MAX_CHARACTERS = 1000
_SHORTHANDS = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}


@dataclass(frozen=True)
class Cron:
    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    is_its_day: DayRule
    months: tuple[int, ...]
    years: tuple[int, ...]
    repeats_in_the_hour: bool

    def after(self, moment: float, zone: tzinfo) -> float | None:
        """The first time that is later. None if there is no more."""
        moment = math.floor(moment)
        offset, later_offset = _offset(moment, zone), _offset(moment + _CHANGE_SECONDS, zone)
        starts = [moment + 1 + offset]
        # The clock is about to be put back, so the next time may be at an earlier reading than the present one.
        if later_offset < offset and self._follows_real_time:
            starts.append(_change_between(moment, moment + _CHANGE_SECONDS, zone) + later_offset)
        firsts = (self._first(_EPOCH + timedelta(seconds=start), moment, zone) for start in starts)
        return min((first for first in firsts if first is not None), default=None)

    @property
    def _is_hourly(self) -> bool:
        return len(self.hours) == 24

    @property
    def _follows_real_time(self) -> bool:
        return self._is_hourly or self.repeats_in_the_hour

    def _first(self, start: datetime, moment: float, zone: tzinfo) -> float | None:
        instants = (instant for reading in self._readings(start) for instant in self._instants(reading, zone))
        return next((instant for instant in instants if instant > moment), None)

    def _instants(self, reading: datetime, zone: tzinfo) -> tuple[float, ...]:
        first, second = (reading.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
        if first <= second:
            return (first, second) if self._follows_real_time else (first,)
        return () if self._is_hourly else (_change_between(second, first, zone),)

    def _readings(self, start: datetime) -> Iterator[datetime]:
        for day in self._days(start.date()):
            earliest = start.time() if day == start.date() else time()
            for hour in _from(self.hours, earliest.hour):
                is_first_hour = hour == earliest.hour
                for minute in _from(self.minutes, earliest.minute if is_first_hour else 0):
                    is_first_minute = is_first_hour and minute == earliest.minute
                    for second in _from(self.seconds, earliest.second if is_first_minute else 0):
                        yield datetime.combine(day, time(hour, minute, second))

    def _days(self, start: date) -> Iterator[date]:
        barren: set[tuple[bool, int]] = (
            set()
        )  # There are only 14 kinds of year, so a day that never comes costs little.
        for year in _from(self.years, start.year):
            if (kind := (calendar.isleap(year), calendar.weekday(year, 1, 1))) in barren:
                continue
            if year > start.year:
                barren.add(kind)
            for month in _from(self.months, start.month if year == start.year else 1):
                day = max(date(year, month, 1), start)
                while day.month == month:
                    if self.is_its_day(day):
                        barren.discard(kind)
                        yield day
                    day += timedelta(days=1)


@lru_cache(maxsize=4096)
def parse_cron(expression: str) -> Cron:
    if len(expression) > _MAX_CHARACTERS:
        cause = f"this cron expression is longer than the limit of {_MAX_CHARACTERS:,} characters"
        raise ConfigError(cause, fix="use ranges and steps, as in 0-30/5")
    text = expression.strip().upper()
    match _SHORTHANDS.get(text, text).split():
        case [minute, hour, day, month, weekday] if "?" not in day + weekday:
            second, year, days = "0", "*", unix_days(day, weekday)
        case [second, minute, hour, day, month, weekday, *years] if len(years) <= 1:
            year, days = years[0] if years else "*", quartz_days(day, weekday)
        case fields:
            raise ConfigError(
                "five fields are Unix cron, which has no ?"
                if len(fields) == 5
                else f"a cron expression has 5, 6 or 7 fields, and this has {len(fields)}",
                fix="write Quartz's `second minute hour day month weekday [year]`, or `minute hour day month weekday`",
            )
    times = SECOND.values(second), MINUTE.values(minute), HOUR.values(hour)
    return Cron(*times, days, MONTH.values(month), YEAR.values(year), "*" in minute or "/" in minute)


def _from(values: tuple[int, ...], least: int) -> tuple[int, ...]:
    return values[bisect_left(values, least) :]


def _change_between(before: float, after: float, zone: tzinfo) -> float:
    """The first moment that has the offset of `after`."""
    moments, offset = range(int(before), int(after) + 1), _offset(after, zone)
    return float(moments[bisect_left(moments, True, key=lambda moment: _offset(moment, zone) == offset)])


def _offset(moment: float, zone: tzinfo) -> float:
    return (datetime.fromtimestamp(moment, zone).utcoffset() or timedelta()).total_seconds()
