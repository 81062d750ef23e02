"""PostgreSQL's log."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Fault, Log, LostLog, Place, Point, Rows, Sight, Stream, View, Watch
from qanat.connectors.cdc.postgres import faults, points, rows
from qanat.connectors.cdc.postgres.defining import Definer
from qanat.connectors.cdc.postgres.relations import Relations
from qanat.connectors.cdc.postgres.slot import Slot
from qanat.connectors.cdc.postgres.stream import PostgresStream
from qanat.connectors.cdc.postgres.wire import Wire
from qanat.connectors.jdbc.postgres.session import PostgresSession
from qanat.data.batch import Batch
from qanat.data.table import TablePath
from qanat.model.errors import JobError

_RECENT_TRANSACTIONS = 1000
"""A commit is logged a moment before queries see it. No more than these are ever between the two."""
_POLL_SECONDS = 0.01
_VIEW = """
    SELECT pg_current_snapshot()::text, lsn,
        lsn % (SELECT setting::bigint FROM pg_settings WHERE name = 'wal_segment_size') < 100
    FROM CAST(pg_current_wal_insert_lsn() - '0/0' AS bigint) lsn"""
_IS_BUSY = """
    SELECT 1 FROM pg_stat_activity WHERE pid = %s AND coalesce(wait_event_type, '') NOT IN ('Client', 'Activity')"""


class PostgresLog(Log[PostgresSession]):
    shows_new_tables = False

    def __init__(self, session: PostgresSession, slot: str, publication: str | None, takes_over: bool) -> None:
        """If it `takes_over`, it goes on from a slot that is there, and does not make it anew."""
        super().__init__(session)
        self._slot = Slot(session, slot, publication)
        self._takes_over = takes_over
        self._definer = Definer(session, self._slot.managed_publication)
        self._recent: deque[points.Transaction] = deque(maxlen=_RECENT_TRANSACTIONS)

    @cached_property
    def _publication(self) -> str:
        return self._slot.publication(is_fresh=not (self._takes_over and self.is_retained()))

    def server_faults(self) -> list[Fault]:
        return list(faults.server_faults(self.session, self._slot, self._publication))

    def table_faults(self, path: TablePath) -> list[Fault]:
        found = list(faults.table_faults(self.session, self._slot, self._publication, path))
        is_old_slot = self._takes_over and self.is_retained()
        if is_old_slot and (path.schema, path.name) not in self._slot.published(self._publication):
            cause = f"it has not been in the publication {self._publication}, so the slot lacks its changes so far"
            found.append(Fault(cause, "only a snapshot has those", is_fatal=False))
        return found

    def define(self, path: TablePath) -> Definition | None:
        return self._definer.define(path)

    def is_current(self, definition: Definition) -> bool:
        return self._definer.is_current(definition)

    def is_retained(self) -> bool:
        return self._slot.state() is not None

    def retain(self, paths: Sequence[TablePath], *, may_start_afresh: bool) -> None:
        if partition := self._slot.partition_among(paths):
            raise JobError(
                "it is a partition of another captured table, under whose name its changes are logged",
                at=f"table {partition}",
                fix="capture the one or the other",
            )
        if not may_start_afresh:
            self._slot.add(paths)
            return
        if others := self._slot.tables_of_another_job(paths):
            raise JobError(
                f"the replication slot {self._slot.name} keeps the changes of {', '.join(others[:3])} for another job",
                fix="give this one a slot.name of its own; or, if that one is retired, run `qanat drop-slot`",
            )
        self._slot.start_afresh(paths)

    def release(self, paths: Sequence[TablePath]) -> None:
        self._slot.remove(paths)

    def give_up(self) -> list[str]:
        return self._slot.drop()

    def pin(self) -> tuple[View, Point]:
        state = self._slot.state()
        return self._settled_view(), state and {"lsn": state.lsn}

    def _settled_view(self) -> View:
        view = self._view()
        while not all(points.holds(view, each) for each in self._recent):
            time.sleep(_POLL_SECONDS)
            view = self._view()
        self._recent.clear()
        if self.head()["lsn"] < view["lsn"]:  # A commit has the log flushed, so that a reader can come to the view.
            self.session.query("SELECT pg_current_xact_id()")
        return view

    def _view(self) -> View:
        return points.view_of(*self.session.query(_VIEW)[0])

    def locate(self, place: Place) -> Point:
        state, slot = self._slot.state(), self._slot
        if state and state.plugin != "pgoutput":
            fix = "start from a snapshot: startup.mode = initial"
            raise JobError(f"the replication slot {slot.name} is for {state.plugin}, and Qanat reads pgoutput", fix=fix)
        if not slot.has(self._publication):
            fix = "name it in debezium { publication.name = .. }"
            raise JobError(f"the publication with which the slot {slot.name} was read is not known", fix=fix)
        return state and {"lsn": state.lsn}

    def head(self) -> Point:
        return {"lsn": self.session.query("SELECT (pg_current_wal_flush_lsn() - '0/0')::bigint")[0][0]}

    def has_reached(self, point: Point, goal: Point | View) -> bool:
        return bool(point["lsn"] >= goal["lsn"])

    def holds(self, view: View, transaction: Any) -> bool:
        return points.holds(view, transaction)

    def bytes_between(self, point: Point, head: Point) -> int | None:
        return max(int(head["lsn"] - point["lsn"]), 0)

    def describe(self, point: Point) -> str:
        return f"{points.lsn_text(point['lsn'])} of the slot {self._slot.name}"

    def hold_still(self, path: TablePath) -> bool:
        """The lock comes before the view, in which a table that is rewritten later would look empty."""
        self._slot.mark_as_used()
        self.session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            self.session.execute(f"LOCK TABLE {self.session.name_of(path)} IN ACCESS SHARE MODE")
        except JobError:
            self.session.execute("ROLLBACK")
            if self._definer.state(path):
                raise
            return False
        return True

    def sight(self, definition: Definition) -> Sight | None:
        return Sight(self._view()) if self.hold_still(definition.table.path) and self.is_current(definition) else None

    def follow(self, after: Point, watch: Watch) -> Stream:
        slot = self._slot
        slot.mark_as_used()
        slot.require_no_reader()
        state, place = slot.state(), points.lsn_text(after["lsn"])
        if state is None or state.is_lost:
            fate = "does not exist" if state is None else "fell further behind than max_slot_wal_keep_size allows"
            raise LostLog(f"the replication slot {slot.name} {fate}, so the changes after {place} are gone")
        if state.lsn > after["lsn"]:
            raise LostLog(
                f"the replication slot {slot.name} is at {points.lsn_text(state.lsn)}, past this job's {place}: "
                "something else has read it or made it anew, and the changes between are gone"
            )
        if self.head()["lsn"] < after["lsn"]:
            raise LostLog(f"this server's log ends before {place}, so it is not the one that this job has read")
        wire = Wire(self.session.for_replication(), lambda pid: bool(self.session.query(_IS_BUSY, [pid])))
        try:
            wire.start(slot.name, slot.kept_publication(), after["lsn"])
        except BaseException:
            wire.close()
            raise
        relations = Relations(self._definer, slot, watch, lambda: self._settled_view()["lsn"])
        return PostgresStream(wire, relations, after, self._recent)

    def decode(self, definition: Definition, entries: Sequence[Rows]) -> tuple[Batch, Sequence[int]]:
        return rows.decode(definition, entries, self._money_scale)

    @cached_property
    def _money_scale(self) -> int:
        return int(self.session.query("SELECT scale(1::money::numeric)")[0][0])
