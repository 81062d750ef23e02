"""One page of a log, at a cost that does not depend on the log's size. A place is an offset in each of its parts."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from http.client import HTTPResponse
from io import BytesIO
from typing import TypeAlias

from qanat.service.logs.own import open_log
from qanat.service.logs.peers import Meter
from qanat.service.logs.port import RUNS, SIZE, START
from qanat.service.logs.scanning import Line, Sieve, merged, scan, time_of
from qanat.service.logs.spans import MOST_BYTES, Span, Window
from qanat.service.logs.whole import WholeLog

Place: TypeAlias = Mapping[str, int]
"""A part that it does not name is at its start."""

PLACE = r"^(0|[0-9a-z]{6}\.[0-9]{1,18}(-[0-9a-z]{6}\.[0-9]{1,18})*)$"
PAGE_LINES = 200
PAGE_BYTES = 2**19
_LINES_BEFORE = 20
_EVENTS = "events"


def place_of(text: str) -> Place:
    """`text` matches `PLACE`."""
    return {part: int(offset) for part, _, offset in (each.partition(".") for each in text.split("-")) if offset}


def place_text(place: Place) -> str:
    return "-".join(f"{part}.{offset}" for part, offset in sorted(place.items()) if offset) or "0"


@dataclass(frozen=True)
class Asked:
    """The last lines between two places, or the first. By default, the log's tail."""

    start: Place = field(default_factory=dict)
    stop: Place | None = None
    is_backward: bool = True
    sieve: Sieve = field(default_factory=Sieve)
    only_part: str | None = None
    most_lines: int = PAGE_LINES
    most_bytes: int | None = None

    def span_of(self, part: str, part_count: int) -> Span:
        most_bytes = self.most_bytes or (max(MOST_BYTES // part_count, PAGE_BYTES) if self.sieve.groups else PAGE_BYTES)
        if self.only_part not in (None, part):
            return Span(0, 0, most_bytes, self.is_backward)
        stop = None if self.stop is None else self.stop.get(part, 0)
        return Span(self.start.get(part, 0), stop, most_bytes, self.is_backward)


@dataclass(frozen=True)
class LogPage:
    lines: Sequence[Line]
    start: Place
    stop: Place
    """All that was wanted between these two is in `lines`."""
    sizes: Mapping[str, int]
    """Of the parts that it is made from."""
    is_partial: bool
    """The log has other parts, which were not asked for."""
    gaps: Sequence[str]

    @property
    def size(self) -> int:
        return sum(self.sizes.values())

    def bytes_before(self, place: Place) -> int:
        return sum(min(place.get(part, 0), size) for part, size in self.sizes.items())


def read_page(log: WholeLog, asked: Asked, meter: Meter = nullcontext) -> LogPage:
    """Asks the other nodes, and not the store."""
    part_count = len(log.peers.nodes) + 1
    windows, gaps = _windows(log, asked, part_count, meter)
    shown = {part: window for part, window in windows.items() if asked.only_part in (None, part)}
    scans = {
        part: scan(part, asked.span_of(part, part_count), window, asked.sieve, asked.most_lines)
        for part, window in shown.items()
    }
    lines, reached = merged(scans, asked.most_lines, asked.is_backward)
    # A part that is away keeps its place.
    kept = dict(asked.start if asked.stop is None else asked.stop)
    ends = kept | {part: its.began for part, its in scans.items()}, kept | reached
    start, stop = ends[::-1] if asked.is_backward else ends
    sizes = {part: window.size for part, window in shown.items()}
    return LogPage(lines, start, stop, sizes, len(shown) < len(windows), gaps)


def read_around(log: WholeLog, part: str, offset: int) -> LogPage:
    """From one part, since an offset there says nothing of the others."""
    before = read_page(log, Asked(stop={part: offset}, only_part=part, most_lines=_LINES_BEFORE))
    after = read_page(log, Asked({part: offset}, is_backward=False, only_part=part))
    return replace(after, lines=[*before.lines, *after.lines], start=before.start)


def _windows(log: WholeLog, asked: Asked, part_count: int, meter: Meter) -> tuple[dict[str, Window], list[str]]:
    def of_text(part: str, text: bytes) -> dict[str, Window]:
        return {part: asked.span_of(part, part_count).read(BytesIO(text))} if text else {}

    def span_in(home_id: str) -> Span:
        return asked.span_of(_name(home_id.encode()), part_count)

    events = of_text(_EVENTS, log.events.encode(errors="backslashreplace"))
    if not log.has_run:
        return events, []
    answers = log.peers.ask_each(lambda node: f"{RUNS}/{log.run_id}?{span_in(node.home_id).to_query()}", _taken, meter)
    had = {node.home_id: window for node, window in answers.given}
    if file := open_log(log.home, log.run_id):
        with file:
            own = log.home.read_id()
            had[own] = span_in(own).read(file)
    tails = b"".join(sorted((each.encode(errors="backslashreplace") for each in log.tails_beside(had)), key=time_of))
    windows = {_name(home_id.encode()): window for home_id, window in had.items()} | of_text(_name(tails), tails)
    return windows | (events if log.lacks_decisions(had) else {}), log.gaps_beside(had, answers)


def _taken(reply: HTTPResponse) -> Window:
    with reply:
        return Window(reply.read(), int(reply.headers[START]), int(reply.headers[SIZE]))


def _name(identity: bytes) -> str:
    return hashlib.sha256(identity).hexdigest()[:6]
