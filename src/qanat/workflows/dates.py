"""What stands inside `$[...]`: a Java pattern with a shift, or one of DolphinScheduler's functions."""

from __future__ import annotations

import calendar
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from qanat.data.java.dates import BadDatePattern, DatePattern
from qanat.model.errors import ConfigError
from qanat.model.suggestions import suggest
from qanat.workflows.arithmetic import calculate

_CALL = re.compile(r"([a-z_]+)\((.*)\)", re.DOTALL)
_MINUTES_A_DAY = 1440
_FIX = "write a pattern such as $[yyyyMMdd-1]; for arithmetic in bash, write $((...))"


def _add_months(when: datetime, count: int) -> datetime:
    year, month = divmod(when.year * 12 + when.month - 1 + count, 12)
    return when.replace(year, month + 1, min(when.day, calendar.monthrange(year, month + 1)[1]))


def _month_end(when: datetime) -> datetime:
    return when.replace(day=calendar.monthrange(when.year, when.month)[1])


def monday_of(when: datetime) -> datetime:
    return when - timedelta(when.weekday())


_MOVES: dict[str, Callable[[datetime, int], datetime]] = {
    "add_months": _add_months,
    "this_day": lambda when, _: when,
    "last_day": lambda when, _: when - timedelta(1),
    "month_first_day": lambda when, months: _add_months(when, months).replace(day=1),
    "month_last_day": lambda when, months: _month_end(_add_months(when, months)),
    "week_first_day": lambda when, weeks: monday_of(when) + timedelta(weeks=weeks),
    "week_last_day": lambda when, weeks: monday_of(when) + timedelta(6, weeks=weeks),
    "month_begin": lambda when, days: when.replace(day=1) + timedelta(days),
    "month_end": lambda when, days: _month_end(when) + timedelta(days),
    "week_begin": lambda when, days: monday_of(when) + timedelta(days),
    "week_end": lambda when, days: monday_of(when) + timedelta(6 + days),
}
_NEED_A_NUMBER = ("add_months", "month_begin", "month_end", "week_begin", "week_end")
_TAKE_NO_NUMBER = ("this_day", "last_day")


def date_text(expression: str, when: datetime) -> str:
    """`when` is the logical time, in the workflow's zone."""
    try:
        call = _CALL.fullmatch(expression)
        if call:
            return _called(call[1], call[2], when)
        pattern, moment = _shifted(expression, when)
        return DatePattern(pattern).format_one(moment)
    except BadDatePattern as bad:
        cause, fix = str(bad), _FIX
    except ConfigError as error:
        cause, fix = error.cause, error.fix or _FIX
    except (ValueError, OverflowError):
        cause, fix = "it leaves the calendar", "shift it by less"
    raise ConfigError(f"$[{expression[:80]}] is not a date expression: {cause}", fix=fix)


def surprise_in(expression: str) -> str | None:
    """DolphinScheduler's readings that are kept, though few authors mean them."""
    if re.search("(?<!M-)MM-01$", expression):
        return f"$[{expression}] is a day earlier, as year and month; for the 1st, write $[{expression[:-3]}]-01"
    if re.search(r"[A-Za-z] *[-+] +[0-9]+$", expression):
        return f"$[{expression}] is not shifted, since a space follows its sign"
    if re.search(r"[A-Za-z](?:[-+][0-9]+\+|-[0-9]+-)[0-9]+$", expression):
        return f"$[{expression}] is shifted only by its last number, and prints the other as text"
    if expression.startswith("year_week("):
        return f"$[{expression}] has the calendar's year, so around New Year it can name a week that is a year away"
    if "YY" in expression and "w" not in expression:
        return f"in $[{expression}], Y is the year of the week, which is wrong around New Year; write y"
    return None


def _shifted(expression: str, when: datetime) -> tuple[str, datetime]:
    pattern, sign, amount = expression.rpartition("+" if "+" in expression else "-")
    if not (sign and amount[:1].isascii() and amount[:1].isdigit()):
        return expression, when
    days, slash, divisors = amount.partition("/")
    minutes = calculate(f"{_MINUTES_A_DAY}*({days}){slash}{divisors}") * (-1 if sign == "-" else 1)
    # Whole days are the calendar's, so that yesterday is yesterday when the clocks have changed.
    base = when.astimezone(UTC) if minutes % _MINUTES_A_DAY else when
    return pattern, (base + timedelta(minutes=minutes)).astimezone(when.tzinfo)


def _called(name: str, arguments: str, when: datetime) -> str:
    if name == "timestamp":
        if arguments.startswith("timestamp(") or not re.fullmatch("[0-9]{14}", digits := date_text(arguments, when)):
            raise ConfigError("timestamp needs the pattern yyyyMMddHHmmss", fix="write timestamp(yyyyMMddHHmmss)")
        fold = (when if _CALL.fullmatch(arguments) else _shifted(arguments, when)[1]).fold
        moment = datetime.strptime(digits, "%Y%m%d%H%M%S").replace(tzinfo=when.tzinfo, fold=fold)
        return str(int(moment.timestamp()))
    if re.match(r"[a-z]+_[a-z_]+\(", arguments):
        raise ConfigError("only timestamp takes another function", fix="use one function")
    pattern, comma, number = arguments.partition(",")
    if name == "year_week":
        return _year_week(when, calculate(number) if comma else 1, "-" if "-" in pattern else "")
    if name not in _MOVES:
        raise ConfigError(f"there is no function {name}", fix=suggest(name, [*_MOVES, "year_week", "timestamp"]))
    if name in (_TAKE_NO_NUMBER if comma else _NEED_A_NUMBER):
        form = f"{name}(yyyyMMdd)" if comma else f"{name}(yyyyMMdd,0)"
        raise ConfigError(f"{name} {'takes no' if comma else 'needs a'} number", fix=f"write {form}")
    return DatePattern(pattern).format_one(_MOVES[name](when, calculate(number) if comma else 0))


def _year_week(when: datetime, first_weekday: int, separator: str) -> str:
    """A week is numbered within the year of its fourth day."""
    if not 1 <= first_weekday <= 7:
        raise ConfigError(f"a week cannot start on day {first_weekday}", fix="use 1 for Monday to 7 for Sunday")
    fourth = when + timedelta(3 - (when.isoweekday() - first_weekday) % 7)
    return f"{when.year}{separator}{(fourth.timetuple().tm_yday + 6) // 7:02}"
