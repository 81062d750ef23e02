"""The filters by which pages word their times and quantities."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from datetime import datetime

from markupsafe import Markup

from qanat.model.quantities import counted, duration, moment, size
from qanat.service.shapes import epoch_seconds, time_text

_INVISIBLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COMMAND = re.compile("`([^`\n]+)`")
_UNITS = (("d", 86_400), ("h", 3600), ("min", 60))
_NONE = Markup('<span class="muted">&ndash;</span>')

Time = float | str | None
"""Seconds since the epoch, or ISO 8601."""


def visible(text: str) -> str:
    """Terminal escapes, and the marks that turn text round, are spelled out."""
    return _INVISIBLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def roughly(seconds: float) -> str:
    unit, length = next((each for each in _UNITS if seconds >= 2 * each[1]), ("s", 1))
    return f"{int(seconds / length)} {unit}"


def ago(when: Time) -> Markup:
    """Or ahead."""

    def distance(seconds: float) -> str:
        passed = time.time() - seconds
        return "just now" if abs(passed) < 1 else f"{roughly(passed)} ago" if passed > 0 else f"in {roughly(-passed)}"

    return _time(when, distance)


def lasting(since: Time) -> Markup:
    return _time(since, lambda seconds: f"for {roughly(max(time.time() - seconds, 0))}")


def clock(when: Time, pattern: str = "%Y-%m-%d %H:%M:%S") -> Markup:
    """On the server's clock, whose zone the foot of each page names."""
    return _time(when, lambda seconds: datetime.fromtimestamp(seconds).strftime(pattern))


def other_zone(when: str) -> str:
    """Of an ISO 8601 time that is not on the server's clock."""
    given = datetime.fromisoformat(when)
    return "" if given.utcoffset() == given.astimezone().utcoffset() else given.tzname() or ""


def _time(when: Time, words: Callable[[float], str]) -> Markup:
    if when is None:
        return _NONE
    seconds = epoch_seconds(when) if isinstance(when, str) else when
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        time_text(seconds), moment(seconds), words(seconds)
    )


def prose(text: str) -> Markup:
    """Our messages put commands between backticks."""
    parts = _COMMAND.split(text)
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))


FILTERS: dict[str, Callable[..., str]] = {
    "ago": ago,
    "clock": clock,
    "counted": counted,
    "duration": duration,
    "lasting": lasting,
    "number": "{:,}".format,
    "other_zone": other_zone,
    "prose": prose,
    "roughly": roughly,
    "size": size,
}
