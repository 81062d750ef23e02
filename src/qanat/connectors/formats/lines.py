"""The line at which a piece starts, which is counted only once a message needs it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing

from qanat.connectors.formats.contract import InputFile
from qanat.data.batch import BATCH_BYTES


class LinesBefore:
    """A reader takes a file's pieces in order, so going on from the last answer reads the file at most once more."""

    def __init__(self, count_lines: Callable[[bytes], int]) -> None:
        self._count_lines = count_lines
        self._name, self._position, self._lines = "", 0, 0

    def __call__(self, file: InputFile, position: int) -> int:
        """`position` is the start of a line."""
        at, lines = (self._position, self._lines) if file.name == self._name and self._position <= position else (0, 0)
        if at < position:
            with closing(file.open()) as stream:
                stream.seek(at)
                last = b""
                while at < position and (data := bytes(stream.read(min(position - at, BATCH_BYTES)))):
                    # A line end of two bytes may lie across two reads.
                    lines += self._count_lines(last + data) - self._count_lines(last)
                    at, last = at + len(data), data[-1:]
        self.learn(file, position, lines)
        return lines

    def learn(self, file: InputFile, position: int, lines: int) -> None:
        self._name, self._position, self._lines = file.name, position, lines
