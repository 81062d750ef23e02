"""Reads a share: some shards, one after another."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.contract import Event, Mark, Reader
from qanat.connectors.elasticsearch.client.cluster import Cluster
from qanat.connectors.elasticsearch.source.hits import Hits
from qanat.connectors.elasticsearch.source.options import ElasticsearchSourceOptions
from qanat.connectors.elasticsearch.source.rows import Rows
from qanat.connectors.elasticsearch.source.scroll import START, Scroll
from qanat.connectors.options import SourceSetting
from qanat.data.batch import BATCH_BYTES
from qanat.data.table import Table
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError, concerning
from qanat.model.json import Json


@dataclass(frozen=True)
class Shard:
    """Stored, as part of a share's work."""

    table: str
    index: str
    uuid: str
    number: int
    filter: Json = None
    """Of the alias through which it was found."""


class ShardReader(Reader):
    """A position is how many shards are `done`, and the sequence number `after` which the next goes on."""

    def __init__(
        self,
        options: ElasticsearchSourceOptions,
        setting: SourceSetting,
        tables: Sequence[Table],
        shards: Sequence[Shard],
        position: Json,
    ) -> None:
        self._entries = {str(entry.path): entry for entry in options.entries()}
        self._setting = setting
        self._tables = {table.id: table for table in tables}
        self._cluster = Cluster(options)
        self._events = self._read(shards, **(position or {"done": 0, "after": START}))

    def __iter__(self) -> Iterator[Event]:
        return self._events

    def close(self) -> None:
        self._events.close()
        self._cluster.close()

    def _read(self, shards: Sequence[Shard], done: int, after: int) -> Generator[Event]:
        if done == len(shards):
            yield Mark({"done": done, "after": START})
        for number, shard in enumerate(shards[done:], done):
            if shard.table not in self._setting.failed_tables:
                with concerning(shard.table):
                    yield from self._read_shard(shard, number, after if number == done else START)
            yield Mark({"done": number + 1, "after": START})

    def _read_shard(self, shard: Shard, done: int, after: int) -> Iterator[Event]:
        entry, table, setting = self._entries[shard.table], self._tables[shard.table], self._setting
        index = next((each for each in self._cluster.indexes(shard.index) if each.uuid == shard.uuid), None)
        if index is None:
            cause = "it has been deleted or made again since the job started"
            raise JobError(cause, at=f"index {shard.index}", fix="start a new job")
        rows = Rows(table, index, sets_rows_aside=setting.sets_rows_aside)
        queries = [query for query in (entry.query, shard.filter) if query]
        scroll = Scroll(self._cluster, index, shard.number, queries, entry.scroll_time)
        least_row_bytes = sum(_least_bytes(column.type) for column in table.columns)
        for page in scroll.pages(after, min(entry.scroll_size, setting.rows_per_mark or entry.scroll_size)):
            for hits in _batches(page, least_row_bytes):
                yield from rows.read(hits)
                yield Mark({"done": done, "after": hits.last_sequence_number})
            if shard.table in setting.failed_tables:
                return


def _least_bytes(type_: DataType) -> int:
    """A column takes room even in the rows that lack it, and an index may have thousands."""
    return sum(map(_least_bytes, type_.children)) if type_.kind is Kind.ROW else 8


def _batches(page: Hits, least_row_bytes: int) -> Iterator[Hits]:
    sizes = pc.add(pc.binary_length(page.sources).cast(pa.int64()), least_row_bytes)
    ends, start = pc.cumulative_sum(sizes), 0
    while start < len(page):
        limit = BATCH_BYTES + (ends[start - 1].as_py() if start else 0)
        end = max(bisect_right(ends, limit, start, key=lambda size: size.as_py()), start + 1)
        yield page[start:end]
        start = end
