"""Mirrors deletes: a sink is shown the rows that the source still has, and deletes the others."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from qanat.connectors.contract import Reject, Standing
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.plan.model import Plugin
from qanat.runtime import cursors
from qanat.runtime.channel import Announce
from qanat.runtime.context import AttemptContext
from qanat.runtime.lineup import Lineup

log = logging.getLogger(__name__)


class _UnknownKey(Exception):
    """A transform refuses a row, so nothing tells its older copy in the target from a deleted row."""

    def __init__(self, table: Table, reject: Reject) -> None:
        self.table = table
        self.reason = reject.reason


class Deletes:
    def __init__(
        self, context: AttemptContext, lineup: Lineup, sink: Plugin, standings: Mapping[str, Standing]
    ) -> None:
        self._context = context
        self._flow = lineup.flow
        self._described = {(source, table.id): table for source, its in lineup.described.items() for table in its}
        self._sink = sink
        self._standings = standings

    def mirror(self, tables: Sequence[Table]) -> None:
        context = self._context
        sink = context.connectors.sinks[self._sink.id]
        while tables:
            try:
                with context.using(self._sink) as fence:
                    deleted = sink.keep_only(tables, self._present(tables), fence)
            except _UnknownKey as unknown:
                cause = f"a transform refuses one of its rows ({unknown.reason})"
                log.warning("table %s: deletes are not mirrored while %s", unknown.table.id, cause)
                spared = sink.destination_of(unknown.table)
                tables = [table for table in tables if sink.destination_of(table) != spared]
                continue
            for target, count in deleted.items():
                if count:
                    log.info("deleted from %s the rows that the source has lost: %d", target, count)
            if total := sum(deleted.values()):
                context.link.ask(Announce(f"Deleted the rows that the source has lost: {total:,}"))
            return

    def _present(self, tables: Sequence[Table]) -> Iterator[Batch]:
        sources = {source.id: source for source in self._context.pipeline.sources}
        feeder, *others = self._sink.inputs
        if feeder in sources and not others:  # Then the keys will do, and one connection reads them all.
            keys = [replace(t, columns=tuple(map(t.column, self._standings[t.id].key)), keys=()) for t in tables]
            yield from self._read(sources[feeder], keys)
            return
        for table in tables:
            for source_id, table_id in sorted(self._flow.feeding(self._sink.id, table.id)):
                for batch in self._read(sources[source_id], [self._described[source_id, table_id]]):
                    yield from self._transformed(sources[source_id], batch, table)

    def _read(self, source: Plugin, tables: Sequence[Table]) -> Iterator[Batch]:
        with self._context.using(source) as fence:
            for batch in cursors.incremental(self._context, source).present_rows(tables, fence):
                self._context.progress()
                yield batch

    def _transformed(self, source: Plugin, batch: Batch, table: Table) -> Iterator[Batch]:
        def give_up(_: Plugin, reject: Reject) -> None:
            raise _UnknownKey(table, reject)

        set_aside = give_up if self._context.plan.settings.rejects_place else None
        for sink, rows in self._flow.route(source, batch, self._context.calling, set_aside):
            if sink.id == self._sink.id and rows.table.id == table.id:
                yield rows
