"""What a pass looks at. Each query costs what runs or has changed, not the length of the queue or the history.

Runs that demand the same share a *lane*. If the first of a lane cannot start, none of it can, so a pass reads only
the first of each, and a job is never hidden behind thousands that wait for something else.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import sqlalchemy as sa

from qanat.model.json import Json
from qanat.model.records import Attempt, Run, RunKind, RunState, TaskState, Turn, Worker
from qanat.store.database import Database
from qanat.store.namesakes import FIRST_WAITERS
from qanat.store.rows import ATTEMPT_COLUMNS, IS_LATEST_ATTEMPT, QUEUE_ORDER, RUN_COLUMNS, attempt_of, run_of, turn_of
from qanat.store.tables import attempts, runs, tasks
from qanat.store.workers import workers_serving

_IS_OWNED = runs.c.owner == sa.bindparam("owner")
_IS_QUEUED = sa.and_(_IS_OWNED, runs.c.lane.is_not(None))
_IS_ITS_RUN = runs.c.id == tasks.c.run_id
# A partial index is used only for a literal. Runs are not joined, or a planner may start at the owner's many runs.
_HOLDS = (
    sa.select(*ATTEMPT_COLUMNS, sa.select(runs.c.job_id).where(_IS_ITS_RUN).scalar_subquery().label("job_id"))
    .select_from(tasks.join(attempts, IS_LATEST_ATTEMPT))
    .where(sa.text("tasks.state = 'RUNNING'"))
    .where(sa.select(runs.c.owner).where(_IS_ITS_RUN).scalar_subquery() == sa.bindparam("owner"))
)
_HAS_TASKS = sa.text(f"kind IN ('{RunKind.JOB}', '{RunKind.STEP}', '{RunKind.PREVIEW}')")
_DUE = (
    sa.select(runs.c.id, sa.false().label("is_held"))
    .where(_IS_OWNED, _HAS_TASKS, runs.c.review_at <= sa.bindparam("now"))
    .order_by(runs.c.review_at)
    .limit(sa.bindparam("limit"))
)
_ANY_HELD = sa.select(runs.c.id, sa.true()).where(_IS_OWNED, runs.c.held_since.is_not(None))
_ANY_HELD = _ANY_HELD.order_by(runs.c.name_key).limit(1)
# One statement, since every pass asks, and most find little.
_DUE_OR_HELD = sa.union_all(sa.select(_DUE.subquery()), sa.select(_ANY_HELD.subquery()))
_FIRST_AFTER = """
    SELECT id FROM runs WHERE owner = :owner AND lane IS NOT NULL AND lane > {}
    ORDER BY lane, rank, seniority, step_rank, created_at LIMIT 1
"""
_HEAD_COLUMNS = "head.rank, head.seniority, head.step_rank, head.created_at, head.id, head.lane, head.turn"
# Steps through the index from lane to lane, which neither database does by itself.
_HEADS = sa.text(f"""
    WITH RECURSIVE heads AS (
        SELECT {_HEAD_COLUMNS} FROM runs AS head WHERE id = ({_FIRST_AFTER.format("''")})
        UNION ALL
        SELECT {_HEAD_COLUMNS} FROM heads JOIN runs AS head ON head.id = ({_FIRST_AFTER.format("heads.lane")})
    )
    SELECT * FROM heads
""").columns(turn=sa.JSON)
_HEAD = (
    sa.select(*QUEUE_ORDER, runs.c.id, runs.c.lane, runs.c.turn)
    .where(_IS_QUEUED, runs.c.lane == sa.bindparam("lane"))
    .order_by(*QUEUE_ORDER)
    .limit(1)
)
_FIRST_PENDING = _HEAD.where(runs.c.state == RunState.PENDING, runs.c.parent_id.is_(None))


@dataclass(frozen=True)
class Survey:
    workers: list[Worker]
    holds: list[Attempt]
    """Live attempts. Used slots and connections are derived from these, and counted nowhere."""
    job_ids: dict[str, int]
    """Of the runs of those attempts."""
    to_review: list[str]
    """Runs in which an attempt has ended, or a deadline or their name's turn has come."""
    blocker_ids: list[str]
    """Runs of other commands that held jobs wait for."""


@dataclass(frozen=True, order=True)
class Head:
    """The first run of a lane."""

    rank: int
    seniority: float
    step_rank: int
    created_at: float
    run_id: str
    lane: str
    stored_turn: Json = field(compare=False)

    @property
    def turn(self) -> Turn:
        return turn_of(self.stored_turn)


class QueueStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def survey(self, owner: str, now: float, due_limit: int) -> Survey:
        owned = {"owner": owner}
        with self._database.reading() as connection:
            its_workers = workers_serving(connection, owner)
            rows = connection.execute(_HOLDS, owned).all()
            found = connection.execute(_DUE_OR_HELD, owned | {"now": now, "limit": due_limit}).all()
            waiters = connection.execute(FIRST_WAITERS, owned).all() if any(row.is_held for row in found) else []
        due = [row.id for row in found if not row.is_held] + [row.id for row in waiters if not row.blocker]
        latest = list(map(attempt_of, rows))
        ended = [attempt.id.run_id for attempt in latest if not attempt.state.is_live]
        return Survey(
            its_workers,
            [attempt for attempt in latest if attempt.state.is_live],
            {row.run_id: row.job_id for row in rows},
            list(dict.fromkeys([*ended, *due])),
            [row.blocker for row in waiters if row.blocker],
        )

    def heads(self, owner: str) -> list[Head]:
        return self._heads(_HEADS, {"owner": owner})

    def head_of(self, owner: str, lane: str) -> Head | None:
        return next(iter(self._heads(_HEAD, {"owner": owner, "lane": lane})), None)

    def first_pending(self, owner: str, lane: str) -> str | None:
        """The lane's first job that has not started. A workflow's steps always wait, and do not count."""
        with self._database.reading() as connection:
            row = connection.execute(_FIRST_PENDING, {"owner": owner, "lane": lane}).first()
        return row.id if row else None

    def _heads(self, query: sa.Executable, parameters: dict[str, str]) -> list[Head]:
        with self._database.reading() as connection:
            return [Head(*row) for row in connection.execute(query, parameters)]

    def count_tasks(self, owner: str, lane: str, limit: int) -> int:
        """Those that wait in a lane."""
        query = sa.select(tasks.c.number).where(_IS_ITS_RUN, _IS_QUEUED, runs.c.lane == lane)
        query = query.where(tasks.c.state == TaskState.WAITING).limit(limit)
        with self._database.reading() as connection:
            return len(connection.execute(query, {"owner": owner}).all())

    def waiting(self, owner: str, limit: int | None) -> list[Run]:
        """In the order of admission. For people, since it reads the whole queue."""
        query = sa.select(*RUN_COLUMNS).where(_IS_QUEUED).order_by(*QUEUE_ORDER).limit(limit)
        with self._database.reading() as connection:
            return list(map(run_of, connection.execute(query, {"owner": owner})))

    def count_ahead(self, run: Run, turn: Turn) -> int:
        """Of the runs that demand the same."""
        its_lane = sa.select(runs.c.lane).where(runs.c.id == run.id).scalar_subquery()
        is_ahead = sa.tuple_(*QUEUE_ORDER) < (turn.rank, turn.seniority, turn.step_rank, run.created_at)
        query = sa.select(sa.func.count()).where(_IS_QUEUED, runs.c.lane == its_lane, is_ahead)
        with self._database.reading() as connection:
            return connection.execute(query, {"owner": run.owner}).scalar_one()
