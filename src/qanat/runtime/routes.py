"""A task's flow, bound again whenever its source's tables change, and what such a change means for each sink."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace

from qanat.connectors.contract import SchemaChange
from qanat.data.table_changes import ChangeKind, TableChange, can_be_joined, carried
from qanat.model.errors import JobError
from qanat.model.json import Json
from qanat.plan.model import Plugin
from qanat.plan.prepared import Prepared
from qanat.runtime.context import AttemptContext
from qanat.runtime.flow import Flow

log = logging.getLogger(__name__)


def naming_the_change(error: JobError, change: TableChange) -> JobError:
    error.cause = f"in {change.table.id} {change}, and that cannot be applied: {error.cause}"
    return error


def prepared_flow(context: AttemptContext, prepared: Prepared) -> Flow:
    described = {
        source.id: prepared.flowing(source.id, prepared.tables[source.id]) for source in context.pipeline.sources
    }
    return Flow(context.pipeline, described, may_run_code=True)


class Routes:
    def __init__(self, context: AttemptContext, prepared: Prepared, source: Plugin, work: Json) -> None:
        self._context = context
        self._prepared = prepared
        self._source = source
        self._work = work
        self._held: list[TableChange] = []
        self.misfit: JobError | None = None
        """Why the changes that are held do not fit the transforms. Meanwhile no row or checkpoint may pass."""
        self.flow = prepared_flow(context, prepared)
        for transform in context.pipeline.transforms:
            if self.flow.tables[transform.id] != prepared.tables[transform.id]:
                raise JobError(
                    "it now gives other columns than it did when this run began",
                    at=f"{transform.at}: {transform.label}",
                    fix="undo the change to its code, or start a new run",
                )
        self.go_to(context.assignment.checkpoint.position)

    def go_to(self, position: Json) -> bool:
        """Whether the tables are others there."""
        source_id, prepared = self._source.id, self._prepared
        source = self._context.connectors.sources[source_id]
        tables = prepared.flowing(source_id, source.tables_at(prepared.tables[source_id], self._work, position))
        if tables == self.flow.tables[source_id]:
            return False
        self.flow = Flow(self._context.pipeline, self.flow.tables | {source_id: tables}, may_run_code=True)
        return True

    def apply(self, event: SchemaChange) -> dict[str, list[TableChange]] | None:
        """Goes past it. Returns what each sink must do, by its id; or None if it is held for later changes."""
        earlier, held = self.flow, [*self._held, event.change]
        try:
            self.go_to(event.position)
        except JobError as error:  # Tables that are merged differ until each has had its change.
            self._held, self.misfit = held, self.misfit or naming_the_change(error, event.change)
            return None
        if self.misfit and not can_be_joined(held):
            raise self.misfit
        self._held, self.misfit = [], None
        of_columns = [change for change in held if not change.kind.empties]
        changes: dict[str, list[TableChange]] = {}
        for sink in self._context.pipeline.sinks_of(self._source):
            before, steps = {table.id: table for table in earlier.tables[sink.id]}, changes.setdefault(sink.id, [])
            for table in self.flow.tables[sink.id]:
                if table != before.get(table.id):
                    steps += carried(of_columns, before.get(table.id), table)
            steps += (each for change in held if change.kind.empties for each in self._emptyings(change, sink))
        return changes

    def _emptyings(self, change: TableChange, sink: Plugin) -> Iterator[TableChange]:
        own = (self._source.id, change.table.id)
        for table in self.flow.tables[sink.id]:
            mirrored = self.flow.mirrored[sink.id, table.id]
            if mirrored == {own}:
                yield replace(change, table=table)
            elif own in mirrored and change.kind is ChangeKind.TRUNCATE:
                raise JobError(
                    f"{own[1]} was truncated, and {table.id} also holds the rows of other tables",
                    at=f"{sink.at}: {sink.label}",
                    fix=f"delete its rows there, and go on with: qanat resume ID --snapshot {change.table.id}",
                )
            elif own in mirrored:
                log.warning("%s also holds other tables' rows, so it keeps any that %s has lost", table.id, own[1])
