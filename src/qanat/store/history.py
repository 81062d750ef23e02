"""Many jobs at a time: listings, totals and expiry. A page costs the same however many runs there are."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeAlias

import sqlalchemy as sa

from qanat.model.json import Json
from qanat.model.progress import Checkpoint, CheckpointNote, Counts, Failure, add_counts, counts_from_json
from qanat.model.records import Run, RunKind, RunState, StopKind
from qanat.store.cursor_table import cursors
from qanat.store.database import Database
from qanat.store.namesakes import forget_outdone
from qanat.store.rows import IS_JOB, RUN_COLUMNS, run_of
from qanat.store.tables import attempts, checkpoints, pipelines, plans, runs, tallies

_IDS: sa.BindParameter[str] = sa.bindparam("ids", expanding=True)
_NEWER = runs.alias("newer")
_PARENT = runs.alias("parent")
_IS_SUPERSEDED = sa.exists().where(_NEWER.c.job_id == runs.c.job_id, _NEWER.c.created_at > runs.c.created_at)
_IS_STILL_CONTINUED = sa.exists().where(_NEWER.c.id == runs.c.continued_in)
_STOPPING = (
    sa.select(runs.c.stop_kind, sa.func.count())
    .where(IS_JOB, runs.c.ended_at.is_(None), runs.c.stop_kind.is_not(None))
    .group_by(runs.c.stop_kind)
)
_TALLIES = sa.select(tallies.c.state, sa.func.sum(tallies.c.runs)).group_by(tallies.c.state)
_PLANS = sa.select(plans).where(plans.c.run_id.in_(_IDS))
_PREPARED = sa.select(pipelines).where(pipelines.c.run_id.in_(_IDS))
_CHECKPOINTS = sa.select(*checkpoints.primary_key, checkpoints.c.checkpoint).where(checkpoints.c.run_id.in_(_IDS))
_REPORTED = sa.select(attempts.c.run_id, attempts.c.pipeline, attempts.c.task, attempts.c.counts).where(
    attempts.c.run_id.in_(_IDS), attempts.c.ended_at.is_(None), attempts.c.counts.is_not(None)
)


class Among(Enum):
    ALL = "all"
    LIVE = "live"
    ENDED = "ended"


Selection: TypeAlias = Among | RunState
"""Ended runs come by their end, the others by their submission; the newest first."""
TaskKey: TypeAlias = tuple[int, int]


@dataclass(frozen=True)
class Totals:
    """By pipeline and task number."""

    committed_by_task: dict[TaskKey, Counts]
    moved_by_task: dict[TaskKey, Counts]
    failures_by_task: dict[TaskKey, Mapping[str, Failure]]

    @property
    def committed(self) -> Counts:
        """These are exact."""
        return add_counts(self.committed_by_task.values())

    @property
    def moved(self) -> Counts:
        """What is committed, together with what live attempts have reported since."""
        return add_counts(self.moved_by_task.values())


@dataclass(frozen=True)
class Particulars:
    run: Run
    plan: Json
    prepared: dict[int, Json]
    """By pipeline, for those that have prepared."""
    totals: Totals


class HistoryStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def tally(self) -> Counter[RunState]:
        with self._database.reading() as connection:
            return Counter({RunState(state): int(count) for state, count in connection.execute(_TALLIES)})

    def tally_stopping(self) -> Counter[StopKind]:
        """Of the live runs that have been asked to stop."""
        with self._database.reading() as connection:
            return Counter({StopKind(kind): count for kind, count in connection.execute(_STOPPING)})

    def count(self, selection: Selection) -> int:
        return sum(count for state, count in self.tally().items() if is_selected(state, selection))

    def has_workflow_runs(self) -> bool:
        query = sa.select(*RUN_COLUMNS).where(runs.c.kind == RunKind.WORKFLOW).order_by(runs.c.created_at)
        return bool(self._select(query.limit(1)))

    def page(self, selection: Selection, limit: int, offset: int = 0) -> list[Run]:
        return self._select(listing(selection)[0].limit(limit).offset(offset))

    def pages(self, selection: Selection, size: int, offset: int = 0) -> Iterator[list[Run]]:
        """All of them from `offset` on, with no transaction open between pages."""
        query, time = listing(selection)
        found = self.page(selection, size, offset)
        while found:
            yield found
            if len(found) < size:
                return
            is_older = sa.tuple_(time, runs.c.id) < (getattr(found[-1], time.name), found[-1].id)
            found = self._select(query.where(is_older).limit(size))

    def _select(self, query: sa.Select[*tuple[Any, ...]]) -> list[Run]:
        with self._database.reading() as connection:
            return list(map(run_of, connection.execute(query)))

    def particulars(self, listed: Sequence[Run]) -> list[Particulars]:
        """For a few hundred runs at most. One that has expired since it was listed is left out."""
        ids = [run.id for run in listed]
        prepared: dict[str, dict[int, Json]] = defaultdict(dict)
        with self._database.reading() as connection:
            totals = _totals(connection, ids)
            for row in connection.execute(_PREPARED, {"ids": ids}):
                if row.share_count is not None:
                    prepared[row.run_id][row.number] = row.prepared
            its_plans = {row.run_id: row.plan for row in connection.execute(_PLANS, {"ids": ids})}
        return [Particulars(r, its_plans[r.id], prepared[r.id], totals[r.id]) for r in listed if r.id in its_plans]

    def totals(self, run_id: str) -> Totals:
        with self._database.reading() as connection:
            return _totals(connection, [run_id])[run_id]

    def recent_checkpoints(self, run_id: str) -> dict[TaskKey, list[CheckpointNote]]:
        """Each task's last few, oldest first."""
        query = sa.select(checkpoints.c.pipeline, checkpoints.c.task, checkpoints.c.recent).filter_by(run_id=run_id)
        with self._database.reading() as connection:
            rows = connection.execute(query)
            return {(row.pipeline, row.task): [CheckpointNote(*note) for note in row.recent] for row in rows}

    def job_ids(self, run_ids: Collection[str]) -> dict[str, int]:
        """Of those that are still stored. For a few hundred at most."""
        query = sa.select(runs.c.id, runs.c.job_id).where(runs.c.id.in_(_IDS))
        with self._database.reading() as connection:
            return {row.id: row.job_id for row in connection.execute(query, {"ids": list(run_ids)})}

    def ids_naming(self, run_ids: Collection[str]) -> list[int]:
        """Like `job_ids`, without previews and the runs whose id has passed to a newer one."""
        query = sa.select(runs.c.job_id).where(runs.c.id.in_(_IDS), runs.c.kind != RunKind.PREVIEW, ~_IS_SUPERSEDED)
        with self._database.reading() as connection:
            return list(connection.scalars(query, {"ids": list(run_ids)}))

    def expire(self, ended_before: float, resumable_before: float, limit: int) -> int:
        """Deletes the oldest, and returns how many. A savepoint stays until it is resumed or its id is reused."""
        has_progress = sa.or_(runs.c.is_unsettled, sa.exists().where(checkpoints.c.run_id == runs.c.id))
        is_needed = sa.or_(
            runs.c.state == RunState.SAVEPOINT_DONE,
            sa.and_(runs.c.state != RunState.FINISHED, runs.c.ended_at >= resumable_before, has_progress),
        )
        # A step that started its job afresh would write the rows again.
        may_be_resumed = sa.and_(runs.c.state != RunState.FINISHED, sa.exists().where(_PARENT.c.id == runs.c.parent_id))
        holds_cursors = runs.c.id.in_(sa.select(cursors.c.run_id).where(cursors.c.run_id.is_not(None)))
        is_spent = sa.and_(sa.or_(~is_needed, _IS_SUPERSEDED), ~may_be_resumed, ~holds_cursors)
        # Through such a row, a waiting client finds the run that its job took over.
        is_spent = sa.case((runs.c.continued_in.is_(None), is_spent), else_=~_IS_STILL_CONTINUED)
        jobs = delete_oldest(self._database, RunKind.JOB, ended_before, is_spent, limit)
        return jobs + delete_oldest(self._database, RunKind.STEP, ended_before, sa.true(), limit - jobs)

    def fold_tallies(self) -> None:
        """Replaces the rows by their sums, so that `tally` stays quick."""
        with self._database.reading() as connection:
            if connection.execute(sa.select(sa.func.count()).select_from(tallies)).scalar_one() <= len(RunState):
                return
        sums: Counter[str] = Counter()
        with self._database.writing() as connection:
            for state, count in connection.execute(tallies.delete().returning(*tallies.c)):
                sums[state] += count
            if sums:
                connection.execute(tallies.insert(), [{"state": state, "runs": count} for state, count in sums.items()])


