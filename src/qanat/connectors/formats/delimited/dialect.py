"""The marks that give a file its structure, and how any of them is reduced to what Arrow's parser knows.

Arrow knows a delimiter of one ASCII character, and line ends. So a longer delimiter or another row end is replaced by
one of those, after the real ones have been *masked* by bytes that UTF-8 never uses. An escaped character is masked too.
The values are unmasked once they have been taken apart. An ordinary file has no mask, and is not touched.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats import Format
from qanat.connectors.formats.delimited.decoding import readable
from qanat.connectors.formats.delimited.grammar import Grammar
from qanat.connectors.formats.layout import LINE_ENDS, Layout
from qanat.data.text import bytes_of

ESCAPED_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_SPARE_DELIMITER = b"\x1f"


class _Mask(NamedTuple):
    written: bytes
    stand_in: bytes
    meaning: bytes


class Dialect:
    """With no `delimiter`, a row is one field."""

    def __init__(self, layout: Layout, format_: Format | None, delimiter: str | None) -> None:
        is_csv = format_ is Format.CSV and delimiter is not None
        self.delimiter = delimiter
        self.quote = layout.quote_char if is_csv else ""
        self.escape = (layout.escape_char or "") if is_csv and layout.escape_char != self.quote else ""
        self.has_lines = layout.row_delimiter in LINE_ENDS
        self._stand_ins = (bytes([0xFE, number]) for number in count(0x80))
        self._masks: list[_Mask] = []
        if not self.has_lines:
            self._replace(layout.row_delimiter, b"\n", b"\r")
        self._row_masks = len(self._masks)
        mark = self.masked((delimiter or "").encode())
        if len(mark) != 1 or mark == b"\0":
            self._replace(delimiter, mark := _SPARE_DELIMITER)
        self.escaped_line_end: bytes | None = None
        if self.escape:
            self._mask_escapes(mark)
        self.grammar = Grammar(mark, self.quote.encode())

    @property
    def is_masked(self) -> bool:
        return bool(self._masks)

    def mask_rows(self, chunks: Iterable[bytes]) -> Iterable[bytes]:
        """This comes first, and does not depend on the delimiter."""
        return _replacing(chunks, self._masks[: self._row_masks])

    def mask_fields(self, chunks: Iterable[bytes]) -> Iterable[bytes]:
        return _replacing(chunks, self._masks[self._row_masks :])

    def with_every_line_end(self, chunks: Iterable[bytes]) -> Iterable[bytes]:
        """Masked chunks with their escaped line ends laid bare, at the same offsets."""
        escaped = self.escaped_line_end
        return _replace_all(chunks, escaped, b"\n".rjust(len(escaped))) if escaped else chunks

    def masked(self, data: bytes) -> bytes:
        return b"".join(_replacing([data], self._masks))

    def unmasked(self, texts: pa.Array) -> pa.Array:
        if not self._masks:
            return texts
        data = bytes(bytes_of(texts))
        for mask in reversed(self._masks):
            if mask.stand_in in data:
                texts = pc.replace_substring(texts, mask.stand_in, mask.meaning)
                data = bytes(bytes_of(texts))
        return texts

    def text_of(self, data: bytes) -> str:
        for mask in reversed(self._masks):
            data = data.replace(mask.stand_in, mask.meaning)
        return readable(data)

    def as_written(self, data: bytes) -> str:
        for mask in reversed(self._masks):
            data = data.replace(mask.stand_in, mask.written)
        return readable(data)

    def _replace(self, mark: str | None, by: bytes, *also_masked: bytes) -> None:
        for real in (by, *also_masked):
            self._masks.append(_Mask(real, next(self._stand_ins), real))
        if mark:
            written = self.masked(mark.encode())
            self._masks.append(_Mask(written, by, written))

    def _mask_escapes(self, delimiter: bytes) -> None:
        """An escape before anything else is an ordinary character, so that `\\N` stays as it is."""
        escape = self.escape.encode()
        meanings = {mark: mark for mark in (escape, self.quote.encode(), delimiter, b"\r", b"\n") if mark}
        meanings |= {letter.encode(): self.masked(meant.encode()) for letter, meant in ESCAPED_LETTERS.items()}
        for mark, meaning in meanings.items():
            self._masks.append(_Mask(escape + mark, next(self._stand_ins), meaning))
            if mark == b"\n":
                self.escaped_line_end = self._masks[-1].stand_in


def _replacing(chunks: Iterable[bytes], masks: list[_Mask]) -> Iterable[bytes]:
    for mask in masks:
        chunks = _replace_all(chunks, mask.written, mask.stand_in)
    return chunks


def _replace_all(chunks: Iterable[bytes], old: bytes, new: bytes) -> Iterator[bytes]:
    held = b""  # It may be the start of `old`.
    for chunk in chunks:
        data = (held + chunk).replace(old, new)
        cut = max(0, len(data) - len(old) + 1)
        held = data[cut:]
        yield data[:cut]
    yield held
