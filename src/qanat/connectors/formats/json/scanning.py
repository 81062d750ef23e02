"""Finds the text of each row in a stream of JSON, however that is laid out in lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from json import JSONDecodeError
from typing import NamedTuple

from qanat.connectors.formats.json.decoding import SKIMMING, TOO_DEEP

MOST_ROW_BYTES = 64 << 20
TOO_LONG = f"a line or row is longer than {MOST_ROW_BYTES >> 20} MiB, or never ends"
_SPACE = re.compile(r"[ \t\r\n]*")
_LONGEST_WORD = len("-Infinity")


class Record(NamedTuple):
    line: int
    text: str


class BadJson(Exception):
    def __init__(self, line: int, cause: str, fix: str | None = None, column: str | None = None) -> None:
        super().__init__(cause)
        self.line = line
        self.cause = cause
        self.fix = fix
        self.column = column


class Scanner:
    """Each value is a row, but an array gives a row for each element. Only one row at a time is held."""

    def __init__(self, blocks: Iterable[str], first_line: int = 1, delimiter: str = "\n") -> None:
        self._blocks = iter(blocks)
        self._delimiter = delimiter.strip(" \t\r\n")
        self._text = ""
        self._at = 0
        self._line = first_line

    def __iter__(self) -> Iterator[Record]:
        while sign := self._next_sign():
            if self._delimiter and self._has(len(self._delimiter)) and self._text.startswith(self._delimiter, self._at):
                self._at += len(self._delimiter)
            elif sign == "\ufeff":  # Files that were joined have several byte-order marks.
                self._at += 1
            elif sign == "[":
                yield from self._elements()
            else:
                yield self._value()

    def _elements(self) -> Iterator[Record]:
        self._at += 1
        if self._next_sign() != "]":
            yield self._value()
            while self._next_sign() == ",":
                self._at += 1
                self._next_sign()
                yield self._value()
        if self._next_sign() != "]":
            raise self._malformed("Expecting ',' or ']'", self._at)
        self._at += 1

    def _value(self) -> Record:
        while True:
            try:
                end = SKIMMING.raw_decode(self._text, self._at)[1]
            except RecursionError:
                raise BadJson(self._line, TOO_DEEP) from None
            except JSONDecodeError as error:
                may_go_on = error.msg.startswith("Unterminated") or error.pos >= len(self._text) - _LONGEST_WORD
                held, position = len(self._text) - self._at, error.pos - self._at
                if may_go_on and held > MOST_ROW_BYTES:
                    raise BadJson(self._line, TOO_LONG) from None
                if may_go_on:
                    self._has(min(2 * held, MOST_ROW_BYTES) + 1)
                if len(self._text) - self._at == held:
                    raise self._malformed(error.msg, self._at + position) from None
            else:
                record = Record(self._line, self._text[self._at : end])
                self._move_to(end)
                return record

    def _next_sign(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while self._has(1):
            if (sign := self._text[self._at]) not in " \t\r\n":
                return sign
            space = _SPACE.match(self._text, self._at)
            assert space
            self._move_to(space.end())
        return ""

    def _has(self, count: int) -> bool:
        """Reads on until this many characters are at hand."""
        if (held := len(self._text) - self._at) >= count:
            return True
        parts = [self._text[self._at :]]
        while held < count and (block := next(self._blocks, None)) is not None:
            parts.append(block)
            held += len(block)
        self._text, self._at = "".join(parts), 0
        return held >= count

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _malformed(self, reason: str, position: int) -> BadJson:
        line = self._line + self._text.count("\n", self._at, position)
        found = self._text[position : position + 30].partition("\n")[0]
        if not self._text[position:].strip():
            return BadJson(line, "the JSON ends in the middle of a value", "if it was cut short, copy the file again")
        reason = reason.removesuffix(" at").removesuffix(" starting")
        cause = f"it is not JSON: {reason[0].lower()}{reason[1:]} at {found!r}"
        return BadJson(line, cause, "correct it, or set `encoding`" if "\0" in found else "correct it")
