"""ORC timestamps outside the years 1677 to 2262, such as 9999-12-31.

Arrow reads ORC's timestamps only as nanoseconds, which do not reach that far. So in a stripe
with such a value, the columns that hold timestamps are read by pyorc, a value at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from qanat.connectors.extras import needing
from qanat.connectors.formats.columnar.arrays import nanosecond_texts
from qanat.connectors.formats.columnar.streams import Inlet
from qanat.connectors.formats.columnar.types import type_of
from qanat.data.batch import arrow_type
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError

ArrowReading = Callable[[int, Sequence[int]], Iterator[pa.RecordBatch]]


def with_far_times(
    inlet: Inlet, name: str, schema: pa.Schema, stripe: int, places: Sequence[int], by_arrow: ArrowReading
) -> Iterator[pa.RecordBatch]:
    columns = {
        schema[place].name: _SlowColumn(inlet, f"{name}, column {schema[place].name}", schema, place, stripe)
        for place in places
        if _holds_timestamps(type_of(schema[place].type))
    }
    for rows in by_arrow(stripe, [place for place in places if schema[place].name not in columns]):
        arrays = [column.read(len(rows)) for column in columns.values()]
        yield pa.record_batch([*rows.columns, *arrays], [*rows.schema.names, *columns])


def _holds_timestamps(type_: DataType) -> bool:
    return type_.kind in (Kind.TIMESTAMP, Kind.TIMESTAMP_TZ) or any(map(_holds_timestamps, type_.children))


class _SlowColumn:
    def __init__(self, inlet: Inlet, at: str, schema: pa.Schema, place: int, stripe: int) -> None:
        with needing("orc", "reading ORC timestamps outside the years 1677 to 2262"):
            import pyorc

        self._at = at
        self._field = schema[place].name
        self._rests: list[int] = []
        self._failures = (pyorc.ORCError, RuntimeError, ValueError, OverflowError)
        self._type = arrow_type(type_of(schema[place].type))
        kinds = pyorc.TypeKind
        converters: Any = {kinds.TIMESTAMP: self, kinds.TIMESTAMP_INSTANT: self, kinds.DATE: _Days}
        stream: Any = inlet
        self._reader: Any = pyorc.Reader(
            stream, column_indices=[place], struct_repr=pyorc.StructRepr.DICT, converters=converters
        )
        self._rows = self._reader.read_stripe(stripe)

    def read(self, count: int) -> pa.Array:
        self._rests.clear()
        try:
            given = [row[self._field] for row in self._rows.read(count)]
            values = pa.array(given, self._type)
        except self._failures as error:
            raise OSError(str(error)) from None
        if not any(self._rests):
            return values
        if pa.types.is_nested(self._type):
            cause = "a timestamp has more than the 6 digits after the second that an array, map or row holds"
            raise JobError(cause, at=self._at, fix="leave the column out with read_columns")
        rests = iter(self._rests)
        return nanosecond_texts(values, pa.array(None if value is None else next(rests) for value in given))

    def from_orc(self, seconds: int, nanoseconds: int, zone: object) -> int:
        """Called by pyorc for each timestamp."""
        self._rests.append(nanoseconds % 1000)
        return seconds * 1_000_000 + nanoseconds // 1000

    to_orc = None


class _Days:
    from_orc = to_orc = int
