"""Gathers the log's entries into one batch for each table, in the log's order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.cdc.log import Begin, Log, Rows
from qanat.connectors.cdc.position import Copy
from qanat.connectors.cdc.snapshot import Snapshots
from qanat.connectors.cdc.tables import Tables
from qanat.connectors.jdbc.endpoint import naming
from qanat.data.batch import BATCH_BYTES, Batch
from qanat.data.kinds import RowKind


class Gathering:
    def __init__(self, log: Log[Any], snapshots: Snapshots, tables: Tables, most_rows: int | None) -> None:
        self._log = log
        self._snapshots = snapshots
        self._tables = tables
        self._most_rows = most_rows or BATCH_BYTES
        self._waiting: dict[str, tuple[list[Rows], list[Begin]]] = {}
        self._bytes = self._rows = 0

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, entry: Rows, begin: Begin) -> bool:
        """Whether that makes a batch's worth."""
        if (waiting := self._waiting.get(entry.table_id)) is None:
            waiting = self._waiting[entry.table_id] = ([], [])
        waiting[0].append(entry)
        waiting[1].append(begin)
        self._bytes += entry.size
        self._rows += entry.least_rows
        return self._bytes >= BATCH_BYTES or self._rows >= self._most_rows

    def drain(self) -> Iterator[Batch]:
        waiting, self._waiting, self._bytes, self._rows = self._waiting, {}, 0, 0
        for table_id, (entries, begins) in waiting.items():
            tracked = self._tables[table_id]
            with naming(table_id):
                batch, sizes = self._log.decode(tracked.definition, entries)
                batch.stamps = _stamps(begins, sizes)
                if tracked.copy and tracked.copy.is_exact:
                    splits = self._snapshots.splits_of(tracked.definition, tracked.copy.cut, batch)
                    each_begin = chain.from_iterable(map(repeat, begins, sizes))
                    batch = _only(batch, self._are_news(tracked.copy, splits, each_begin))
                yield self._tables.showing(table_id)(batch)

    def _are_news(self, copy: Copy, splits: Sequence[int], begins: Iterator[Begin]) -> list[bool]:
        """A split that is unread will be read with every change so far."""
        unread, holds = set(copy.unread), self._log.holds
        return [
            split not in unread and not (split in copy.views and holds(copy.views[split], begin.transaction))
            for split, begin in zip(splits, begins, strict=True)
        ]


def _stamps(begins: Sequence[Begin], sizes: Sequence[int]) -> pa.RecordBatch:
    pairs = [(round(begin.time * 1000), size) for begin, size in zip(begins, sizes, strict=True) if size]
    ends = pc.cumulative_sum(pa.array([size for _, size in pairs], pa.int32()))
    times = pa.RunEndEncodedArray.from_arrays(ends, pa.array([time for time, _ in pairs], pa.int64()))
    return pa.RecordBatch.from_arrays([pc.run_end_decode(times)], names=["EventTime"])


def _only(batch: Batch, is_kept: list[bool]) -> Batch:
    """An update that moves a row between splits may lose one half. The other is then a delete or an insert."""
    if batch.kinds is not None:
        kinds = batch.kinds.to_pylist()
        for row, kind in enumerate(kinds):
            if kind == RowKind.UPDATE_BEFORE and is_kept[row] != is_kept[row + 1]:
                kinds[row : row + 2] = RowKind.DELETE.value, RowKind.INSERT.value
        batch.kinds = pa.array(kinds, pa.int8())
    return batch.filter(pa.array(is_kept, pa.bool_()))
