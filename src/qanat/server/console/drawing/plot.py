"""A quantity over time, for templates/plot.html. Places are percentages, so it stretches and its text does not."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from qanat.model.quantities import duration
from qanat.model.samples import Point

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_TIME_STEPS = (
    *(1, 2, 5, 10, 15, 30),
    *(count * _MINUTE for count in (1, 2, 5, 10, 15, 30)),
    *(count * _HOUR for count in (1, 2, 3, 6, 12)),
)
_MOST_TIME_STEPS = 5
_MOST_VALUE_STEPS = 4
_MARGIN = 4
"""A time's label needs this much room at either end."""


@dataclass(frozen=True)
class Unit:
    scales: tuple[tuple[float, str], ...]
    """Each size and its suffix, smallest first."""
    noun: str = ""
    """Follows a value in a sentence."""

    def scale_for(self, value: float) -> tuple[float, str]:
        return next((scale for scale in reversed(self.scales) if value >= scale[0]), self.scales[0])

    def words(self, value: float) -> str:
        size, suffix = self.scale_for(value)
        return f"{_figure(value / size)}{suffix}{self.noun}"


class _Time(Unit):
    def words(self, value: float) -> str:
        return duration(value) if _MINUTE <= value < _DAY else super().words(value)


ROWS_A_SECOND = Unit(((1, ""), (1e3, "k"), (1e6, "M"), (1e9, "G")), " rows/s")
BYTES_A_SECOND = Unit(((1, " B"), (1e3, " kB"), (1e6, " MB"), (1e9, " GB")), "/s")
SECONDS = _Time(((1, " s"), (_MINUTE, " min"), (_HOUR, " h"), (_DAY, " d")))


@dataclass(frozen=True)
class Tick:
    place: float
    label: str


@dataclass(frozen=True)
class Plot:
    title: str
    summary: str
    """The latest value and the highest."""
    period: str
    times: tuple[Tick, ...]
    values: tuple[Tick, ...]
    line: str
    area: str
    """Both are SVG paths in a box of 100 by 100, and empty if there is nothing to show."""


def plot(title: str, points: Iterable[Point], unit: Unit, start: float | None = None, end: float | None = None) -> Plot:
    """`points` are in order, and one without a value breaks the line. The time axis fits them unless it is given."""
    shown = [each for each in points if (start is None or each.at >= start) and (end is None or each.at <= end)]
    known = [each.value for each in shown if each.value is not None]
    if not known:
        return Plot(title, "", "", (), (), "", "")
    first = shown[0].at if start is None else start
    last = max(shown[-1].at if end is None else end, first + 1)
    top, values = _value_axis(max(known), unit)

    def across(at: float) -> float:
        return round(100 * (at - first) / (last - first), 2)

    stretches = [
        [(across(each.at), round(100 - 100 * max(each.value or 0, 0) / top, 1)) for each in stretch]
        for is_gap, stretch in groupby(shown, lambda each: each.value is None)
        if not is_gap
    ]
    lines = ["M" + " ".join(f"{x:g},{y:g}" for x, y in stretch) for stretch in stretches]
    return Plot(
        title,
        f"last {unit.words(known[-1])}, peak {unit.words(max(known))}",
        f"from {datetime.fromtimestamp(first):%Y-%m-%d %H:%M:%S} to {datetime.fromtimestamp(last):%Y-%m-%d %H:%M:%S}",
        tuple(_time_axis(first, last, across)),
        values,
        "".join(f"{line}h0" for line in lines),  # A lone point shows as the line's round cap.
        "".join(f"{line}V100H{stretch[0][0]:g}Z" for line, stretch in zip(lines, stretches, strict=True)),
    )


def _value_axis(highest: float, unit: Unit) -> tuple[float, tuple[Tick, ...]]:
    size, suffix = unit.scale_for(highest)
    scaled = max(highest / size, 1)
    step = _round_step(scaled / _MOST_VALUE_STEPS)
    count = math.ceil(scaled / step)
    ticks = (Tick(round(100 - 100 * n / count, 1), f"{n * step:,g}{suffix}" if n else "0") for n in range(count + 1))
    return count * step * size, tuple(ticks)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def _time_axis(first: float, last: float, across: Callable[[float], float]) -> Iterator[Tick]:
    least = (last - first) / _MOST_TIME_STEPS
    step = _first_of(_TIME_STEPS, least) or math.ceil(least / _DAY) * _DAY
    midnight = datetime.fromtimestamp(first).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    for number in range(math.ceil((first - midnight) / step), math.floor((last - midnight) / step) + 1):
        if _MARGIN <= (place := across(at := midnight + number * step)) <= 100 - _MARGIN:
            yield Tick(place, _time_label(at, step))


def _first_of(steps: Sequence[int], least: float) -> int | None:
    return next((step for step in steps if step >= least), None)


def _time_label(at: float, step: float) -> str:
    if step >= _DAY:
        return f"{datetime.fromtimestamp(at + 2 * _HOUR):%b %d}"  # Summer time may have moved midnight.
    label = datetime.fromtimestamp(at).strftime("%H:%M:%S" if step < _MINUTE else "%H:%M")
    return f"{datetime.fromtimestamp(at):%b %d}" if label == "00:00" else label


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 2):.3g}"
