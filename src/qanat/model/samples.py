"""Running totals over time, the rule that thins them, and the rates that follow from them. Pure."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

PERIOD_SECONDS = 5
LONGEST_PERIOD_SECONDS = 30
"""Under pressure. Samples that are much further apart have a gap between them."""
_KEPT_AT_EACH_SPACING = 32


class Sample(NamedTuple):
    number: int
    """Counts from 0, for each run and for the cluster."""
    at: float
    rows: int
    bytes: int
    """Both are the most that had been read by then, so a roll-back does not lower them."""
    lag_seconds: float | None = None


class Point(NamedTuple):
    at: float
    value: float | None
    """None where nothing was measured."""


@dataclass(frozen=True)
class Curves:
    rows_a_second: list[Point]
    bytes_a_second: list[Point]
    lag_seconds: list[Point]
    """Without values, unless a log or a queue is read."""


def displaced_by(number: int) -> int | None:
    """The sample that gives way to this one. Spacing so doubles with age, and a month leaves under 500."""
    older = number - 2 * _KEPT_AT_EACH_SPACING * (number & -number)
    return older if older > 0 else None


def is_gap(earlier: Sample, later: Sample) -> bool:
    return not 0 < later.at - earlier.at <= (later.number - earlier.number + 1) * LONGEST_PERIOD_SECONDS


def curves_of(samples: Sequence[Sample], spacing_seconds: float = 0) -> Curves:
    """Rates are averaged over `spacing_seconds`, so that recent ones are no more ragged than those that are thinned."""
    spaced = list(_spaced(samples, spacing_seconds)) if spacing_seconds else samples
    return Curves(
        list(_rates(spaced, lambda sample: sample.rows)),
        list(_rates(spaced, lambda sample: sample.bytes)),
        list(_lags(samples)),
    )


def _spaced(samples: Sequence[Sample], seconds: float) -> Iterator[Sample]:
    """The last of each stretch of the clock, and those on either side of a gap."""
    is_edge = True
    for sample, following in pairwise(samples):
        ends_here = is_gap(sample, following)
        if is_edge or ends_here or sample.at // seconds != following.at // seconds:
            yield sample
        is_edge = ends_here
    yield from samples[-1:]


def _rates(samples: Sequence[Sample], total: Callable[[Sample], int]) -> Iterator[Point]:
    is_starting = True
    for earlier, later in pairwise(samples):
        if is_gap(earlier, later):
            is_starting = True
            yield Point(earlier.at, None)
            continue
        rate = (total(later) - total(earlier)) / (later.at - earlier.at)
        if is_starting:
            yield Point(earlier.at, rate)
        yield Point(later.at, rate)
        is_starting = False


def _lags(samples: Sequence[Sample]) -> Iterator[Point]:
    for earlier, sample in zip((None, *samples), samples, strict=False):
        if earlier and is_gap(earlier, sample):
            yield Point(earlier.at, None)
        yield Point(sample.at, sample.lag_seconds)
