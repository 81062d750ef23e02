"""Which of a table's columns a relation message lists. Pure.

The message has names and types as of its time. Only the catalog has the numbers that tell a renamed column from a
new one, and it has only the latest. Columns are numbered in order, and a number is never given again.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain, combinations

_MOST_DROPPED = 12


def numbers_of(
    names: Sequence[str], earlier: Mapping[int, str], last: int, now: Mapping[int, str | None]
) -> tuple[int, ...] | None:
    """`last` is the highest number that `earlier` had seen. In `now`, a dropped column has no name.

    None if nothing fits, or if two readings that fit equally well disagree about a column that still exists.
    """
    candidates = sorted({*earlier, *(number for number in now if number > last)})
    dropped = [number for number in candidates if now.get(number) is None]
    if len(dropped) > _MOST_DROPPED:
        return None
    alive = [number for number in candidates if number not in dropped]
    readings: dict[tuple[int, ...], int] = {}
    for not_yet_dropped in chain.from_iterable(combinations(dropped, count) for count in range(len(dropped) + 1)):
        numbers = tuple(sorted((*alive, *not_yet_dropped))[: len(names)])
        if len(numbers) == len(names) and {number for number in alive if number in earlier} <= set(numbers):
            readings[numbers] = sum(
                name in (earlier.get(n), now.get(n)) for n, name in zip(numbers, names, strict=True)
            )
    most = max(readings.values(), default=None)
    best = [numbers for numbers, likeness in readings.items() if likeness == most]
    survivors = {tuple(None if number in dropped else number for number in numbers) for numbers in best}
    return best[0] if len(survivors) == 1 else None
