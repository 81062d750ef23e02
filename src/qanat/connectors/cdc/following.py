"""The log's reader. It takes turns between the log and whatever the tables need: schema changes and snapshots."""

from __future__ import annotations

import logging
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from typing import Any

from qanat.connectors.cdc.copying import Copying
from qanat.connectors.cdc.gathering import Gathering
from qanat.connectors.cdc.gauge import Gauge
from qanat.connectors.cdc.log import Altered, Begin, Boundary, Entry, Log, LostLog, Rows, Stream
from qanat.connectors.cdc.options import CaptureOptions, Stop
from qanat.connectors.cdc.position import LogPosition, LogWork, first_position, to_json
from qanat.connectors.cdc.selection import Selection
from qanat.connectors.cdc.snapshot import Snapshots, is_exact
from qanat.connectors.cdc.stocktaking import Stocktaking
from qanat.connectors.cdc.tables import Tables
from qanat.connectors.contract import Event, Idle, Mark, Pace, Reader, SchemaChange
from qanat.connectors.jdbc.dialect import Dialect
from qanat.connectors.options import SourceSetting
from qanat.model.errors import JobError
from qanat.model.json import Json

logger = logging.getLogger(__name__)

_LINGER_SECONDS = 0.2
"""Changes wait this long for others, since a sink takes a thousand at about the cost of one."""
_HEARTBEAT_SECONDS = 5
"""How often a position is saved that has passed only other tables' changes."""
_TURN_SECONDS = 5
_STOCK_SECONDS = 5
_AFTER_A_LOST_LOG = (
    "empty the targets and start a new job; or have this one empty them and copy every table again: "
    "qanat resume ID --snapshot '*'"
)


class LogReader(Reader):
    def __init__(
        self,
        options: CaptureOptions,
        dialect: Dialect[Any],
        opening: AbstractContextManager[Log[Any]],
        work: LogWork,
        position: LogPosition | None,
        setting: SourceSetting,
    ) -> None:
        self._closers = ExitStack()
        exact_tables = {table_id for table_id, each in work.definitions.items() if is_exact(options, each)}
        start = position or first_position(work, exact_tables)
        log, pace = self._closers.enter_context(opening), Pace(1, setting.rows_per_mark)
        self._follower = _Follower(options, dialect, log, work, start, pace)
        self._closers.callback(self._follower.close)
        self._requests = setting.snapshots

    def __iter__(self) -> Iterator[Event]:
        try:
            yield from self._follower.events(self._requests)
        except LostLog as error:
            error.fix = _AFTER_A_LOST_LOG
            raise

    def acknowledge(self, position: Json) -> None:
        if stream := self._follower.stream:
            stream.acknowledge(position["point"])

    def close(self) -> None:
        self._closers.close()


