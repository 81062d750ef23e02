"""What reading Parquet and reading ORC share: columns, their types, and batches of a bounded size."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import pyarrow as pa

from qanat.connectors.formats.bad_records import Unreadable, require_values, sift_records
from qanat.connectors.formats.batching import evened
from qanat.connectors.formats.columnar.arrays import BadValue
from qanat.connectors.formats.columnar.converting import Conversion
from qanat.connectors.formats.columnar.matching import places_of
from qanat.connectors.formats.columnar.showing import text_of
from qanat.connectors.formats.columnar.streams import Inlet
from qanat.connectors.formats.columnar.types import NoSuchType, fraction_digits, type_of
from qanat.connectors.formats.contract import BadRecord, FormatReader, InputFile
from qanat.connectors.formats.options import Reading
from qanat.connectors.sifting import Culprit
from qanat.data.batch import arrow_type
from qanat.data.table import Column
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError
from qanat.model.json import Json
from qanat.model.suggestions import suggest

_MARKS = {"parquet": b"PAR1", "orc": b"ORC"}
SAMPLE_ROWS = 16


class OpenFile(ABC):
    """Its rows lie in parts that can be read alone: row groups, or stripes."""

    schema: pa.Schema

    @abstractmethod
    def part_sizes(self) -> Sequence[int]:
        """In bytes of the file."""

    @abstractmethod
    def batches(self, part: int, places: Sequence[int]) -> Iterator[pa.RecordBatch]:
        """The columns at these places, which rise. A time or timestamp may be verbatim."""

    @abstractmethod
    def place_of(self, part: int, row: int) -> str:
        """For a message. Both count from 0."""


@dataclass(frozen=True)
class _Stored:
    """Rows as the file has them."""

    rows: pa.RecordBatch
    part: int
    before: int
    """In that part."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, some: slice) -> _Stored:
        return _Stored(self.rows[some], self.part, self.before + some.start)


