"""Attempts and their checkpoints: what a supervisor reads and writes.

Every write names its attempt, changes nothing once that attempt has ended, and may be repeated.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from dataclasses import astuple, replace

import sqlalchemy as sa

from qanat.model.assignment import Assignment
from qanat.model.cursors import CursorSet, Holder
from qanat.model.json import Json
from qanat.model.keys import MissingKey
from qanat.model.progress import Checkpoint, CheckpointNote, Report, counts_to_json, rejects_in
from qanat.model.records import Attempt, AttemptId, AttemptState, Outcome, Phase, RunKind
from qanat.model.references import Supplies, reference_in
from qanat.model.step_order import StepOrder
from qanat.plan.stored import needs_from_store
from qanat.store.cursors import read_cursors, write_cursors
from qanat.store.database import Database
from qanat.store.outlines import sealed_prepared, sealed_values
from qanat.store.resources import job_supplies, stored_secrets
from qanat.store.rows import ATTEMPT_COLUMNS, IS_THE_LIVE_ATTEMPT, attempt_of, the
from qanat.store.sealing import seals_of
from qanat.store.tables import attempts, checkpoints, events, pipelines, plans, runs, tasks
from qanat.store.workflows import contents_of

RECENT_CHECKPOINTS = 32

_RUN_ID = sa.bindparam("the_run_id", type_=sa.Text)
_PIPELINE = sa.bindparam("the_pipeline", type_=sa.Integer)
_TASK = sa.bindparam("the_task", type_=sa.Integer)
_UPDATE_LIVE = attempts.update().where(IS_THE_LIVE_ATTEMPT)
_CLAIM = _UPDATE_LIVE.where(sa.or_(attempts.c.claim.is_(None), attempts.c.claim == sa.bindparam("token")))
_IS_LIVE = sa.select(attempts.c.epoch).where(IS_THE_LIVE_ATTEMPT)
_LIVE_ON = sa.select(*ATTEMPT_COLUMNS).where(attempts.c.worker == sa.bindparam("worker"), attempts.c.ended_at.is_(None))
_UNLOCKED = (
    sa.select(*attempts.primary_key)
    .where(attempts.c.run_id.in_(sa.bindparam("run_ids", expanding=True)), attempts.c.ended_at.is_(None))
    .where(sa.tuple_(*attempts.primary_key).in_(sa.bindparam("keys", expanding=True)))
    .with_for_update(key_share=True, skip_locked=True)
)
_PREPARE = pipelines.update().where(
    pipelines.c.run_id == _RUN_ID, pipelines.c.number == _PIPELINE, pipelines.c.share_count.is_(None)
)
_OF_PIPELINE = sa.and_(checkpoints.c.run_id == _RUN_ID, checkpoints.c.pipeline == _PIPELINE)
_CHECKPOINTS = sa.select(checkpoints.c.task, checkpoints.c.checkpoint).where(_OF_PIPELINE)
_OWN_CHECKPOINT = _CHECKPOINTS.where(checkpoints.c.task == _TASK)
_RECENT = sa.select(checkpoints.c.recent).where(_OF_PIPELINE, checkpoints.c.task == _TASK)
_UPDATE_CHECKPOINT = checkpoints.update().where(_OF_PIPELINE, checkpoints.c.task == _TASK)
_ASSIGNMENT = (
    sa.select(tasks.c.phase, tasks.c.is_settling, runs.c.job_id, runs.c.kind, plans.c.plan, pipelines.c.prepared)
    .select_from(
        tasks.join(pipelines).join(plans, plans.c.run_id == tasks.c.run_id).join(runs, runs.c.id == tasks.c.run_id)
    )
    .where(tasks.c.run_id == _RUN_ID, tasks.c.pipeline == _PIPELINE, tasks.c.number == _TASK)
)


class AttemptStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def live_on(self, worker_id: str) -> list[Attempt]:
        with self._database.reading() as connection:
            return list(map(attempt_of, connection.execute(_LIVE_ON, {"worker": worker_id})))

    def claim(self, attempt: AttemptId, token: str) -> Assignment | None:
        """Only one token ever wins an attempt. It wins again, in case the first answer was lost."""
        claiming = the(attempt) | {"token": token, "claim": token, "state": AttemptState.RUNNING}
        with self._database.writing() as connection:
            return _assignment(connection, attempt) if connection.execute(_CLAIM, claiming).rowcount else None

    def is_live(self, attempt: AttemptId) -> bool:
        with self._database.reading() as connection:
            return connection.execute(_IS_LIVE, the(attempt)).first() is not None

    def save_prepared(
        self,
        attempt: AttemptId,
        prepared: Json,
        share_count: int,
        follower_count: int = 0,
        secrets: Collection[str] = (),
    ) -> bool:
        key = {"the_run_id": attempt.run_id, "the_pipeline": attempt.pipeline}
        with self._database.writing() as connection:
            # A pipeline of one share goes on in this attempt, and needs no room for more.
            if not _hold(connection, attempt, **({"keeps": None} if share_count <= 1 else {})):
                return False
            counts = {"share_count": share_count, "follower_count": follower_count}
            stored = sealed_prepared(seals_of(connection), prepared, secrets)
            connection.execute(_PREPARE, key | {"prepared": stored} | counts)
        return True

    def save_checkpoint(self, attempt: AttemptId, checkpoint: Checkpoint, now: float, seconds_taken: float = 0) -> bool:
        stored = checkpoint.to_json()
        note = CheckpointNote(checkpoint.sequence, attempt.epoch, now - seconds_taken, now, len(json.dumps(stored)))
        key = {"the_run_id": attempt.run_id, "the_pipeline": attempt.pipeline, "the_task": attempt.task}
        with self._database.writing() as connection:
            if not _hold(connection, attempt, has_checkpointed=True):
                return False
            recent = connection.scalar(_RECENT, key)
            notes = [each for each in recent or () if each[0] <= checkpoint.sequence]
            if not notes or notes[-1][0] < checkpoint.sequence:  # One is saved again once its files are published.
                notes.append(astuple(note))
            values = {"checkpoint": stored, "recent": notes[-RECENT_CHECKPOINTS:]}
            if recent:
                connection.execute(_UPDATE_CHECKPOINT, key | values)
            else:
                its_task = {"run_id": attempt.run_id, "pipeline": attempt.pipeline, "task": attempt.task}
                connection.execute(checkpoints.insert(), its_task | values)
        return True

    def save_outputs(self, attempt: AttemptId, checkpoint: Checkpoint, now: float) -> bool:
        """A step's or a preview's, which are the position of its checkpoint."""
        with self._database.writing() as connection:
            position = sealed_values(seals_of(connection), checkpoint.position)
        return self.save_checkpoint(attempt, replace(checkpoint, position=position), now)

    def rejects_beside(self, attempt: AttemptId) -> int:
        """Those that the run's other tasks have committed."""
        query = sa.select(checkpoints.c.pipeline, checkpoints.c.task, checkpoints.c.checkpoint)
        with self._database.reading() as connection:
            rows = connection.execute(query.filter_by(run_id=attempt.run_id))
            others = (saved for *task, saved in rows if task != [attempt.pipeline, attempt.task])
            return sum(rejects_in(Checkpoint.from_json(saved).counts) for saved in others)

    def cursors(self, attempt: AttemptId, name: str) -> tuple[CursorSet, Holder | None]:
        with self._database.reading() as connection:
            stored = read_cursors(connection, name)
            is_anothers = stored.is_held and stored.run_id != attempt.run_id
            return stored, _holder(connection, stored) if is_anothers else None

    def save_cursors(self, attempt: AttemptId, changed: CursorSet, former: tuple[str, int] | None, now: float) -> bool:
        """`former` is the id and version of the run that they are taken from. It cannot be resumed meanwhile."""
        try:
            with self._database.writing() as connection:
                if former:
                    unchanged = runs.update().filter_by(id=former[0], version=former[1])
                    if not connection.execute(unchanged, {"version": former[1] + 1}).rowcount:
                        return False
                return _hold(connection, attempt) and write_cursors(connection, changed, now)
        except sa.exc.IntegrityError:
            return False

    def add_to_history(self, attempt: AttemptId, message: str, now: float) -> bool:
        entry = {"run_id": attempt.run_id, "message": message}
        with self._database.writing() as connection:
            is_live = connection.execute(_IS_LIVE, the(attempt)).first() is not None
            if is_live and not connection.execute(sa.select(events.c.id).filter_by(**entry)).first():
                connection.execute(events.insert(), entry | {"at": now})
        return is_live

    def end(self, attempt: AttemptId, outcome: Outcome, now: float, last_lines: str | None = None) -> None:
        ending = {"ended_at": now, "waiting_for": None, "last_lines": last_lines}
        with self._database.writing() as connection:
            connection.execute(_UPDATE_LIVE, the(attempt) | vars(outcome) | ending)

    def report(self, reports: Mapping[AttemptId, Report]) -> list[AttemptId]:
        """Returns those written. A locked row is passed over, so that metrics wait for nobody and join no deadlock."""
        if not reports:
            return []
        with self._database.writing() as connection:
            theirs = {"run_ids": list({attempt.run_id for attempt in reports}), "keys": list(map(astuple, reports))}
            written = [AttemptId(**row._asdict()) for row in connection.execute(_UNLOCKED, theirs)]
            for attempt in written:
                report = reports[attempt]
                counts = None if report.counts is None else counts_to_json(report.counts)
                values = vars(report) | {"counts": counts, "lag": report.lag and vars(report.lag)}
                if values["last_lines"] is None:
                    del values["last_lines"]
                connection.execute(_UPDATE_LIVE, the(attempt) | values)
        return written


