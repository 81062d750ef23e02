"""Writes an .xlsx workbook straight into its file. The libraries keep the sheet in memory or in a temporary file."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import TYPE_CHECKING, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.compound import slices_of
from qanat.connectors.formats.contract import Encoder, FormatWriter
from qanat.connectors.formats.excel.markup import cell_ends, looks_empty
from qanat.connectors.formats.excel.parts import SHEET_END, SHEET_PART, Style, fixed_parts, sheet_start
from qanat.connectors.formats.excel.sheet import MOST_COLUMNS, letters_of
from qanat.connectors.formats.options import Writing
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.data.text import bytes_of, joined
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

MOST_SHEET_BYTES = 2000 << 20
"""As XML. A larger part needs Zip64, which is chosen before the first row, and which some readers refuse."""

_SHEET_NAME = re.compile(r"(?!')[^\[\]:*?/\\\x00-\x1f\ufffe\uffff]{1,31}(?<!')")
_QUICKEST = 1


class ExcelWriter(FormatWriter):
    def __init__(self, options: Writing) -> None:
        self._options = options
        self.most_rows = options.sheet_max_rows - 1  # The header is one.

    def check(self, table: Table) -> None:
        if len(table.columns) > MOST_COLUMNS:
            cause = f"it has {len(table.columns):,} columns, and a sheet holds {MOST_COLUMNS:,}"
            raise JobError(cause, at=f"table {table.id}", fix="choose some with sink_columns")
        if (name := self._options.sheet_name) and not _SHEET_NAME.fullmatch(name):
            fix = "use at most 31 characters, none of [ ] : * ? / \\ and no ' at either end"
            raise JobError(f"Excel does not allow a sheet named {name!r}", at="sheet_name", fix=fix)

    def open(self, table: Table, stream: BinaryIO) -> Encoder:
        self.check(table)
        return _WorkbookEncoder(table, stream, self._options)


class _Outlet(io.RawIOBase):
    """It cannot seek, so `zipfile` never goes back. Once cut off, it drops what `zipfile` writes as it closes."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream: BinaryIO | None = stream

    def write(self, data: ReadableBuffer, /) -> int:
        if self.stream is not None:
            try:
                self.stream.write(data)
            except BaseException:
                self.stream = None
                raise
        return memoryview(data).nbytes

    def close(self) -> None:
        self.stream = None


class _WorkbookEncoder(Encoder):
    def __init__(self, table: Table, stream: BinaryIO, options: Writing) -> None:
        self._table = table
        self._options = options
        self._next_row = 1
        self._sheet_bytes = 0
        self._outlet = _Outlet(stream)
        self._zip = zipfile.ZipFile(self._outlet, "w", zipfile.ZIP_DEFLATED, compresslevel=_QUICKEST)
        for name, text in fixed_parts(options.sheet_name or "Sheet1", options).items():
            self._zip.writestr(name, text)
        self._sheet = self._zip.open(SHEET_PART, "w")
        try:
            self._sheet.write(sheet_start(table).encode())
            names = cell_ends(pa.array(table.names), DataType(Kind.STRING), options, f"table {table.id}, header")
            self._write_rows([names.slice(place, 1) for place in range(len(names))])
        except BaseException:
            self.abandon()
            raise

    def write(self, batches: Sequence[Batch]) -> None:
        for rows in slices_of(batches):
            self._write_rows(
                [
                    cell_ends(values, column.type, self._options, f"table {self._table.id}, column {column.name}")
                    for column, values in zip(self._table.columns, rows.columns, strict=True)
                ]
            )

    def finish(self) -> None:
        self._sheet.write(SHEET_END.encode())
        self._sheet.close()
        self._zip.close()

    def abandon(self) -> None:
        self._outlet.close()
        with suppress(ValueError):
            self._sheet.close()
            self._zip.close()

    def _write_rows(self, columns: list[pa.Array]) -> None:
        numbers = pa.arange(self._next_row, self._next_row + len(columns[0])).cast(pa.string())
        self._next_row += len(numbers)
        # Readers pass over empty rows, so one that is data says so by its style.
        is_empty = reduce(pc.and_, map(looks_empty, columns))
        starts = joined('<row r="', numbers, pc.if_else(is_empty, f'" s="{Style.NULL_ROW:d}" customFormat="1">', '">'))
        cells = (joined(f'<c r="{letters_of(place)}', numbers, '"', ends) for place, ends in enumerate(columns))
        markup = bytes_of(pc.binary_join_element_wise(starts, *cells, "</row>", "", null_handling="replace"))
        self._sheet_bytes += len(markup)
        if self._sheet_bytes > MOST_SHEET_BYTES:
            cause = f"one sheet would pass the limit of {MOST_SHEET_BYTES >> 20:,} MiB of XML"
            fix = f"set sheet_max_rows well below {self._next_row - len(numbers):,}"
            raise JobError(cause, at=f"table {self._table.id}", fix=fix)
        self._sheet.write(markup)
