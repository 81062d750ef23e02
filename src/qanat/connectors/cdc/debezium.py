"""`format = COMPATIBLE_DEBEZIUM_JSON`: every table's changes as one table of Debezium's messages."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from qanat.connectors.cdc.envelopes import MESSAGES, Envelopes
from qanat.connectors.cdc.options import CaptureOptions
from qanat.connectors.contract import Activity, Event, Fence, Mark, Pace, Reader, SchemaChange, Share, Source
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.data.table_changes import ChangeKind
from qanat.model.json import Json

log = logging.getLogger(__name__)


class DebeziumSource(Source):
    """A capture source reads by its own work, and so needs none of the tables that were described."""

    def __init__(self, source: Source, options: CaptureOptions) -> None:
        self._source = source
        self._options = options

    def describe(self, fence: Fence | None = None) -> Sequence[Table]:
        origins = tuple(origin for table in self._source.describe(fence) for origin in table.read_from)
        return [replace(MESSAGES, origins=origins)]

    def divide(self, tables: Sequence[Table], pace: Pace, fence: Fence) -> Sequence[Share]:
        return self._source.divide((), pace, fence)

    def open(self, tables: Sequence[Table], work: Json, after: Json, fence: Fence) -> Reader:
        return _MessageReader(self._source.open((), work, after, fence), tables[0], self._options)

    def take_over(self, work: Json, positions: Sequence[Json]) -> Json:
        return self._source.take_over(work, positions)

    def give_up(self) -> list[str]:
        return self._source.give_up()

    def activity(self, fence: Fence) -> Activity | None:
        return self._source.activity(fence)

    def end_connections(self, fence: Fence) -> None:
        self._source.end_connections(fence)


class _MessageReader(Reader):
    def __init__(self, reader: Reader, messages: Table, options: CaptureOptions) -> None:
        self._reader = reader
        self._messages = messages
        self._options = options

    def __iter__(self) -> Iterator[Event]:
        envelopes: dict[str, Envelopes] = {}
        for event in self._reader:
            if isinstance(event, SchemaChange):
                envelopes.pop(event.change.table.id, None)
                if event.change.kind is ChangeKind.TRUNCATE:
                    log.warning("table %s was truncated, and no message says so", event.change.table.id)
                yield Mark(event.position)
            elif not isinstance(event, Batch):
                yield event
            elif len(event):
                if event.table.id not in envelopes:
                    envelopes[event.table.id] = Envelopes(event.table, self._options.product, self._options.debezium)
                yield envelopes[event.table.id].around(event, self._messages)

    def acknowledge(self, position: Json) -> None:
        self._reader.acknowledge(position)

    def close(self) -> None:
        self._reader.close()
