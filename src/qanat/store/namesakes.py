"""Jobs of one name. One that minds the others is stored *held*, at the end of its name's line.

Jobs join a line one at a time, under a lock, and so each sees all that are before it. Leaving needs no lock: a held
job is as live as a running one, and whoever comes later stands behind it either way.
"""

from __future__ import annotations

import math

import sqlalchemy as sa

from qanat.model.errors import IdInUse
from qanat.model.records import SERVERS, Papers, Run, RunState
from qanat.store.database import Database
from qanat.store.rows import RUN_COLUMNS, name_key, run_of
from qanat.store.tables import pipelines, runs

_LIVE_NAMESAKE = "SELECT id FROM runs WHERE name_key = waiter.name_key AND ended_at IS NULL"
# One statement, or a job that left the line between two would be seen by neither.
_BLOCKER = f"""coalesce(
    ({_LIVE_NAMESAKE} AND held_since IS NULL LIMIT 1),
    ({_LIVE_NAMESAKE} AND held_since < waiter.held_since ORDER BY held_since LIMIT 1)
)"""
_FIRST_AFTER = """
    SELECT id FROM runs WHERE owner = :owner AND held_since IS NOT NULL AND name_key > {}
    ORDER BY name_key, held_since LIMIT 1
"""
# Steps from name to name, so a pass costs the same however long the lines are.
FIRST_WAITERS = sa.text(f"""
    WITH RECURSIVE firsts AS (
        SELECT id, name_key, held_since FROM runs WHERE id = ({_FIRST_AFTER.format("''")})
        UNION ALL
        SELECT next.id, next.name_key, next.held_since
        FROM firsts JOIN runs AS next ON next.id = ({_FIRST_AFTER.format("firsts.name_key")})
    ), blocked AS (
        SELECT id, {_BLOCKER} AS blocker FROM firsts AS waiter
    )
    SELECT id, blocker FROM blocked
    WHERE blocker IS NULL OR (SELECT owner FROM runs WHERE runs.id = blocker) NOT IN ('{SERVERS}', :owner)
""")
"""Of each name, the owner's first: if nothing holds it up, or a command's job does, which may have been killed."""

_ITS_BLOCKER = sa.select(*RUN_COLUMNS).where(
    sa.text(f"runs.id = (SELECT {_BLOCKER} FROM runs AS waiter WHERE id = :the_run_id AND held_since IS NOT NULL)")
)
_OF_NAME = runs.c.name_key == sa.bindparam("the_name_key")
_LAST_HELD = sa.select(sa.func.max(runs.c.held_since)).where(_OF_NAME, runs.c.ended_at.is_(None))
_LOCK = sa.text("SELECT pg_advisory_xact_lock(hashtext('qanat job name'), hashtext(:the_name_key))")
_HAS_PREPARED = sa.exists().where(pipelines.c.run_id == runs.c.id, pipelines.c.share_count.is_not(None))
_MAY_GO_ON = sa.and_(runs.c.parent_id.is_(None), runs.c.continued_in.is_(None), _HAS_PREPARED)
_EARLIER = (
    sa.select(*RUN_COLUMNS)
    .where(_OF_NAME, runs.c.ended_at.is_not(None), sa.or_(runs.c.state == RunState.FINISHED, _MAY_GO_ON))
    .order_by(runs.c.created_at.desc())
)


class NameInUse(IdInUse):
    """Another job of this name is live, and this one may not wait for it."""

    def __init__(self, blocker: Run) -> None:
        super().__init__(
            f"job {blocker.job_id} ({blocker.name}) has not ended, and job.overlap refuses another of that name",
            fix=f"wait for it to end (see: qanat why {blocker.job_id}), or set job.overlap = wait",
        )


def blocker_of(database: Database, run: Run) -> Run | None:
    """For a held job: a namesake that is under way, or else the first of those before it in the line."""
    if run.held_since is None:
        return None
    with database.reading() as connection:
        return _blocker(connection, run)


def earlier_runs(database: Database, name: str, limit: int) -> list[Run]:
    """Those that finished, or left something to go on from that is no workflow's to recover. The newest first."""
    with database.reading() as connection:
        return list(map(run_of, connection.execute(_EARLIER.limit(limit), {"the_name_key": name_key(name)})))


def join_line(connection: sa.Connection, run: Run, papers: Papers) -> None:
    """In the transaction that has stored the run. It goes last, even if another server's clock is ahead."""
    if run.held_since is None:
        return
    of_name = {"the_name_key": name_key(run.name)}
    if connection.dialect.name == "postgresql":  # SQLite has only one writer anyway.
        connection.execute(_LOCK, of_name)
    last = connection.execute(_LAST_HELD, of_name).scalar_one()
    connection.execute(runs.update().filter_by(id=run.id), {"held_since": math.nextafter(last, math.inf)})
    if papers.needs_free_name and (blocker := _blocker(connection, run)):
        raise NameInUse(blocker)


def forget_outdone(connection: sa.Connection, expiring_ids: list[str]) -> None:
    """A job without `job.resume_failed` may have done a failed run's work anew. That stays so when it expires."""
    did_not_look = runs.c.needs["resumes_failed_run"].as_boolean().is_not(True)
    newest = (
        sa.select(runs.c.name_key, sa.func.max(runs.c.created_at))
        .where(runs.c.id.in_(expiring_ids), runs.c.state == RunState.FINISHED, did_not_look)
        .group_by(runs.c.name_key)
    )
    is_earlier = sa.and_(_OF_NAME, runs.c.ended_at.is_not(None), runs.c.created_at < sa.bindparam("before"))
    forgetting = runs.update().where(is_earlier, runs.c.state != RunState.FINISHED).values(name_key=None)
    for key, created_at in connection.execute(newest).all():
        connection.execute(forgetting, {"the_name_key": key, "before": created_at})


def _blocker(connection: sa.Connection, run: Run) -> Run | None:
    row = connection.execute(_ITS_BLOCKER, {"the_run_id": run.id}).first()
    return run_of(row) if row else None
