"""Reads JSON files by their `schema`."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import pyarrow as pa

from qanat.connectors.formats.bad_records import Unreadable, require_values, sift_records
from qanat.connectors.formats.cells.parsing import BadCell, parse_cells
from qanat.connectors.formats.contract import BadRecord, FormatReader, InputFile
from qanat.connectors.formats.json import chunks
from qanat.connectors.formats.json.careful import read_carefully
from qanat.connectors.formats.json.decoding import SKIMMING
from qanat.connectors.formats.json.quick import QuickReader
from qanat.connectors.formats.json.scanning import BadJson, Record
from qanat.connectors.formats.json.suggesting import suggest_schema
from qanat.connectors.formats.layout import Layout
from qanat.connectors.formats.lines import LinesBefore
from qanat.connectors.formats.options import Reading
from qanat.connectors.sifting import Culprit
from qanat.data.json_values import Misfit
from qanat.data.table import Column
from qanat.data.types import TEMPORALS, DataType, Kind
from qanat.model.errors import JobError
from qanat.model.json import Json

log = logging.getLogger(__name__)

_MOST_CELLS = 1 << 20
"""Of one batch. Short lines under a wide schema would otherwise fill memory with NULLs."""
_FEW_ROWS = 32

Run = chunks.Lines | chunks.Records


class JsonReader(FormatReader):
    """A piece is a range of bytes, and holds the lines that start in it."""

    def __init__(self, options: Reading, sets_rows_aside: bool) -> None:
        super().__init__(options, sets_rows_aside)
        self._lines_before = LinesBefore(lambda data: data.count(b"\n"))

    def describe(self, files: Iterable[InputFile]) -> tuple[Column, ...]:
        columns = self._options.table_schema.table_columns if self._options.table_schema else ()
        if not columns and (file := next(iter(files), None)):
            with file.open() as stream:
                fix = suggest_schema(stream, self._options)
            raise JobError("JSON files are read by a `schema`, and there is none", at=file.name, fix=fix)
        return columns

    def split(self, file: InputFile, piece_bytes: int) -> Sequence[Json]:
        if not (file.size and self._has_a_value_a_line(file)):
            return [None]
        return [[start, min(start + piece_bytes, file.size)] for start in range(0, file.size, piece_bytes)]

    def read(
        self, file: InputFile, piece: Json, columns: Sequence[Column], wanted: Sequence[Column]
    ) -> Iterator[pa.RecordBatch | BadRecord]:
        start, end = piece or (0, None)
        most_rows = max(_MOST_CELLS // sum(_width(column.type) for column in wanted), 1)
        is_by_line = piece is not None or self._has_a_value_a_line(file)
        parser = _Parser(columns, wanted, self._options, file if start == 0 else None)
        with file.open() as stream:
            if start and end:
                start = chunks.skip_to_a_line(stream, start, end)
            runs: Iterator[Run] = (
                chunks.lines_of(stream, None if end is None else end - start, self._options.encoding, most_rows)
                if is_by_line
                else chunks.records_of(stream, self._options, most_rows, self._sets_rows_aside)
            )
            try:
                for run in runs:
                    for each in parser.sifted(run) if self._sets_rows_aside else [parser.rows(run)]:
                        if isinstance(each, Culprit):
                            line = self._lines_before(file, start) + each.record.first_line
                            yield BadRecord(f"{file.name}:{line}", each.error.cause, each.record.text)
                        elif len(each):
                            yield each
                return
            except BadJson as error:
                bad = error
        at = f"{file.name}:{self._lines_before(file, start) + bad.line}"
        raise JobError(
            bad.cause, at=at + (f", column {bad.column}" if bad.column else ""), fix=bad.fix, code=Misfit.code
        )

    def _has_a_value_a_line(self, file: InputFile) -> bool:
        with file.open() as stream:
            return chunks.has_a_value_a_line(stream, self._options)


class _Parser:
    """Columns of dates and times are read as text first, so that they take the patterns and spellings that CSV does."""

    def __init__(
        self, columns: Sequence[Column], wanted: Sequence[Column], layout: Layout, starting: InputFile | None
    ) -> None:
        self._columns = columns
        self._starting = starting
        """The file, as long as its first row is still to come."""
        self._layout = layout
        self._times = {column.name: column.type for column in wanted if column.type.kind in TEMPORALS}
        self._wanted = [replace(c, type=DataType(Kind.STRING)) if c.name in self._times else c for c in wanted]
        self._quick = QuickReader(columns, self._wanted)

    def rows(self, run: Run) -> pa.RecordBatch:
        return self._completed(run, self._quick.read(run.objects()))

    def sifted(self, run: Run) -> Iterator[pa.RecordBatch | Culprit[Run, Unreadable]]:
        for each in sift_records(run, self._attempt):
            if (
                isinstance(each, Culprit)
                and isinstance(each.record, chunks.Lines)
                and (several := each.record.several())
            ):
                yield from self.sifted(several)
            else:
                yield each

    def _attempt(self, run: Run) -> pa.RecordBatch:
        try:
            arrays = self._quick.read(run.objects())
            if self._has_odd_rows(run, len(arrays)):
                raise Unreadable(None, "a few odd rows would make all the others be read a value at a time")
            rows = self._completed(run, arrays)
        except BadJson as bad:
            guess = bad.line - run.first_line if isinstance(run, chunks.Lines) else None
            raise Unreadable(guess, f"column {bad.column!r}: {bad.cause}" if bad.column else bad.cause) from None
        require_values(self._wanted, rows.columns)
        return rows

    def _has_odd_rows(self, run: Run, columns_read: int) -> bool:
        """Whether a long run starts with rows that can be read more quickly than the whole."""
        if columns_read == self._quick.width or len(run) <= 2 * _FEW_ROWS:
            return False
        return len(self._quick.read(run[:_FEW_ROWS].objects())) > columns_read

    def _completed(self, run: Run, arrays: dict[str, pa.Array]) -> pa.RecordBatch:
        if rest := [column for column in self._wanted if column.name not in arrays]:
            arrays |= read_carefully(run.records(), self._columns, rest)
        for name, type_ in self._times.items():
            try:
                arrays[name] = parse_cells(arrays[name], type_, self._layout)
            except BadCell as bad:
                raise BadJson(next(islice(run.records(), bad.row, None)).line, bad.cause, bad.fix, name) from None
        rows = pa.record_batch({column.name: arrays[column.name] for column in self._wanted})
        if self._starting and len(rows):
            if all(values.null_count == len(rows) for values in rows.columns):
                _check_keys(self._starting, next(run.records()), self._columns)
            self._starting = None
        return rows


def _check_keys(file: InputFile, first: Record, columns: Sequence[Column]) -> None:
    """A `schema` that describes something else would give nothing but NULLs."""
    names = {column.name.lower() for column in columns}

    def is_a_row(value: Json) -> bool:
        return not isinstance(value, dict) or not value or any(key.lower() in names for key in value)

    if is_a_row(row := SKIMMING.decode(first.text)):
        return
    for key, inner in row.items():
        if isinstance(inner, list) and inner and isinstance(inner[0], dict) and inner[0] and is_a_row(inner[0]):
            cause = f"the object has none of the schema's columns; they are in the list under {key!r}"
            fix = (
                f"save that list alone, or declare {key!r} as an array of rows and spread it with LATERAL VIEW EXPLODE"
            )
            raise JobError(cause, at=f"{file.name}:{first.line}", fix=fix, code=Misfit.code)
    keys = ", ".join(map(repr, list(row)[:5]))
    log.warning("%s: the first row has none of the schema's columns, so all are NULL; it has %s", file.name, keys)


def _width(type_: DataType) -> int:
    return sum(map(_width, type_.children)) or 1
