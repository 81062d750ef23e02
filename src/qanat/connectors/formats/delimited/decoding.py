"""A file's bytes as UTF-8, a chunk at a time."""

from __future__ import annotations

import codecs
import re
import sys
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import pyarrow as pa

BAD_BYTE = b"\xff"
"""Stands, with two hex digits, for a byte that is no part of a character, until its row and column are known."""
LINE_END = re.compile(rb"\r\n?|\n")

_MARK_BAD_BYTES = "qanat.mark"
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_WITHOUT_A_MARK = {"utf-16": "utf-16-be", "utf-32": "utf-32-be", "utf-8-sig": "utf-8"}  # As in Java.


def _mark(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "".join(f"\udcff{byte:02x}" for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_MARK_BAD_BYTES, _mark)


def charset_of(start: bytes, declared: str) -> tuple[str, int]:
    """Python's name for the character set of a file that starts so, and the size of its byte-order mark."""
    for mark, charset in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return charset, len(mark)
    name = codecs.lookup(declared).name
    return _WITHOUT_A_MARK.get(name, name), 0


def chunks_of(stream: BinaryIO, chunk_bytes: int, most: int = sys.maxsize) -> Iterator[bytes]:
    while most and (chunk := stream.read(min(chunk_bytes, most))):
        most -= len(chunk)
        yield bytes(chunk)


def as_utf8(chunks: Iterable[bytes], charset: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(charset)(_MARK_BAD_BYTES)
    for chunk in chunks:
        if charset == "utf-8" and not decoder.getstate()[0] and _is_utf8(chunk):
            yield chunk
        else:
            yield decoder.decode(chunk).encode(errors="surrogateescape")
    yield decoder.decode(b"", final=True).encode(errors="surrogateescape")


def _is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(pa.array([data]).cast(pa.string()))
    except pa.ArrowInvalid:
        return False


def readable(data: bytes) -> str:
    return data.replace(BAD_BYTE, b"\\x").decode(errors="replace")


def line_ends_in(data: bytes, start: int = 0, stop: int = sys.maxsize) -> int:
    count = data.count(b"\n", start, stop)
    if data.find(b"\r", start, stop) >= 0:
        count += data.count(b"\r", start, stop) - data.count(b"\r\n", start, stop)
    return count


def count_lines(chunks: Iterable[bytes], most_bytes: int = sys.maxsize) -> int:
    """How many line ends there are."""
    count, last = 0, b""
    for whole in chunks:
        chunk = whole[:most_bytes]
        count += line_ends_in(chunk) - (last + chunk[:1] == b"\r\n")
        last = chunk[-1:] or last
        if not (most_bytes := most_bytes - len(chunk)):
            break
    return count


class Lookahead:
    """Chunks whose start can be looked at before it is taken."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._buffer = b""
        self._at = 0
        self.bytes_taken = 0

    def peek(self, size: int) -> bytes:
        """Fewer bytes only at the end."""
        while len(self._buffer) - self._at < size and (chunk := next(self._chunks, None)) is not None:
            self._buffer, self._at = self._buffer[self._at :] + chunk, 0
        return self._buffer[self._at : self._at + size]

    def take(self, size: int) -> bytes:
        data = self.peek(size)
        self._at += len(data)
        self.bytes_taken += len(data)
        return data

    def take_line(self, size: int = 1024) -> bytes:
        """With its end, and empty if there is none left. All of a line is taken, but only about `size` returned."""
        start = b""
        while data := self.peek(size + 1):
            end = LINE_END.search(data)
            if end and end.start() < size:
                return start + self.take(end.end())
            part = self.take(size)
            start = start or part
        return start

    def __iter__(self) -> Iterator[bytes]:
        rest, self._buffer, self._at = self._buffer[self._at :], b"", 0
        yield rest
        yield from self._chunks
