"""The `binary` format: files as rows of bytes, which a binary sink puts together again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.file.source.options import MOST_BINARY_VALUE_BYTES, FileTable
from qanat.connectors.file.source.shape import BINARY_COLUMNS
from qanat.connectors.storage.contract import Entry
from qanat.data.batch import BATCH_BYTES
from qanat.model.errors import JobError

_NAMES = [column.name for column in BINARY_COLUMNS]
_ROW_OVERHEAD_BYTES = 16


def check_binary_files(options: FileTable, files: Sequence[Entry]) -> None:
    for file in files:
        if options.binary_complete_file_mode and file.size > MOST_BINARY_VALUE_BYTES:
            cause = f"it has {file.size:,} bytes, and one row holds at most {MOST_BINARY_VALUE_BYTES:,}"
            raise JobError(cause, at=file.path, fix="remove binary_complete_file_mode")


def read_binary(stream: BinaryIO, size: int, relative_path: pa.Scalar, options: FileTable) -> Iterator[pa.RecordBatch]:
    chunk_bytes = size if options.binary_complete_file_mode else min(size, options.binary_chunk_size)
    batch_rows = max(1, BATCH_BYTES // (chunk_bytes + len(relative_path.as_py()) + _ROW_OVERHEAD_BYTES))
    first_part = 0
    while data := stream.read(batch_rows * chunk_bytes):
        rows = -(-len(data) // chunk_bytes)
        offsets = pc.min_element_wise(pc.multiply(pa.arange(0, rows + 1), chunk_bytes), len(data)).cast(pa.int32())
        chunks = pa.Array.from_buffers(pa.binary(), rows, [None, offsets.buffers()[1], pa.py_buffer(data)])
        parts = pa.arange(first_part, first_part + rows)
        yield pa.RecordBatch.from_arrays([chunks, pa.repeat(relative_path, rows), parts], names=_NAMES)
        first_part += rows
