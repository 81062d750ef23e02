"""Reads text and CSV.

Arrow's parser takes a block apart into text, and each wanted column is then converted by itself. That costs little more
than parsing straight into types, which would let `0x10` or a decimal that is too large through, and it leaves one way
to read a value rather than a quick one and a careful one that could disagree.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

import pyarrow as pa

from qanat.connectors.formats.bad_records import require_values, sift_records
from qanat.connectors.formats.cells.errors import BadCell, BadHeader
from qanat.connectors.formats.cells.headers import column_names, match_header
from qanat.connectors.formats.cells.inference import Inference, parse_inferred
from qanat.connectors.formats.cells.notes import Notes
from qanat.connectors.formats.contract import BadRecord, FormatReader, InputFile
from qanat.connectors.formats.delimited.blocks import BadLine, Block, blocks_of
from qanat.connectors.formats.delimited.decoding import line_ends_in
from qanat.connectors.formats.delimited.nesting import check_depth, parse_field
from qanat.connectors.formats.delimited.piece import Piece, open_piece
from qanat.connectors.formats.delimited.rows import RowFinder, Rows
from qanat.connectors.formats.delimited.splitting import spans_of
from qanat.connectors.formats.lines import LinesBefore
from qanat.connectors.formats.options import Reading
from qanat.connectors.sifting import Culprit
from qanat.data.table import Column
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError
from qanat.model.json import Json

INFERENCE_BYTES = 32 << 20
INFERENCE_FILES = 100
_BAD_RECORD_BYTES = 16 << 10
"""Finding one takes about as long as reading this much."""
CONTENT = Column("content", DataType(Kind.STRING))

T = TypeVar("T")


class DelimitedReader(FormatReader):
    def __init__(self, options: Reading, sets_rows_aside: bool) -> None:
        super().__init__(options, sets_rows_aside)
        self._lines_before = LinesBefore(line_ends_in)
        self._infers = options.csv_use_header_line and not options.table_schema
        self._notes = Notes()

    def describe(self, files: Iterable[InputFile]) -> tuple[Column, ...]:
        if not (schema := self._options.table_schema):
            return self._infer(files) if self._infers else (CONTENT,)
        for column in schema.table_columns:
            check_depth(column.name, column.type)
        return schema.table_columns

    def split(self, file: InputFile, piece_bytes: int) -> Sequence[Json]:
        spans = spans_of(file, self._options, piece_bytes)
        return [list(span) for span in spans] if spans and len(spans) > 1 else [None]

    def read(
        self, file: InputFile, piece: Json, columns: Sequence[Column], wanted: Sequence[Column]
    ) -> Iterator[pa.RecordBatch | BadRecord]:
        with open_piece(file, (piece[0], piece[1]) if piece else None, self._options, self._lines_before) as opened:
            self._notes.say(file.name, opened.head.notes)
            places = dict(zip((column.name for column in columns), self._places(opened, columns), strict=True))
            for each in self._read(opened, partial(self._batch, opened, places, wanted)):
                if isinstance(each, BadRecord) or len(each):
                    yield each

    def _read(self, piece: Piece, convert: Callable[[Rows], T]) -> Iterator[T | BadRecord]:
        finder = RowFinder(piece, self._notes)

        def read(block: Block) -> T:
            return convert(finder.rows_in(block))

        try:
            yield from _sifted(piece, read) if self._sets_rows_aside else map(read, blocks_of(piece))
        except BadLine as error:
            raise JobError(error.cause, at=piece.place(error.offset), fix=error.fix) from None

    def _batch(self, piece: Piece, places: dict[str, int], wanted: Sequence[Column], rows: Rows) -> pa.RecordBatch:
        arrays = {each.name: self._convert(piece, rows, places[each.name], each) for each in wanted}
        if self._sets_rows_aside:
            require_values(wanted, list(arrays.values()))
        # With no columns, a batch must still have its number of rows.
        return pa.record_batch(arrays) if arrays else pa.record_batch({"": rows.fields[0]}).select([])

    def _infer(self, files: Iterable[InputFile]) -> tuple[Column, ...]:
        inferences: dict[Column, Inference] = {}
        bytes_left = INFERENCE_BYTES
        for file in islice(files, INFERENCE_FILES):
            with open_piece(file, None, self._options) as piece:
                if not (inferences or piece.head.header):
                    continue
                inferences = inferences or {
                    Column(name, CONTENT.type): Inference(self._options) for name in self._names(piece)
                }
                places = self._places(piece, list(inferences))
                for rows in self._read(piece, lambda rows: rows):
                    if isinstance(rows, BadRecord):
                        bytes_left -= max(len(rows.text), _BAD_RECORD_BYTES)
                    else:
                        bytes_left -= rows.block.stop - rows.block.start
                        for place, inference in zip(places, inferences.values(), strict=True):
                            inference.see(rows.field(place))
                    if bytes_left <= 0:
                        break
            if bytes_left <= 0:
                break
        for column, inference in inferences.items():
            self._notes.say(f"{self._options.path}, column {column.name!r}", inference.notes)
        return tuple(Column(column.name, inference.type) for column, inference in inferences.items())

    def _names(self, piece: Piece) -> list[str]:
        try:
            return column_names(piece.head.header or ())
        except BadHeader as error:
            raise _at_header(piece, error) from None

    def _places(self, piece: Piece, columns: Sequence[Column]) -> Sequence[int]:
        if not (header := piece.head.header):
            return range(len(columns))
        try:
            places = match_header(header, columns)
            if self._infers and len(header) > len(columns):
                name = next(name for place, name in enumerate(self._names(piece)) if place not in places)
                raise BadHeader(f"the column {name!r} is not in the first file, which gave the table its columns")
        except BadHeader as error:
            if self._infers:
                error.fix = "give a schema with the columns that all files have"
            raise _at_header(piece, error) from None
        return places

    def _convert(self, piece: Piece, rows: Rows, place: int, column: Column) -> pa.Array:
        try:
            return (parse_inferred if self._infers else parse_field)(rows.field(place), column.type, self._options)
        except BadCell as error:
            cause, fix = f"column {column.name!r}: {error.cause}", error.fix
            if self._infers:
                scanned = f"{INFERENCE_BYTES >> 20} MiB or {INFERENCE_FILES} files"
                fix = f"give a schema: the type was inferred from the first {scanned}"
            elif not piece.head.header and rows.block.is_first(error.row):
                fix = f"{fix or 'correct the value'}; if this line is a header, skip it with skip_header_row_number"
            raise rows.fault(error.row, cause, fix) from None


def _sifted(piece: Piece, read: Callable[[Block], T]) -> Iterator[T | BadRecord]:
    """Lines are counted from the first bad record on; in packed data, which is slow to read again, from the start."""
    line = piece.first_line if piece.file.size is None else None
    for block in blocks_of(piece):
        counted = block.start
        for each in sift_records(block, read):
            if isinstance(each, Culprit):
                start, text = each.record.first_row()
                line, counted = (line or piece.line_at(block.offset)) + block.count_lines(counted, start), start
                yield BadRecord(f"{piece.file.name}:{line}", each.error.cause, text)
            else:
                yield each
        if line:
            line += block.count_lines(counted, block.stop)
    if line and piece.span:
        piece.lines_before.learn(piece.file, piece.span[1], line - 1)


def _at_header(piece: Piece, error: BadHeader) -> JobError:
    return JobError(error.cause, at=f"{piece.file.name}:{piece.head.lines}", fix=error.fix)
