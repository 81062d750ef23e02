"""Keeps the text of the rows that have not been converted yet, in case one of them is set aside."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from qanat.connectors.formats.delimited.decoding import BAD_BYTE

_TAG = re.compile(rb"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")


class Originals:
    """Offsets are Expat's, in the bytes that it has been given."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._base = 0
        self._bad_bytes: list[int] = []

    @property
    def size(self) -> int:
        return len(self._held)

    @property
    def has_bad_bytes(self) -> bool:
        return bool(self._bad_bytes)

    def passing(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """A marked bad byte becomes `\\xff`, which Expat takes as text."""
        for chunk in chunks:
            first, *others = chunk.split(BAD_BYTE)
            start = len(self._held)
            self._held += first
            for other in others:
                self._bad_bytes.append(self._base + len(self._held))
                self._held += b"\\x" + other
            yield bytes(self._held[start:]) if others else chunk

    def text(self, start: int, end_tag: int) -> str:
        return self._held[start - self._base : self._end_of(start, end_tag)].decode()

    def bad_byte_in(self, start: int, end_tag: int) -> str | None:
        """The hex digits of an element's first."""
        if (index := bisect_left(self._bad_bytes, start)) == len(self._bad_bytes):
            return None
        at = self._bad_bytes[index] - self._base
        return self._held[at + 2 : at + 4].decode() if at < self._end_of(start, end_tag) else None

    def forget_before(self, offset: int) -> None:
        del self._held[: offset - self._base], self._bad_bytes[: bisect_left(self._bad_bytes, offset)]
        self._base = offset

    def _end_of(self, start: int, end_tag: int) -> int:
        """In what is held. An element that an entity holds has the place of the reference."""
        if (first := _TAG.match(self._held, start - self._base)) is None:
            return self._held.find(b";", start - self._base) + 1
        last = first if first[0].endswith(b"/>") else _TAG.match(self._held, end_tag - self._base)
        return (last or first).end()
