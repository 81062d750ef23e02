"""What writing Parquet and writing ORC share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, BinaryIO, ClassVar

import pyarrow as pa

from qanat.connectors.formats.columnar.storing import blaming_column, has_nanoseconds, stored
from qanat.connectors.formats.columnar.streams import Outlet
from qanat.connectors.formats.contract import Encoder
from qanat.connectors.formats.options import Writing
from qanat.data.batch import Batch, arrow_type
from qanat.data.table import Column, Table
from qanat.data.type_names import parse_type
from qanat.data.types import TEMPORALS, DataType, Kind
from qanat.model.errors import JobError


class ColumnarEncoder(Encoder):
    """A file's types and encodings are settled by the first rows that it is given."""

    most_decimal_digits: ClassVar[int]
    stand_ins: ClassVar[dict[Kind, pa.DataType]] = {}
    """For the kinds that the format lacks."""

    def __init__(self, options: Writing, table: Table, stream: BinaryIO) -> None:
        self._options = options
        self._table = table
        self._outlet = Outlet(stream)
        self._types: list[pa.DataType] = []
        self._writer: Any = None

    @abstractmethod
    def _start(self, first: pa.Table) -> Any:
        """Arrow's writer, on `self._outlet`."""

    def write(self, batches: Sequence[Batch]) -> None:
        rows = self._as_stored(batches)
        with self._outlet.explaining(self._refused):
            self._writer = self._writer or self._start(rows)
            self._writer.write(rows)

    def try_out(self, batch: Batch) -> None:
        self._as_stored([batch])

    def _as_stored(self, batches: Sequence[Batch]) -> pa.Table:
        columns = [[batch.rows.column(place) for batch in batches] for place in range(len(self._table.columns))]
        pairs = list(zip(self._table.columns, columns, strict=True))
        self._types = self._types or [self._column_type(column, chunks) for column, chunks in pairs]
        arrays = []
        for (column, chunks), type_ in zip(pairs, self._types, strict=True):
            with blaming_column(self._table, column):
                arrays.append(pa.chunked_array([self._stored(chunk, column, type_) for chunk in chunks], type_))
        return pa.table(arrays, names=self._table.names)

    def finish(self) -> None:
        if not self._writer:
            self.write([])
        with self._outlet.explaining(self._refused):
            self._writer.close()

    def abandon(self) -> None:
        self._outlet.is_abandoned = True
        if self._writer:
            with suppress(pa.ArrowException, OSError):
                self._writer.close()

    def _stored(self, values: pa.Array, column: Column, type_: pa.DataType) -> pa.Array:
        return stored(values, type_, self._options.allow_loss)

    def _column_type(self, column: Column, chunks: Sequence[pa.Array]) -> pa.DataType:
        type_ = self._stored_type(column.type)
        if column.type.kind not in TEMPORALS - {Kind.DATE} or self._options.allow_loss:
            return type_
        if not any(map(has_nanoseconds, chunks)):
            return type_
        return pa.time64("ns") if pa.types.is_time(type_) else pa.timestamp("ns", type_.tz)

    def _stored_type(self, type_: DataType) -> pa.DataType:
        children = [self._stored_type(child) for child in type_.children]
        match type_.kind:
            case Kind.ARRAY:
                return pa.list_(*children)
            case Kind.MAP:
                return pa.map_(*children)
            case Kind.ROW:
                return pa.struct(zip(type_.names, children, strict=True))
            case Kind.DECIMAL if not 0 < (type_.precision or 0) <= self.most_decimal_digits:
                return arrow_type(parse_type(self._options.unsized_decimal_type))
        return self.stand_ins[type_.kind] if type_.kind in self.stand_ins else arrow_type(type_)

    def _refused(self, reason: str) -> JobError:
        return JobError(f"it cannot be written as {self._options.format}: {reason}", at=f"table {self._table.id}")
