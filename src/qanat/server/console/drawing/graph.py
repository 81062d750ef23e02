"""A graph from left to right, for graph.html."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from math import ceil
from operator import add
from typing import TypeVar

from qanat.server.console.drawing.labels import cut, width_of
from qanat.server.console.drawing.layers import NODE_HEIGHT, arrange

K = TypeVar("K", bound=Hashable)

MOST_NODES = 150
MOST_EDGES = 600

_LABEL_SIZE, _NOTE_SIZE = 13, 12
_PADDING = 12
_NARROWEST, _WIDEST = 120, 240
_WIDTH_STEP = 24
"""So that a figure that grows does not move the graph at each update."""
_LEAST_GAP, _MOST_GAP = 44, 140
_STEEPEST = 3
"""Lines that climb more steeply than this are hard to tell apart."""
_MARGIN = 4

_arranged = lru_cache(maxsize=64)(arrange)


@dataclass(frozen=True)
class Node:
    label: str
    note: str = ""
    """The second line. It says in words what the tone says in colour."""
    tone: str = "idle"
    url: str = ""


@dataclass(frozen=True)
class Box:
    node: Node
    x: int
    y: int
    width: int
    label: str
    note: str
    follows: Sequence[str]
    height: int = NODE_HEIGHT


@dataclass(frozen=True)
class Drawing:
    boxes: Sequence[Box]
    """In the order of reading, which the Tab key follows."""
    lines: str
    arrowheads: str
    width: int
    height: int


def draw(nodes: Mapping[K, Node], edges: Iterable[tuple[K, K]]) -> Drawing | None:
    """Edges go from an earlier key to a later one, without a cycle. None if it is too large to make sense of."""
    numbers = {key: number for number, key in enumerate(nodes)}
    links = tuple(dict.fromkeys((numbers[start], numbers[end]) for start, end in edges))
    if len(nodes) > MOST_NODES or len(links) > MOST_EDGES or not (layers := _arranged(len(nodes), links)):
        return None
    listed, column, middle = list(nodes.values()), layers.column, layers.middle
    widths = [_NARROWEST] * (max(column, default=0) + 1)
    for number, node in enumerate(listed):
        widths[column[number]] = max(widths[column[number]], _width(node))
    gaps = [_LEAST_GAP] * len(widths)
    for start, end in layers.hops:
        gaps[column[start]] = min(max(gaps[column[start]], abs(middle[end] - middle[start]) // _STEEPEST), _MOST_GAP)
    lefts = list(accumulate(map(add, widths, gaps), initial=_MARGIN))
    follows: list[list[str]] = [[] for _ in listed]
    for start, end in links:
        follows[end].append(listed[start].label)

    def box(number: int, node: Node) -> Box:
        width = widths[column[number]]
        room = width - 2 * _PADDING
        label, note = cut(node.label, room, _LABEL_SIZE), cut(node.note, room, _NOTE_SIZE)
        return Box(node, lefts[column[number]], middle[number] - NODE_HEIGHT // 2, width, label, note, follows[number])

    def hop(start: int, end: int) -> str:
        gap, rise = gaps[column[start]], middle[end] - middle[start]
        return f"M{lefts[column[end]] - gap} {middle[start]}c{gap // 2} 0 {gap // 2 - 7} {rise} {gap - 7} {rise}h7"

    lanes = (f"M{lefts[column[n]]} {middle[n]}h{widths[column[n]]}" for n in range(len(listed), len(column)))
    return Drawing(
        sorted((box(number, node) for number, node in enumerate(listed)), key=lambda box: (box.x, box.y)),
        "".join([*(hop(start, end) for start, end in layers.hops), *lanes]),
        "".join(f"M{lefts[column[n]]} {middle[n]}l-7 -4v8z" for n, earlier in enumerate(follows) if earlier),
        lefts[-1] - gaps[-1] + _MARGIN,
        layers.height,
    )


def _width(node: Node) -> int:
    text = max(width_of(node.label[:_WIDEST], _LABEL_SIZE), width_of(node.note[:_WIDEST], _NOTE_SIZE))
    return min(_WIDEST, ceil((text + 2 * _PADDING) / _WIDTH_STEP) * _WIDTH_STEP)
