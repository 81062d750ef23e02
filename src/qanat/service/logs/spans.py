"""A bounded stretch of one part of a log: how it is asked for, and read."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import BinaryIO

MOST_BYTES = 16 * 2**20
_QUERY = re.compile(r"start=([0-9]{1,18})&stop=([0-9]{0,18})&(first|last)=([0-9]{1,9})")


@dataclass(frozen=True)
class Window:
    content: bytes
    start: int
    size: int
    """Of the whole part."""


@dataclass(frozen=True)
class Span:
    """The first bytes between two offsets, or the last."""

    start: int
    stop: int | None
    """None for the end, wherever that is by now."""
    most_bytes: int
    is_backward: bool

    @classmethod
    def from_query(cls, query: str) -> Span | None:
        if not (found := _QUERY.fullmatch(query)):
            return None
        start, stop, side, most_bytes = found.groups()
        return cls(int(start), int(stop) if stop else None, min(int(most_bytes), MOST_BYTES), side == "last")

    def to_query(self) -> str:
        stop, side = "" if self.stop is None else self.stop, "last" if self.is_backward else "first"
        return f"start={self.start}&stop={stop}&{side}={self.most_bytes}"

    def within(self, size: int) -> range:
        stop = size if self.stop is None else min(self.stop, size)
        return range(min(self.start, stop), stop)

    def read(self, file: BinaryIO) -> Window:
        whole = self.within(size := file.seek(0, os.SEEK_END))
        wanted = whole[-self.most_bytes :] if self.is_backward else whole[: self.most_bytes]
        file.seek(wanted.start)
        return Window(file.read(len(wanted)), wanted.start, size)
