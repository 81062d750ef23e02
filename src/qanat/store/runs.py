"""One run and its tasks: what decisions read and write."""

from __future__ import annotations

from collections.abc import Sequence

import sqlalchemy as sa

from qanat.model.errors import IdInUse, UnknownJob
from qanat.model.json import Json
from qanat.model.needs import Needs
from qanat.model.records import (
    SERVERS,
    AttemptState,
    Changes,
    Papers,
    Run,
    RunKind,
    RunState,
    RunView,
    StopKind,
    TaskState,
    ending_alert,
)
from qanat.model.workflows import AT_ONCE
from qanat.store import rows
from qanat.store.database import Database
from qanat.store.leader import hold_term
from qanat.store.namesakes import join_line
from qanat.store.outbox import post
from qanat.store.outlines import holds_secrets, sealed_plan
from qanat.store.sealing import only_looking, seals_of
from qanat.store.tables import attempts, checkpoints, clients, events, pipelines, plans, runs, submissions, tasks
from qanat.store.tickets import give_up_tickets

_RUN_ID = sa.bindparam("the_run_id", type_=sa.Text)
_SELECT_RUNS = sa.select(*rows.RUN_COLUMNS)
_RUN = sa.select(*rows.RUN_COLUMNS, runs.c.needs).where(runs.c.id == _RUN_ID)
_TASKS = sa.select(*rows.TASK_COLUMNS).where(tasks.c.run_id == _RUN_ID).order_by(tasks.c.pipeline, tasks.c.number)
_ATTEMPTS = sa.select(*rows.ATTEMPT_COLUMNS).join(tasks, rows.IS_LATEST_ATTEMPT).where(tasks.c.run_id == _RUN_ID)
_SHARES = sa.select(*pipelines.c["number", "share_count", "follower_count"]).where(pipelines.c.run_id == _RUN_ID)
_PLAN = sa.select(plans.c.plan).where(plans.c.run_id == _RUN_ID)
_NEWEST = _SELECT_RUNS.where(runs.c.job_id == sa.bindparam("job_id")).order_by(runs.c.created_at.desc()).limit(1)
_NEWER = sa.select(runs.c.id).where(
    runs.c.job_id == sa.bindparam("job_id"), runs.c.created_at >= sa.bindparam("created_at"), runs.c.id != _RUN_ID
)
_UPDATE_RUN = runs.update().where(runs.c.id == _RUN_ID, runs.c.version == sa.bindparam("the_version"))
_UPDATE_TASK = tasks.update().where(
    tasks.c.run_id == _RUN_ID,
    tasks.c.pipeline == sa.bindparam("the_pipeline"),
    tasks.c.number == sa.bindparam("the_number"),
)
_UPDATE_ATTEMPT = attempts.update().where(rows.IS_THE_LIVE_ATTEMPT)
_UPDATE_LIVE_ATTEMPTS = attempts.update().where(attempts.c.run_id == _RUN_ID, attempts.c.ended_at.is_(None))
_INSERT_RUN, _INSERT_PLAN, _INSERT_PIPELINE = runs.insert(), plans.insert(), pipelines.insert()
_INSERT_TASK, _INSERT_ATTEMPT = tasks.insert(), attempts.insert()
_DROP_CLIENT = clients.delete().where(clients.c.run_id == _RUN_ID)


class RunStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, changes: Changes, papers: Papers, now: float) -> None:
        """Raises `IdInUse` if the job id is live, the key is taken, or the name is not free and must be."""
        try:
            with self._database.writing() as connection:
                insert_runs(connection, [(changes, papers)], now)
                _require_newest(connection, changes.run)
        except sa.exc.IntegrityError:
            raise id_in_use(changes.run.job_id) from None

    def view(self, run_id: str) -> RunView:
        key = {"the_run_id": run_id}
        with self._database.reading() as connection:
            if (row := connection.execute(_RUN, key).first()) is None:
                raise UnknownJob("the job's history has just expired")
            its_tasks = tuple(map(rows.task_of, connection.execute(_TASKS, key)))
            latest = connection.execute(_ATTEMPTS, key) if any(task.epoch for task in its_tasks) else ()
            its_attempts = {(each.pipeline, each.task): rows.attempt_of(each) for each in latest}
            # Read last: an attempt that is seen to have prepared has stored its shares by now.
            divided = connection.execute(_SHARES, key).all()
        shares = {each.number: each.share_count for each in divided}
        followers = {each.number: each.follower_count for each in divided if each.follower_count}
        return RunView(rows.run_of(row), Needs.from_json(row.needs), its_tasks, its_attempts, shares, followers)

    def apply(self, changes: Changes, now: float, *, term: int | None = None, papers: Papers | None = None) -> bool:
        """Write a decision, unless the run has changed since it was read. `papers` replace the stored ones."""
        try:
            with self._database.writing() as connection:
                hold_term(connection, term)
                if not update_run(connection, changes, papers, now):
                    return False
                if papers:
                    _require_newest(connection, changes.run)
        except sa.exc.IntegrityError:
            if not papers:
                raise
            raise id_in_use(changes.run.job_id) from None
        return True

    def exchange(self, changes: Changes, papers: Papers, record: Changes, now: float, term: int | None) -> bool:
        """Writes what `take_over` has decided, unless either run has changed. Keys and leases go with the job ids."""
        heir, left = changes.run.id, record.run.id
        its_keys = submissions.update().where(submissions.c.run_id.in_((heir, left)))
        with self._database.writing() as connection:
            hold_term(connection, term)
            for run in (record.run, changes.run):
                locking = sa.select(runs.c.id).filter_by(id=run.id, version=run.version).with_for_update()
                if connection.scalar(locking) is None:
                    return False
            connection.execute(its_keys.values(run_id=sa.case((submissions.c.run_id == left, heir), else_=left)))
            for table in (clients, events):
                connection.execute(table.update().filter_by(run_id=left).values(run_id=heir))
            _copy_progress(connection, heir, left)
            return update_run(connection, record, None, now) and update_run(connection, changes, papers, now)

    def condemn(self, run_id: str, error: str, now: float, term: int | None) -> None:
        """Fail a run without reading it, since reading or deciding is what went wrong."""
        ended = {"state": RunState.FAILED, "ended_at": now, "error": error, "is_unsettled": True, "review_at": None}
        stopped = {"stop_kind": StopKind.CANCEL, "stop_asked_at": now, "stop_reason": "stopped with its workflow"}
        its_live_tasks = sa.and_(tasks.c.run_id == run_id, tasks.c.state.in_([TaskState.WAITING, TaskState.RUNNING]))
        changing = runs.update().values(version=runs.c.version + 1)
        with self._database.writing() as connection:
            hold_term(connection, term)
            failing = changing.filter_by(id=run_id, ended_at=None).returning(*rows.RUN_COLUMNS)
            if (row := connection.execute(failing, ended | rows.UNQUEUED | {"held_since": None}).first()) is None:
                return
            connection.execute(tasks.update().where(its_live_tasks), {"state": TaskState.FAILED, "is_unsettled": True})
            its_children = changing.where(runs.c.parent_id == run_id, rows.IS_AWAITED)
            connection.execute(its_children.filter_by(ended_at=None, stop_kind=None), stopped | {"review_at": AT_ONCE})
            connection.execute(its_children, {"is_awaited": False})
            _release(connection, run := rows.run_of(row), now)
            post(connection, [] if run.parent_id or run.kind is RunKind.PREVIEW else [ending_alert(run)], now)

    def get(self, run_id: str) -> Run | None:
        with self._database.reading() as connection:
            row = connection.execute(_RUN, {"the_run_id": run_id}).first()
        return rows.run_of(row) if row else None

    def followed(self, job_id: int, run_id: str) -> RunView:
        """The run that a job was given, or the one that it has had since an `exchange`."""
        run = (view := self.view(run_id)).run
        if run.job_id == job_id and run.continued_in is None:
            return view
        newest = self.find(job_id)
        if newest and newest.id != run.id and (newest.continued_in or newest.id) == (run.continued_in or run.id):
            return self.followed(job_id, newest.id)
        return view

    def parent_of(self, run: Run) -> Run | None:
        return self.get(run.parent_id) if run.parent_id else None

    def find(self, job_id: int) -> Run | None:
        """An id names the newest run that was submitted under it. Only a job is found."""
        run = self.find_any(job_id)
        return run if run and run.kind is RunKind.JOB else None

    def find_any(self, job_id: int) -> Run | None:
        with self._database.reading() as connection:
            row = connection.execute(_NEWEST, {"job_id": job_id}).first()
        return rows.run_of(row) if row else None

    def find_by_key(self, key: str) -> tuple[Run, str] | None:
        """The run that an idempotency key made or resumed, and the fingerprint of what was submitted."""
        query = _SELECT_RUNS.add_columns(submissions.c.fingerprint).join(submissions).where(submissions.c.key == key)
        with self._database.reading() as connection:
            row = connection.execute(query).first()
            return (rows.run_of(row), seals_of(connection).opened_digest(row[-1])) if row else None

    def has_fingerprint(self, run: Run, fingerprint: str) -> bool:
        if run.fingerprint == fingerprint:
            return True
        with self._database.reading() as connection:
            return seals_of(connection).opened_digest(run.fingerprint) == fingerprint

    def live_outside_the_queue(self) -> list[Run]:
        """Those that a command runs by itself."""
        query = _SELECT_RUNS.where(runs.c.ended_at.is_(None), runs.c.owner > SERVERS)
        with self._database.reading() as connection:
            return list(map(rows.run_of, connection.execute(query)))

    def plan(self, run_id: str) -> Json:
        with self._database.reading() as connection:
            if (row := connection.execute(_PLAN, {"the_run_id": run_id}).first()) is None:
                raise UnknownJob("the job's history has just expired")
            return seals_of(connection).opened(row.plan)

    def outline(self, run_id: str) -> Json:
        """Its plan to look at, which lacks the plugins' options if this process lacks the key."""
        with only_looking():
            return self.plan(run_id)

    def prepared(self, run_id: str) -> dict[int, Json]:
        """By pipeline, for those that have prepared. To look at: secrets in their shares may be masked."""
        query = sa.select(pipelines).where(pipelines.c.run_id == run_id, pipelines.c.share_count.is_not(None))
        with self._database.reading() as connection:
            return {row.number: row.prepared for row in connection.execute(query)}

    def events(self, run_id: str, limit: int) -> list[tuple[float, str]]:
        """The last ones, oldest first."""
        query = sa.select(events).where(events.c.run_id == run_id).order_by(events.c.id.desc()).limit(limit)
        with self._database.reading() as connection:
            return [(row.at, row.message) for row in connection.execute(query)][::-1]


