"""The columns of JSON files. Every row is looked at, since a key that the schema lacked would be left out unnoticed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.file.source.listing import list_files
from qanat.connectors.file.source.options import FileTable
from qanat.connectors.file.source.unpacking.files import unpack
from qanat.connectors.formats.cells.inference import Inference
from qanat.connectors.formats.contract import InputFile
from qanat.connectors.formats.json.chunks import Lines, has_a_value_a_line, lines_of, records_of
from qanat.connectors.formats.json.decoding import EXACT, Number
from qanat.connectors.formats.json.scanning import BadJson, Record
from qanat.connectors.storage.contract import Storage
from qanat.data.types import NUMBERS, TEMPORALS, Kind
from qanat.model.errors import ConfigError
from qanat.model.json import Json

_ROWS_AT_ONCE = 10_000
_MOST_COLUMNS = 2000


def json_fields(storage: Storage, table: FileTable, sets_rows_aside: bool) -> dict[str, str]:
    columns: dict[str, _Column] = defaultdict(lambda: _Column(table))
    for rows in _rows_of(storage, table, sets_rows_aside):
        for name in dict.fromkeys(chain.from_iterable(rows)):
            columns[name].see([value for row in rows if (value := row.get(name)) is not None])
            if len(columns) > _MOST_COLUMNS:
                fix = "make each row an object of its own, with the same keys"
                raise ConfigError(f"its rows have more than {_MOST_COLUMNS:,} keys", at=table.path, fix=fix)
    return {name: column.type for name, column in columns.items()}


def _rows_of(storage: Storage, table: FileTable, sets_rows_aside: bool) -> Iterator[list[dict[str, Json]]]:
    """What is no object is left for the job to refuse, or to set aside."""
    for entry in list_files(storage, table).files:
        for file in unpack(storage, entry, table, must_seek=False):
            try:
                for records in _records_in(file, table, sets_rows_aside):
                    rows = EXACT.decode(f"[{','.join(record.text for record in records)}]")
                    yield [row for row in rows if isinstance(row, dict)]
            except BadJson as bad:
                raise ConfigError(bad.cause, at=f"{file.name}:{bad.line}", fix=bad.fix) from None


def _records_in(file: InputFile, table: FileTable, sets_rows_aside: bool) -> Iterator[list[Record]]:
    with file.open() as stream:
        skips_bad_lines = sets_rows_aside and has_a_value_a_line(stream, table)
    with file.open() as stream:
        if skips_bad_lines:
            yield from map(_sound_records, lines_of(stream, None, table.encoding, _ROWS_AT_ONCE))
        else:
            yield from (run.found for run in records_of(stream, table, _ROWS_AT_ONCE, sets_rows_aside))


def _sound_records(lines: Lines) -> list[Record]:
    try:
        return list(lines.records())
    except BadJson:
        half = len(lines) // 2
        return _sound_records(lines[:half]) + _sound_records(lines[half:]) if half else []


class _Column:
    """A string holds whatever the other types do not, even an object or a list."""

    def __init__(self, table: FileTable) -> None:
        self._seen: set[type] = set()
        self._inference = Inference(table)
        self._has_blank = False

    def see(self, values: Sequence[Json]) -> None:
        self._seen.update(map(type, values))
        if self._seen <= {int, Number} or self._seen == {str}:
            try:
                texts = pa.array(map(str, values), pa.string(), size=len(values))
            except UnicodeError:  # Half of a surrogate pair, which the job will name.
                texts = pa.array([""])
            self._has_blank |= bool(pc.any(pc.equal(pc.utf8_trim_whitespace(texts), "")).as_py())
            self._inference.see(texts)

    @property
    def type(self) -> str:
        if self._seen == {bool}:
            return Kind.BOOLEAN.value
        inferred = self._inference.type
        is_number = self._seen <= {int, Number} and inferred.kind in NUMBERS
        is_time = self._seen == {str} and inferred.kind in TEMPORALS and not self._has_blank
        return str(inferred) if is_number or is_time else Kind.STRING.value
