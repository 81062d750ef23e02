"""Who takes up pools and slots."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from qanat.store.database import Database
from qanat.store.rows import in_parts
from qanat.store.tables import runs
from qanat.store.workflow_tables import courses, tickets


@dataclass(frozen=True)
class Occupant:
    """A step that holds a place at a gate, or waits for one."""

    job_id: int
    workflow_id: str
    version: int
    step: int
    since: float


_SINCE = sa.func.coalesce(tickets.c.held_at, tickets.c.since)
_OCCUPANTS = sa.select(runs.c.job_id, courses.c.workflow_id, courses.c.version, tickets.c.step, _SINCE)
_OCCUPANTS = _OCCUPANTS.join_from(tickets, runs).join(courses)
_HOLDERS = _OCCUPANTS.where(tickets.c.held_at.is_not(None)).order_by(tickets.c.place)
_WAITERS = _OCCUPANTS.where(tickets.c.held_at.is_(None)).order_by(tickets.c.rank, tickets.c.id)


def first_at_gate(database: Database, gate: str, limit: int, *, holding: bool) -> list[Occupant]:
    query = (_HOLDERS if holding else _WAITERS).where(tickets.c.gate == gate).limit(limit)
    with database.reading() as connection:
        return [Occupant(*row) for row in connection.execute(query)]


def counts_at_gates(database: Database, gates: Sequence[str], *, holding: bool) -> dict[str, int]:
    is_counted = tickets.c.held_at.is_not(None) if holding else tickets.c.held_at.is_(None)
    query = sa.select(tickets.c.gate, sa.func.count()).where(tickets.c.gate.in_(gates), is_counted)
    with database.reading() as connection:
        return dict(connection.execute(query.group_by(tickets.c.gate)).all())


def names_of_jobs(database: Database, job_ids: Sequence[int]) -> dict[int, str]:
    """Of the newest run that has each id."""
    query = sa.select(runs.c.job_id, runs.c.name).where(runs.c.job_id.in_(job_ids)).order_by(runs.c.created_at)
    with database.reading() as connection:
        return {row.job_id: row.name for row in connection.execute(query)}


def names_of_runs(database: Database, run_ids: Sequence[str]) -> dict[str, str]:
    query = sa.select(runs.c.id, runs.c.name)
    with database.reading() as connection:
        parts = (connection.execute(query.where(runs.c.id.in_(part))) for part in in_parts(run_ids))
        return {row.id: row.name for part in parts for row in part}
