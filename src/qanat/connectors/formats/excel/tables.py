"""Where the table lies in a sheet: which rows are data, and which column is where."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from itertools import chain

import pyarrow as pa

from qanat.connectors.formats.bad_records import Unreadable
from qanat.connectors.formats.cells.errors import BadCell, BadHeader
from qanat.connectors.formats.cells.headers import (
    column_names,
    find_header,
    find_unmentioned_header,
    match_header,
    refuse_shifted,
    weigh_unmentioned_header,
)
from qanat.connectors.formats.excel.sheet import Row, Sheet, letters_of
from qanat.connectors.formats.excel.values import Cells
from qanat.connectors.formats.options import Reading
from qanat.data.batch import BATCH_BYTES
from qanat.data.table import Column
from qanat.model.errors import JobError
from qanat.model.json import compact

log = logging.getLogger(__name__)

_FIRST_ROWS = 100
_CELLS_AT_ONCE = 100_000
_ROW_COST_IN_CELLS = 4


class SheetTable:
    def __init__(self, sheet: Sheet, options: Reading) -> None:
        self.sheet = sheet
        self._options = options
        self._skipped = options.skip_header_row_number
        self._is_inferred = options.table_schema is None
        self._first = self._first_rows()
        self._header: list[str] | None = None
        self._header_number = 0
        self.notes: list[str] = []
        if sheet.sheet_count > 1 and not options.sheet_name:
            self.notes.append("only the first of the workbook's sheets is read; sheet_name chooses one")
        columns = options.table_schema.table_columns if options.table_schema else ()
        if self._first and (options.csv_use_header_line or self._is_inferred):
            self._find_header(columns)
        elif self._first and not options.denies_header:
            self._look_for_header(columns)

    @property
    def is_empty(self) -> bool:
        return not self._first

    def names(self) -> list[str]:
        """Of all places from A on, as far as the first rows reach."""
        with self._blaming(self._header_number):
            return column_names(self._header or [])

    def is_named(self, place: int) -> bool:
        return bool(self._header and self._header[place].strip())

    def places_of(self, columns: Sequence[Column]) -> list[int]:
        if self._header is None:
            self._check_positions(columns)
            return list(range(len(columns)))
        with self._blaming(self._header_number):
            return match_header(self._header, columns)

    def blocks(self, places: Iterable[int]) -> Iterator[list[Row]]:
        """The rows of data. `places` are the columns that the job knows of."""
        known, last_skipped = set(places), max(self._skipped, self._header_number)
        watches_strays = not self._is_inferred and self._header is None
        block: list[Row] = []
        size = cells = 0
        for row in chain(self._first, self.sheet.rows):
            if 0 < row.number <= last_skipped:
                continue
            if watches_strays and not known.issuperset(row.texts):
                watches_strays = self._warn_of_strays(row, known)
            block.append(row)
            size += row.size
            cells += max(len(row.texts), len(known)) + _ROW_COST_IN_CELLS
            if size >= BATCH_BYTES or cells >= _CELLS_AT_ONCE:
                yield block
                block, size, cells = [], 0, 0
        if block:
            yield block

    def refuse_strays(self, rows: Sequence[Row], known: Set[int]) -> None:
        """For a table whose columns were inferred."""
        for index, row in enumerate(rows):
            if not row.texts.keys() <= known and (place := _stray_in(row, known)) is not None:
                cause = f"{row.texts[place][:80]!r} is in none of the table's columns"
                fix = "clear it, name its column in the header of the first file, or give a schema"
                raise Unreadable(index, cause, at=self.sheet.place(row.number, place), fix=fix)

    def text_of(self, row: Row) -> str:
        """A JSON object of its cells, by their columns' letters."""
        (texts,) = self._shown([row])
        return compact({letters_of(place): text for place, text in texts.items()})

    def _first_rows(self) -> list[Row]:
        rows: list[Row] = []
        size = 0
        for row in self.sheet.rows:
            if row.number <= self._skipped - _FIRST_ROWS:
                continue
            rows.append(row)
            size += row.size
            if len(rows) >= _FIRST_ROWS + min(self._skipped, _FIRST_ROWS) or size > 8 * BATCH_BYTES:
                break
        return rows

    def _find_header(self, columns: Sequence[Column]) -> None:
        rows = self._first
        if self._is_inferred and self._options.csv_use_header_line:
            rows = [row for row in rows if row.number > self._skipped]
        used = sorted({place for row in rows for place in row.texts})
        numbers, grid = self._grid(rows, used)
        with self._blaming(None):
            found = find_header(grid, columns)
        self._take_header(numbers[found], dict(zip(used, grid[found], strict=True)))

    def _look_for_header(self, columns: Sequence[Column]) -> None:
        used = sorted({place for row in self._first for place in row.texts})
        numbers, grid = self._grid(self._first, used)
        skipped = sum(number <= self._skipped for number in numbers)
        found = find_unmentioned_header(grid, columns, skipped)
        if found is None:
            for number, texts in zip(numbers[:skipped], grid, strict=False):
                with self._blaming(number):
                    refuse_shifted(_from_a(dict(zip(used, texts, strict=True))), columns)
            return
        header = self._take_header(numbers[found], dict(zip(used, grid[found], strict=True)))
        with self._blaming(numbers[found]):
            if weigh_unmentioned_header(header, columns, is_skipped=found < skipped):
                self.notes.append(f"row {numbers[found]} is a header, by which its columns are found")

    def _take_header(self, number: int, names: dict[int, str]) -> list[str]:
        self._header, self._header_number = _from_a(names), number
        return self._header

    def _grid(self, rows: Sequence[Row], used: Sequence[int]) -> tuple[list[int], list[list[str]]]:
        """The rows' numbers, and their texts in the `used` columns. One empty row stands for each gap."""
        numbers: list[int] = []
        grid: list[list[str]] = []
        for row, texts in zip(rows, self._shown(rows), strict=True):
            if numbers and row.number > numbers[-1] + 1:
                numbers.append(row.number - 1)
                grid.append([""] * len(used))
            numbers.append(row.number)
            grid.append([texts.get(place, "") for place in used])
        return numbers, grid

    def _shown(self, rows: Sequence[Row]) -> list[dict[int, str]]:
        """A header may hold years or dates."""
        held = pa.array([text for row in rows for text in row.texts.values()], pa.string())
        kinds = pa.array([row.kinds.get(place) for row in rows for place in row.texts], pa.int8())
        try:
            texts = iter(Cells(held, kinds, self.sheet.counts_from_1904).texts().to_pylist())
        except BadCell:
            return [rows[0].texts] if len(rows) == 1 else [self._shown([row])[0] for row in rows]
        return [{place: next(texts) for place in row.texts} for row in rows]

    def _check_positions(self, columns: Sequence[Column]) -> None:
        used = {place for row in self._first for place in row.texts}
        if used and min(used) > 0 and max(used) >= len(columns):
            cause = f"the table starts in column {letters_of(min(used))}, and the schema's columns count from A"
            raise JobError(
                cause, at=self.sheet.place(), fix="remove the empty columns, or name the columns in a header"
            )

    def _warn_of_strays(self, row: Row, known: Set[int]) -> bool:
        """Whether to go on watching for values in other columns."""
        if (place := _stray_in(row, known)) is None:
            return True
        at = self.sheet.place(row.number, place)
        log.warning("%s: this and any other value to the right of the schema's columns is not read", at)
        return False

    @contextmanager
    def _blaming(self, row: int | None) -> Iterator[None]:
        try:
            yield
        except BadHeader as error:
            raise JobError(error.cause, at=self.sheet.place(row), fix=error.fix) from None


def _stray_in(row: Row, known: Set[int]) -> int | None:
    return next((place for place, text in row.texts.items() if place not in known and text.strip()), None)


def _from_a(texts: dict[int, str]) -> list[str]:
    return [texts.get(place, "") for place in range(max(texts, default=-1) + 1)]
