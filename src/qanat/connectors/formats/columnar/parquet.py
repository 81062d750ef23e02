"""Parquet files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from qanat.connectors.formats.batching import rows_in_a_batch
from qanat.connectors.formats.columnar import int96
from qanat.connectors.formats.columnar.arrays import BadValue
from qanat.connectors.formats.columnar.reading import SAMPLE_ROWS, ColumnarReader, OpenFile
from qanat.connectors.formats.columnar.streams import Inlet
from qanat.connectors.formats.columnar.writing import ColumnarEncoder
from qanat.connectors.formats.contract import Encoder, FormatWriter
from qanat.connectors.formats.options import Writing
from qanat.data.table import Column, Table
from qanat.data.types import MAX_DECIMAL_DIGITS, Kind
from qanat.model.errors import JobError
from qanat.model.suggestions import suggest

_ROW_GROUP_BYTES = 12 << 20
_READ_AHEAD_BYTES = 16 << 20
"""Shared among the columns."""
_DICTIONARY_SAMPLE_ROWS = 16_384


class ParquetReader(ColumnarReader):
    format_name = "parquet"
    matches_by_position = False

    def _open(self, inlet: Inlet, name: str) -> OpenFile:
        return OpenParquetFile(inlet, name)


class OpenParquetFile(OpenFile):
    def __init__(self, inlet: Inlet, name: str) -> None:
        self._name = name
        self._source = pa.PythonFile(inlet, "r")
        self._metadata = pq.read_metadata(self._source)
        self._file = self._read_in("us")
        self._paths = self._file.reader.column_paths
        self._batch_rows = SAMPLE_ROWS
        self.schema = self._file.schema_arrow

    def part_sizes(self) -> Sequence[int]:
        groups = map(self._metadata.row_group, range(self._metadata.num_row_groups))
        return [sum(group.column(n).total_compressed_size for n in range(group.num_columns)) for group in groups]

    def place_of(self, part: int, row: int) -> str:
        return f"row {sum(self._metadata.row_group(n).num_rows for n in range(part)) + row + 1}"

    def batches(self, part: int, places: Sequence[int]) -> Iterator[pa.RecordBatch]:
        names, group = {self.schema[place].name for place in places}, self._metadata.row_group(part)
        leaves = [leaf for leaf, path in enumerate(self._paths) if path[0] in names]
        old = {self._paths[leaf][0] for leaf in leaves if group.column(leaf).physical_type == "INT96"}
        stored_bytes = sum(group.column(leaf).total_uncompressed_size for leaf in leaves)
        most_rows = rows_in_a_batch(stored_bytes / max(group.num_rows, 1))

        self._batch_rows = min(self._batch_rows, most_rows)
        batches = self._file.reader.iter_batches(self._batch_rows, [part], leaves, use_threads=False)
        if old:
            old_leaves = [leaf for leaf in leaves if self._paths[leaf][0] in old]
            again = self._in_nanoseconds.reader.iter_batches(self._batch_rows, [part], old_leaves, use_threads=False)
        count = 0
        for rows in batches:
            count += len(rows)
            yield self._with_nanoseconds(rows, next(again)) if old else rows
            # A dictionary hides how large the rows are, so batches grow only as far as the last one allows.
            self._batch_rows = min(most_rows, 8 * self._batch_rows, rows_in_a_batch(rows.nbytes / max(len(rows), 1)))
            for file in (self._file, self._in_nanoseconds) if old else (self._file,):
                file.reader.set_batch_size(self._batch_rows)
        if count != group.num_rows:
            raise OSError(f"row group {part + 1} has {count} rows, and should have {group.num_rows}")

    @cached_property
    def _in_nanoseconds(self) -> pq.ParquetFile:
        return self._read_in("ns")

    def _read_in(self, int96_unit: str) -> pq.ParquetFile:
        return pq.ParquetFile(
            self._source,
            metadata=self._metadata,
            # Otherwise a whole row group is held in memory.
            pre_buffer=False,
            buffer_size=max(_READ_AHEAD_BYTES // max(self._metadata.num_columns, 4), 16 << 10),
            coerce_int96_timestamp_unit=int96_unit,
            page_checksum_verification=True,
        )

    def _with_nanoseconds(self, rows: pa.RecordBatch, again: pa.RecordBatch) -> pa.RecordBatch:
        for name in again.schema.names:
            try:
                rows = rows.set_column(rows.schema.get_field_index(name), name, int96.exact(rows[name], again[name]))
            except BadValue as bad:
                raise JobError(bad.cause, at=f"{self._name}, column {name}", fix=bad.fix) from None
        return rows


class ParquetWriter(FormatWriter):
    bytes_at_once = _ROW_GROUP_BYTES

    def __init__(self, options: Writing) -> None:
        self._options = options

    def check(self, table: Table) -> None:
        option = "parquet_avro_write_fixed_as_int96"
        for name in self._options.fixed_as_int96:
            if name not in table.names:
                cause = f"{option} names {name!r}, and there is no such column"
                raise JobError(cause, at=f"table {table.id}", fix=suggest(name, table.names))
            if table.column(name).type.kind not in (Kind.BYTES, Kind.TIMESTAMP):
                cause = f"only bytes and timestamps can be written as INT96, not {table.column(name).type}"
                raise JobError(cause, at=f"table {table.id}, column {name}", fix=f"take it out of {option}")

    def open(self, table: Table, stream: BinaryIO) -> Encoder:
        return _ParquetEncoder(self._options, table, stream)


class _ParquetEncoder(ColumnarEncoder):
    most_decimal_digits = MAX_DECIMAL_DIGITS

    def _start(self, first: pa.Table) -> pq.ParquetWriter:
        # Pages of version 1 and decimals as bytes are what older readers, Hive among them, understand.
        return pq.ParquetWriter(
            self._outlet,
            first.schema,
            compression=self._options.codec.value,
            data_page_version="1.0",
            store_schema=False,
            use_dictionary=[name for name in first.column_names if suits_a_dictionary(first[name])],
            use_deprecated_int96_timestamps=self._options.timestamps_as_int96 or bool(self._options.fixed_as_int96),
            write_page_checksum=True,
        )

    def _column_type(self, column: Column, chunks: Sequence[pa.Array]) -> pa.DataType:
        return pa.timestamp("us") if self._holds_int96(column) else super()._column_type(column, chunks)

    def _stored(self, values: pa.Array, column: Column, type_: pa.DataType) -> pa.Array:
        return int96.timestamps_of(values) if self._holds_int96(column) else super()._stored(values, column, type_)

    def _holds_int96(self, column: Column) -> bool:
        return column.type.kind is Kind.BYTES and column.name in self._options.fixed_as_int96


def suits_a_dictionary(values: pa.ChunkedArray) -> bool:
    """Whether a dictionary pays. Building one for values that do not repeat doubles the time of writing."""
    if pa.types.is_nested(values.type) or pa.types.is_null(values.type) or pa.types.is_boolean(values.type):
        return False
    sample = values[:_DICTIONARY_SAMPLE_ROWS]
    return bool(2 * len(pc.unique(sample)) <= len(sample) - sample.null_count)
