"""A pipeline's transforms, bound to its tables: which tables reach each plugin, and where a batch goes."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from qanat.connectors.contract import Reject
from qanat.connectors.sifting import sifted
from qanat.data.batch import Batch
from qanat.data.merging import merged, row_type
from qanat.data.table import Table
from qanat.model.errors import JobError, concerning
from qanat.plan.model import Pipeline, Plugin, Role
from qanat.plan.plugins import TableRules, runs_users_code
from qanat.runtime.connectors import blaming
from qanat.transforms.contract import Step
from qanat.transforms.steps import passing, under

log = logging.getLogger(__name__)

Calling = Callable[[Plugin, str], AbstractContextManager[None]]
SetAside = Callable[[Plugin, Reject], None]
Origin = tuple[str, str]
"""The ids of a source and of one of its tables."""
Lineage = dict[str, set[Origin]]
"""By table id."""


class Flow:
    def __init__(
        self,
        pipeline: Pipeline,
        described: Mapping[str, Sequence[Table]],
        *,
        may_run_code: bool,
        may_drop_all: bool = False,
    ) -> None:
        """What follows a source that is not `described`, or users' code that may not run, is left out."""
        self.tables = {source.id: tuple(described[source.id]) for source in pipeline.sources if source.id in described}
        """By plugin id: what each source and transform gives, and each sink gets."""
        self.mirrored = {(source, t.id): {(source, t.id)} for source, tables in self.tables.items() for t in tables}
        """By plugin and table id: the sources' tables whose present rows it holds, rather than their history."""
        self._fed_by = {place: set(origins) for place, origins in self.mirrored.items()}
        self._arriving: dict[str, Lineage] = {}
        self.warnings: list[tuple[Plugin, str]] = []
        self._must_deliver = any(self.tables.values()) and not may_drop_all
        self._readers: dict[str, list[Plugin]] = defaultdict(list)
        self._unions: dict[str, Table] = {}
        self._steps: dict[tuple[str, str], Step] = {}
        self._outputs: dict[tuple[str, str], Table] = {}
        for plugin in (*pipeline.transforms, *pipeline.sinks):
            if all(feeder in self.tables for feeder in plugin.inputs):
                with blaming(plugin):
                    self._add(plugin, may_run_code)

    def log_warnings(self) -> None:
        """Of rules that meet no table, and of keys that no sink can use any more."""
        for plugin, cause in self.warnings:
            log.warning("%s: %s: %s", plugin.at, plugin.label, cause)

    def feeding(self, plugin_id: str, table_id: str) -> set[Origin]:
        """The sources' tables whose rows are in a table that a source gives, or that another plugin gets."""
        return self._arriving[plugin_id][table_id] if plugin_id in self._arriving else {(plugin_id, table_id)}

    def route(
        self, source: Plugin, batch: Batch, calling: Calling, set_aside: SetAside | None = None
    ) -> Iterator[tuple[Plugin, Batch]]:
        """What each sink gets of a batch. Depth first, so that one batch of each transform is held at a time."""
        pending = [self._handed_on(source, batch)]
        while pending:
            if (arrival := next(pending[-1], None)) is None:
                pending.pop()
            elif arrival[0].role is Role.SINK:
                yield arrival
            else:
                pending.append(self._transformed(*arrival, calling, set_aside))

    def _handed_on(self, feeder: Plugin, batch: Batch) -> Iterator[tuple[Plugin, Batch]]:
        for reader in self._readers[feeder.id]:
            yield reader, under(self._unions.get(reader.id, batch.table), batch)

    def _transformed(
        self, transform: Plugin, batch: Batch, calling: Calling, set_aside: SetAside | None
    ) -> Iterator[tuple[Plugin, Batch]]:
        results = _results(self._steps[transform.id, batch.table.id], batch, sifts=set_aside is not None)
        while True:
            with calling(transform, f"working on {batch.table.id}"), concerning(batch.table.id):
                result = next(results, None)
            if result is None:
                return
            if isinstance(result, Reject):
                assert set_aside
                set_aside(transform, result)
            elif len(result):
                yield from self._handed_on(transform, under(self._outputs[transform.id, result.table.id], result))

    def _add(self, plugin: Plugin, may_run_code: bool) -> None:
        tables = _union({feeder: self.tables[feeder] for feeder in plugin.inputs if self.tables[feeder]})
        if len(plugin.inputs) > 1 and len(tables) == 1:
            self._unions[plugin.id] = tables[0]
            self._note_lost_key(plugin, [table for feeder in plugin.inputs for table in self.tables[feeder]], tables[0])
        mirrored, fed_by = self._gathered(plugin, self.mirrored), self._gathered(plugin, self._fed_by)
        self._arriving[plugin.id] = fed_by
        if plugin.role is Role.SINK and self._must_deliver and not tables:
            fix = "check the patterns of the TableFilter before it: each must match the whole of its name"
            raise JobError("no table reaches it, because every one is dropped on the way", fix=fix)
        if plugin.role is Role.TRANSFORM:
            if runs_users_code(plugin) and not may_run_code:
                return
            rules = TableRules(plugin)
            self.warnings += ((plugin, cause) for cause in rules.unused_among([table.id for table in tables]))
            tables = self._bind(plugin, rules, tables)
            # Any further table is for rejects.
            mirrored = self._carried_through(plugin, mirrored, lambda s: () if s.keeps_history else s.tables[:1])
            fed_by = self._carried_through(plugin, fed_by, lambda step: step.tables)
        self.mirrored |= {(plugin.id, table.id): mirrored[table.id] for table in tables}
        self._fed_by |= {(plugin.id, table.id): fed_by[table.id] for table in tables}
        self.tables[plugin.id] = tables
        for feeder in plugin.inputs:
            self._readers[feeder].append(plugin)

    def _bind(self, transform: Plugin, rules: TableRules, tables: Sequence[Table]) -> tuple[Table, ...]:
        by_id: dict[str, dict[str, Table]] = defaultdict(dict)
        for table in tables:
            options = rules.options_for(table.id)
            with concerning(table.id):
                step = options.bind(table) if options else passing(table)
            self._steps[transform.id, table.id] = step
            for output in step.tables:
                by_id[output.id][table.id] = replace(output, origins=table.read_from) if options else output
        inputs = {table.id: table for table in tables}
        for output_id, alike in by_id.items():
            if len(alike) > 1 and rules.keeps_tables_apart:
                first, second, *_ = alike
                fix = "give them different names, or join them with TableMerge"
                raise JobError(f"the tables {first} and {second} would both be named {output_id}", fix=fix)
            _require_like_columns(alike, f"the tables that become {output_id}")
            output = self._outputs[transform.id, output_id] = merged(list(alike.values()))
            self._note_lost_key(transform, [inputs[table_id] for table_id in alike], output)
        return tuple(self._outputs[transform.id, output_id] for output_id in by_id)

    def _gathered(self, plugin: Plugin, known: Mapping[tuple[str, str], set[Origin]]) -> Lineage:
        arriving: Lineage = defaultdict(set)
        for feeder in plugin.inputs:
            for table in self.tables[feeder]:
                arriving[self._unions.get(plugin.id, table).id] |= known[feeder, table.id]
        return arriving

    def _carried_through(
        self, transform: Plugin, arriving: Lineage, outputs: Callable[[Step], Sequence[Table]]
    ) -> Lineage:
        leaving: Lineage = defaultdict(set)
        for table_id, origins in arriving.items():
            for output in outputs(self._steps[transform.id, table_id]):
                leaving[output.id] |= origins
        return leaving

    def _note_lost_key(self, plugin: Plugin, inputs: Sequence[Table], output: Table) -> None:
        indexed = {key.columns for key in output.keys}
        lost = next((key for table in inputs for key in table.unique_keys if key.columns in indexed), None)
        if lost and not output.unique_keys:
            cause = f"({', '.join(lost.columns)}) may no longer tell the rows of {output.id} apart"
            self.warnings.append((plugin, f"{cause}, so a sink upserts by it only if its primary_keys says so"))


