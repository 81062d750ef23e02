"""Takes each source's first rows through the transforms, and asks each sink what it would create."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

import pyarrow as pa

from qanat.connectors.contract import Reject
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.data.batch import Batch
from qanat.data.json_values import to_values, write_text
from qanat.data.table import Table, TablePath
from qanat.data.types import DataType
from qanat.model.errors import QanatError
from qanat.model.masking import Masker
from qanat.plan.model import Pipeline, Plugin, Settings
from qanat.plan.plugins import sink_options
from qanat.runtime.connectors import blaming, setting_of
from qanat.runtime.flow import Flow
from qanat.runtime.host import Host
from qanat.runtime.previewing.heads import Head, heads_of
from qanat.runtime.previewing.shapes import SinkPreview, TablePreview

log = logging.getLogger(__name__)

_MOST_ROWS_READ = 100_000
"""Of one table, in search of rows that the transforms let through."""
_READ_SECONDS = 5
_CONNECT_SECONDS = 5

Arrival = tuple[str, str]
"""The ids of a sink, and of a table that reaches it."""


class Sample:
    """Of one pipeline. It runs the job's own Python code, if there is any."""

    def __init__(self, pipeline: Pipeline, settings: Settings, count: int, host: Host) -> None:
        self._pipeline = pipeline
        self._count = count
        self._host = host
        self._sets_rows_aside = settings.rejects_place is not None
        most_rows = max(_MOST_ROWS_READ, count) if pipeline.transforms else count
        self._heads: dict[str, list[Head]] = {}
        for source in pipeline.sources:
            with host.using(source, "describing its tables"):
                self._heads[source.id] = heads_of(source, setting_of(source, pipeline, settings), most_rows)
        described = {key: [table for head in heads for table in head.tables] for key, heads in self._heads.items()}
        self._paths = {(key, table.id): table.path for key, tables in described.items() for table in tables}
        self._flow = Flow(pipeline, described, may_run_code=True)
        self._flow.log_warnings()
        self._rows: dict[Arrival, list[list[str | None]]] = {}

    def chosen(self, is_wanted: Callable[[TablePath], bool]) -> dict[Arrival, Table]:
        """A table goes by the name that its sink sees, and by those that it had in the sources."""
        return {
            (sink.id, table.id): table
            for sink in self._pipeline.sinks
            for table in self._flow.tables[sink.id]
            for path in (table.path, *map(self._paths.__getitem__, self._flow.feeding(sink.id, table.id)))
            if is_wanted(path)
        }

    def take(self, chosen: Mapping[Arrival, Table], mask: Masker) -> list[SinkPreview]:
        self._rows = {arrival: [] for arrival in chosen}
        feeding = {arrival: self._flow.feeding(*arrival) for arrival in chosen}
        for source in self._pipeline.sources:
            for head in self._heads[source.id]:
                origins = {(source.id, table.id) for table in head.tables}
                self._read(source, head, [arrival for arrival in chosen if not origins.isdisjoint(feeding[arrival])])
        previews = []
        for sink in self._pipeline.sinks:
            if tables := [table for (sink_id, _), table in chosen.items() if sink_id == sink.id]:
                shown = [_table_preview(table, self._rows[sink.id, table.id], mask) for table in tables]
                with self._host.using(sink, "looking at its targets"):
                    previews.append(_sink_preview(sink, tables, shown, mask))
        return previews

    def _read(self, source: Plugin, head: Head, fed: Sequence[Arrival]) -> None:
        def is_done() -> bool:
            return all(len(self._rows[arrival]) >= self._count for arrival in fed)

        if is_done():
            return
        deadline = time.monotonic() + _READ_SECONDS
        with self._host.using(source, "reading") as fence, closing(head.events(fence)) as events:
            for event in events:
                self._host.heard(has_progressed=event is not None)
                if isinstance(event, Reject):
                    _tell_of_reject(source, event)
                # In growing pieces: a bad row or a slow transform further on is no business of a preview.
                start, size = 0, self._count
                while isinstance(event, Batch) and start < len(event) and not is_done():
                    self._route(source, event.slice(start, size))
                    start, size = start + size, size * 2
                if is_done():
                    return
                if time.monotonic() > deadline:
                    log.warning("%s: stopped looking for more rows after %d s", source.label, _READ_SECONDS)
                    return

    def _route(self, source: Plugin, batch: Batch) -> None:
        set_aside = _tell_of_reject if self._sets_rows_aside else None
        for sink, arrived in self._flow.route(source, batch, lambda plugin, _: blaming(plugin), set_aside):
            if (rows := self._rows.get((sink.id, arrived.table.id))) is not None:
                first = arrived.rows.slice(0, self._count - len(rows))
                types = [column.type for column in arrived.table.columns]
                rows += map(list, zip(*map(_texts, first.columns, types), strict=True))


def _tell_of_reject(plugin: Plugin, reject: Reject) -> None:
    log.warning("%s: a row would be set aside: %s", plugin.label, reject.reason)


def _texts(values: pa.Array, type_: DataType) -> list[str | None]:
    return [None if value is None else write_text(value, type_) for value in to_values(values)]


def _table_preview(table: Table, rows: list[list[str | None]], mask: Masker) -> TablePreview:
    return {
        "table": table.id,
        "columns": [{"name": each.name, "type": str(each.type), "nullable": each.nullable} for each in table.columns],
        "key": list(table.unique_keys[0].columns) if table.unique_keys else [],
        "rows": [[value and mask(value) for value in row] for row in rows],
    }


def _sink_preview(sink: Plugin, tables: Sequence[Table], shown: list[TablePreview], mask: Masker) -> SinkPreview:
    options, statements, problem = sink_options(sink), [], None
    if isinstance(options, JdbcSinkOptions):
        options = options.model_copy(update={"connection_check_timeout_sec": _CONNECT_SECONDS})
    try:
        statements = list(map(mask, options.build().statements(tables)))
    except QanatError as error:
        problem = mask(str(error))
    target = mask(options.summary())
    return {"sink": sink.label, "target": target, "tables": shown, "statements": statements, "problem": problem}
