"""Opens a file, or a range of its bytes, and tells the line of any place in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from qanat.connectors.formats.contract import InputFile
from qanat.connectors.formats.delimited.decoding import (
    Lookahead,
    as_utf8,
    charset_of,
    chunks_of,
    count_lines,
    line_ends_in,
)
from qanat.connectors.formats.delimited.dialect import Dialect
from qanat.connectors.formats.delimited.head import BadHead, Head, read_head
from qanat.connectors.formats.lines import LinesBefore
from qanat.connectors.formats.options import Reading
from qanat.data.batch import BATCH_BYTES
from qanat.model.errors import JobError

CHUNK_BYTES = BATCH_BYTES
HEAD_CHUNK_BYTES = 128 << 10

Span = tuple[int, int]
"""From the start of a row to the end of one, in the file's own bytes."""


@dataclass(frozen=True)
class Piece:
    file: InputFile
    span: Span | None
    options: Reading
    charset: str
    head: Head
    chunks: Iterable[bytes]
    """The rows, in UTF-8 and masked."""
    lines_before: LinesBefore

    @property
    def first_line(self) -> int:
        return 1 + (self.lines_before(self.file, self.span[0]) if self.span else self.head.lines)

    def place(self, offset: int) -> str:
        return f"{self.file.name}:{self.line_at(offset)}"

    def line_at(self, offset: int) -> int:
        """Lines are counted only for a message, by reading again as far as this offset in `chunks`."""
        first_line = self.first_line
        with open_piece(self.file, self.span, self.options) as again:
            return first_line + count_lines(self.head.dialect.with_every_line_end(again.chunks), offset)


@contextmanager
def open_piece(
    file: InputFile, span: Span | None, options: Reading, lines_before: LinesBefore | None = None
) -> Iterator[Piece]:
    with closing(file.open()) as stream:
        raw = Lookahead(chunks_of(stream, HEAD_CHUNK_BYTES if span else CHUNK_BYTES))
        charset = take_byte_order_mark(raw, options)
        text = Lookahead(Dialect(options, options.format, None).mask_rows(as_utf8(raw, charset)))
        try:
            head = read_head(text, options)
        except BadHead as error:
            raise JobError(error.cause, at=f"{file.name}:{error.line}", fix=error.fix) from None
        rows = as_utf8(_range(stream, span), charset) if span else text
        yield Piece(
            file,
            span,
            options,
            charset,
            head,
            head.dialect.mask_fields(rows),
            lines_before or LinesBefore(line_ends_in),
        )


def take_byte_order_mark(raw: Lookahead, options: Reading) -> str:
    """Returns the file's character set."""
    charset, size = charset_of(raw.peek(4), options.encoding)
    raw.take(size)
    return charset


def _range(stream: BinaryIO, span: Span) -> Iterator[bytes]:
    stream.seek(span[0])
    yield from chunks_of(stream, CHUNK_BYTES, span[1] - span[0])
