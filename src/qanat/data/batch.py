"""Rows in Arrow form."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from qanat.data.table import Table
from qanat.data.types import DataType, Kind

BATCH_BYTES = 2 << 20
"""Most readers end a batch at about this size. One larger row makes a batch of its own."""

_COLUMN_BYTES = 48 << 10
_LEAST_BLOCK_BYTES, _MOST_BLOCK_BYTES = 4 << 20, 8 << 20

_PLAIN_TYPES = {
    Kind.NULL: pa.null(),
    Kind.BOOLEAN: pa.bool_(),
    Kind.TINYINT: pa.int8(),
    Kind.SMALLINT: pa.int16(),
    Kind.INT: pa.int32(),
    Kind.BIGINT: pa.int64(),
    Kind.FLOAT: pa.float32(),
    Kind.DOUBLE: pa.float64(),
    Kind.STRING: pa.string(),
    Kind.BYTES: pa.binary(),
    Kind.DATE: pa.date32(),
    Kind.TIME: pa.time64("us"),
    Kind.TIMESTAMP: pa.timestamp("us"),
    Kind.TIMESTAMP_TZ: pa.timestamp("us", "UTC"),
    Kind.BINARY_VECTOR: pa.binary(),
    Kind.FLOAT_VECTOR: pa.list_(pa.float32()),
    Kind.FLOAT16_VECTOR: pa.list_(pa.float32()),
    Kind.BFLOAT16_VECTOR: pa.list_(pa.float32()),
    Kind.SPARSE_FLOAT_VECTOR: pa.map_(pa.int32(), pa.float32()),
}


def batch_bytes_for(column_count: int) -> int:
    """For MySQL and PostgreSQL. A target idles between batches, and each column of one costs some dozens of calls."""
    return min(max(_LEAST_BLOCK_BYTES, _COLUMN_BYTES * column_count), _MOST_BLOCK_BYTES)


def arrow_type(type_: DataType) -> pa.DataType:
    match type_.kind:
        case Kind.DECIMAL if type_.precision is None:
            return pa.string()
        case Kind.DECIMAL:
            is_narrow = (type_.precision or 0) <= 38
            return (pa.decimal128 if is_narrow else pa.decimal256)(type_.precision, type_.scale)
        case Kind.ARRAY:
            return pa.list_(arrow_type(type_.children[0]))
        case Kind.MAP:
            return pa.map_(*map(arrow_type, type_.children))
        case Kind.ROW:
            return pa.struct(zip(type_.names, map(arrow_type, type_.children), strict=True))
    return _PLAIN_TYPES[type_.kind]


class Batch:
    """Some rows of one table.

    A column is an array of its `arrow_type`, with one exception. Databases hold values that Arrow
    cannot (`0000-00-00`, `infinity`, a decimal NaN, a time of `-100:00:00`, nanoseconds). In a batch
    with such a value that whole column is *verbatim*: a string array of the source's own text. So
    the value reaches a target that can hold it, and is a named error for one that cannot.
    """

    origin = ""
    """The file that its rows come from, for the record of one that is set aside."""

    def __init__(
        self,
        table: Table,
        rows: pa.RecordBatch,
        kinds: pa.Int8Array | None = None,
        stamps: pa.RecordBatch | None = None,
    ) -> None:
        self.table = table
        self._rows = rows
        self.kinds = kinds
        """A `RowKind` for each row. None: all are inserts."""
        self.stamps = stamps
        """What a log or a queue knows of each row: `EventTime` in ms since 1970, and `Partition` as text."""

    @staticmethod
    def of(
        table: Table, columns: list[pa.Array], kinds: pa.Int8Array | None = None, stamps: pa.RecordBatch | None = None
    ) -> Batch:
        return Batch(table, pa.RecordBatch.from_arrays(columns, names=list(table.names)), kinds, stamps)

    def with_columns(self, table: Table, columns: list[pa.Array]) -> Batch:
        """The same rows, with other values."""
        return Batch.of(table, columns, self.kinds, self.stamps)

    @property
    def rows(self) -> pa.RecordBatch:
        return self._rows

    @property
    def nbytes(self) -> int:
        return int(self.rows.nbytes)

    def __len__(self) -> int:
        return int(self.rows.num_rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Batch) and (self.table, self.rows, self.kinds) == (
            other.table,
            other.rows,
            other.kinds,
        )

    def decoded(self) -> Batch:
        """For whoever keeps rows a while. It does not hold on to the bytes that they arrived as."""
        return self._each(lambda part: part)

    def slice(self, start: int, count: int) -> Batch:
        return self._each(lambda part: part.slice(start, count))

    def filter(self, is_kept: pa.Array) -> Batch:
        return self if is_kept.true_count == len(self) else self._each(lambda part: part.filter(is_kept))

    def take(self, rows: pa.Array) -> Batch:
        return self._each(lambda part: part.take(rows))

    def _each(self, pick: Callable[[Any], Any]) -> Batch:
        kinds, stamps = (None if part is None else pick(part) for part in (self.kinds, self.stamps))
        return Batch(self.table, pick(self.rows), kinds, stamps).coming_from(self.origin)

    def coming_from(self, origin: str) -> Batch:
        self.origin = origin
        return self


class Layout(NamedTuple):
    """For whoever needs less than all the values of an `EncodedBatch`."""

    row_sizes: Sequence[int]
    decode_first: Callable[[int], list[pa.Array]]
    """So many of its columns."""


class EncodedBatch(Batch):
    """Inserts as their server sent them. They are decoded on first use, so a like server can take them as they are."""

    def __init__(
        self,
        table: Table,
        encoding: str,
        data: bytearray,
        count: int,
        decode: Callable[[], list[pa.Array]],
        layout: Layout | None = None,
    ) -> None:
        super().__init__(table, None)
        self.encoding = encoding
        self.data = data
        self.layout = layout
        self._count = count
        self._decode = decode

    @property
    def is_decoded(self) -> bool:
        return self._rows is not None

    @property
    def rows(self) -> pa.RecordBatch:
        if self._rows is None:
            self._rows = Batch.of(self.table, self._decode()).rows
        return self._rows

    @property
    def nbytes(self) -> int:
        return len(self.data)

    def __len__(self) -> int:
        return self._count
