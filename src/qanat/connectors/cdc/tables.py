"""The tables that a log's reader follows, and what the log's entries do to them."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from qanat.connectors.cdc import evolution
from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Altered, Begin, Log, Point
from qanat.connectors.cdc.options import CaptureOptions
from qanat.connectors.cdc.position import LogPosition, LogWork, Tracked, Want, part_to_json, to_json
from qanat.connectors.cdc.showing import Showing
from qanat.connectors.cdc.snapshot import is_exact
from qanat.connectors.save_modes import SchemaPolicy
from qanat.data.table_changes import TableChange
from qanat.model.errors import JobError
from qanat.model.json import Json

logger = logging.getLogger(__name__)


class Tables:
    def __init__(self, options: CaptureOptions, log: Log[Any], work: LogWork, position: LogPosition) -> None:
        self._options = options
        self._log = log
        self._work = work
        self._all = position.tracked(work)
        self._changed = dict.fromkeys(position.tables)
        """The others are as they were prepared, and need neither storing nor looking at."""
        self._since = position.since
        self._is_early = work.is_from_the_past
        self._read_early = set(position.read_early)
        self._showings: dict[str, Showing] = {}
        self._as_json: dict[str, Json] = {}
        self.begin: Begin | None = None

    def __getitem__(self, table_id: str) -> Tracked:
        return self._all[table_id]

    def __setitem__(self, table_id: str, tracked: Tracked) -> None:
        self._all[table_id], self._changed[table_id] = tracked, None
        self._showings.pop(table_id, None)
        self._as_json.pop(table_id, None)

    def get(self, table_id: str) -> Tracked | None:
        return self._all.get(table_id)

    def live(self) -> dict[str, Tracked]:
        return {table_id: tracked for table_id, tracked in self._all.items() if not tracked.is_retired}

    def unsettled(self) -> Iterator[tuple[str, Tracked]]:
        """The live tables for which something may be left to do."""
        return ((each, self._all[each]) for each in list(self._changed) if not self._all[each].is_retired)

    def showing(self, table_id: str) -> Showing:
        if table_id not in self._showings:
            tracked = self._all[table_id]
            shown = tracked.shown or tracked.definition
            self._showings[table_id] = Showing(tracked.definition, shown, self._options.narrows_flags())
        return self._showings[table_id]

    def definition(self, table_id: str) -> Definition | None:
        if (tracked := self._all.get(table_id)) is None or tracked.is_retired:
            return None
        if self.begin and (self._since or tracked.since):
            views = filter(None, (self._since, tracked.since))
            if any(self._log.holds(view, self.begin.transaction) for view in views):
                return None
        return tracked.definition

    def definitions(self) -> Sequence[Definition]:
        return [tracked.definition for tracked in self.live().values()]

    def wants_rows(self, table_id: str) -> bool:
        """Not if an exact snapshot, which will hold them, is still to be cut."""
        if self._is_early and self._is_before_the_pin():
            self._read_early.add(table_id)
        tracked = self._all[table_id]
        return tracked.want is not Want.SNAPSHOT or not is_exact(self._options, tracked.definition)

    def _is_before_the_pin(self) -> bool:
        return self.begin is not None and self._log.holds(self._work.pinned, self.begin.transaction)

    def alter(self, altered: Altered) -> None:
        policy = self._options.policy
        for table_id in altered.emptied:
            if policy is SchemaPolicy.IGNORE:
                logger.warning("table %s was truncated, which the policy ignores: its target keeps its rows", table_id)
            self[table_id] = evolution.truncated(self[table_id], policy)
        if self._is_early and self._is_before_the_pin():
            self._pass_over(altered)
            return
        for definition in altered.redefined:
            self._redefine(definition, definition.table.id in altered.stale)
        for table_id in altered.stale:
            self[table_id] = evolution.stale(self[table_id])
        for table_id, what_happened in altered.gone.items():
            self.retire(table_id, what_happened)

    def _pass_over(self, altered: Altered) -> None:
        """The definitions were read after this change, so they have it already, and misfit any row from before it."""
        for table_id in (*(each.table.id for each in altered.redefined), *altered.gone):
            if table_id in self._read_early:
                raise JobError(
                    f"it was altered at {self._log.describe(altered.point)}, after the start and before this job, "
                    "so its earlier rows may have been misread",
                    at=f"table {table_id}",
                    fix=f"take it from the present: qanat resume ID --snapshot {table_id}",
                )

    def _redefine(self, definition: Definition, is_stale: bool) -> None:
        table_id, policy = definition.table.id, self._options.policy
        earlier = self[table_id]
        if self._options.config_of(table_id).primary_keys:
            definition = replace(
                definition, key=tuple(each for each in earlier.definition.key if each in definition.ids)
            )
        tracked = evolution.redefined(earlier, definition, is_stale)
        if tracked.copy and not set(tracked.copy.cut.key) <= set(definition.ids):
            self.retire(table_id, "lost the column on which its snapshot was split")
            return
        if definition.columns != earlier.definition.columns:
            if policy is SchemaPolicy.IGNORE:
                logger.warning(
                    "table %s now has (%s). As the policy is ignore, new columns are left out and dropped ones NULL",
                    table_id,
                    ", ".join(f"{column.name} {column.native}" for column in definition.table.columns),
                )
            if self._is_in_a_snapshot(tracked):  # Rows from after this change are in the target, and it undoes them.
                tracked = evolution.stale(tracked)
        self[table_id] = tracked

    def _is_in_a_snapshot(self, tracked: Tracked) -> bool:
        views, begin = tracked.copy.views.values() if tracked.copy else (), self.begin
        return any(begin is None or self._log.holds(view, begin.transaction) for view in views)

    def retire(self, table_id: str, what_happened: str, *, is_asked: bool = False) -> None:
        logger.warning("table %s is no longer followed, and its target stays as it is: %s", table_id, what_happened)
        tracked = self[table_id]
        self[table_id] = Tracked(
            tracked.definition, tracked.shown, is_retired=True, is_asked=is_asked or tracked.is_asked
        )

    def next_step(self) -> tuple[TableChange, str, Tracked] | None:
        for table_id, earlier in self.unsettled():
            if (tracked := evolution.under_policy(earlier, self._options.policy)) != earlier:
                self[table_id] = tracked
            if step := evolution.next_step(tracked, self._options.policy, self._options.narrows_flags()):
                return step[0], table_id, step[1]
            if tracked.is_asked:
                self[table_id] = replace(tracked, is_asked=False)
        return None

    def forget_passed(self, point: Point) -> None:
        """Views that hold nothing from here on. No rows may be waiting to be checked against them."""
        has_reached = self._log.has_reached
        self._since = None if self._since and has_reached(point, self._since) else self._since
        if self._is_early and has_reached(point, self._work.pinned):
            self._is_early, self._read_early = False, set()
        for table_id, tracked in self.unsettled():
            if tracked.since and has_reached(point, tracked.since):
                self[table_id] = tracked = replace(tracked, since=None)
            copy = tracked.copy
            if copy and not copy.unread and all(has_reached(point, view) for view in reversed(copy.views.values())):
                self[table_id] = tracked = replace(tracked, copy=None)
            if (prepared := self._work.definitions.get(table_id)) and tracked == Tracked(prepared, prepared):
                del self._changed[table_id]

    def start_over(self) -> None:
        """The log's past is given up, and with it every view of it."""
        self._since, self._is_early, self._read_early = None, False, set()

    def stored_in(self, position: LogPosition) -> Json:
        added, read_early = tuple(list(self._all)[len(self._work.definitions) :]), tuple(sorted(self._read_early))
        stored = to_json(replace(position, since=self._since, tables={}, added=added, read_early=read_early))
        for table_id in self._changed.keys() - self._as_json.keys():
            self._as_json[table_id] = part_to_json(self._all[table_id])
        if self._changed:
            stored["tables"] = {table_id: self._as_json[table_id] for table_id in self._changed}
        return stored