def _results(step: Step, batch: Batch, *, sifts: bool) -> Iterator[Batch | Reject]:
    if not sifts:
        yield from step.apply(batch)
        return
    # A part's results are held until all of it has passed.
    for result in sifted(batch, lambda part: list(step.apply(part)), JobError):
        yield from [result] if isinstance(result, Reject) else result


def _union(inputs: Mapping[str, tuple[Table, ...]]) -> tuple[Table, ...]:
    """Several inputs arrive as one table, under the name of the first."""
    if len(inputs) <= 1:
        return next(iter(inputs.values()), ())
    if any(len(tables) > 1 for tables in inputs.values()):
        fix = "give each input its own transforms and sink"
        raise JobError("an input with several tables cannot be joined with another input", fix=fix)
    alike = {feeder: table for feeder, (table,) in inputs.items()}
    _require_like_columns(alike, "the inputs of a union")
    return (merged(list(alike.values())),)


def _require_like_columns(tables: Mapping[str, Table], what: str) -> None:
    (first_name, first), *others = tables.items()
    for name, table in others:
        if row_type(table) != row_type(first):
            raise JobError(
                f"{what} differ: {first_name} gives ({row_type(first)}) and {name} gives ({row_type(table)})",
                fix="give both the same columns, with the same types, in the same order",
            )
