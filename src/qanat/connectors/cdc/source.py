"""The capture source. Its shares are a snapshot's readers, and one that follows the log when they have ended."""

from __future__ import annotations

import logging
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.evolution import shown_table
from qanat.connectors.cdc.following import LogReader
from qanat.connectors.cdc.log import Log
from qanat.connectors.cdc.options import CaptureOptions, Startup
from qanat.connectors.cdc.position import (
    Cut,
    LogPosition,
    LogWork,
    SnapshotPosition,
    SnapshotWork,
    from_json,
    part_from_json,
    to_json,
)
from qanat.connectors.cdc.selection import Selection, refuse
from qanat.connectors.cdc.showing import Showing
from qanat.connectors.cdc.snapshot import Changed, Snapshots, is_exact
from qanat.connectors.contract import Event, Fence, Mark, Pace, Reader, Share, Source
from qanat.connectors.jdbc.endpoint import JdbcEndpoint, naming
from qanat.connectors.jdbc.splitting import Split, share_out
from qanat.connectors.options import SourceSetting
from qanat.data.table import Table
from qanat.model.errors import JobError, TransientError
from qanat.model.json import Json

logger = logging.getLogger(__name__)

_FROM_THE_PRESENT = (Startup.INITIAL, Startup.LATEST)


class CaptureSource(JdbcEndpoint, Source):
    reads_in_order = True

    def __init__(self, options: CaptureOptions, setting: SourceSetting) -> None:
        super().__init__(options.address())
        self.options = options
        self._setting = setting
        self._definitions: dict[str, Definition] = {}
        self._log_work: LogWork | None = None
        self._shown: dict[str, tuple[Json, Table]] = {}

    @contextmanager
    def opened_log(self, fence: Fence | None) -> Iterator[Log[Any]]:
        with self.connect(fence) as session:
            yield self.options.log(session, partial(self.connect, None))

    def describe(self, fence: Fence | None = None) -> Sequence[Table]:
        """In prepare, it also pins the log, since the definitions hold from that point on."""
        options = self.options
        with self.opened_log(fence) as log:
            selection = Selection(options, self.dialect.catalog(log.session), log)
            if not (paths := selection.paths()):
                cause = f"no table matches {options.table_pattern!r}"
                raise JobError(
                    cause, fix="check the pattern, which must match a whole path, and the account's privileges"
                )
            for path in paths:
                selection.require(path)
            for config in options.table_configs:
                if not any(config.is_of(str(path)) for path in paths):
                    logger.warning("table-names-config has an entry for %s, which is not captured", config.table)
            if options.startup is not Startup.SNAPSHOT_ONLY:
                refuse([*log.server_faults(), *selection.faults_of(paths)])
                start = (
                    None
                    if options.startup in _FROM_THE_PRESENT or not log.is_retained()
                    else log.locate(options.start_place())
                )
                if fence:
                    log.retain(paths, may_start_afresh=start is None)
            self._definitions = {str(path): selection.require(path) for path in paths}
            if fence and options.startup is not Startup.SNAPSHOT_ONLY:
                self._pin(log, selection, start)
        return [shown_table(each, options.narrows_flags()) for each in self._definitions.values()]

    def _pin(self, log: Log[Any], selection: Selection, start: Json) -> None:
        pinned_at, (view, point) = time.time(), log.pin()
        for definition in self._definitions.values():
            if (now := selection.define(definition.table.path)) is None or now.columns != definition.columns:
                raise _changed_in_prepare(definition)
        self._log_work = LogWork(self._definitions, start or point, view, pinned_at, is_from_the_past=start is not None)

    def divide(self, tables: Sequence[Table], pace: Pace, fence: Fence) -> Sequence[Share]:
        cuts: dict[str, Cut] = {}
        splits: list[tuple[tuple[str, int], Split]] = []
        if self.options.startup in (Startup.INITIAL, Startup.SNAPSHOT_ONLY):
            with self.opened_log(fence) as log:
                snapshots = Snapshots(self.options, self.dialect, log)
                given = dict.fromkeys(table.id for table in tables)
                # With no log to follow, some of the tables can be read alone.
                for table_id in given if given and not self._log_work else given | self._definitions:
                    cuts[table_id], its_splits = self._cut(snapshots, self._definitions[table_id], pace)
                    splits += [((table_id, number), split) for number, split in enumerate(its_splits)]
        shares, listed = [], []
        for members in share_out([split.weight for _, split in splits], pace.readers):
            own = tuple(splits[member][0] for member in members)
            ids = dict.fromkeys(table_id for table_id, _ in own)
            work = SnapshotWork(
                {each: self._definitions[each] for each in ids}, {each: cuts[each] for each in ids}, own
            )
            shares.append(Share({"snapshot": to_json(work)}, sum(splits[member][1].rows or 0 for member in members)))
            listed.append(own)
        if self._log_work:
            log_work = replace(self._log_work, cuts=cuts, shares=tuple(listed))
            shares.append(Share({"log": to_json(log_work)}, follows=True))
        return shares

    def _cut(self, snapshots: Snapshots, definition: Definition, pace: Pace) -> tuple[Cut, list[Split]]:
        try:
            with naming(definition.table.id):
                return snapshots.cut(definition, pace)
        except Changed:
            if self._log_work is None:
                raise _changed_in_prepare(definition) from None
            return Cut(), [Split(None, None, 1)]  # The log's reader will read it, once it has come to that change.

    def give_up(self) -> list[str]:
        with self.opened_log(None) as log:
            return log.give_up()

    def take_over(self, work: Json, positions: Sequence[Json]) -> Json:
        return {"log": work["log"] | {"ended": list(positions)}}

    def tables_at(self, tables: Sequence[Table], work: Json, position: Json) -> Sequence[Table]:
        if "log" not in work or position is None or not position.get("tables"):
            return tables
        added = from_json(LogPosition, position | {"tables": {}}).added
        every: dict[str, Table | None] = {table.id: table for table in tables} | dict.fromkeys(added)
        for table_id, tracked in position["tables"].items():
            every[table_id] = tracked["shown"] and self._shown_table(table_id, tracked["shown"])
        return list(filter(None, every.values()))

    def _shown_table(self, table_id: str, stored: Json) -> Table:
        if table_id not in self._shown or self._shown[table_id][0] != stored:
            table = shown_table(part_from_json(Definition, stored), self.options.narrows_flags())
            self._shown[table_id] = stored, table
        return self._shown[table_id][1]

    def open(self, tables: Sequence[Table], work: Json, after: Json, fence: Fence) -> Reader:
        if "log" in work:
            position = after and from_json(LogPosition, after)
            opening = self.opened_log(fence)
            return LogReader(
                self.options, self.dialect, opening, from_json(LogWork, work["log"]), position, self._setting
            )
        done = from_json(SnapshotPosition, after) if after else SnapshotPosition()
        return _SnapshotReader(self, from_json(SnapshotWork, work["snapshot"]), done, fence)


