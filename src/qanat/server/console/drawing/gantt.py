"""Bars along a time axis, for gantt.html. Places are percentages, so the chart fits any width."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Generic, TypeVar

K = TypeVar("K")

_MOST_TICKS = 5
_SHORTEST_SECONDS = 0.1
_THINNEST = 0.5
_LAST_LABEL = 88
"""Beyond this a label would pass the right edge."""
_UNITS = (
    ("s", 1, (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30)),
    ("min", 60, (1, 2, 5, 10, 15, 30)),
    ("h", 3600, (1, 2, 3, 6, 12)),
    ("d", 86_400, (1, 2, 5, 10, 20, 50, 100, 1000, 10_000)),
)


@dataclass(frozen=True)
class Bar(Generic[K]):
    key: K
    left: float
    width: float
    seconds: float


@dataclass(frozen=True)
class Chart(Generic[K]):
    bars: Sequence[Bar[K]]
    """In the order of their starts."""
    ticks: Sequence[tuple[float, str]]
    """Each with the time since the first start."""
    began_at: float


def chart(spans: Mapping[K, tuple[float, float]]) -> Chart[K] | None:
    """An end may come before its start, since the two may be from different machines' clocks."""
    if not spans:
        return None
    first = min(start for start, _ in spans.values())
    length = max(max(map(max, spans.values())) - first, _SHORTEST_SECONDS)

    def bar(key: K) -> Bar[K]:
        start, end = spans[key]
        seconds = max(end - start, 0)
        width = max(100 * seconds / length, _THINNEST)
        return Bar(key, round(min(100 * (start - first) / length, 100 - width), 2), round(width, 2), seconds)

    return Chart([bar(key) for key in sorted(spans, key=lambda key: spans[key][0])], _ticks(length), first)


def _ticks(length: float) -> list[tuple[float, str]]:
    choices = ((unit, seconds, step) for unit, seconds, steps in _UNITS for step in steps)
    unit, seconds, step = next(each for each in choices if each[1] * each[2] * _MOST_TICKS >= length)
    ticks = []
    for number in count():
        if (place := 100 * number * step * seconds / length) > _LAST_LABEL:
            break
        ticks.append((round(place, 2), f"{number * step:g} {unit}" if number else "0"))
    return ticks
