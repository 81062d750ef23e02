"""Rows of the right width that are not data: empty ones, and a header that comes again."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats import Format
from qanat.connectors.formats.cells.notes import Notes
from qanat.connectors.formats.delimited import stray_quotes
from qanat.connectors.formats.delimited.blocks import BadLine, Block
from qanat.connectors.formats.delimited.piece import Piece
from qanat.data.text import first_where, shown

_EMPTY_FIX = "set skip_empty_rows = true to leave such rows out, or skip_empty_rows = false to read them"


@dataclass(frozen=True)
class Rows:
    block: Block
    fields: list[pa.Array]
    kept: pa.Array | None = None
    """Which of the block's rows these are, if not all."""

    def __len__(self) -> int:
        return len(self.fields[0])

    def field(self, place: int) -> pa.Array:
        return self.fields[place] if place < len(self.fields) else pa.nulls(len(self), pa.string())

    def fault(self, row: int, cause: str, fix: str | None) -> BadLine:
        return self.block.fault(row if self.kept is None else self.kept[row].as_py(), cause, fix)


class RowFinder:
    def __init__(self, piece: Piece, notes: Notes) -> None:
        self._piece, self._notes = piece, notes
        # A spreadsheet saves an empty row as `,,`, and that is also how a database writes a row of NULLs.
        self._is_in_doubt = piece.options.skip_empty_rows is None and bool(piece.head.dialect.delimiter)

    def rows_in(self, block: Block) -> Rows:
        options, head = self._piece.options, self._piece.head
        rows = Rows(block, block.columns())
        if not options.allow_ragged_rows:
            _refuse_unnamed(rows, head.used)
        if head.header and len(head.header) > 1:
            _refuse_header(rows, self._piece)
        self._look_for_stray_quotes(rows)
        is_watched = self._is_in_doubt or options.skip_empty_rows
        if not is_watched or (is_empty := _empty_rows(rows, bool(options.null_format))) is None:
            return rows
        if options.skip_empty_rows:
            kept = pc.indices_nonzero(pc.invert(is_empty))
            return Rows(block, [field.take(kept) for field in rows.fields], kept)
        if head.lines and options.format is Format.CSV:
            cause = "the row is empty, which may be a gap or a row of NULLs"
            raise rows.fault(first_where(is_empty) or 0, cause, _EMPTY_FIX)
        self._is_in_doubt = False
        self._notes.say(self._piece.file.name, [f"empty rows are read as rows without values; {_EMPTY_FIX}"])
        return rows

    def _look_for_stray_quotes(self, rows: Rows) -> None:
        if not rows.block.has_quotes or self._notes.has_said(stray_quotes.NOTE):
            return
        if (row := stray_quotes.first_that_hides_rows(rows.fields, self._piece.head.dialect)) is not None:
            self._notes.say(rows.block.place_of(row), [stray_quotes.NOTE])


def _empty_rows(rows: Rows, has_null_format: bool) -> pa.Array | None:
    is_empty = None
    for field in rows.fields:
        here = pc.fill_null(pc.equal(field, ""), False) if has_null_format else field.is_null()
        is_empty = here if is_empty is None else pc.and_(is_empty, here)
        if not is_empty.true_count:
            return None
    return is_empty


def _refuse_unnamed(rows: Rows, used: int) -> None:
    for place, field in enumerate(rows.fields[used:], used + 1):
        if (row := first_where(pc.not_equal(pc.utf8_trim_whitespace(field), ""))) is not None:
            cause = f"field {place} is {shown(field, row)}, but there are only {used} columns"
            raise rows.fault(row, cause, "correct the row, or set allow_ragged_rows = true")


def _refuse_header(rows: Rows, piece: Piece) -> None:
    first, *others = piece.head.header or ()
    if not pc.equal(rows.field(len(others)), others[-1]).true_count:
        return
    same = [pc.equal(rows.field(place), name) for place, name in enumerate(others, 1) if name]
    # Where files were joined, a byte-order mark may come first.
    starts = pc.equal(pc.utf8_trim(pc.fill_null(rows.field(0), ""), '\ufeff"'), first)
    if (row := first_where(reduce(pc.and_, same, starts))) is not None:
        fix = "remove it; if it is data, set csv_use_header_line = false and skip_header_row_number"
        raise rows.fault(row, "this row repeats the header", fix)
