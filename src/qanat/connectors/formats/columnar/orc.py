"""ORC files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import BinaryIO, ClassVar

import pyarrow as pa
from pyarrow import orc

from qanat.connectors.formats.batching import rows_in_a_batch
from qanat.connectors.formats.columnar.orc_far_times import with_far_times
from qanat.connectors.formats.columnar.reading import SAMPLE_ROWS, ColumnarReader, OpenFile
from qanat.connectors.formats.columnar.streams import Inlet
from qanat.connectors.formats.columnar.writing import ColumnarEncoder
from qanat.connectors.formats.contract import Encoder, FormatWriter
from qanat.connectors.formats.options import Codec, Writing
from qanat.data.table import Table
from qanat.data.types import Kind

_STRIPE_BYTES = 16 << 20
_MOST_ROWS = 16_384
"""Of a batch. Only a stripe's first rows say how large its rows are, and later ones may be larger."""


class OrcReader(ColumnarReader):
    format_name = "orc"
    matches_by_position = True

    def _open(self, inlet: Inlet, name: str) -> OpenFile:
        return OpenOrcFile(inlet, name)


class OpenOrcFile(OpenFile):
    def __init__(self, inlet: Inlet, name: str) -> None:
        self._inlet = inlet
        self._name = name
        self._file = orc.ORCFile(pa.PythonFile(inlet, "r"))
        self.schema = self._file.schema

    def part_sizes(self) -> Sequence[int]:
        stripes = self._file.nstripes
        return [self._file.content_length // stripes for _ in range(stripes)]

    def place_of(self, part: int, row: int) -> str:
        return f"row {row + 1}" + (f" of stripe {part + 1}" if part else "")

    def batches(self, part: int, places: Sequence[int]) -> Iterator[pa.RecordBatch]:
        given = 0
        try:
            for rows in self._by_arrow(part, places):
                given += len(rows)
                yield rows
        except pa.ArrowInvalid as error:
            if "out of range for nanosecond" not in str(error):
                raise
            for rows in with_far_times(self._inlet, self._name, self.schema, part, places, self._by_arrow):
                if given < len(rows):
                    yield rows.slice(given)
                given = max(given - len(rows), 0)

    def _by_arrow(self, part: int, places: Sequence[int]) -> Iterator[pa.RecordBatch]:
        with closing(self._file.iter_batches(SAMPLE_ROWS, [part], places)) as batches:
            sample = next(batches, None)
        if sample is None:
            return
        bytes_per_row = max(sample.nbytes / len(sample), self._file.content_length / max(self._file.nrows, 1))
        with closing(
            self._file.iter_batches(min(rows_in_a_batch(bytes_per_row), _MOST_ROWS), [part], places)
        ) as batches:
            yield from batches


class OrcWriter(FormatWriter):
    def __init__(self, options: Writing) -> None:
        self._options = options

    def open(self, table: Table, stream: BinaryIO) -> Encoder:
        return _OrcEncoder(self._options, table, stream)


class _OrcEncoder(ColumnarEncoder):
    most_decimal_digits = 38
    stand_ins: ClassVar[dict[Kind, pa.DataType]] = {Kind.NULL: pa.string(), Kind.TIME: pa.timestamp("us")}

    def _start(self, first: pa.Table) -> orc.ORCWriter:
        codec = self._options.codec
        return orc.ORCWriter(
            pa.PythonFile(self._outlet, "w"),
            compression="uncompressed" if codec is Codec.NONE else codec.value,
            stripe_size=_STRIPE_BYTES,
        )
