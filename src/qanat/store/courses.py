"""Workflows' runs: what is due, what they did, and the one way in which decisions about them are written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import sqlalchemy as sa

from qanat.model.errors import UnknownJob
from qanat.model.progress import Checkpoint
from qanat.model.records import Run, RunKind, RunState
from qanat.model.values import Values, values_from_json, values_to_json
from qanat.model.workflows import Course, Halt, Move, Start, Trigger, WorkflowView
from qanat.store.database import Database
from qanat.store.history import delete_oldest
from qanat.store.leader import hold_term
from qanat.store.outlines import sealed_start, sealed_values
from qanat.store.rows import IS_AWAITED, RUN_COLUMNS, Row, insert_all, run_of
from qanat.store.runs import insert_runs, update_run
from qanat.store.sealing import Seals, seals_of
from qanat.store.steps import write_steps
from qanat.store.tables import checkpoints, runs
from qanat.store.tickets import FIRST_LINED_GATE, OPEN_GATES, Gate, insert_tickets, release_tickets
from qanat.store.workflow_tables import courses, tickets, workflows

_COURSE_COLUMNS = [courses.c[field.name].label(f"its_{field.name}") for field in fields(Course)]
_VIEWS = sa.select(*RUN_COLUMNS, *_COURSE_COLUMNS).join_from(courses, runs)
_RUN_ID = sa.bindparam("the_run_id", type_=sa.Text)
_LIMIT, _NOW = sa.bindparam("limit", type_=sa.Integer), sa.bindparam("now", type_=sa.Double)
_VIEW = _VIEWS.where(courses.c.run_id == _RUN_ID)
_IS_WORKFLOW = runs.c.kind == RunKind.WORKFLOW
_HAS_ENDED = sa.and_(IS_AWAITED, runs.c.ended_at.is_not(None))
_DUE = sa.select(runs.c.id).where(runs.c.owner == sa.bindparam("owner"), _IS_WORKFLOW, runs.c.review_at <= _NOW)
_DUE = _DUE.order_by(runs.c.review_at).limit(_LIMIT)
_PARENT = runs.alias("parent")
_OWNER_OF_PARENT = sa.select(_PARENT.c.owner).where(_PARENT.c.id == runs.c.parent_id).scalar_subquery()
_BEREFT = sa.select(runs.c.parent_id).where(_HAS_ENDED, sa.bindparam("owner") == _OWNER_OF_PARENT)
_BEREFT = _BEREFT.distinct().limit(_LIMIT)
_ENDED_CHILDREN = sa.select(*RUN_COLUMNS).where(runs.c.parent_id == _RUN_ID, _HAS_ENDED)
_ENDED_CHILDREN = _ENDED_CHILDREN.order_by(runs.c.ended_at).limit(_LIMIT)
_TICKING = sa.select(workflows.c.id).where(workflows.c.next_tick <= _NOW).order_by(workflows.c.next_tick).limit(_LIMIT)
_LISTS = {"bereft": _BEREFT, "due": _DUE, "ticking": _TICKING, "lined": FIRST_LINED_GATE}
# One statement, since every pass asks, and most find little.
_AGENDA = sa.union_all(*(sa.select(sa.literal_column(f"'{name}'"), query.subquery()) for name, query in _LISTS.items()))
_CHECKPOINT = sa.select(checkpoints.c.checkpoint).where(checkpoints.c.run_id == _RUN_ID)
_INSERT, _UPDATE = courses.insert(), courses.update().where(courses.c.run_id == _RUN_ID)


class Stale(Exception):
    """A row has changed since the decision read it. Raised inside the transaction, so that it is rolled back."""


@dataclass(frozen=True)
class Agenda:
    run_ids: list[str]
    """Those in which a child has ended or a deadline has come."""
    gates: list[Gate]
    """Those with both a line and room."""
    workflow_ids: list[str]
    """Those whose tick has come."""


class CourseStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def agenda(self, owner: str, now: float, limit: int) -> Agenda:
        asked = {"owner": owner, "now": now, "limit": limit}
        found: defaultdict[str, list[str]] = defaultdict(list)
        with self._database.reading() as connection:
            for list_name, key in connection.execute(_AGENDA, asked):
                found[list_name].append(key)
            gates = [Gate(*row) for row in connection.execute(OPEN_GATES, asked)] if found["lined"] else []
        return Agenda(list(dict.fromkeys(found["bereft"] + found["due"])), gates, found["ticking"])

    def view(self, run_id: str) -> WorkflowView:
        if not (found := self._views(_VIEW, the_run_id=run_id)):
            raise UnknownJob("the run's history has just expired")
        return found[0]

    def ended_children(self, run_id: str, limit: int) -> list[Run]:
        with self._database.reading() as connection:
            return list(map(run_of, connection.execute(_ENDED_CHILDREN, {"the_run_id": run_id, "limit": limit})))

    def outputs_of(self, child: Run) -> Values:
        """A step's attempt stores them as its checkpoint."""
        if child.kind is not RunKind.STEP:
            return self.view(child.id).course.outputs if child.kind is RunKind.WORKFLOW else {}
        with self._database.reading() as connection:
            stored = connection.scalar(_CHECKPOINT, {"the_run_id": child.id})
            return values_from_json(seals_of(connection).opened(Checkpoint.from_json(stored).position))

    def apply(self, moves: Sequence[Move], now: float, term: int | None = None) -> bool:
        """False, with nothing written, if any of the runs has changed since it was read."""
        try:
            with self._database.writing() as connection:
                hold_term(connection, term)
                write_moves(connection, moves, now)
        except Stale:
            return False
        return True

    def hand_over(self, run_ids: Sequence[str], giver: str, taker: str) -> None:
        """Those that have not begun."""
        waiting = runs.update().where(runs.c.id.in_(run_ids)).filter_by(owner=giver, state=RunState.PENDING)
        with self._database.writing() as connection:
            connection.execute(waiting.values(owner=taker, version=runs.c.version + 1))

    def newest(self, workflow_id: str | None, project: str | None, limit: int, offset: int) -> list[WorkflowView]:
        if workflow_id is None:
            query = _VIEWS.where(_IS_WORKFLOW).order_by(runs.c.created_at.desc(), runs.c.id.desc())
            if project is not None:
                query = query.where(courses.c.workflow_id.in_(sa.select(workflows.c.id).filter_by(project=project)))
        else:
            query = _VIEWS.where(courses.c.workflow_id == workflow_id).order_by(courses.c.created_at.desc())
        return self._views(query.limit(limit).offset(offset))

    def latest_within(self, workflow_id: str, start: float, end: float, made_before: float) -> WorkflowView | None:
        """Of the runs whose logical time falls there, the one made last. One that was dropped counts least."""
        query = _VIEWS.where(courses.c.workflow_id == workflow_id, ~courses.c.is_dry)
        query = query.where(
            courses.c.logical_time >= start, courses.c.logical_time < end, courses.c.created_at + 0 < made_before
        )
        was_dropped = sa.and_(runs.c.started_at.is_(None), runs.c.state == RunState.CANCELED)
        # The sums keep a planner from walking the workflow's whole history in the order of its other index.
        return next(iter(self._views(query.order_by(was_dropped, (courses.c.created_at + 0).desc()).limit(1))), None)

    def is_first(self, view: WorkflowView) -> bool:
        is_earlier = sa.and_(courses.c.created_at < view.run.created_at, ~courses.c.is_dry)
        return not self._views(_VIEWS.where(courses.c.workflow_id == view.course.workflow_id, is_earlier).limit(1))

    def of_backfill(self, backfill: str) -> list[WorkflowView]:
        """In the order in which they run."""
        return self._views(_VIEWS.where(courses.c.backfill == backfill).order_by(courses.c.created_at))

    def expire(self, ended_before: float, limit: int) -> int:
        """A paused run stays, and so does one that later dates of its backfill wait for."""
        waiter = tickets.alias("waiter")
        has_line = sa.exists().where(waiter.c.gate == tickets.c.gate, waiter.c.held_at.is_(None))
        is_spent = sa.and_(runs.c.state != RunState.PAUSED, ~sa.exists().where(tickets.c.run_id == runs.c.id, has_line))
        return delete_oldest(self._database, RunKind.WORKFLOW, ended_before, is_spent, limit)

    def _views(self, query: sa.Executable, **parameters: str) -> list[WorkflowView]:
        with self._database.reading() as connection:
            seals = seals_of(connection)
            return [WorkflowView(run_of(row), _course_of(row, seals)) for row in connection.execute(query, parameters)]