class _Follower:
    def __init__(
        self,
        options: CaptureOptions,
        dialect: Dialect[Any],
        log: Log[Any],
        work: LogWork,
        position: LogPosition,
        pace: Pace,
    ) -> None:
        self._options = options
        self._log = log
        self._position = position
        self._point = position.point
        self._tables = tables = Tables(options, log, work, position)
        snapshots = Snapshots(options, dialect, log)
        self._gathering = Gathering(log, snapshots, tables, pace.rows_per_mark)
        self._copying = Copying(options, log, snapshots, tables, pace)
        self._stock = Stocktaking(options, log, Selection(options, dialect.catalog(log.session), log), tables)
        self._gauge = Gauge(log, position.as_of)
        self.stream: Stream | None = None
        self._last_commit_at: float | None = None
        self._marked = self._urged = to_json(position)
        self._marked_at = self._stock_taken_at = time.monotonic()
        self._has_unmarked_rows = self._may_have_new_tables = self._is_past_stop_time = False

    def close(self) -> None:
        if self.stream:
            self.stream.close()

    def events(self, requests: Sequence[str]) -> Iterator[Event]:
        self._point = self._stock.at_start(requests[self._position.requests_done :]) or self._point
        goal = self._log.locate(place) if (place := self._options.stop_place()) else self._position.goal
        self._position = replace(self._position, requests_done=len(requests), goal=goal)
        logger.info("following the log from %s", self._log.describe(self._point))
        self.stream = self._log.follow(self._point, self._tables)
        entries = iter(self.stream)
        while True:
            yield from self._tend_the_tables()
            if self._has_ended():
                yield self._mark()
                logger.info("stopped at %s", self._log.describe(self._point))
                return
            yield from self._follow(entries)

    def _tend_the_tables(self) -> Iterator[Event]:
        """Only at a mark."""
        if self._is_stocktaking_due():
            self._may_have_new_tables, self._stock_taken_at = False, time.monotonic()
            self._stock.look_for_tables()
        yield from self._change_schemas()
        until = time.monotonic() + _TURN_SECONDS
        while time.monotonic() < until and (table_id := self._copying.due()):
            yield from self._copying.step(table_id, self._point)
            self._may_have_new_tables |= self._tables[table_id].is_retired
            yield self._mark()
            yield from self._change_schemas()

    def _is_stocktaking_due(self) -> bool:
        is_polled = self._stock.is_incomplete or not self._log.shows_new_tables
        return self._may_have_new_tables or (is_polled and time.monotonic() - self._stock_taken_at >= _STOCK_SECONDS)

    def _change_schemas(self) -> Iterator[Event]:
        try:
            while step := self._tables.next_step():
                change, table_id, tracked = step
                yield from self._urge()
                self._tables[table_id] = tracked
                self._marked = self._urged = self._stored()
                yield SchemaChange(change, self._marked)
        except JobError:
            yield from self._urge()  # Whatever came before the change is delivered.
            raise

    def _urge(self) -> Iterator[Mark]:
        """An attempt that only fails again at the same change makes no checkpoint, and so runs out of retries."""
        if (mark := self._mark()).position | {"as_of": None} != self._urged | {"as_of": None}:
            self._urged = mark.position
            yield replace(mark, is_urgent=True)

    def _follow(self, entries: Iterator[Entry]) -> Generator[Event, None, None]:
        """Until the tables need a turn, or the end has come. It returns at a mark."""
        tables, gathering, goal = self._tables, self._gathering, self._position.goal
        stop_time = (self._options.stop_time_ms or 0) / 1000 if self._options.stop is Stop.TIMESTAMP else None
        turn_ends_at = time.monotonic() + _TURN_SECONDS
        look_at, is_open = time.monotonic() + _LINGER_SECONDS, False
        self._copying.log_has_moved()
        for entry in entries:
            if isinstance(entry, Rows):
                assert tables.begin
                is_open = True
                if tables.wants_rows(entry.table_id) and gathering.add(entry, tables.begin):
                    yield from gathering.drain()
                    self._has_unmarked_rows, look_at = True, 0
                continue
            if isinstance(entry, Begin):
                tables.begin = entry
                if stop_time is not None and entry.time > stop_time and self._copying.is_done:
                    self._is_past_stop_time = True
                    break
                continue
            if isinstance(entry, Altered):
                yield from gathering.drain()
                tables.alter(entry)
                self._point = entry.point
                self._may_have_new_tables |= entry.may_add_tables or bool(entry.gone)
                break
            if isinstance(entry, Boundary):
                self._point, is_open = entry.point, False
                if tables.begin:
                    self._last_commit_at, tables.begin = tables.begin.time, None
                if goal and self._log.has_reached(entry.point, goal) and self._copying.is_done:
                    break
            if time.monotonic() < look_at:
                continue
            look_at = time.monotonic() + _LINGER_SECONDS
            if is_open:
                yield Idle()
                continue
            yield from self._mark_or_idle()
            is_caught_up = entry is None or time.monotonic() >= turn_ends_at
            if self._is_stocktaking_due() or (
                is_caught_up and (self._copying.due() or self._options.stop is not Stop.NEVER)
            ):
                return
        yield from gathering.drain()
        yield self._mark()

    def _mark_or_idle(self) -> Iterator[Event]:
        has_rows = self._has_unmarked_rows or bool(self._gathering)
        yield from self._gathering.drain()
        self._tables.forget_passed(self._point)
        is_heartbeat_due = time.monotonic() - self._marked_at >= _HEARTBEAT_SECONDS
        if has_rows or (is_heartbeat_due and self._point != self._marked["point"]):
            yield self._mark()
        else:
            yield Idle(self._gauge.lag_at(self._point, self._last_commit_at))

    def _mark(self) -> Mark:
        lag = self._gauge.lag_at(self._point, self._last_commit_at)
        self._has_unmarked_rows, self._marked_at, self._marked = False, time.monotonic(), self._stored()
        return Mark(self._marked, lag)

    def _stored(self) -> Json:
        return self._tables.stored_in(replace(self._position, point=self._point, as_of=self._gauge.as_of))

    def _has_ended(self) -> bool:
        """Never while a snapshot is open, since its rows are right only with the log that follows them."""
        stop, goal = self._options.stop, self._position.goal
        if stop is Stop.NEVER:
            return False
        if not self._copying.is_done:
            self._position = replace(self._position, goal=None if stop is Stop.LATEST else goal)
            return False
        if stop is Stop.TIMESTAMP:
            return self._is_past_stop_time or (self._gauge.as_of or 0) * 1000 > (self._options.stop_time_ms or 0)
        self._position = replace(self._position, goal=goal or self._log.pin()[0])
        return self._log.has_reached(self._point, self._position.goal)