def id_in_use(job_id: int) -> IdInUse:
    return IdInUse(f"job {job_id} is still running", fix="wait for it to end, or choose another id")


def insert_runs(connection: sa.Connection, new: Sequence[tuple[Changes, Papers]], now: float) -> None:
    """Table by table, so that a backfill takes few statements."""
    its_runs = [rows.run_values(changes.run) | _submitted(connection, changes.run, papers) for changes, papers in new]
    its_plans, its_pipelines, its_tasks = [], [], []
    for changes, papers in new:
        if count := len(papers.needs.pipelines):
            key = {"run_id": changes.run.id}
            its_plans.append(key | {"plan": sealed_plan(seals_of(connection), papers.plan)})
            its_pipelines += [key | {"number": number} for number in range(1, count + 1)]
            its_tasks += [key | vars(task) for task in changes.tasks]
    rows.insert_all(connection, _INSERT_RUN, its_runs)
    rows.insert_all(connection, _INSERT_PLAN, its_plans)
    rows.insert_all(connection, _INSERT_PIPELINE, its_pipelines)
    rows.insert_all(connection, _INSERT_TASK, its_tasks)
    for changes, papers in new:
        _write_receipts(connection, changes.run, papers, now)
        _write_reasons(connection, changes, now)
        join_line(connection, changes.run, papers)


