"""Where a graph's nodes go, after Sugiyama: into columns, then into an order, then to a height."""

from __future__ import annotations

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import accumulate, pairwise

NODE_HEIGHT = 46
_NODE_ROOM = NODE_HEIGHT + 14
_LANE_ROOM = 14
_SWEEPS = 4
_MOST_PLACES = 2000

Edge = tuple[int, int]
Links = dict[int, list[int]]


@dataclass(frozen=True)
class Layers:
    """The first places are the nodes. The rest are lanes, which carry an edge across a column that it skips."""

    column: Sequence[int]
    middle: Sequence[int]
    """From the top."""
    hops: Sequence[Edge]
    """Each from one column to the next."""
    height: int


def arrange(count: int, edges: Sequence[Edge]) -> Layers | None:
    """Nodes are numbered from 0, and there is no cycle. None if it would take too many lanes."""
    column = _columns_of(count, edges)
    lanes: dict[tuple[int, int], int] = {}
    hops: dict[Edge, None] = {}
    for start, end in edges:
        last = start
        for skipped in range(column[start] + 1, column[end]):
            # Edges from one node share their lanes, which leaves no doubt about where each is from.
            lane = lanes.setdefault((start, skipped), len(column))
            if lane == len(column):
                column.append(skipped)
            hops[last, lane] = None
            last = lane
        hops[last, end] = None
        if len(column) > _MOST_PLACES:
            return None
    before, after = _links(list(hops))
    columns: list[list[int]] = [[] for _ in range(max(column, default=-1) + 1)]
    for place, number in enumerate(column):
        columns[number].append(place)
    room = [_NODE_ROOM] * count + [_LANE_ROOM] * len(lanes)
    middle = _heights(_untangled(columns, before, after), before, after, room)
    top = min((y - own / 2 for y, own in zip(middle, room, strict=True)), default=0)
    bottom = max((y + own / 2 for y, own in zip(middle, room, strict=True)), default=0)
    return Layers(column, [round(y - top) for y in middle], list(hops), round(bottom - top))


def _links(edges: Sequence[Edge]) -> tuple[Links, Links]:
    before: Links = defaultdict(list)
    after: Links = defaultdict(list)
    for start, end in edges:
        before[end].append(start)
        after[start].append(end)
    return before, after


def _columns_of(count: int, edges: Sequence[Edge]) -> list[int]:
    before, after = _links(edges)
    order = list(TopologicalSorter({node: before[node] for node in range(count)}).static_order())
    column = [0] * count
    for node in order:
        column[node] = max((column[earlier] + 1 for earlier in before[node]), default=0)
    for node in reversed(order):
        if len(after[node]) > len(before[node]):
            column[node] = min(column[later] for later in after[node]) - 1
    return column


def _sweeps(before: Links, after: Links) -> Iterator[tuple[int, Links]]:
    """Rightwards by what comes before, and then leftwards by what comes after."""
    for _ in range(_SWEEPS):
        yield from ((1, before), (-1, after))


def _pull(place: int, links: Links, at: Sequence[float]) -> float:
    return sum(at[other] for other in links[place]) / len(links[place]) if links[place] else at[place]


def _untangled(columns: list[list[int]], before: Links, after: Links) -> list[list[int]]:
    rank = [0.0] * sum(map(len, columns))

    def note(places: Sequence[int]) -> None:
        for number, place in enumerate(places):
            rank[place] = (number + 0.5) / len(places)

    for places in columns:
        note(places)
    tried = [(_crossings(columns, after, rank), [*map(list, columns)])]
    for direction, links in _sweeps(before, after):
        for places in columns[::direction]:
            places[:] = [place for *_, place in sorted((_pull(each, links, rank), rank[each], each) for each in places)]
            note(places)
        tried.append((_crossings(columns, after, rank), [*map(list, columns)]))
    return min(tried, key=lambda each: each[0])[1]


def _crossings(columns: Sequence[Sequence[int]], after: Links, rank: Sequence[float]) -> int:
    crossings = 0
    for places in columns:
        ends: list[float] = []
        for place in places:
            for end in sorted(rank[later] for later in after[place]):
                crossings += len(ends) - bisect(ends, end)
                insort(ends, end)
    return crossings


def _heights(columns: Sequence[Sequence[int]], before: Links, after: Links, room: Sequence[int]) -> list[float]:
    middle = [0.0] * len(room)
    for direction, links in (*_sweeps(before, after), (1, before)):
        for places in columns[::direction]:
            packed = list(accumulate(((room[a] + room[b]) / 2 for a, b in pairwise(places)), initial=0.0))
            wished = [_pull(place, links, middle) - least for place, least in zip(places, packed, strict=True)]
            for place, least, shift in zip(places, packed, _never_falling(wished), strict=True):
                middle[place] = least + shift
    return middle


def _never_falling(wished: Sequence[float]) -> list[float]:
    """The nearest such sequence: neighbours that would overlap move as one block, to the mean of their wishes."""
    blocks: list[tuple[float, int]] = []
    for total in wished:
        size = 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / size:
            earlier_total, earlier_size = blocks.pop()
            total, size = total + earlier_total, size + earlier_size
        blocks.append((total, size))
    return [total / size for total, size in blocks for _ in range(size)]
