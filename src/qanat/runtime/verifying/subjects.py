"""Which targets of a pipeline are compared, and the sources' rows that should be in each."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from qanat.connectors.contract import Pace, Reject, Source
from qanat.connectors.failed_tables import FailedTables
from qanat.connectors.readback import Copy, ReadBack
from qanat.data import changes
from qanat.data.batch import Batch
from qanat.data.table import Table, TablePath
from qanat.model.errors import JobError
from qanat.plan.model import Pipeline, Plugin, Settings
from qanat.plan.plugins import sink_options, source_options
from qanat.runtime.connectors import blaming, setting_of
from qanat.runtime.flow import Flow, Origin
from qanat.runtime.host import Host
from qanat.runtime.pacing import Throttle
from qanat.runtime.read_ahead import ReadAhead

_A_SOURCE_AND_A_SINK = 2


@dataclass(frozen=True, eq=False)
class Subject:
    number: int
    sink: Plugin
    back: ReadBack
    copy: Copy
    origins: frozenset[Origin]
    mirrors_deletes: bool
    """The job deletes from it the rows that its sources no longer have."""
    is_followed: bool
    """A log may be writing to it."""
    has_cursor: bool
    is_direct: bool
    """Its source's rows come as they were sent, and go nowhere else."""


class Sources:
    """A pipeline's sources as they stand, whatever a cursor or a log has reached. None is told of any progress."""

    def __init__(self, pipeline: Pipeline, settings: Settings, host: Host, failed: Collection[Origin] = ()) -> None:
        self._pipeline = pipeline
        self._settings = settings
        self._host = host
        self._failed = failed
        self._sources: dict[str, Source] = {}
        self._flow = Flow(
            pipeline, {plugin.id: self._describe(plugin) for plugin in pipeline.sources}, may_run_code=True
        )
        self._paths = {(p.id, table.id): table.path for p in pipeline.sources for table in self._flow.tables[p.id]}

    def paths(self) -> list[TablePath]:
        return [path for sink in self._pipeline.sinks for t in self._compared(sink) for path in self._names_of(sink, t)]

    def subjects(self, is_chosen: Callable[[TablePath], bool], keep: Callable[[ReadBack], object]) -> list[Subject]:
        """A chosen table brings all that share its target. `keep` is given what must be closed afterwards."""
        subjects: list[Subject] = []
        options = {plugin.id: source_options(plugin) for plugin in self._pipeline.sources}
        mirrors = {source for source, its in options.items() if its.deletes_what_it_lacks()}
        logs = {source for source, its in options.items() if its.follows_changes()}
        is_direct = len(self._pipeline.plugins) == _A_SOURCE_AND_A_SINK
        for plugin in self._pipeline.sinks:
            sink, tables = sink_options(plugin).build(), self._compared(plugin)
            with blaming(plugin):
                places = {table.id: sink.destination_of(table) for table in tables}
                wanted = {places[t.id] for t in tables if any(map(is_chosen, self._names_of(plugin, t)))}
                wanted -= {
                    places[t.id] for t in tables if not self._flow.feeding(plugin.id, t.id).isdisjoint(self._failed)
                }
                if not wanted:
                    continue
                keep(back := sink.read_back([table for table in tables if places[table.id] in wanted]))
            self._host.progress()
            for copy in back.copies:
                origins = frozenset(origin for each in copy.table_ids for origin in self._flow.feeding(plugin.id, each))
                feeders = {source for source, _ in origins}
                is_mirror, is_followed = feeders <= mirrors, bool(feeders & logs)
                has_cursor = any(options[source].is_incremental() for source in feeders)
                subjects.append(
                    Subject(len(subjects), plugin, back, copy, origins, is_mirror, is_followed, has_cursor, is_direct)
                )
        return subjects

    def rows(self, subjects: Sequence[Subject], set_aside: Counter[Origin]) -> Generator[tuple[Subject, Batch] | None]:
        """What the transforms make of the rows. None comes whenever a source is heard from, or silent for a while."""
        by_table = {(each.sink.id, table_id): each for each in subjects for table_id in each.copy.table_ids}
        origins = {origin for subject in subjects for origin in subject.origins}
        for source in self._pipeline.sources:
            tables = [table for table in self._flow.tables[source.id] if (source.id, table.id) in origins]
            with closing(self._events(source, tables)) as events:
                for event in events:
                    yield None
                    if isinstance(event, Reject):
                        set_aside[source.id, event.table_id] += 1
                    elif isinstance(event, Batch) and len(event) and (source.id, event.table.id) in origins:
                        for sink, batch in self._routed(source, event, set_aside):
                            if subject := by_table.get((sink.id, batch.table.id)):
                                yield subject, _as_plain_rows(batch)

    def _describe(self, plugin: Plugin) -> Sequence[Table]:
        failed = FailedTables(is_allowed=bool(self._failed))
        setting = replace(setting_of(plugin, self._pipeline, self._settings), failed_tables=failed, snapshots=())
        with blaming(plugin), self._host.using(plugin, "describing its tables") as fence:
            source = self._sources[plugin.id] = source_options(plugin).as_it_stands().build(setting)
            tables = source.describe(fence)
            for table_id, error in failed.errors.items():
                if (plugin.id, table_id) not in self._failed:
                    raise JobError(error)
        failed.is_allowed = False  # A table that went unread would pass for an empty one.
        self._host.progress()
        return tables

    def _compared(self, sink: Plugin) -> list[Table]:
        """Not a table of errors, whose rows tell of each run."""
        return [table for table in self._flow.tables[sink.id] if self._flow.mirrored[sink.id, table.id]]

    def _names_of(self, sink: Plugin, table: Table) -> list[TablePath]:
        return [table.path, *(self._paths[origin] for origin in self._flow.feeding(sink.id, table.id))]

    def _events(self, plugin: Plugin, tables: Sequence[Table]) -> Generator[object]:
        source, throttle = self._sources[plugin.id], Throttle(self._settings, time.monotonic())
        with self._host.using(plugin, "reading rows to compare") as fence:
            with blaming(plugin):
                shares = source.divide(tables, Pace(readers=1), fence) if tables else ()
            for share in shares:
                with blaming(plugin):
                    reader = source.open(tables, share.work, None, fence)
                with closing(ReadAhead(reader, plugin)) as events:
                    for event in events:
                        self._host.heard(has_progressed=event is not None)
                        if isinstance(event, Batch):
                            self._host.sleep(throttle.delay(event, time.monotonic()))
                        yield event

    def _routed(self, source: Plugin, batch: Batch, set_aside: Counter[Origin]) -> Iterator[tuple[Plugin, Batch]]:
        def count(*_: object) -> None:
            set_aside[source.id, batch.table.id] += 1

        return self._flow.route(source, batch, lambda p, _: blaming(p), count if self._settings.rejects_place else None)


def _as_plain_rows(batch: Batch) -> Batch:
    if batch.kinds is not None and changes.is_removal(batch.kinds).true_count:
        raise JobError(
            "updates or deletes reach its sink, and only plain rows can be compared", at=f"table {batch.table.id}"
        )
    return batch
