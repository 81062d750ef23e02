"""A batch from a table's entries."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Sequence
from functools import partial
from itertools import accumulate, groupby, pairwise
from operator import attrgetter

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Rows
from qanat.connectors.cdc.mysql.notes import Notes
from qanat.connectors.cdc.mysql.rows import images
from qanat.connectors.cdc.mysql.rows.table_map import check
from qanat.connectors.cdc.mysql.rows.values import Values
from qanat.data.batch import Batch, arrow_type
from qanat.data.kinds import RowKind
from qanat.model.errors import JobError

_ENDS_OF_TIME = pa.array([bytes.fromhex("7fffffff0f423f"), bytes.fromhex("ffffffff0f423f")])
"""The last TIMESTAMP(6), in 2038 or since MariaDB 11.5 in 2106."""


def decode(definition: Definition, entries: Sequence[Rows], values: Values) -> tuple[Batch, list[int]]:
    table = definition.table
    if not entries:
        return Batch.of(table, [pa.array([], arrow_type(c.type)) for c in table.columns], pa.array([], pa.int8())), []
    try:
        return _decode(definition, [entry.encoded for entry in entries], values)
    except JobError as error:
        error.at = f"table {table.id}, {error.at}" if error.at else f"table {table.id}"
        raise
    except (ValueError, IndexError, struct.error, zlib.error) as error:
        raise JobError(
            f"the binary log's rows cannot be read by the table's definition: {error}",
            at=f"table {table.id}",
            fix="if the table was altered with sql_log_bin = 0, take a new snapshot of it",
        ) from None


def _decode(definition: Definition, parts: list[images.Images], values: Values) -> tuple[Batch, list[int]]:
    notes, runs, counts = Notes.of(definition), [], list[int]()
    width = len(definition.ids) + 2 * notes.has_hidden_period
    for layout, run in groupby(parts, attrgetter("layout")):  # A new index can add a hidden column.
        check(layout, definition, "")
        own_columns, own_counts = images.split(layout, list(run))
        runs.append(own_columns[:width])
        counts += own_counts
    raw = runs[0] if len(runs) == 1 else [pa.concat_arrays(pieces) for pieces in zip(*runs, strict=True)]
    kinds = b"".join([part.kinds * (count // len(part.kinds)) for part, count in zip(parts, counts, strict=True)])
    if notes.has_hidden_period or notes.row_end:
        is_current = pc.is_in(raw[definition.ids.index(notes.row_end) if notes.row_end else -1], _ENDS_OF_TIME)
        raw = [column.filter(is_current) for column in raw]
        kinds, counts = _without_history(kinds, counts, is_current.to_pylist())
    columns = [
        values.of(own, column, partial(notes.members_of, number, column))
        for own, (number, column) in zip(raw, definition.columns.items(), strict=False)
    ]
    kind_array = pa.Array.from_buffers(pa.int8(), len(kinds), [None, pa.py_buffer(kinds)])
    return Batch.of(definition.table, columns, kind_array), counts


def _without_history(kinds: bytes, counts: list[int], is_current: list[bool]) -> tuple[bytes, list[int]]:
    """A system-versioned table logs its old rows too, and a delete as an update that ends the row's period."""
    kept = bytearray()
    for row, kind in enumerate(kinds):
        if kind == RowKind.UPDATE_BEFORE and not is_current[row + 1]:
            kind = RowKind.DELETE
        elif kind == RowKind.UPDATE_AFTER and not is_current[row - 1]:
            kind = RowKind.INSERT
        if is_current[row]:
            kept.append(kind)
    return bytes(kept), [sum(is_current[start:end]) for start, end in pairwise(accumulate(counts, initial=0))]
