"""Finds the lines of one page in windows on a log's parts. Pure."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from qanat.service.logs.spans import Span, Window

_STAMP_LENGTH = len("2024-10-01 12:00:00.000+00:00")
_BLOCK_BYTES = 16 * 2**10
_MOST_LINES_TRIED = 30_000


@dataclass(frozen=True)
class Sieve:
    """A line passes if it holds one text of each group. The case of ASCII letters does not count."""

    groups: tuple[tuple[bytes, ...], ...] = ()

    @classmethod
    def of(cls, text: str = "", levels: Sequence[str] = (), step: str = "") -> Sieve:
        of_step = (f" [step {step}] ", f" [workflow] step {step} ", f" [workflow] {step}: ")
        groups = ([text] if text else (), [f" {level:<7} [" for level in levels], of_step if step else ())
        encoded = (tuple(each.encode(errors="backslashreplace").lower() for each in group) for group in groups)
        return cls(tuple(filter(None, encoded)))

    def passes(self, text: bytes) -> bool:
        lowered = text.lower()
        return all(any(each in lowered for each in group) for group in self.groups)


class Line(NamedTuple):
    part: str
    start: int
    content: bytes
    """With its line break, unless it is unfinished or longer than a window."""

    @property
    def stop(self) -> int:
        return self.start + len(self.content)


@dataclass(frozen=True)
class Scan:
    """Of one part. Its lines come in the order in which they were met."""

    lines: Sequence[Line]
    began: int
    reached: int
    frontier: Line | None
    """The last line that was looked at, if there are more beyond it."""


def time_of(line: bytes, default: float = 0) -> float:
    """Nodes may be in different zones. A line without a time follows the one before it."""
    try:
        return datetime.fromisoformat(line[:_STAMP_LENGTH].decode()).timestamp()
    except ValueError:
        return default


def scan(part: str, span: Span, window: Window, sieve: Sieve, most_lines: int) -> Scan:
    whole, is_backward = span.within(window.size), span.is_backward
    began, goal = (whole.stop, whole.start) if is_backward else (whole.start, whole.stop)
    lines: list[Line] = []
    last, tried = None, 0
    for block in _split(_whole_lines(part, window, whole), is_backward, _BLOCK_BYTES):
        if not sieve.passes(block.content):
            last = next(_split(block, not is_backward))
            continue
        for last in _split(block, is_backward):
            tried += 1
            if sieve.passes(last.content):
                lines.append(last)
            if len(lines) == most_lines:
                break
        if len(lines) == most_lines or tried >= _MOST_LINES_TRIED:
            break
    reached = began if last is None else _past(last, is_backward)
    return Scan(lines, began, reached, None if reached == goal else last)


def merged(scans: Mapping[str, Scan], most_lines: int, is_backward: bool) -> tuple[list[Line], dict[str, int]]:
    """Oldest first, and the offset in each part from which the next page in that direction goes on."""

    def met(its: Scan) -> Iterator[tuple[Line, bool]]:
        yield from ((line, True) for line in its.lines)
        if its.frontier:
            yield its.frontier, False

    def turn(entry: tuple[Line, bool]) -> float:
        return -time_of(entry[0].content, math.inf) if is_backward else time_of(entry[0].content)

    lines, reached = [], {part: its.began for part, its in scans.items()}
    for line, is_wanted in islice(heapq.merge(*map(met, scans.values()), key=turn), most_lines):
        if not is_wanted:  # What that part has next may come before what the others have.
            break
        lines.append(line)
        reached[line.part] = _past(line, is_backward)
    taken = {(line.part, line.start) for line in lines}
    for part, its in scans.items():
        if not its.lines or (part, its.lines[-1].start) in taken:
            reached[part] = its.reached
    return lines[::-1] if is_backward else lines, reached


def _past(line: Line, is_backward: bool) -> int:
    return line.start if is_backward else line.stop


def _whole_lines(part: str, window: Window, whole: range) -> Line:
    """One that the window cuts is left for the next page, unless it fills the window."""
    content, start, stop = window.content, 0, len(window.content)
    if window.start > whole.start:
        start = content.find(b"\n", 0, stop - 1) + 1
    if window.start + stop < whole.stop:
        stop = content.rfind(b"\n") + 1 or stop
    return Line(part, window.start + start, content[start:stop])


def _split(text: Line, is_backward: bool, least_bytes: int = 1) -> Iterator[Line]:
    """At line breaks."""
    content, start, stop = text.content, 0, len(text.content)
    while start < stop:
        if is_backward:
            cut = content.rfind(b"\n", 0, max(stop - least_bytes, 0)) + 1
            yield Line(text.part, text.start + cut, content[cut:stop])
            stop = cut
        else:
            cut = content.find(b"\n", start + least_bytes - 1) + 1 or stop
            yield Line(text.part, text.start + start, content[start:cut])
            start = cut
