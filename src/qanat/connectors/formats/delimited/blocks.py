"""Cuts a piece into blocks of whole rows, and those into columns of text. Every fault of structure is found here."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, chain, compress

import pyarrow as pa
from pyarrow import csv

from qanat.connectors.formats import Format
from qanat.connectors.formats.bad_records import Unreadable
from qanat.connectors.formats.delimited.decoding import BAD_BYTE, line_ends_in
from qanat.connectors.formats.delimited.grammar import Extent
from qanat.connectors.formats.delimited.piece import Piece
from qanat.connectors.formats.layout import LINE_ENDS
from qanat.model.errors import JobError

_SHOWN_CHARACTERS = 80
_SHOWN_BYTES = _SHOWN_CHARACTERS * 8
_CLOSING_FIX = "close the quote, and double any quote inside it; if the file escapes quotes, set escape_char"


class BadLine(Unreadable):
    """`offset` is in the piece. It takes a second reading to turn that into a line."""

    def __init__(self, row: int, offset: int, cause: str, fix: str | None) -> None:
        super().__init__(row, cause, fix=fix)
        self.offset = offset


class Block:
    """Whole rows that keep the rules of quoting: `data[start:stop]`, where `data` lies at `base` in the piece."""

    def __init__(self, piece: Piece, base: int, data: bytes, start: int, stop: int) -> None:
        self._piece, self._base, self._data, self.start, self.stop = piece, base, data, start, stop
        self._dialect, self._grammar, self._width = piece.head.dialect, piece.head.dialect.grammar, piece.head.width

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, part: slice) -> Block:
        starts, rows = self._placed
        return Block(
            self._piece, self._base, self._data, starts[part.start], starts[part.stop - 1] + len(rows[part.stop - 1])
        )

    def columns(self) -> list[pa.Array]:
        """One for each field. The text that stands for NULL is null, unless it is quoted."""
        if self._data.find(BAD_BYTE, self.start, self.stop) >= 0:
            raise self._bad_byte()
        try:
            return self._parse(memoryview(self._data)[self.start : self.stop])
        except pa.ArrowInvalid:
            return self._parse(b"".join(self._evened(index, row) for index, row in enumerate(self._rows)))

    def fault(self, row: int, cause: str, fix: str | None, within: int = 0) -> BadLine:
        return BadLine(row, self._offset_of(row) + within, cause, fix)

    def place_of(self, row: int) -> str:
        return self._piece.place(self._offset_of(row))

    @property
    def has_quotes(self) -> bool:
        return bool(self._grammar.quote) and self._data.find(self._grammar.quote, self.start, self.stop) >= 0

    @property
    def offset(self) -> int:
        """In the piece."""
        return self._base + self.start

    def is_first(self, row: int) -> bool:
        return not (row or self.offset) and self._piece.first_line == self._piece.head.lines + 1

    def first_row(self) -> tuple[int, str]:
        """Its start in `data`, and its text without the line end."""
        starts, rows = self._placed
        return starts[0], self._dialect.as_written(rows[0].removesuffix(b"\n").removesuffix(b"\r"))

    def count_lines(self, start: int, stop: int) -> int:
        escaped = self._dialect.escaped_line_end
        return line_ends_in(self._data, start, stop) + (self._data.count(escaped, start, stop) if escaped else 0)

    def _parse(self, data: bytes | memoryview) -> list[pa.Array]:
        names = list(map(str, range(self._width)))
        if not data:
            return [pa.array([], pa.string())] * self._width
        if bytes(data[:3]) == codecs.BOM_UTF8:  # Arrow drops one, and this is part of a value.
            data = codecs.BOM_UTF8 + data
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=self._grammar.delimiter.decode(),
                quote_char=self._dialect.quote or False,
                newlines_in_values=True,
                ignore_empty_lines=self._width > 1,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[self._dialect.masked((self._piece.options.null_format or "").encode())],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
                check_utf8=False,
            ),
        )
        whole = (each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table.columns)
        return list(map(self._dialect.unmasked, whole))

    @cached_property
    def _placed(self) -> tuple[list[int], list[bytes]]:
        """The rows' starts in `data`, and the rows. A blank line is a row only in a file of one column."""
        rows, delimiter = self._grammar.rows(self._data[self.start : self.stop]), self._grammar.delimiter[0]
        starts = list(accumulate(map(len, rows), initial=self.start))
        if self._width == 1:
            return starts, rows
        are_rows = [delimiter in row or bool(self._dialect.text_of(row).strip()) for row in rows]
        return list(compress(starts, are_rows)), list(compress(rows, are_rows))

    @property
    def _rows(self) -> list[bytes]:
        return self._placed[1]

    def _offset_of(self, row: int) -> int:
        return self._base + self._placed[0][row]

    def _evened(self, index: int, row: bytes) -> bytes:
        count, delimiter, options = self._grammar.count_fields(row), self._grammar.delimiter, self._piece.options
        if count == self._width:
            return row
        fields, _ = self._grammar.fields(row)
        if options.allow_ragged_rows:
            nulls = [self._dialect.masked((options.null_format or "").encode())] * (self._width - count)
            return delimiter.join(fields[: self._width] + nulls) + b"\n"
        if count < self._width:
            detail = f"it ends before {column_at(self._piece, count)}"
        else:
            detail = f"field {self._width + 1} is {_shown(self._piece, fields[self._width])}"
        cause = f"the row {_shown(self._piece, delimiter.join(fields))} has {_fields(count)}, not {self._width}"
        fix = "correct the row or field_delimiter"
        if options.format is Format.CSV and count > self._width:
            fix = "put quotes round a value that holds the delimiter, or correct the schema"
        fix += "; allow_ragged_rows = true reads missing fields as NULL and ignores extra ones"
        if not (self._piece.head.header or self._piece.span or self._offset_of(index)):
            fix += "; skip_header_row_number skips lines at the top"
        if (lines := line_ends_in(row)) > 1:
            detail += f", and its quotes make it {lines:,} lines long"
        raise self.fault(index, f"{cause}: {detail}", fix)

    def _bad_byte(self) -> BadLine:
        index, row = next(each for each in enumerate(self._rows) if BAD_BYTE[0] in each[1])
        place, field = next(each for each in enumerate(self._grammar.fields(row)[0]) if BAD_BYTE in each[1])
        at = field.index(BAD_BYTE)
        near = self._dialect.text_of(field[max(0, at - _SHOWN_CHARACTERS) : at + _SHOWN_CHARACTERS])
        cause = f"the byte 0x{field[at + 1 : at + 3].decode()} in '{_printable(near)}' is not {self._piece.charset}"
        fix = "set encoding to that of the file, such as gbk or windows-1252"
        return self.fault(index, f"{column_at(self._piece, place)}: {cause}", fix, row.index(BAD_BYTE))


