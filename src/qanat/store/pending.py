"""The queue as people see it: the servers' jobs that have not started. A pass reads none of this."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from qanat.model.needs import Needs
from qanat.model.records import SERVERS, Run, RunState, Task
from qanat.store.database import Database
from qanat.store.namesakes import blocker_of
from qanat.store.rows import IS_JOB, QUEUE_ORDER, RUN_COLUMNS, TASK_COLUMNS, run_of, task_of
from qanat.store.tables import runs, tasks

_IDS: sa.BindParameter[str] = sa.bindparam("ids", expanding=True)
_SINCE = runs.c.waiting_since
_IS_PENDING = sa.and_(runs.c.owner == SERVERS, _SINCE.is_not(None), runs.c.state == RunState.PENDING, IS_JOB)
_EXTENT = sa.select(sa.func.count(), sa.func.min(_SINCE), sa.func.max(_SINCE)).where(_IS_PENDING)
_IN_ORDER = sa.select(runs.c.id).where(_IS_PENDING).order_by(runs.c.held_since.is_not(None), *QUEUE_ORDER)
_RUNS = sa.select(*RUN_COLUMNS, runs.c.needs, _SINCE).where(runs.c.id.in_(_IDS))
_TASKS = sa.select(*TASK_COLUMNS, tasks.c.run_id).where(tasks.c.run_id.in_(_IDS)).order_by(*tasks.primary_key)


@dataclass(frozen=True)
class Extent:
    size: int
    oldest_since: float | None
    newest_since: float | None


@dataclass(frozen=True)
class PendingRun:
    run: Run
    since: float
    needs: Needs
    tasks: list[Task]
    blocker: Run | None
    """The job of the same name that it waits for."""


def extent(database: Database) -> Extent:
    with database.reading() as connection:
        return Extent(*connection.execute(_EXTENT).one())


def ids_in_order(database: Database, limit: int | None) -> list[str]:
    with database.reading() as connection:
        return list(connection.scalars(_IN_ORDER.limit(limit)))


def pending_among(database: Database, run_ids: Sequence[str]) -> list[PendingRun]:
    """In the same order. For a few hundred at most."""
    its_tasks: dict[str, list[Task]] = defaultdict(list)
    with database.reading() as connection:
        rows = connection.execute(_RUNS, {"ids": run_ids}).all()
        found_tasks = connection.execute(_TASKS, {"ids": run_ids}).freeze()
    for run_id, row in zip(found_tasks().scalars("run_id"), found_tasks().columns(*TASK_COLUMNS), strict=True):
        its_tasks[run_id].append(task_of(row))
    found = {
        run.id: PendingRun(
            run, row.waiting_since, Needs.from_json(row.needs), its_tasks[run.id], blocker_of(database, run)
        )
        for row in rows
        if (run := run_of(row)).state is RunState.PENDING and run.owner == SERVERS and row.waiting_since is not None
    }
    return [found[run_id] for run_id in run_ids if run_id in found]
