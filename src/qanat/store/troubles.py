"""Live runs that do not get on. Each query looks at what is live and no more, and at so many rows at most."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from qanat.model.records import SERVERS, AttemptState, RunKind, TaskState
from qanat.model.workflows import THE_RUN, StepState
from qanat.store.database import Database
from qanat.store.rows import QUEUE_ORDER
from qanat.store.tables import attempts, runs, tasks
from qanat.store.workflow_tables import steps, tickets

MOST_COUNTED = 5000
_MOST_SIGNS = 1000
_MOST_CHARACTERS = 300

_BEFORE = sa.bindparam("before", type_=sa.Double)
_IS_LIVE = attempts.c.ended_at.is_(None)
_ITS_KIND = sa.select(runs.c.kind).where(runs.c.id == attempts.c.run_id).scalar_subquery()
_PROGRESS_AT = sa.func.coalesce(attempts.c.progress_at, attempts.c.launched_at)
_DELIVERED_UNTIL = attempts.c.lag["as_of"].as_float()
_EARLIER = attempts.alias("earlier")


class Sign(NamedTuple):
    """Of one task or step. Those that have the same `words` have the same trouble."""

    run_id: str
    since: float
    words: str | None
    step: int = THE_RUN


@dataclass(frozen=True)
class Line:
    key: str
    length: int
    since: float


def _signs(run_id: sa.Column[str], since: sa.ColumnElement[float], words: object) -> sa.Select[str, float, str]:
    return sa.select(run_id, since, sa.func.substr(words, 1, _MOST_CHARACTERS)).limit(_MOST_SIGNS)


def _of_failure(column: str, task: sa.Column[int], of: sa.Table, epoch: sa.ColumnElement[int]) -> sa.ScalarSelect[Any]:
    its = _EARLIER.c.run_id == of.c.run_id, _EARLIER.c.pipeline == of.c.pipeline, _EARLIER.c.task == task
    has_failed = _EARLIER.c.state.in_((AttemptState.FAILED, AttemptState.STALLED))
    return sa.select(_EARLIER.c[column]).where(*its, _EARLIER.c.epoch == epoch, has_failed).scalar_subquery()


# A script may be silent for days.
_MAY_STALL = sa.or_(
    attempts.c.waiting_for.is_not(None), attempts.c.state == AttemptState.LAUNCHED, _ITS_KIND == RunKind.JOB
)
_STALLED = _signs(attempts.c.run_id, _PROGRESS_AT, attempts.c.waiting_for).where(
    _IS_LIVE, _PROGRESS_AT < _BEFORE, _MAY_STALL
)
_BEHIND = _signs(attempts.c.run_id, _DELIVERED_UNTIL, attempts.c.run_id).where(_IS_LIVE, _DELIVERED_UNTIL < _BEFORE)
_WITH_DEADLINES = sa.select(runs.c.id).where(
    runs.c.owner == SERVERS, runs.c.kind == RunKind.JOB, runs.c.review_at.is_not(None)
)
_FAILED_AT, _ITS_ERROR = (_of_failure(name, tasks.c.number, tasks, tasks.c.epoch) for name in ("ended_at", "error"))
_TO_RETRY = _signs(tasks.c.run_id, _FAILED_AT, _ITS_ERROR).where(
    tasks.c.run_id.in_(_WITH_DEADLINES.order_by(runs.c.review_at).limit(_MOST_SIGNS)),
    tasks.c.state == TaskState.WAITING,
    tasks.c.failures > 0,
)
_ERROR_BEFORE = _of_failure("error", attempts.c.task, attempts, attempts.c.epoch - 1)
_RETRIED = _signs(attempts.c.run_id, attempts.c.launched_at, _ERROR_BEFORE).where(
    _IS_LIVE, attempts.c.launched_at >= _BEFORE, attempts.c.epoch > 1
)
_STEP_SIGNS = _signs(steps.c.run_id, steps.c.since, steps.c.note).add_columns(steps.c.number)
_STEPS_TO_RETRY = _STEP_SIGNS.where(
    steps.c.review_at.is_not(None), steps.c.state == StepState.DELAYED, steps.c.failures > 0
)
_WATCHING = _STEP_SIGNS.where(sa.text(f"state = '{StepState.WATCHING}'"), steps.c.since < _BEFORE)
_WATCHING = _WATCHING.order_by(steps.c.since)

_IN_LANE = sa.select(runs.c.lane).where(runs.c.owner == SERVERS, runs.c.lane == sa.bindparam("key"))
_LANE_LENGTH = sa.select(sa.func.count()).select_from(_IN_LANE.order_by(*QUEUE_ORDER).limit(MOST_COUNTED).subquery())
_LONGEST_QUEUED = (
    sa.select(runs.c.id, runs.c.waiting_since, runs.c.lane)
    .where(runs.c.waiting_since < _BEFORE)
    .order_by(runs.c.waiting_since)
    .limit(20)
)
_HELD = sa.select(runs.c.name_key, runs.c.held_since).where(runs.c.owner == SERVERS, runs.c.held_since.is_not(None))
_LINED = sa.select(tickets.c.gate, tickets.c.since).where(tickets.c.held_at.is_(None))
_FIRST_HELD = _HELD.with_only_columns(runs.c.id, runs.c.held_since, runs.c.name_key)
_FIRST_HELD = _FIRST_HELD.where(runs.c.name_key == sa.bindparam("key")).order_by(runs.c.held_since).limit(1)
_FIRST_LINED = _LINED.with_only_columns(*tickets.c["run_id", "since", "gate", "step"])
_FIRST_LINED = _FIRST_LINED.where(tickets.c.gate == sa.bindparam("key")).order_by(tickets.c.rank, tickets.c.id).limit(1)


def _lines(members: sa.Select[str, float]) -> sa.Select[str, int, float]:
    key, since = members.limit(MOST_COUNTED).subquery().c
    return sa.select(key, sa.func.count(), sa.func.min(since)).group_by(key).order_by(sa.func.min(since))


_NAME_LINES = _lines(_HELD.order_by(runs.c.name_key, runs.c.held_since))
_GATE_LINES = _lines(_LINED.order_by(tickets.c.since))


class Troubles:
    def __init__(self, database: Database) -> None:
        self._database = database

    def stalled(self, before: float) -> list[Sign]:
        return self._signs(_STALLED, before=before)

    def behind(self, before: float) -> list[Sign]:
        return self._signs(_BEHIND, before=before)

    def retrying(self, launched_since: float) -> list[Sign]:
        """The tasks and steps that wait for a retry, and tasks that have lately begun one. `words` is the error."""
        found = self._signs(_TO_RETRY, _RETRIED, _STEPS_TO_RETRY, before=launched_since)
        return [sign for sign in found if sign.words]

    def watching(self, before: float) -> list[Sign]:
        return self._signs(_WATCHING, before=before)

    def longest_queued(self, before: float) -> list[Sign]:
        """A few, since the first of a lane is not its oldest if others keep going ahead. `words` is the lane."""
        return [sign for sign in self._signs(_LONGEST_QUEUED, before=before) if sign.words]

    def length_of_lane(self, lane: str) -> int:
        with self._database.reading() as connection:
            return connection.execute(_LANE_LENGTH, {"key": lane}).scalar_one()

    def lines_of_names(self) -> list[Line]:
        return self._lines(_NAME_LINES)

    def lines_at_gates(self) -> list[Line]:
        return self._lines(_GATE_LINES)

    def first_of_name(self, key: str) -> Sign | None:
        return next(iter(self._signs(_FIRST_HELD, key=key)), None)

    def first_at_gate(self, key: str) -> Sign | None:
        return next(iter(self._signs(_FIRST_LINED, key=key)), None)

    def _lines(self, query: sa.Executable) -> list[Line]:
        with self._database.reading() as connection:
            return [Line(*row) for row in connection.execute(query)]

    def _signs(self, *queries: sa.Executable, **parameters: object) -> list[Sign]:
        with self._database.reading() as connection:
            return [Sign(*row) for query in queries for row in connection.execute(query, parameters)]