class _BrokenRow(Block):
    """One row, up to the end of the line with its stray quote."""

    def __init__(self, piece: Piece, base: int, data: bytes, extent: Extent, *, is_at_end: bool) -> None:
        super().__init__(piece, base, data, extent.end, extent.end_of_broken_row(data))
        self._placed = [self.start], [data[self.start : self.stop]]
        self._error = _unclosed(piece, base, data, extent, is_at_end=is_at_end)

    def columns(self) -> list[pa.Array]:
        raise self._error


def blocks_of(piece: Piece) -> Iterator[Block]:
    """They hold every byte once. A piece that ends inside a quote has a broken row, so no split can go wrong unseen."""
    grammar, limit = piece.head.dialect.grammar, piece.options.max_row_bytes
    base, rest = 0, b""
    for chunk in chain(filter(None, piece.chunks), [None]):
        data, start = rest + chunk if chunk else _ended(piece, rest), 0
        while True:
            extent = grammar.whole_rows(data, start)
            if extent.end > start:
                yield Block(piece, base, data, start, extent.end)
            left = len(data) - extent.end
            if extent.closing is None and left <= (limit if chunk else 0):
                break
            if extent.opening is None:
                cause = f"the row {_shown(piece, data[extent.end :])} is longer than max_row_bytes ({limit:,})"
                fix = "check row_delimiter, or raise max_row_bytes"
                raise JobError(cause, at=piece.place(base + extent.end), fix=fix)
            yield (broken := _BrokenRow(piece, base, data, extent, is_at_end=not chunk))
            start = broken.stop
        base, rest = base + extent.end, data[extent.end :]


def _ended(piece: Piece, rest: bytes) -> bytes:
    """The last row need not have an end. And an editor may have put a line end after one that has."""
    dialect, cut = piece.head.dialect, rest.rfind(b"\n") + 1
    if cut == len(rest) or (not dialect.has_lines and dialect.text_of(rest[cut:]) in LINE_ENDS):
        return rest[:cut]
    return rest + b"\n"


def _unclosed(piece: Piece, base: int, data: bytes, extent: Extent, *, is_at_end: bool) -> BadLine:
    assert extent.opening is not None
    fields, _ = piece.head.dialect.grammar.fields(data[extent.end : extent.opening])
    opened = _shown(piece, data[extent.opening : extent.opening + _SHOWN_BYTES])
    cause = f"{column_at(piece, len(fields) - 1)}: the quote that opens {opened}"
    if extent.closing is not None:
        lines = line_ends_in(data, extent.opening, extent.closing)
        where = f"{lines:,} line{'s' * (lines > 1)} below, " if lines else ""
        cause, fix = f"{cause} is not closed at the end of a field, but {where}in the middle of one", _CLOSING_FIX
    elif is_at_end and (not piece.span or piece.span[1] == piece.file.size):
        cause, fix = f"{cause} is never closed", _CLOSING_FIX
    else:
        limit = f"max_row_bytes ({piece.options.max_row_bytes:,})"
        cause, fix = f"{cause} is not closed within {limit}", f"{_CLOSING_FIX}; for a longer row, raise max_row_bytes"
    return BadLine(0, base + extent.opening, cause, fix)


def column_at(piece: Piece, place: int) -> str:
    schema = piece.options.table_schema
    names = piece.head.header or [column.name for column in (schema.table_columns if schema else ())]
    return f"column {names[place].strip()!r}" if place < len(names) else f"field {place + 1}"


def _shown(piece: Piece, data: bytes) -> str:
    text = piece.head.dialect.text_of(data[:_SHOWN_BYTES].splitlines()[0] if data else b"")
    return repr(text[:_SHOWN_CHARACTERS]) + ("..." if len(text) > _SHOWN_CHARACTERS else "")


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def _fields(count: int) -> str:
    return "1 field" if count == 1 else f"{count} fields"
