"""Brings batches to the usual size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from qanat.connectors.formats.contract import BadRecord
from qanat.data.batch import BATCH_BYTES

_MOST_ROWS = 1 << 17
_MOST_HELD = 1024
"""A batch of one row takes far more memory than its size says."""


def rows_in_a_batch(bytes_per_row: float) -> int:
    return max(1, min(int(BATCH_BYTES / max(bytes_per_row, 1)), _MOST_ROWS))


def evened(batches: Iterable[pa.RecordBatch | BadRecord]) -> Iterator[pa.RecordBatch | BadRecord]:
    """Small batches joined, and large ones cut. A bad record overtakes the rows that are held."""
    held: list[pa.RecordBatch] = []
    held_bytes = 0
    for rows in batches:
        if isinstance(rows, BadRecord):
            yield rows
            continue
        size = rows.nbytes
        if held and (held_bytes + size > 1.5 * BATCH_BYTES or rows.schema != held[0].schema or len(held) == _MOST_HELD):
            yield from _cut(held, held_bytes)
            held, held_bytes = [], 0
        held.append(rows)
        held_bytes += size
    yield from _cut(held, held_bytes)


def _cut(batches: Sequence[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    if not (count := sum(map(len, batches))):
        return
    rows = batches[0] if len(batches) == 1 else pa.concat_batches(batches)
    step = count if size <= 2 * BATCH_BYTES else rows_in_a_batch(size / count)
    for start in range(0, count, step):
        yield rows.slice(start, step)
