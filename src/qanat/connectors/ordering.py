"""Puts tables after those that they refer to. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from typing import TypeVar

T = TypeVar("T")


def parents_first(tables: Iterable[T], references: Collection[tuple[T, T]]) -> list[list[T]]:
    """Each reference is a child and its parent. A group is one table, or those of a cycle.

    The given order decides whatever the references leave open, so one that is already right stays.
    """
    places = {table: place for place, table in enumerate(tables)}
    while True:
        sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(places.values(), ()))
        for child, parent in references:
            if places[child] != places[parent]:
                sorter.add(places[child], places[parent])
        try:
            sorter.prepare()
            break
        except CycleError as error:
            cycle = set(error.args[1])
            places |= dict.fromkeys((table for table, place in places.items() if place in cycle), min(cycle))

    groups = defaultdict(list)
    for table, place in places.items():
        groups[place].append(table)
    ordered: list[list[T]] = []
    ready: list[int] = []
    while sorter.is_active():
        for place in sorter.get_ready():
            heappush(ready, place)
        sorter.done(first := heappop(ready))
        ordered.append(groups[first])
    return ordered
