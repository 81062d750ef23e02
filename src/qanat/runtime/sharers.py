"""Finds the targets that a table would have gone to, had it not been given up in prepare.

Emptying or replacing one of them for the sake of its other tables would lose that table's old rows.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from qanat.data.table import Table, TablePath
from qanat.model.errors import JobError
from qanat.plan.model import Plugin
from qanat.runtime.context import AttemptContext
from qanat.runtime.flow import Flow, Origin


def _path_beside(sibling: TablePath, table_id: str) -> TablePath:
    """Of a table that could not be described. What its id leaves out is as the sibling's."""
    fields = [name for name, part in vars(sibling).items() if part]
    parts = table_id.split(".", len(fields) - 1)
    return replace(sibling, **dict(zip(reversed(fields), reversed(parts), strict=False)))


def _letters_in_common(first: str, second: str) -> int:
    return sum(map(str.__eq__, first, second))


class Sharers:
    def __init__(self, context: AttemptContext, described: Mapping[str, Sequence[Table]]) -> None:
        self._context = context
        self._described = described
        self._destinations: dict[tuple[Origin, str], set[str] | None] = {}

    def of(self, sink: Plugin, flow: Flow) -> Iterator[tuple[Table, str]]:
        """Each table of the sink whose target is also that of a table that was given up, with the latter's id."""
        failed = self._context.connectors.failed
        absent: dict[str | None, str] = {}
        for source in self._context.pipeline.sources:
            for table_id in failed[source.id].errors if sink in self._context.pipeline.sinks_of(source) else ():
                if (key := ((source.id, table_id), sink.id)) not in self._destinations:
                    self._destinations[key] = self._trace(source.id, table_id, sink, flow)
                found = self._destinations[key]
                absent |= {None: table_id} if found is None else dict.fromkeys(found, table_id)
        for table in flow.tables[sink.id] if absent else ():
            if sharer := absent.get(self._destination(sink, table)) or absent.get(None):
                yield table, sharer

    def _trace(self, source_id: str, table_id: str, sink: Plugin, flow: Flow) -> set[str] | None:
        """None: it could be any. Tables that share a target are alike, so the nearest by name can stand in."""
        sibling = max(flow.tables[source_id], key=lambda table: _letters_in_common(table.id, table_id))
        own = [table for table in self._described[source_id] if table.id == table_id]
        stand_in = replace(sibling, path=own[0].path if own else _path_beside(sibling.path, table_id))
        for table in (*own, stand_in):
            with suppress(JobError):
                alone = dict.fromkeys(self._described, ()) | {source_id: (table,)}
                arriving = Flow(self._context.pipeline, alone, may_run_code=True, may_drop_all=True).tables[sink.id]
                return {self._destination(sink, each) for each in arriving}
        is_any_moved = any(flow.feeding(sink.id, each.id) != {(source_id, each.id)} for each in flow.tables[sink.id])
        return None if is_any_moved else {self._destination(sink, stand_in)}

    def _destination(self, sink: Plugin, table: Table) -> str:
        return self._context.connectors.sinks[sink.id].destination_of(table)