def delete_oldest(
    database: Database, kind: RunKind, ended_before: float, is_spent: sa.ColumnElement[bool], limit: int
) -> int:
    is_old = sa.and_(runs.c.ended_at < ended_before, ~runs.c.is_awaited)
    oldest = sa.select(runs.c.id).where(runs.c.kind == kind, is_old, is_spent).order_by(runs.c.ended_at)
    with database.reading() as connection:
        ids = list(connection.scalars(oldest.limit(limit)))
    if not ids:
        return 0
    with database.writing() as connection:
        if kind is RunKind.JOB:
            forget_outdone(connection, ids)
        # One that was resumed meanwhile is no longer old.
        return connection.execute(runs.delete().where(runs.c.id.in_(ids), is_old)).rowcount


def is_selected(state: RunState, selection: Selection) -> bool:
    return selection in (state, Among.ALL, Among.LIVE if state.is_live else Among.ENDED)


def listing(selection: Selection) -> tuple[sa.Select[*tuple[Any, ...]], sa.Column[float]]:
    query, time = sa.select(*RUN_COLUMNS).where(IS_JOB), runs.c.created_at
    if selection is RunState.RUNNING:  # As its index spells it, so that it is found behind a long queue.
        query = query.where(sa.text("runs.state = 'RUNNING'"))
    elif isinstance(selection, RunState):
        query = query.where(runs.c.state == selection)
    if selection is Among.LIVE or (isinstance(selection, RunState) and selection.is_live):
        query = query.where(runs.c.ended_at.is_(None))
    elif selection is not Among.ALL:
        query, time = query.where(runs.c.ended_at.is_not(None)), runs.c.ended_at
    return query.order_by(time.desc(), runs.c.id.desc()), time


def _totals(connection: sa.Connection, ids: list[str]) -> dict[str, Totals]:
    totals = {run_id: Totals({}, {}, {}) for run_id in ids}
    for row in connection.execute(_CHECKPOINTS, {"ids": ids}):
        its, key, checkpoint = totals[row.run_id], (row.pipeline, row.task), Checkpoint.from_json(row.checkpoint)
        its.committed_by_task[key] = its.moved_by_task[key] = checkpoint.counts
        its.failures_by_task[key] = checkpoint.failures
    for run_id, pipeline, task, reported in connection.execute(_REPORTED, {"ids": ids}):
        moved = totals[run_id].moved_by_task
        # A report can be older than the checkpoint.
        moved[pipeline, task] = max(counts_from_json(reported), moved.get((pipeline, task), {}), key=_rows_in)
    return totals


def _rows_in(counts: Counts) -> int:
    return sum(count.rows for tables in counts.values() for count in tables.values())
