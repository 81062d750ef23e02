"""The few numbers that show whether the queue, schedules, lines and alerts are moving."""

from __future__ import annotations

from dataclasses import dataclass

import sqlalchemy as sa

from qanat.model.records import SERVERS, RunKind, RunState
from qanat.model.workflows import POOL, TURN
from qanat.store.database import Database
from qanat.store.tables import runs
from qanat.store.workflow_tables import outbox, tickets, workflows


@dataclass(frozen=True)
class Vitals:
    next_tick: float | None
    runs_in_line: int
    steps_in_line: int
    unsent_alerts: int


def vitals_of(database: Database) -> Vitals:
    waiting = sa.select(sa.func.count()).where(tickets.c.held_at.is_(None))
    parts = (
        sa.select(sa.func.min(workflows.c.next_tick)).where(workflows.c.next_tick.is_not(None)),
        waiting.where(tickets.c.gate.startswith(TURN)),
        waiting.where(tickets.c.gate.startswith(POOL)),
        sa.select(sa.func.count()).where(outbox.c.due_at.is_not(None)),
    )
    with database.reading() as connection:
        return Vitals(*connection.execute(sa.select(*(part.scalar_subquery() for part in parts))).one())


def longest_wait_began_at(database: Database) -> float | None:
    """Among the servers' jobs and steps that have not started."""
    since = runs.c.waiting_since
    query = sa.select(since).where(since.is_not(None), runs.c.owner == SERVERS, runs.c.started_at.is_(None))
    with database.reading() as connection:
        return next(iter(connection.scalars(query.order_by(since).limit(1))), None)


def failures_since(database: Database, kind: RunKind, since: float) -> int:
    query = sa.select(sa.func.count()).where(
        runs.c.kind == kind, runs.c.state == RunState.FAILED, runs.c.ended_at >= since
    )
    with database.reading() as connection:
        return connection.execute(query).scalar_one()