class ColumnarReader(FormatReader):
    needs_seeking = True
    format_name: ClassVar[str]
    matches_by_position: ClassVar[bool]

    def __init__(self, options: Reading, sets_rows_aside: bool) -> None:
        super().__init__(options, sets_rows_aside)
        columns = options.table_schema.table_columns if options.table_schema else ()
        self._declared = {column.name: column for column in columns}
        self._by_position = self._declared if self.matches_by_position else {}

    @abstractmethod
    def _open(self, inlet: Inlet, name: str) -> OpenFile: ...

    def describe(self, files: Iterable[InputFile]) -> tuple[Column, ...]:
        """The first file's columns, with the types that `schema` gives, and then those that only `schema` has."""
        files = iter(files)
        if (first := next(files, None)) is None:
            return tuple(self._declared.values())
        with self._opened(first) as opened:
            schema = opened.schema
        places = dict(zip(self._declared, places_of([*self._declared], schema.names, self._by_position), strict=True))
        declared_at = {place: self._declared[name] for name, place in places.items()}
        columns = [declared_at.get(place) or self._column_of(field, first) for place, field in enumerate(schema)]
        missing = unseen = [name for name, place in places.items() if place is None]
        while unseen and (file := next(files, None)):
            with self._opened(file) as opened:
                found = places_of(unseen, opened.schema.names)
            unseen = [name for name, place in zip(unseen, found, strict=True) if place is None]
        if unseen:
            cause = f"`schema` has the column {unseen[0]!r}, and no file does"
            raise JobError(cause, at=first.name, fix=suggest(unseen[0], schema.names))
        return (*columns, *(self._declared[name] for name in missing))

    def split(self, file: InputFile, piece_bytes: int) -> Sequence[Json]:
        with self._opened(file) as opened:
            sizes = opened.part_sizes()
        pieces: list[Json] = []
        start = taken = 0
        for end, size in enumerate(sizes, 1):
            taken += size
            if taken >= piece_bytes or end == len(sizes):
                pieces.append([start, end])
                start, taken = end, 0
        return pieces or [None]

    def read(
        self, file: InputFile, piece: Json, columns: Sequence[Column], wanted: Sequence[Column]
    ) -> Iterator[pa.RecordBatch | BadRecord]:
        return evened(self._converted(file, piece, columns, wanted))

    def _converted(
        self, file: InputFile, piece: Json, columns: Sequence[Column], wanted: Sequence[Column]
    ) -> Iterator[pa.RecordBatch | BadRecord]:
        with self._opened(file) as opened:
            places = self._places(file, opened.schema.names, columns, wanted)
            rising = sorted(places.values())
            fields = {name: opened.schema[place] for name, place in places.items()}
            types = {name: self._column_of(field, file, is_wanted=True).type for name, field in fields.items()}

            def read(stored: _Stored) -> pa.RecordBatch:
                arrays, rows = [], stored.rows
                for column in wanted:
                    try:
                        given = rows[fields[column.name].name] if column.name in fields else pa.nulls(len(rows))
                        arrays.append(self._array(given, types.get(column.name), column))
                    except BadValue as bad:
                        if bad.row is not None and self._sets_rows_aside:
                            raise Unreadable(bad.row, f"column {column.name!r}: {bad.cause}") from None
                        row = "" if bad.row is None else f", {opened.place_of(stored.part, stored.before + bad.row)}"
                        raise JobError(bad.cause, at=f"{file.name}{row}, column {column.name}", fix=bad.fix) from None
                if self._sets_rows_aside:
                    require_values(wanted, arrays)
                return pa.record_batch(arrays, [column.name for column in wanted])

            for part in range(*piece) if piece else range(len(opened.part_sizes())):
                before = 0
                for rows in opened.batches(part, rising):
                    for each in sift_records(_Stored(rows, part, before), read):
                        if isinstance(each, Culprit):
                            origin = f"{file.name}, {opened.place_of(part, each.record.before)}"
                            yield BadRecord(origin, each.error.cause, text_of(each.record.rows))
                        else:
                            yield each
                    before += len(rows)

    def _array(self, given: pa.Array, source: DataType | None, column: Column) -> pa.Array:
        if source is None:
            return pa.nulls(len(given), arrow_type(column.type))
        conversion = Conversion(self._options, column.name in self._declared, self.matches_by_position)
        return conversion.column(given, source, column.type)

    def _places(
        self, file: InputFile, in_file: Sequence[str], columns: Sequence[Column], wanted: Sequence[Column]
    ) -> dict[str, int]:
        """Of those of the wanted columns that this file has."""
        names = [column.name for column in columns]
        found = zip(names, places_of(names, in_file, self._by_position), strict=True)
        places = {name: place for name, place in found if place is not None}
        for column in wanted:
            if column.name not in places and column.name not in self._declared:
                fix = "to read it as NULL here, name it in `schema`; or leave it out with read_columns"
                raise JobError(f"it lacks the column {column.name!r}, which the first file has", at=file.name, fix=fix)
        if (extra := set(range(len(in_file))).difference(places.values())) and not self._options.read_columns:
            fix = "to read it, name it in `schema`; or leave it out with read_columns"
            raise JobError(
                f"it has a column {in_file[min(extra)]!r}, which the first file lacks", at=file.name, fix=fix
            )
        return {column.name: places[column.name] for column in wanted if column.name in places}

    def _column_of(self, field: pa.Field, file: InputFile, is_wanted: bool = False) -> Column:
        try:
            return Column(field.name, type_of(field.type), scale=fraction_digits(field.type))
        except NoSuchType as error:
            if is_wanted or field.name in (self._options.read_columns or [field.name]):
                at = f"{file.name}, column {field.name}"
                raise JobError(str(error), at=at, fix="leave it out with read_columns") from None
            return Column(field.name, DataType(Kind.NULL))

    @contextmanager
    def _opened(self, file: InputFile) -> Iterator[OpenFile]:
        def damaged(reason: str) -> JobError:
            cause = f"this {self.format_name} file is damaged, cut short or in a form that cannot be read: {reason}"
            return JobError(
                cause, at=file.name, fix="copy or write it again, and let that finish before the job starts"
            )

        with file.open() as stream:
            self._check_mark(file, stream.read(4))
            inlet = Inlet(stream)
            with inlet.explaining(damaged):
                opened = self._open(inlet, file.name)
                for name, count in Counter(opened.schema.names).items():
                    if count > 1:
                        raise JobError(f"it has {count} columns named {name!r}", at=file.name)
                yield opened

    def _check_mark(self, file: InputFile, start: bytes) -> None:
        if start.startswith(_MARKS[self.format_name]):
            return
        if start == b"PARE":
            raise JobError("it is an encrypted parquet file, which cannot be read", at=file.name)
        other = next((name for name, mark in _MARKS.items() if start.startswith(mark)), None)
        cause = f"its format is {other}, not" if other else f"it starts with {start!r}, so its format is not"
        fix = "correct file_format_type, or leave the file out with file_filter_pattern"
        raise JobError(f"{cause} {self.format_name}", at=file.name, fix=fix)
