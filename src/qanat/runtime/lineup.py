"""The tables that a pipeline is preparing. If the job allows it, one that fails drops out, and the rest go on."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from qanat.connectors.contract import Pace
from qanat.data.table import Table
from qanat.model.errors import JobError
from qanat.model.masking import Masker
from qanat.plan.model import Plugin
from qanat.runtime import pacing
from qanat.runtime.context import AttemptContext
from qanat.runtime.flow import Flow, Origin
from qanat.runtime.sharers import Sharers
from qanat.runtime.skipping import culprits_of, tables_failed

log = logging.getLogger(__name__)

T = TypeVar("T")


class Lineup:
    flow: Flow

    def __init__(self, context: AttemptContext, described: dict[str, tuple[Table, ...]]) -> None:
        self._context = context
        self._may_skip = context.plan.settings.skips_failed_tables
        self._told_of: set[Origin] | None = None
        self.described = described
        """By source. Splits are made for these, so those that fail later stay among them."""
        self.read_alone: set[str] = set()
        """The sources that get one reader, whatever their parallelism."""
        self._sharers = Sharers(context, described)
        self.bind()

    @property
    def failed(self) -> dict[str, dict[str, str]]:
        mask, failed = Masker(self._context.plan.secrets), self._context.connectors.failed
        return {source: {table: mask(why) for table, why in its.errors.items()} for source, its in failed.items()}

    def bind(self) -> None:
        """The flow, to the tables that are left."""
        failures = {(source, table): why for source, its in self.failed.items() for table, why in its.items()}
        if self._told_of == failures.keys():
            return
        for source, table in sorted(failures.keys() - (self._told_of or set())):
            log.warning("table %s is given up: %s", table, failures[source, table])
        self._told_of = set(failures)
        left = {source: self._left_of(source) for source in self.described}
        if any(not left[source] for source, _ in failures):
            raise tables_failed(failures, "and none is left to copy")
        try:
            self.flow = Flow(self._context.pipeline, left, may_run_code=True)
        except JobError as error:
            if not (self._may_skip and error.table and self._drop_misfits()):
                raise
            self.bind()

    def reorder(self, source: Plugin, table_ids: Sequence[str]) -> None:
        """Before the source is divided. The sinks get the new order too, as they will in each task."""
        by_id = {table.id: table for table in self.described[source.id]}
        if list(by_id) != list(table_ids):
            self.described[source.id] = tuple(by_id[table_id] for table_id in table_ids)
            left = {source_id: self._left_of(source_id) for source_id in self.described}
            self.flow = Flow(self._context.pipeline, left, may_run_code=True)

    def pace_of(self, source: Plugin) -> Pace:
        return pacing.pace_of(self._context.plan.settings, 1 if source.id in self.read_alone else source.parallelism)

    def without_failures(self, step: Callable[[], T]) -> T:
        """Repeats a step that calls the sinks, until it passes."""
        while True:
            try:
                return step()
            except JobError as error:
                if not (self._may_skip and culprits_of(error, self.flow)):
                    raise
                self._drop_with_those_after(error)
                self.bind()

    def spare_shared_targets(self, loses_rows: Callable[[Plugin, Table], bool]) -> None:
        """Gives up the tables for whose sake a target would lose the rows of one that has been given up."""
        flow = None
        while flow is not self.flow:
            flow = self.flow
            for sink in self._context.pipeline.sinks:
                for table, sharer in list(self._sharers.of(sink, flow)):
                    if loses_rows(sink, table):
                        cause = f"its target would lose the rows of {sharer}, so it is left as it is"
                        self._drop(flow.feeding(sink.id, table.id), JobError(cause))
            self.bind()

    def _left_of(self, source_id: str) -> Sequence[Table]:
        return [
            table for table in self.described[source_id] if table.id not in self._context.connectors.failed[source_id]
        ]

    def _drop(self, culprits: Iterable[Origin], error: JobError) -> None:
        for source, table in culprits:
            self._context.connectors.failed[source].errors.setdefault(table, str(error))

    def _drop_misfits(self) -> bool:
        """Whether any table fails in the transforms by itself."""
        has_found = False
        for source in self.described:
            for table in self._left_of(source):
                try:
                    Flow(
                        self._context.pipeline,
                        dict.fromkeys(self.described, ()) | {source: (table,)},
                        may_run_code=True,
                        may_drop_all=True,
                    )
                except JobError as error:
                    self._drop([(source, table.id)] if error.table else (), error)
                    has_found = has_found or bool(error.table)
        return has_found

    def _drop_with_those_after(self, error: JobError) -> None:
        """A sink stops at its first failure. Going on from there keeps many failures from costing their square."""
        context = self._context
        sink = next((each for each in context.pipeline.sinks if each.id == error.plugin), None)
        while culprits := culprits_of(error, self.flow):
            self._drop(culprits, error)
            tables = self.flow.tables[sink.id] if sink else ()
            after = [table.id for table in tables].index(error.table or "") + 1 if sink else 0
            if not (sink and tables[after:]):
                return
            try:
                with context.calling(sink, "checking its tables"):
                    context.connectors.sinks[sink.id].check(tables[after:], sink.may_hold_checkpoint)
                return
            except JobError as later:
                error = later