def write_moves(connection: sa.Connection, moves: Sequence[Move], now: float) -> None:
    """New runs are written together, and after the changes, which may turn out stale."""
    for move in moves:
        if not move.is_new:
            _update(connection, move, now)
    _insert(connection, [move for move in moves if move.is_new], now)
    for move in moves:
        write_steps(connection, move.changes.run.id, move.steps)
    insert_tickets(connection, (ticket for move in moves if move.changes.run.state.is_live for ticket in move.tickets))


def _update(connection: sa.Connection, move: Move, now: float) -> None:
    run = move.changes.run
    if not update_run(connection, move.changes, move.papers, now):
        raise Stale
    if move.course:
        connection.execute(_UPDATE, _values_of(move.course, seals_of(connection)) | {"the_run_id": run.id})
    if run.state.is_live:
        release_tickets(connection, run.id, move.released)


def _insert(connection: sa.Connection, moves: Sequence[Move], now: float) -> None:
    try:
        insert_runs(connection, [(move.changes, move.papers) for move in moves if move.papers], now)
    except sa.exc.IntegrityError:  # Another process drew the same id. The next try draws anew.
        raise Stale from None
    begun = ((move.changes.run, move.course) for move in moves if move.course)
    seals = seals_of(connection)
    its_courses = [
        _values_of(course, seals) | {"run_id": run.id, "created_at": run.created_at} for run, course in begun
    ]
    insert_all(connection, _INSERT, its_courses)


def _values_of(course: Course, seals: Seals) -> dict[str, Any]:
    start, outputs = sealed_start(seals, course.start.to_json()), sealed_values(seals, values_to_json(course.outputs))
    return vars(course) | {"start": start, "outputs": outputs}


def _course_of(row: Row, seals: Seals) -> Course:
    course = Course(*row[len(RUN_COLUMNS) :])
    return replace(
        course,
        trigger=Trigger(course.trigger),
        start=Start.from_json(seals.opened(course.start)),
        halt=Halt(course.halt),
        focus=None if course.focus is None else tuple(course.focus),
        outputs=values_from_json(seals.opened(course.outputs)),
    )