def _changed_in_prepare(definition: Definition) -> TransientError:
    return TransientError(
        "it was altered while the job was starting", at=f"table {definition.table.id}", fix="resume the job"
    )


class _SnapshotReader(Reader):
    def __init__(self, source: CaptureSource, work: SnapshotWork, position: SnapshotPosition, fence: Fence) -> None:
        self._events = self._read(source, work, position, fence)

    def __iter__(self) -> Iterator[Event]:
        return self._events

    def close(self) -> None:
        self._events.close()

    @staticmethod
    def _read(
        source: CaptureSource, work: SnapshotWork, position: SnapshotPosition, fence: Fence
    ) -> Generator[Event, None, None]:
        options, is_followed = source.options, source.options.startup is not Startup.SNAPSHOT_ONLY
        with source.opened_log(fence) as log:
            snapshots = Snapshots(options, source.dialect, log)
            for place, (table_id, number) in list(enumerate(work.splits))[position.done :]:
                definition, position = work.definitions[table_id], replace(position, done=place + 1)
                showing = Showing(definition, definition, options.narrows_flags())
                exactly = is_followed and is_exact(options, definition)
                try:
                    with naming(table_id):
                        view = yield from snapshots.read(showing, work.cuts[table_id], number, exactly=exactly)
                    position = replace(position, views=position.views | {place: view}) if exactly else position
                except Changed:
                    if not is_followed:
                        raise JobError(
                            "it was altered during its snapshot", at=f"table {table_id}", fix="start a new job"
                        ) from None
                    position = replace(position, skipped=(*position.skipped, place))
                yield Mark(to_json(position))
