"""Where rows and fields end.

A quote opens a field only as its first character, so `5"` is ordinary text. Inside, a quote is doubled, and the closing
one must end the field. Arrow's parser agrees on all such text, but it also takes what breaks the last rule, and so
would merge the rows after an unclosed quote. It is only given rows that have passed `whole_rows`.

A row that breaks it ends with the line on which the stray quote stands, so the lines after that are rows of their own.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from qanat.connectors.formats.delimited.decoding import LINE_END

_LINE_END = rb"(?:\r\n?+|\n)"


class Extent(NamedTuple):
    end: int
    """Of the last whole row."""
    opening: int | None = None
    """The quote in the next row that is not properly closed, so far."""
    closing: int | None = None
    """The quote that closes it in the middle of a field. No more data can mend that."""

    def end_of_broken_row(self, data: bytes) -> int:
        assert self.opening is not None
        line_end = LINE_END.search(data, self.opening)
        assert line_end, "quotes are looked at only in whole lines"
        return line_end.end()


class Grammar:
    """`delimiter` is one byte, and `quote` is one or none. Data must start at the start of a row."""

    def __init__(self, delimiter: bytes, quote: bytes) -> None:
        self.delimiter = delimiter
        self.quote = quote
        # The byte \xfd is in no data: it is not UTF-8, and no stand-in.
        marks = {b"d": re.escape(delimiter), b"q": re.escape(quote or b"\xfd"), b"end": _LINE_END}
        marks[b"inside"] = rb"[^%(q)s]*+(?:%(q)s%(q)s[^%(q)s]*+)*+" % marks
        marks[b"quoted"] = rb"%(q)s%(inside)s%(q)s(?=[%(d)s\r\n])" % marks
        marks[b"quote"] = rb"(?>(?<![^%(d)s\r\n])%(quoted)s|(?<=[^%(d)s\r\n])%(q)s)" % marks
        marks[b"row"] = rb"(?>(?>[^%(q)s\r\n]*+%(quote)s)*+[^%(q)s\r\n]*+%(end)s)" % marks
        self._closed = re.compile(rb"%(q)s%(inside)s%(q)s" % marks)
        self._quotes = re.compile(rb"(?>[^%(q)s]*+%(quote)s)*+" % marks)
        self._quoted = re.compile(rb"%(q)s(?<![^%(d)s]%(q)s)%(inside)s%(q)s" % marks)
        marks[b"short"] = rb"(?<![^%(d)s\r\n])(?:%(q)s[^%(q)s\r\n]*+%(q)s)++(?=[%(d)s\r\n])" % marks
        self._a_row_a_line = re.compile(rb"(?>[^%(q)s]*+(?>%(short)s|(?<=[^%(d)s\r\n])%(q)s))*+[^%(q)s]*+" % marks)
        self._row = re.compile(marks[b"row"])
        self._rows = re.compile(rb"%(row)s*+" % marks)
        self._field = re.compile(rb"(%(quoted)s|[^%(d)s\r\n]*+)(?:(%(d)s)|%(end)s|\Z)" % marks)

    def whole_rows(self, data: bytes, start: int = 0) -> Extent:
        # A last \r may be half of a line end.
        cut = max(start, data.rfind(b"\n", start) + 1)
        cut = max(cut, data.rfind(b"\r", cut, len(data) - 1) + 1)
        if not self.quote or data.find(self.quote, start, cut) < 0:
            return Extent(cut)
        opening = data.find(self.quote, _end(self._quotes, data, start, cut), cut)
        if opening < 0:
            return Extent(cut)
        closed = self._closed.match(data, opening, cut)
        return Extent(_end(self._rows, data, start, opening), opening, closed.end() - 1 if closed else None)

    def row_end(self, data: bytes, start: int) -> int | None:
        """If the row is whole and keeps the rules."""
        row = self._row.match(data, start)
        return row.end() if row else None

    def rows(self, data: bytes) -> list[bytes]:
        """Each with its line end. All must be whole and keep the rules."""
        return data.splitlines(keepends=True) if self._a_row_a_line.fullmatch(data) else self._row.findall(data)

    def fields(self, data: bytes, at: int = 0) -> tuple[list[bytes], int]:
        """Those of one row as they are written, and where it ends. A quote that breaks the rules is ordinary here."""
        fields = []
        while field := self._field.match(data, at):
            fields.append(field[1])
            at = field.end()
            if not field[2]:
                break
        return fields, at

    def count_fields(self, row: bytes) -> int:
        return (self._quoted.sub(b"", row) if self.quote and self.quote in row else row).count(self.delimiter) + 1

    def unquoted(self, field: bytes) -> bytes:
        return field[1:-1].replace(self.quote * 2, self.quote) if self._closed.fullmatch(field) else field


def _end(pattern: re.Pattern[bytes], data: bytes, start: int, stop: int) -> int:
    found = pattern.match(data, start, stop)
    assert found, "these patterns also match nothing"
    return found.end()