def _hold(connection: sa.Connection, attempt: AttemptId, **values: bool | None) -> bool:
    """Lock the attempt's row if it is live, so that nobody ends it before this transaction does."""
    return bool(connection.execute(_UPDATE_LIVE, the(attempt) | {"waiting_for": None} | values).rowcount)


def _holder(connection: sa.Connection, stored: CursorSet) -> Holder:
    run = connection.execute(
        sa.select(*runs.c["id", "job_id", "version", "ended_at"]).filter_by(id=stored.run_id)
    ).one()
    if run.ended_at is None:
        return Holder(run.job_id, True, run.version)
    its_tasks = connection.execute(sa.select(tasks).filter_by(run_id=run.id, pipeline=stored.pipeline)).all()
    assignments = (
        replace(
            _assignment(connection, AttemptId(run.id, task.pipeline, task.number, task.epoch + 1)),
            is_settling=task.is_unsettled,
        )
        for task in its_tasks
    )
    return Holder(run.job_id, False, run.version, tuple(assignments))


def _assignment(connection: sa.Connection, attempt: AttemptId) -> Assignment:
    task = connection.execute(_ASSIGNMENT, the(attempt)).one()
    looks_back = task.phase in (Phase.FOLLOW, Phase.FINISH)
    rows = connection.execute(_CHECKPOINTS if looks_back else _OWN_CHECKPOINT, the(attempt))
    saved = {row.task: Checkpoint.from_json(row.checkpoint) for row in rows}
    assignment = Assignment(
        attempt=attempt,
        job_id=task.job_id,
        phase=Phase(task.phase),
        is_settling=task.is_settling,
        plan=task.plan,
        prepared=task.prepared,
        checkpoint=saved.get(attempt.task, Checkpoint()),
        checkpoints=saved,
        kind=RunKind(task.kind),
    )
    try:
        return _opened(connection, assignment)
    except MissingKey as error:  # The claim must stand, or the attempt would be launched for ever.
        return replace(assignment, obstacle=str(error))


def _opened(connection: sa.Connection, stored: Assignment) -> Assignment:
    seals = seals_of(connection)
    assignment = replace(stored, plan=seals.opened(stored.plan), prepared=seals.opened(stored.prepared))
    if assignment.kind is RunKind.STEP:
        order = StepOrder.from_json(assignment.plan)
        supplies = Supplies(secrets=stored_secrets(connection, [reference_in(order.connection or {}, "password")]))
        return replace(assignment, files=contents_of(connection, order.workflow_id, order.files), supplies=supplies)
    names, references = needs_from_store(assignment.plan, assignment.attempt.pipeline)
    return replace(assignment, supplies=job_supplies(connection, names, references) if names or references else None)
