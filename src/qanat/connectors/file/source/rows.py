"""The rows of one piece of a file, with the columns that its folders add."""

from __future__ import annotations

import posixpath
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, suppress

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.contract import Reject
from qanat.connectors.file.source.binary import read_binary
from qanat.connectors.file.source.options import FileTable
from qanat.connectors.file.source.shape import partitions_of
from qanat.connectors.file.source.unpacking.files import plain_file, unpack
from qanat.connectors.file.source.work import Contents, Piece
from qanat.connectors.formats import Format, reader_of
from qanat.connectors.formats.batching import evened
from qanat.connectors.formats.contract import BadRecord, InputFile
from qanat.connectors.storage.contract import Storage
from qanat.data.batch import BATCH_BYTES, Batch
from qanat.data.json_values import to_values, write_text
from qanat.data.table import Column, Table
from qanat.model.errors import JobError
from qanat.model.json import Json


class TableRows:
    def __init__(
        self, storage: Storage, options: FileTable, table: Table, contents: Contents, sets_rows_aside: bool
    ) -> None:
        self._storage = storage
        self._options = options
        self._table = table
        self._contents = contents
        self._format = None if options.format is Format.BINARY else reader_of(options, sets_rows_aside)
        in_files = {column.name: column for column in contents.columns}
        # Rows must be counted even if only partitions are asked for.
        self._wanted = [in_files[name] for name in table.names if name in in_files] or contents.columns[:1]

    @property
    def may_mark_within_files(self) -> bool:
        """A binary sink publishes what it has at a checkpoint, which must not be half a file."""
        return self._format is not None

    def of(self, piece: Piece) -> Generator[Batch | Reject]:
        path = piece.file.path
        partitions = partitions_of(posixpath.dirname(path)) if self._options.has_partitions else {}
        # Short rows in deep folders would otherwise make huge batches.
        most_rows = BATCH_BYTES // (1 + sum(len(value or "") for value in partitions.values()))
        with closing(self._read(piece)) as batches:
            for name, rows in batches:
                if isinstance(rows, BadRecord):
                    yield Reject(self._table.id, rows.reason, rows.origin, rows.text)
                    continue
                for start in range(0, rows.num_rows, most_rows):
                    columns = self._with_partitions(rows.slice(start, most_rows), partitions, path)
                    yield Batch.of(self._table, columns).coming_from(name)

    def _read(self, piece: Piece) -> Generator[tuple[str, pa.RecordBatch | BadRecord]]:
        """Each with the name of its file, or of an archive's member."""
        storage, file, options = self._storage, piece.file, self._options
        if self._format is None:
            relative_path = _text(file.path.removeprefix(self._contents.folder), file.path)
            with storage.open(file.path) as stream:
                for rows in read_binary(stream, file.size, relative_path, options):
                    yield file.path, rows.select([column.name for column in self._wanted])
        elif piece.part is not None:
            yield from self._parsed(plain_file(storage, file, options, is_vetted=True), piece.part)
        else:
            with closing(unpack(storage, file, options, must_seek=self._format.needs_seeking)) as members:
                for member in members:
                    yield from self._parsed(member, None)

    def _parsed(self, file: InputFile, part: Json) -> Iterator[tuple[str, pa.RecordBatch | BadRecord]]:
        assert self._format
        batches = self._format.read(file, part, self._contents.columns, self._wanted)
        for rows in batches:
            yield file.name, rows
            if isinstance(rows, BadRecord):  # The search for bad records leaves the rest in scraps.
                yield from ((file.name, each) for each in evened(batches))

    def _with_partitions(self, rows: pa.RecordBatch, partitions: Mapping[str, str | None], path: str) -> list[pa.Array]:
        arrays = {column.name: array for column, array in zip(self._wanted, rows.columns, strict=True)}
        for column in self._table.columns:
            if column.name not in arrays:
                arrays[column.name] = pa.repeat(_text(partitions.get(column.name), path), rows.num_rows)
            elif column.name in partitions:
                _require_agreement(column, arrays[column.name], partitions[column.name], path)
        return [arrays[column.name] for column in self._table.columns]


def _text(part_of_path: str | None, path: str) -> pa.Scalar:
    try:
        return pa.scalar(part_of_path, pa.string())
    except UnicodeEncodeError:
        raise JobError("its path is not UTF-8, so no column can hold it", at=ascii(path), fix="rename it") from None


def _require_agreement(column: Column, values: pa.Array, folder_value: str | None, path: str) -> None:
    """A column that is in the file and in its path is read once, so the two must say the same."""
    distinct = values[:1] if column.type.children else pc.unique(values)[:2]
    for value in (distinct[index : index + 1] for index in range(len(distinct))):
        with suppress(pa.ArrowException):  # As month=01 and the number 1 do.
            if value.equals(pa.array([_text(folder_value, path)]).cast(values.type)):
                continue
        (held,) = to_values(value)
        if (text := None if held is None else write_text(held, column.type)) != folder_value:
            shown = ["NULL" if each is None else repr(each) for each in (text, folder_value)]
            raise JobError(
                f"the column {column.name!r} is {shown[0]} in the file and {shown[1]} in its path",
                at=path,
                fix="take it out of schema if only the folders have it; or set parse_partition_from_path = false",
            )
