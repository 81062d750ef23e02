from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from qanat.model.errors import ConfigError
from qanat.workflows.cron import parse_cron
from qanat.workflows.times import moment_of, on_the_clock, zone_of
from qanat.workflows.timetable import Timetable

NEW_YORK = "America/New_York"


def fires(expression, count, after="2025-01-01 00:00:00", zone="UTC"):
    clock = zone_of(zone)
    ticks = Timetable(parse_cron(expression), clock).between(moment_of(after, clock) + 1, float("inf"))
    return [on_the_clock(tick, clock) for tick in islice(ticks, count)]


@pytest.mark.parametrize(
    ("expression", "days"),
    [
        ("0 0 9 ? * 1", "01-05 01-12"),
        ("0 0 9 ? * 2-6", "01-01 01-02 01-03 01-06"),
        ("0 0 0 1/10 * ?", "01-11 01-21 01-31 02-01"),
        ("0 0 0 31 * ?", "01-31 03-31"),
        ("0 0 0 L * ?", "01-31 02-28"),
        ("0 0 0 L-2 * ?", "01-29 02-26"),
        ("0 0 0 LW * ?", "01-31 02-28 03-31 04-30 05-30"),
        ("0 0 0 15W * ?", "01-15 02-14 03-14 04-15 05-15 06-16"),
        ("0 0 0 1W * ?", "02-03 03-03 04-01"),
        ("0 0 0 31W * ?", "01-31 03-31 05-30 07-31 08-29"),
        ("0 0 0 ? * 6L", "01-31 02-28 03-28"),
        ("0 0 0 ? * FRIL", "01-31 02-28 03-28"),
        ("0 0 0 ? * L", "01-04 01-11"),
        ("0 0 0 ? * 6#3", "01-17 02-21 03-21"),
        ("0 0 0 ? * FRI#5", "01-31 05-30 08-29"),
        ("0 0 0 ? * fri-Mon", "01-03 01-04 01-05 01-06 01-10"),
        ("0 0 0 2 nov-feb,jul ?", "01-02 02-02 07-02 11-02 12-02"),
        # Five fields are Unix cron.
        ("0 0 * * 1", "01-06 01-13"),
        ("0 0 * * 0", "01-05 01-12"),
        ("0 0 * * 7", "01-05 01-12"),
        ("0 0 * * sat-sun", "01-04 01-05 01-11"),
        ("0 0 13 * 5", "01-03 01-10 01-13 01-17"),
        ("0 0 */2 * 5", "01-03 01-17 01-31"),
        ("@monthly", "02-01 03-01"),
    ],
)
def test_an_expression_fires_on_its_days(expression, days):
    assert [fire[:10] for fire in fires(expression, len(days.split()))] == [f"2025-{day}" for day in days.split()]


@pytest.mark.parametrize(
    ("expression", "times"),
    [
        ("0 0 * * * ? *", "01:00:00 02:00:00"),
        ("0 0 22-2 * * ?", "01:00:00 02:00:00 22:00:00 23:00:00 00:00:00"),
        ("10/20 * * * * ?", "00:00:10 00:00:30 00:00:50 00:01:10"),
        ("0 10-30/10,45 1 * * ?", "01:10:00 01:20:00 01:30:00 01:45:00 01:10:00"),
        ("*/25 * * * *", "00:25:00 00:50:00 01:00:00"),
    ],
)
def test_an_expression_fires_at_its_times(expression, times):
    assert [fire[11:19] for fire in fires(expression, len(times.split()))] == times.split()


def test_nothing_fires_after_the_last_year():
    assert [fire[:10] for fire in fires("0 0 0 1 1 ? 2026-2027", 5)] == ["2026-01-01", "2027-01-01"]


def test_a_rare_day_is_found_across_a_century_that_is_no_leap_year():
    assert fires("0 0 0 ? 2 1#5", 1, after="2088-03-01") == ["2128-02-29T00:00:00+00:00"]


