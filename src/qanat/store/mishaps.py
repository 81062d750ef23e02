"""What has lately gone wrong and is not mended. Each query looks at the latest rows, whatever the history."""

from __future__ import annotations

from typing import Any, NamedTuple

import sqlalchemy as sa

from qanat.model.records import DEFAULT_JOB_NAME, RunKind, RunState
from qanat.store.database import Database
from qanat.store.rows import name_key
from qanat.store.tables import attempts, runs
from qanat.store.troubles import Sign
from qanat.store.workflow_tables import courses, missed_ticks, outbox, workflows

MOST_LOOKED_AT = 200
_MOST_CHARACTERS = 300

_SINCE = sa.bindparam("since", type_=sa.Double)
_ERROR = sa.func.substr(runs.c.error, 1, _MOST_CHARACTERS).label("error")
_LATER = runs.alias("later")
_LATER_COURSE = courses.alias("later_course")
_LATE_FAILURES = (
    sa.select(*runs.c["id", "ended_at", "created_at", "name_key", "parent_id", "continued_in"], _ERROR)
    .where(runs.c.state == RunState.FAILED, runs.c.ended_at >= _SINCE)
    .order_by(runs.c.ended_at.desc())
    .limit(MOST_LOOKED_AT)
)


class Missed(NamedTuple):
    project: str
    name: str
    ticks: int
    last: float
    policy: str


class Undelivered(NamedTuple):
    channel: str
    created_at: float
    due_at: float | None
    error: str | None


def _first_of(query: sa.Select[Any], order: sa.ColumnElement[float]) -> sa.ColumnElement[bool]:
    """Unlike EXISTS, which a planner may turn into a join with the whole history."""
    return query.order_by(order).limit(1).scalar_subquery().is_not(None)


def _failed_jobs() -> sa.Executable:
    failed = _LATE_FAILURES.where(runs.c.kind == RunKind.JOB).subquery()
    later = sa.select(_LATER.c.id).where(
        _LATER.c.name_key == failed.c.name_key, _LATER.c.created_at > failed.c.created_at
    )
    later = later.where(failed.c.name_key != name_key(DEFAULT_JOB_NAME))
    finished = later.where(_LATER.c.ended_at >= failed.c.ended_at, _LATER.c.state + "" == RunState.FINISHED)
    is_mended = _first_of(finished.correlate(failed), _LATER.c.created_at)
    is_its_own = sa.and_(failed.c.parent_id.is_(None), failed.c.continued_in.is_(None))
    return sa.select(*failed.c["id", "ended_at", "error", "name_key"]).where(is_its_own, ~is_mended)


def _failed_workflows() -> sa.Executable:
    failed = _LATE_FAILURES.where(runs.c.kind == RunKind.WORKFLOW).subquery()
    its_state = sa.select(_LATER.c.state).where(_LATER.c.id == _LATER_COURSE.c.run_id).scalar_subquery()
    finished = sa.select(_LATER_COURSE.c.run_id).where(
        _LATER_COURSE.c.workflow_id == courses.c.workflow_id,
        _LATER_COURSE.c.created_at > courses.c.created_at,
        ~_LATER_COURSE.c.is_dry,
        its_state == RunState.FINISHED,
    )
    is_mended = _first_of(finished.correlate(courses), _LATER_COURSE.c.created_at)
    is_open = sa.select(sa.and_(~courses.c.is_dry, ~is_mended)).where(courses.c.run_id == failed.c.id)
    return sa.select(*failed.c["id", "ended_at", "error"]).where(
        failed.c.parent_id.is_(None), is_open.scalar_subquery()
    )


_FAILED_JOBS, _FAILED_WORKFLOWS = _failed_jobs(), _failed_workflows()
_PASSED_OVER = _LATE_FAILURES.with_only_columns(runs.c.ended_at).offset(MOST_LOOKED_AT).limit(1)
_FIRST_PASSED_OVER = sa.select(
    *(_PASSED_OVER.where(runs.c.kind == kind).scalar_subquery() for kind in (RunKind.JOB, RunKind.WORKFLOW))
)
_STREAMS = sa.select(runs.c.name_key, runs.c.created_at).where(
    runs.c.id.in_(sa.select(attempts.c.run_id).where(attempts.c.ended_at.is_(None), attempts.c.is_endless)),
    runs.c.name_key != name_key(DEFAULT_JOB_NAME),
)
_UNSETTLED = (
    sa.select(runs.c.id, runs.c.ended_at, _ERROR)
    .where(sa.text("runs.is_unsettled"), runs.c.ended_at >= _SINCE, runs.c.continued_in.is_(None))
    .where(runs.c.kind + "" == RunKind.JOB)
    .order_by(runs.c.ended_at.desc())
    .limit(MOST_LOOKED_AT)
)
_MISSED = (
    sa.select(*workflows.c["project", "name"], *missed_ticks.c["count", "last", "policy"])
    .join_from(missed_ticks, workflows)
    .where(missed_ticks.c.last >= _SINCE)
    .order_by(missed_ticks.c.last.desc())
    .limit(MOST_LOOKED_AT)
)
_LETTERS = sa.select(*outbox.c[Undelivered._fields], outbox.c.sent_at).order_by(outbox.c.id.desc())
_LETTERS = _LETTERS.limit(MOST_LOOKED_AT)


class Mishaps:
    def __init__(self, database: Database) -> None:
        self._database = database

    def failures(self, since: float) -> list[Sign]:
        """Of jobs and workflows' runs. A namesake mends one by finishing after it, or as a stream begun since."""
        with self._database.reading() as connection:
            jobs = connection.execute(_FAILED_JOBS, {"since": since}).all()
            streams = {row.name_key: row.created_at for row in connection.execute(_STREAMS)} if jobs else {}
            jobs = [row for row in jobs if streams.get(row.name_key, 0) < row.ended_at]
            return [Sign(*row[:3]) for row in (*jobs, *connection.execute(_FAILED_WORKFLOWS, {"since": since}))]

    def failures_known_since(self, since: float) -> float | None:
        """If there have been so many that `failures` does not look all the way back."""
        with self._database.reading() as connection:
            return max(filter(None, connection.execute(_FIRST_PASSED_OVER, {"since": since}).one()), default=None)

    def unsettled(self, since: float) -> list[Sign]:
        with self._database.reading() as connection:
            return [Sign(*row) for row in connection.execute(_UNSETTLED, {"since": since})]

    def missed_ticks(self, since: float) -> list[Missed]:
        with self._database.reading() as connection:
            return list(map(Missed._make, connection.execute(_MISSED, {"since": since})))

    def undelivered(self, since: float) -> list[Undelivered]:
        """The latest letters of each channel, back to the last one that it took. The newest first."""
        found, working = [], set()
        with self._database.reading() as connection:
            for *letter, sent_at in connection.execute(_LETTERS):
                if sent_at is not None:
                    working.add(letter[0])
                elif letter[0] not in working:
                    found.append(Undelivered(*letter))
        return [each for each in found if each.error and (each.due_at is not None or each.created_at >= since)]
