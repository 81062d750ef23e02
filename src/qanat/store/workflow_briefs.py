"""The little that lists and grids need of many workflows, runs and steps at once. None of it is sealed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import sqlalchemy as sa

from qanat.model.records import Run, RunState
from qanat.model.workflows import StepState, Trigger
from qanat.store.columns import storable
from qanat.store.database import Database
from qanat.store.tables import runs
from qanat.store.workflow_tables import courses, steps, workflows


@dataclass(frozen=True)
class WorkflowBrief:
    id: str
    project: str
    name: str
    is_online: bool
    is_schedule_on: bool
    schedule: str | None
    next_tick: float | None


@dataclass(frozen=True)
class RunBrief:
    state: RunState
    trigger: Trigger
    id: str
    job_id: int
    name: str
    created_at: float
    started_at: float | None
    ended_at: float | None
    workflow_id: str
    version: int
    logical_time: float
    is_dry: bool
    backfill: str | None


class StepBrief(NamedTuple):
    state: StepState
    has_started: bool


UNTOUCHED = StepBrief(StepState.WAITING, has_started=False)

_STEPS = sa.select(steps.c.run_id, steps.c.number, steps.c.state, steps.c.started_at)
_WORKFLOWS = sa.select(*(workflows.c[field.name] for field in fields(WorkflowBrief)))
_BRIEFS = sa.select(
    *(courses.c[field.name] if field.name in courses.c else runs.c[field.name] for field in fields(RunBrief))
).join_from(courses, runs)
_NEWEST_FIRST = courses.c.created_at.desc(), courses.c.run_id.desc()
_IS_WANTED = workflows.c.id.in_(sa.bindparam("keys", expanding=True))
_OWN = courses.alias("own")
_LAST = sa.select(_OWN.c.run_id).where(_OWN.c.workflow_id == workflows.c.id).order_by(_OWN.c.created_at.desc())
_LAST = _LAST.limit(sa.bindparam("each", type_=sa.Integer)).correlate(workflows)
_LATERAL = _LAST.lateral()
# Each reads only the end of each workflow's index. SQLite has no LATERAL, and PostgreSQL cannot join by such an IN.
_LAST_RUNS = {
    "sqlite": _BRIEFS.join(workflows, courses.c.run_id.in_(_LAST)).where(_IS_WANTED),
    "postgresql": _BRIEFS.where(
        courses.c.run_id.in_(sa.select(_LATERAL).select_from(workflows.join(_LATERAL, sa.true())).where(_IS_WANTED))
    ),
}


def search(database: Database, text: str, project: str, offset: int, limit: int) -> list[WorkflowBrief]:
    """By name. An empty `text` or `project` stands for any."""
    query = _WORKFLOWS.where(workflows.c.name.icontains(storable(text), autoescape=True)) if text else _WORKFLOWS
    query = query.filter_by(project=project) if project else query
    query = query.order_by(workflows.c.name, workflows.c.project).offset(offset).limit(limit)
    with database.reading() as connection:
        return [WorkflowBrief(*row) for row in connection.execute(query)]


def projects(database: Database, limit: int) -> list[str]:
    query = sa.select(workflows.c.project).distinct().order_by(workflows.c.project).limit(limit)
    with database.reading() as connection:
        return list(connection.scalars(query))


def last_runs(database: Database, workflow_ids: Sequence[str], each: int) -> dict[str, list[RunBrief]]:
    """By workflow, newest first."""
    found: dict[str, list[RunBrief]] = {key: [] for key in workflow_ids}
    with database.reading() as connection:
        briefs = _briefs(connection, _LAST_RUNS[connection.dialect.name], keys=workflow_ids, each=each)
    for brief in sorted(briefs, key=lambda brief: -brief.created_at):
        found[brief.workflow_id].append(brief)
    return found


def runs_before(database: Database, workflow_id: str, before: Run | None, limit: int) -> list[RunBrief]:
    """Newest first."""
    query = _BRIEFS.where(courses.c.workflow_id == workflow_id).order_by(*_NEWEST_FIRST).limit(limit)
    if before:
        is_older = sa.or_(courses.c.created_at < before.created_at, courses.c.run_id < before.id)
        query = query.where(courses.c.created_at <= before.created_at, is_older)
    with database.reading() as connection:
        return _briefs(connection, query)


def runs_of_backfill(database: Database, backfill: str) -> list[RunBrief]:
    """In the order in which they run."""
    with database.reading() as connection:
        return _briefs(connection, _BRIEFS.where(courses.c.backfill == backfill).order_by(courses.c.created_at))


def step_briefs(
    database: Database, run_ids: Sequence[str], numbers: Collection[int]
) -> dict[str, dict[int, StepBrief]]:
    """By run and number, from the least of `numbers` to the greatest. A step that has no row is `UNTOUCHED`."""
    query = _STEPS.where(steps.c.run_id.in_(run_ids))
    query = query.where(steps.c.number.between(min(numbers, default=1), max(numbers, default=0)))
    found: dict[str, dict[int, StepBrief]] = defaultdict(dict)
    with database.reading() as connection:
        for run_id, number, state, started_at in connection.execute(query).all():
            found[run_id][number] = StepBrief(StepState[state], started_at is not None)
    return found


def _briefs(connection: sa.Connection, query: sa.Executable, **parameters: Any) -> list[RunBrief]:
    rows = connection.execute(query, parameters).all()
    return [RunBrief(RunState(state), Trigger(trigger), *rest) for state, trigger, *rest in rows]