@pytest.mark.parametrize("expression", ["0 0 0 30 2 ?", "0 0 0 1 1 ? 2020", "0 0 31 4 *"])
def test_a_day_that_never_comes_is_accepted(expression):
    assert fires(expression, 1) == []


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("0 0 0 * ?", "five fields are Unix cron"),
        ("0 0 0 * * *", "exactly one of"),
        ("0 0 0 ? * ?", "exactly one of"),
        ("0 0 0 1 * MON", "exactly one of"),
        ("0 0 0 ? * 0", "day of the week cannot be 0"),
        ("0 0 0 1,L * ?", "day of the month cannot be 1,L"),
        ("0 0 0 ? * 6#1,6#3", "day of the week cannot be 6#1,6#3"),
        ("0 0 0 ? * 6#6", "day of the week cannot be 6#6"),
        ("0 0/60 * * * ?", "minute cannot have steps of 60"),
        ("0 0 0/24 * * ?", "hour cannot have steps of 24"),
        ("*/0 * * * *", "steps of 0"),
        ("0 0 24 * * ?", "hour cannot be 24"),
        ("0 0 0 0W * ?", "day of the month cannot be 0"),
        ("0 0 0 1, * ?", "cannot be ''"),
        ("0 0 0 1 1 ? 2027-2026", "run backwards"),
        ("0 0 L * *", "day of the month cannot be L"),
        ("0 0 0 * * ? * *", "this has 8"),
        ("", "this has 0"),
    ],
)
def test_a_bad_expression_is_refused_with_its_cause_and_a_fix(expression, cause):
    with pytest.raises(ConfigError, match=cause) as refused:
        parse_cron(expression)

    assert refused.value.fix


@pytest.mark.parametrize("expression", ["30 2 * * *", "0 30 2 * * ?"])
def test_s6_a_daily_time_that_the_clock_skips_fires_just_after_the_gap(expression):
    assert fires(expression, 3, "2027-03-13", NEW_YORK) == [
        "2027-03-13T02:30:00-05:00",
        "2027-03-14T03:00:00-04:00",
        "2027-03-15T02:30:00-04:00",
    ]


@pytest.mark.parametrize("expression", ["30 1 * * *", "0 30 1 * * ?"])
def test_s6_a_daily_time_that_the_clock_repeats_fires_once(expression):
    assert fires(expression, 2, "2027-11-07", NEW_YORK) == ["2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"]
    assert fires(expression, 1, "2027-11-07T01:10-05:00", NEW_YORK) == ["2027-11-08T01:30:00-05:00"]


def test_s6_a_job_of_every_15_minutes_runs_through_both_repeated_hours():
    both = [f"01:{minute:02}:00-0{hours}:00" for hours in (4, 5) for minute in (0, 15, 30, 45)]

    assert [fire[11:] for fire in fires("*/15 * * * *", 9, "2027-11-07 00:50", NEW_YORK)] == [*both, "02:00:00-05:00"]


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        (NEW_YORK, "2025-03-09"),
        (NEW_YORK, "2025-11-02"),
        ("Australia/Lord_Howe", "2025-04-06"),
        ("Australia/Lord_Howe", "2025-10-05"),
        ("America/Santiago", "2025-04-06"),
        ("America/Santiago", "2025-09-07"),
        ("Antarctica/Troll", "2025-10-26"),
    ],
)
def test_a_change_of_the_clock_neither_drops_nor_doubles_a_tick(zone, day):
    eve = datetime.fromisoformat(day) - timedelta(1)
    start = eve.replace(tzinfo=zone_of(zone)).astimezone(UTC)
    half_hours = [start + timedelta(minutes=30 * n) for n in range(1, 100)]

    assert [*map(datetime.fromisoformat, fires("0,30 * * * *", 99, str(start), zone))] == half_hours
    for time in ("0 0", "15 1", "45 1", "15 2", "30 23"):
        days = [fire[:10] for fire in fires(f"{time} * * *", 3, str(start - timedelta(seconds=1)), zone)]
        assert days == [str((eve + timedelta(n)).date()) for n in range(3)]


def test_a_day_is_found_after_any_number_of_years_that_lack_it():
    assert fires("0 0 0 29 2 ? 1971/2,2196", 2) == ["2196-02-29T00:00:00+00:00"]


def test_a_tick_costs_no_more_than_a_search_when_the_clocks_are_about_to_go_back():
    class Counting(ZoneInfo):
        readings = 0

        def utcoffset(self, moment):
            Counting.readings += 1
            return super().utcoffset(moment)

    moment = moment_of("2025-11-02 00:30:00", zone_of(NEW_YORK))

    assert parse_cron("* * * * * ?").after(moment, Counting(NEW_YORK)) == moment + 1
    assert Counting.readings < 50
