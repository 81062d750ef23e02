"""Reads one sheet of each workbook."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from qanat.connectors.formats.bad_records import Unreadable, require_values, sift_records
from qanat.connectors.formats.cells.errors import BadCell
from qanat.connectors.formats.cells.notes import Notes
from qanat.connectors.formats.contract import BadRecord, FormatReader, InputFile
from qanat.connectors.formats.excel.opening import open_sheet
from qanat.connectors.formats.excel.sheet import Row, Sheet
from qanat.connectors.formats.excel.tables import SheetTable
from qanat.connectors.formats.excel.values import Cells, ColumnInference
from qanat.connectors.formats.options import Reading
from qanat.connectors.sifting import Culprit
from qanat.data.table import Column
from qanat.data.types import DataType, Kind
from qanat.model.json import Json

MOST_SAMPLED_CELLS = 10_000_000
MOST_SAMPLED_FILES = 100


class ExcelReader(FormatReader):
    needs_seeking = True

    def __init__(self, options: Reading, sets_rows_aside: bool) -> None:
        super().__init__(options, sets_rows_aside)
        self._notes = Notes()

    def describe(self, files: Iterable[InputFile]) -> tuple[Column, ...]:
        if self._options.table_schema:
            return self._options.table_schema.table_columns
        sample = _Sample(self._options, self._sets_rows_aside)
        for file in files:
            with open_sheet(file, self._options) as sheet:
                sample.add(SheetTable(sheet, self._options))
            if sample.is_full:
                break
        for name, inference in sample.inferences.items():
            self._notes.say(f"{self._options.path}, column {name!r}", inference.notes)
        return tuple(Column(name, inference.type) for name, inference in sample.inferences.items())

    def read(
        self, file: InputFile, piece: Json, columns: Sequence[Column], wanted: Sequence[Column]
    ) -> Iterator[pa.RecordBatch | BadRecord]:
        with open_sheet(file, self._options) as sheet:
            table = SheetTable(sheet, self._options)
            self._notes.say(sheet.place(), table.notes)
            if table.is_empty:
                return
            places = dict(zip((column.name for column in columns), table.places_of(columns), strict=True))
            read = partial(self._batch, table, places, wanted)
            for rows in table.blocks(places.values()):
                for each in sift_records(rows, read) if self._sets_rows_aside else [read(rows)]:
                    if isinstance(each, Culprit):
                        (row,) = each.record
                        yield BadRecord(sheet.place(row.number), each.error.cause, table.text_of(row))
                    else:
                        yield each

    def _batch(
        self, table: SheetTable, places: dict[str, int], wanted: Sequence[Column], rows: list[Row]
    ) -> pa.RecordBatch:
        if self._options.table_schema is None:
            table.refuse_strays(rows, set(places.values()))
        arrays = [self._values(table.sheet, rows, column, places[column.name]) for column in wanted]
        if self._sets_rows_aside:
            require_values(wanted, arrays)
        return pa.RecordBatch.from_arrays(arrays, names=[column.name for column in wanted])

    def _values(self, sheet: Sheet, rows: Sequence[Row], column: Column, place: int) -> pa.Array:
        cells = Cells.of(rows, place, sheet.counts_from_1904)
        is_inferred = self._options.table_schema is None
        try:
            return cells.values(column.type, self._options, is_inferred=is_inferred)
        except BadCell as error:
            fix = error.fix or ("give a schema: the type was inferred from earlier rows" if is_inferred else None)
            at = sheet.place(rows[error.row].number, place)
            raise Unreadable(error.row, f"column {column.name}: {error.cause}", at=at, fix=fix) from None


class _Sample:
    """The first table names the columns. Their types come from as many rows as are worth reading twice."""

    def __init__(self, options: Reading, sets_rows_aside: bool) -> None:
        self._options = options
        self._sets_rows_aside = sets_rows_aside
        self.inferences: dict[str, ColumnInference] = {}
        self._cells = self._files = 0

    @property
    def is_full(self) -> bool:
        return self._cells >= MOST_SAMPLED_CELLS or self._files >= MOST_SAMPLED_FILES

    def add(self, table: SheetTable) -> None:
        if table.is_empty:
            return
        if self.inferences:
            self._see(table, table.places_of([Column(name, DataType(Kind.STRING)) for name in self.inferences]))
        else:
            names = table.names()
            self.inferences = {name: ColumnInference(self._options) for name in names}
            self._see(table, range(len(names)))
            for place, name in enumerate(names):
                if not table.is_named(place) and not self.inferences[name].has_values:
                    del self.inferences[name]
        self._files += 1

    def _see(self, table: SheetTable, places: Sequence[int]) -> None:
        inferences = dict(zip(places, self.inferences.values(), strict=True))
        for rows in table.blocks(places):
            if not self._sets_rows_aside:
                table.refuse_strays(rows, set(places))
            for place in inferences.keys() & set().union(*(row.texts for row in rows)):
                inferences[place].see(Cells.of(rows, place, table.sheet.counts_from_1904))
            self._cells += len(rows) * len(places)
            if self.is_full:
                return