def update_run(connection: sa.Connection, changes: Changes, papers: Papers | None, now: float) -> bool:
    """False, with nothing written, if the run has changed since it was read."""
    run = changes.run
    values = rows.run_values(run) | {"the_run_id": run.id, "the_version": run.version, "version": run.version + 1}
    del values["id"], values["fingerprint"]
    if papers:
        values |= _submitted(connection, run, papers)
    if not connection.execute(_UPDATE_RUN, values).rowcount:
        return False
    _write_parts(connection, changes, now)
    if papers:
        plan = sealed_plan(seals_of(connection), papers.plan)
        connection.execute(plans.update().filter_by(run_id=run.id), {"plan": plan})
        _write_receipts(connection, run, papers, now)
        join_line(connection, run, papers)
    return True


def _submitted(connection: sa.Connection, run: Run, papers: Papers) -> dict[str, Json]:
    return {"needs": papers.needs.to_json(), "fingerprint": _fingerprint(connection, run, papers)}


def _fingerprint(connection: sa.Connection, run: Run, papers: Papers) -> str:
    """In the clear, it would confirm a guess at a password."""
    is_telling = run.kind is RunKind.WORKFLOW or holds_secrets(papers.plan)
    return seals_of(connection).sealed_text(run.fingerprint) if is_telling else run.fingerprint


def _copy_progress(connection: sa.Connection, from_run_id: str, to_run_id: str) -> None:
    connection.execute(pipelines.delete().filter_by(run_id=to_run_id))
    for table in (pipelines, tasks, checkpoints):
        values = [sa.literal(to_run_id) if column is table.c.run_id else column for column in table.c]
        copied = sa.select(*values).where(table.c.run_id == from_run_id)
        connection.execute(table.insert().from_select(table.c.keys(), copied))


def _require_newest(connection: sa.Connection, run: Run) -> None:
    """Another run may have taken the id and ended since it was looked up. The id would then never name this one."""
    if connection.scalar(_NEWER, {"job_id": run.job_id, "created_at": run.created_at, "the_run_id": run.id}):
        raise id_in_use(run.job_id)


def _write_parts(connection: sa.Connection, changes: Changes, now: float) -> None:
    run = changes.run
    if not run.state.is_live:
        _release(connection, run, now)
    for task in changes.tasks:
        key = {"the_run_id": run.id, "the_pipeline": task.pipeline, "the_number": task.number}
        values = {name: value for name, value in vars(task).items() if name not in ("pipeline", "number")}
        if not connection.execute(_UPDATE_TASK, key | values).rowcount:
            connection.execute(_INSERT_TASK, vars(task) | {"run_id": run.id})
    if changes.launches:
        connection.execute(_INSERT_ATTEMPT, list(map(rows.attempt_values, changes.launches)))
    if changes.stops:
        connection.execute(_UPDATE_ATTEMPT, [rows.the(each.id) | {"is_stop_asked": True} for each in changes.stops])
    _write_reasons(connection, changes, now)
    # Here, since a job ends in many ways and each comes this way. A workflow's decision says who is told of its end.
    has_job_ended = run.kind is RunKind.JOB and not (run.parent_id or run.continued_in or run.state.is_live)
    post(connection, [*changes.alerts, ending_alert(run)] if has_job_ended else changes.alerts, now)


def _release(connection: sa.Connection, run: Run, now: float) -> None:
    """This is what fences the attempts of a run that was ended over their heads."""
    if run.kind is RunKind.WORKFLOW:
        give_up_tickets(connection, run)
        return
    connection.execute(_UPDATE_LIVE_ATTEMPTS, {"the_run_id": run.id, "state": AttemptState.LOST, "ended_at": now})
    if run.kind is RunKind.JOB:
        connection.execute(_DROP_CLIENT, {"the_run_id": run.id})


def _write_receipts(connection: sa.Connection, run: Run, papers: Papers, now: float) -> None:
    if papers.key:
        fingerprint = _fingerprint(connection, run, papers)
        connection.execute(submissions.insert(), {"key": papers.key, "run_id": run.id, "fingerprint": fingerprint})
    if papers.has_client and run.state.is_live:
        connection.execute(clients.insert(), {"run_id": run.id, "heard_at": now})


def _write_reasons(connection: sa.Connection, changes: Changes, now: float) -> None:
    if changes.reasons:
        entries = [{"run_id": changes.run.id, "at": now, "message": reason} for reason in changes.reasons]
        connection.execute(events.insert(), entries)
