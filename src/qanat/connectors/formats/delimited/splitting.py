"""Finds ends of rows in the middle of a file, without reading it from its start.

A line end there is either outside quotes or inside them. It cannot be inside a quote that is not properly closed within
`max_row_bytes`. Otherwise both readings are followed, past any broken rows, until they meet. If they never do, the file
is not cut. So a file gives the same rows, and the same bad ones, wherever it is cut.
"""

from __future__ import annotations

import re
from contextlib import closing
from itertools import pairwise
from typing import BinaryIO

from qanat.connectors.formats.contract import InputFile
from qanat.connectors.formats.delimited.decoding import LINE_END, Lookahead, chunks_of
from qanat.connectors.formats.delimited.dialect import Dialect
from qanat.connectors.formats.delimited.grammar import Grammar
from qanat.connectors.formats.delimited.piece import HEAD_CHUNK_BYTES, Span, open_piece, take_byte_order_mark
from qanat.connectors.formats.options import Reading

_WINDOW_BYTES = 64 << 10
_SINGLE_BYTE = re.compile(r"ascii|iso8859-\d+|cp125\d|koi8-.|mac-(?:roman|latin2|cyrillic)")
_DOUBLE_BYTE = re.compile(r"gbk|gb2312|gb18030|big5|euc_(?:jp|kr)|shift_jis|cp9(?:32|49|50)")
_NEVER_A_SECOND_BYTE = re.compile(r"[\x00-\x2f:-?]*")


def spans_of(file: InputFile, options: Reading, piece_bytes: int) -> list[Span] | None:
    """None if rows can only be found from the start."""
    assert file.size is not None
    with open_piece(file, (0, 0), options) as piece:
        head, charset = piece.head, piece.charset
    if not _can_be_entered(head.dialect, charset):
        return None
    with closing(file.open()) as stream:
        raw = Lookahead(chunks_of(stream, HEAD_CHUNK_BYTES))
        take_byte_order_mark(raw, options)
        for _ in range(head.lines):
            raw.take_line()
        cuts = [raw.bytes_taken]
        finder = _Finder(stream, file.size, head.dialect, options.max_row_bytes, min(piece_bytes, _WINDOW_BYTES))
        goal = cuts[0] + piece_bytes
        while goal < file.size:
            if (cut := finder.row_end_after(goal)) is not None and cut < file.size:
                cuts.append(cut)
            goal = (cut or goal) + piece_bytes
    return list(pairwise([*cuts, file.size]))


def _can_be_entered(dialect: Dialect, charset: str) -> bool:
    """Whether the marks are themselves wherever their bytes stand."""
    marks = dialect.quote + dialect.escape + ((dialect.delimiter or "") if dialect.quote else "")
    is_safe = charset == "utf-8" or _SINGLE_BYTE.fullmatch(charset)
    return dialect.has_lines and bool(
        is_safe or (_DOUBLE_BYTE.fullmatch(charset) and _NEVER_A_SECOND_BYTE.fullmatch(marks))
    )


class _Finder:
    def __init__(self, stream: BinaryIO, size: int, dialect: Dialect, row_limit: int, window_bytes: int) -> None:
        self._stream, self._size, self._dialect = stream, size, dialect
        self._row_limit, self._window_bytes = row_limit, window_bytes
        self._no_quote_before = 0
        """From the last place that was asked about, so that no stretch is searched twice."""

    def row_end_after(self, offset: int) -> int | None:
        if (start := self._line_end_after(offset)) is None:
            return None
        if not self._dialect.quote or not self._has_quote_near(start):
            return start
        if self._dialect.is_masked:
            return None
        size = self._window_bytes
        while True:
            data = self._read(start, size)
            is_all = len(data) < size
            end = first_sure_row_end(self._dialect.grammar, data + b"\n" * is_all, self._row_limit, is_all)
            if end is not None:
                return min(start + end, self._size)
            if is_all or size > self._row_limit:
                return None
            size = min(size * 8, self._row_limit + _WINDOW_BYTES)

    def _line_end_after(self, offset: int) -> int | None:
        data, escape = self._read(offset, _WINDOW_BYTES), self._dialect.escape.encode()
        for end in LINE_END.finditer(data):
            may_be_escaped = escape and data[max(0, end.start() - 1) : end.start()] in (escape, b"")
            if end.end() < len(data) and not may_be_escaped:
                return offset + end.end()
        return None

    def _has_quote_near(self, start: int) -> bool:
        """If not, then no quote can be open at `start`: it would not be closed in time."""
        at, stop = max(start, self._no_quote_before), min(start + self._row_limit, self._size)
        self._stream.seek(at)
        for chunk in chunks_of(self._stream, HEAD_CHUNK_BYTES, max(0, stop - at)):
            if self._dialect.grammar.quote in chunk:
                return True
            self._no_quote_before = at = at + len(chunk)
        return False

    def _read(self, offset: int, size: int) -> bytes:
        self._stream.seek(offset)
        return b"".join(chunks_of(self._stream, size, size))


def first_sure_row_end(grammar: Grammar, data: bytes, row_limit: int, is_all: bool) -> int | None:
    """`data` follows a line end that may be inside quotes. `is_all` says that the file ends with it."""
    inside = grammar.quote + data

    def row_end(text: bytes, start: int) -> int | None:
        if (end := grammar.row_end(text, start)) is None:
            extent = grammar.whole_rows(text, start)
            is_decided = extent.closing is not None or is_all or len(text) - start > row_limit
            if extent.opening is None or not is_decided:
                return None
            if text is inside and extent.opening == 0:
                return 1  # No row goes on past the line end before `data`.
            end = extent.end_of_broken_row(text)
        # A row that ends with the data may have lost the second half of its line end.
        return end if end < len(text) else None

    if (first := row_end(inside, 0)) is None:
        return None
    behind, ahead = 0, first - 1
    while behind != ahead:
        if (end := row_end(data, behind)) is None:
            return None
        behind, ahead = sorted((end, ahead))
    return ahead
