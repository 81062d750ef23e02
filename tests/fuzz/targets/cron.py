"""Cron. An input is a zone, a time and an expression. Fire times rise, match the fields, and skip none."""

from datetime import date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from qanat.model.errors import ConfigError
from qanat.workflows.cron import parse_cron
from tests.fuzz.target import Refused, Target, pick, refusing, some, words

_CHANGES = (
    ("UTC", "2100-02-28 00:00"),
    ("UTC", "1970-01-02 00:00"),
    ("UTC", "2199-12-31 23:00"),
    ("America/New_York", "2025-03-09 02:00"),
    ("America/New_York", "2025-11-02 01:00"),
    ("America/Sao_Paulo", "2017-10-15 00:00"),
    ("America/Sao_Paulo", "2018-02-17 23:00"),
    ("Australia/Lord_Howe", "2025-04-06 01:30"),
    ("Australia/Lord_Howe", "2025-10-05 02:00"),
    ("Antarctica/Troll", "2025-10-26 01:00"),
    ("Pacific/Apia", "2011-12-29 23:00"),
)
_STARTS = {
    f"{name}@{time}": (ZoneInfo(name), datetime.fromisoformat(time).replace(tzinfo=ZoneInfo(name)).timestamp())
    for name, time in _CHANGES
}


def _check(text):
    start, _, rest = text.partition("|")
    shift, _, expression = rest.partition("|")
    if start not in _STARTS or shift not in _shifts():
        raise Refused
    zone, moment = _STARTS[start]
    moment += int(shift)
    with refusing(ConfigError):
        cron = parse_cron(expression)
    for _ in range(4):
        tick = cron.after(moment, zone)
        if tick is None:
            assert not _has_a_day_after(cron, datetime.fromtimestamp(moment, zone).date() + timedelta(2))
            return
        assert tick > moment
        is_after_a_gap = _reading(tick, zone) - _reading(tick - 1, zone) > timedelta(seconds=1)
        assert _matches(cron, _reading(tick, zone)) or is_after_a_gap
        for between in {tick - 1, (moment + tick) // 2, max(moment, tick - 3600)}:
            assert cron.after(between, zone) == tick
            reading = _reading(between, zone)
            assert between == moment or reading.fold or not _matches(cron, reading)
        moment = tick


@cache
def _shifts():
    return {str(seconds) for seconds in range(-4 * 3600, 4 * 3600)}


def _reading(moment, zone):
    return datetime.fromtimestamp(moment, zone).replace(tzinfo=None)


def _matches(cron, at):
    parts = at.second, at.minute, at.hour, at.month, at.year
    fields = cron.seconds, cron.minutes, cron.hours, cron.months, cron.years
    return cron.is_its_day(at.date()) and all(part in field for part, field in zip(parts, fields, strict=True))


def _has_a_day_after(cron, start):
    firsts = (date(year, month, 1) for year in cron.years if year >= start.year for month in cron.months)
    days = (day for first in firsts for count in range(31) if (day := first + timedelta(count)).month == first.month)
    return any(day > start and cron.is_its_day(day) for day in days)


def _field(random, low, high):
    def term():
        first, last, step = random.randint(low, high), random.randint(low, high), random.randint(1, min(high, 9))
        return random.choice(
            ("*", f"{first}", f"{first}-{last}", f"*/{step}", f"{first}/{step}", f"{first}-{last}/{step}")
        )

    return some(random, term, random.choice((1, 1, 3)), ",", least=1)


def _expression(random):
    minute, hour = _field(random, 0, 59), random.choice((_field(random, 0, 23), pick(random, "0 1 2 23 1-3")))
    month = random.choice(("*", "*", "feb", _field(random, 1, 12)))
    day, weekday = random.choice(("*", _field(random, 1, 31))), random.choice(("*", "FRI-mon", _field(random, 1, 7)))
    if random.random() < 0.3:
        return random.choice((f"{minute} {hour} {day} {month} {weekday}",) * 9 + ("@daily",))
    day = random.choice((day, day, pick(random, "L LW L-30 L-3W 1W 31W 29 30")))
    weekday = random.choice((weekday, pick(random, "L 6L MON#5 1#1")))
    days = random.choice((f"{day} {month} ?", f"? {month} {weekday}"))
    year = random.choice(("", "", "1971/2,2196", _field(random, 1970, 2199)))
    return f"{_field(random, 0, 59)} {minute} {hour} {days} {year}"


def _input(random):
    shift = random.choice((-1, 0, 3599, 3600, random.randrange(-4 * 3600, 4 * 3600)))
    return f"{random.choice(list(_STARTS))}|{shift}|{_expression(random)}"


_START = f"{next(iter(_STARTS))}|0|"
CRON = Target(
    _check,
    _input,
    [*words("* ? / - , # L W 0 7 31 60 SUN DEC 2199 @"), " "],
    {
        "terms": lambda n: _START + "0 0 0 * * ? " + "*," * n + "*",
        "digits": lambda n: _START + "9" * n + " * * * *",
        "fields": lambda n: _START + "* " * n,
    },
)
