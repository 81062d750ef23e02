"""Writes rows to Parquet files, one open for each of the partitions that came last."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.table import Table
from pyiceberg.typedef import Record

from qanat.connectors.formats.columnar.parquet import suits_a_dictionary
from qanat.connectors.formats.columnar.streams import Outlet
from qanat.connectors.iceberg.sink.metrics import metrics_of
from qanat.connectors.iceberg.sink.partitions import folder_of, partitions_of
from qanat.connectors.iceberg.tables.files import Files
from qanat.connectors.iceberg.tables.reading import files_of
from qanat.model.errors import JobError

_MOST_OPEN = 32
_CODECS = {"zstd": "zstd", "snappy": "snappy", "gzip": "gzip", "brotli": "brotli", "uncompressed": "none"}
_CODEC = "write.parquet.compression-codec"


def data_folder(table: Table) -> str:
    return table.properties.get("write.data.path", f"{table.location().rstrip('/')}/data").rstrip("/")


class Tuning:
    """The table's properties for writing, under the job's."""

    def __init__(self, properties: Mapping[str, str]) -> None:
        self.properties = properties
        self.file_bytes = self._number("write.target-file-size-bytes") or 512 << 20
        self.group_rows = self._number("write.parquet.row-group-limit")
        codec = _CODECS.get(self.properties.get(_CODEC, "zstd").lower())
        if not codec:
            fix = f"set it to one of {', '.join(_CODECS)} in iceberg.table.write-props"
            raise JobError(f"{self.properties[_CODEC]!r} is not a codec that can be written", at=_CODEC, fix=fix)
        level = None if codec in ("snappy", "none") else self._number("write.parquet.compression-level")
        page_bytes = self._number("write.parquet.page-size-bytes")
        self.arguments = {"compression": codec, "compression_level": level, "data_page_size": page_bytes}

    def _number(self, key: str) -> int | None:
        if (written := self.properties.get(key)) and not (written.isdecimal() and len(written) < 19):
            raise JobError(f"{written!r} is not a whole number", at=key, fix="correct it in iceberg.table.write-props")
        return int(written) or None if written else None


class ParquetFile:
    def __init__(self, files: Files, location: str, first: pa.Table, tuning: Tuning) -> None:
        self.location = location
        self._group_rows = tuning.group_rows
        self._file = files.create(location)
        self._outlet = Outlet(self._file.stream)
        with self._explaining():
            self._writer = pq.ParquetWriter(
                self._outlet,
                first.schema,
                store_schema=False,
                store_decimal_as_integer=True,
                use_dictionary=[name for name in first.column_names if _pays_as_dictionary(first[name])],
                write_page_checksum=True,
                **tuning.arguments,
            )

    @property
    def size(self) -> int:
        return self._outlet.tell()

    def write(self, rows: pa.Table) -> None:
        with self._explaining():
            self._writer.write_table(rows, self._group_rows)

    def complete(self) -> pq.FileMetaData:
        with self._explaining():
            self._writer.close()
        self._file.complete()
        return self._writer.writer.metadata

    def abandon(self) -> None:
        self._outlet.is_abandoned = True
        with suppress(pa.ArrowException, OSError):
            self._writer.close()
        self._file.abandon()

    def _explaining(self) -> Any:
        return self._outlet.explaining(lambda reason: JobError(f"cannot write it: {reason}", at=self.location))


class DataFiles:
    """Each file's name starts with `prefix`, by which those that no commit lists are found."""

    def __init__(self, table: Table, tuning: Tuning, prefix: str) -> None:
        self._table, self._tuning, self._prefix = table, tuning, prefix
        self._schema, self._spec = table.schema(), table.spec()
        self._numbers = count()
        self._open: dict[str, tuple[tuple[Any, ...], ParquetFile]] = {}
        """The one that was written longest ago comes first."""
        self.complete: list[DataFile] = []

    def write(self, rows: pa.Table) -> None:
        """Each partition's rows become a row group."""
        for values, its in partitions_of(rows, self._schema, self._spec) if len(rows) else ():
            key = repr(values)  # A NaN equals nothing.
            self._open[key] = self._open.pop(key) if key in self._open else (values, self._begin(values, its))
            file = self._open[key][1]
            file.write(its)
            if file.size >= self._tuning.file_bytes:
                self._complete(key)
            elif len(self._open) > _MOST_OPEN:
                self._complete(next(iter(self._open)))

    def complete_all(self) -> None:
        for key in list(self._open):
            self._complete(key)

    def take(self) -> list[DataFile]:
        """All that have been written since the last call."""
        self.complete_all()
        taken, self.complete = self.complete, []
        return taken

    def abandon(self) -> None:
        while self._open:
            self._open.popitem()[1][1].abandon()

    def _begin(self, values: tuple[Any, ...], first: pa.Table) -> ParquetFile:
        name = f"{folder_of(values, self._schema, self._spec)}{self._prefix}-{next(self._numbers)}.parquet"
        return ParquetFile(files_of(self._table), f"{data_folder(self._table)}/{name}", first, self._tuning)

    def _complete(self, key: str) -> None:
        values, file = self._open[key]
        metrics = metrics_of(file.complete(), self._schema, self._tuning.properties)
        del self._open[key]
        listed = DataFile.from_args(
            content=DataFileContent.DATA,
            file_path=file.location,
            file_format=FileFormat.PARQUET,
            partition=Record(*values),
            file_size_in_bytes=file.size,
            **metrics,
        )
        listed.spec_id = self._spec.spec_id
        self.complete.append(listed)


def _pays_as_dictionary(values: pa.ChunkedArray) -> bool:
    return not isinstance(values.type, pa.BaseExtensionType) and suits_a_dictionary(values)
