"""`qanat run`: a coordinator and a supervisor in this process, owning one run."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import Protocol, TypeVar

from qanat.control import runs
from qanat.control.admission import slots_for
from qanat.control.coordinator import Coordinator, Surroundings
from qanat.control.explaining import for_a_namesake
from qanat.control.loops import Loop
from qanat.control.namesakes import Lookout, require_same_job, take_turn
from qanat.control.room import missing_tags
from qanat.executors.deadlines import SETTLE_SECONDS, STOP_GRACE_SECONDS
from qanat.executors.nursery import Nursery
from qanat.executors.run_log import Entry, RunLog
from qanat.executors.supervisor import Supervisor
from qanat.model.errors import Fenced, IdInUse, JobError, QanatError
from qanat.model.home import Home
from qanat.model.needs import UNCAPPED
from qanat.model.records import SERVERS, Mandate, Run, RunView, StopKind, Worker
from qanat.plan.model import Plan
from qanat.plan.needs import needs_of
from qanat.service import owners, starting
from qanat.service.alerts.postman import Postman
from qanat.service.locating import located_in
from qanat.service.own_worker import keep_in_touch
from qanat.service.starting import Submission
from qanat.service.status import Status, find_run, prepared_pipelines, rows_read, status_of
from qanat.store.database import StoreUnavailable
from qanat.store.namesakes import blocker_of
from qanat.store.opening import Store

T = TypeVar("T")

_PASS_SECONDS = 0.5


class Observer(Protocol):
    def started(self, run: Run, is_resumed: bool) -> None:
        """Also called for a resumed run that had finished, and has nothing left to do."""

    def logged(self, entry: Entry) -> None:
        """Called from several threads."""

    def progressed(self, rows: int, estimated_rows: int | None, waiting_for: str | None) -> None: ...


class LocalRun:
    def __init__(self, plan: Plan, home: Home, nursery: Nursery, observer: Observer) -> None:
        self._plan = plan
        self._home = home
        self._nursery = nursery
        self._observer = observer
        self._wake_ups: SimpleQueue[None] = SimpleQueue()
        self._stop_asked_at: float | None = None
        self._estimates: dict[int, int | None] = {}

    def ask_to_stop(self) -> None:
        """Safe in a signal handler."""
        self._stop_asked_at = self._stop_asked_at or time.monotonic()
        self._wake()

    def run(self, job_id: int | None, is_resume: bool, tags: Mapping[str, str]) -> Status:
        _require_tags(self._plan, tags)
        with closing(Store.of(self._home)) as store:
            self._plan = located_in(store, self._plan)
            return self._run(store, job_id, is_resume, tags)

    def _run(self, store: Store, job_id: int | None, is_resume: bool, tags: Mapping[str, str]) -> Status:
        needs = needs_of(self._plan)
        with owners.registered(store, owners.this_process(store, self._home, slots_for(needs, {}), tags)) as worker:
            owners.end_abandoned_runs(store)
            if needs.minds_namesakes:
                owners.take_from_silent_namesakes(store, self._plan.settings.name, self._is_stop_asked)
            if is_resume and job_id is not None:
                run = self._resume(store, worker, job_id)
            else:
                run = starting.start(store, Submission(self._plan, job_id), worker.id, time.time())
            self._observer.started(run, is_resume or run.is_resumed)
            run = self._await_turn(store, worker, run)
            if run.is_resumed:
                worker = replace(worker, slots=slots_for(needs, store.runs.view(run.id).share_counts))
                store.workers.renew(replace(worker, heard_at=time.time()))
            status = self._drive(store, worker, run) if run.state.is_live else status_of(store, run.id)
            with suppress(StoreUnavailable):  # No server may be there to send its alerts.
                Postman(store).flush()
            return status

    def _resume(self, store: Store, worker: Worker, job_id: int) -> Run:
        run = find_run(store, job_id)
        require_same_job(store, run, self._plan)
        if run.state.is_live and run.owner == SERVERS:
            raise IdInUse(f"job {job_id} is still running, in the servers' queue", fix=f"see: qanat why {job_id}")
        if run.state.is_live:
            owners.take_from_silent_owner(store, run, self._is_stop_asked)
        return starting.revive(store, run, Submission(self._plan, job_id, is_resume=True), worker.id, time.time())

    def _await_turn(self, store: Store, worker: Worker, run: Run) -> Run:
        """Returns another run if the job has taken a failed one over."""
        log = self._log_of(run)
        lookout, told = Lookout(store, Mandate(worker.id), owners.has_died), set[str]()

        def look() -> Run | None:
            store.workers.renew(replace(worker, heard_at=time.time()))
            if (view := _own_view(store, worker, run)).run.held_since is None:
                return view.run
            if self._stop_if_asked(store, view, log):
                return None
            if (blocker := blocker_of(store.database, run)) and blocker.id not in told:
                told.add(blocker.id)
                log.write(logging.WARNING, "job", for_a_namesake(run, blocker).what)
            watched = [blocker.id] if blocker and blocker.owner != SERVERS else []
            lookout.look(watched, worker.host, time.time(), time.monotonic())
            changes = take_turn(store, view, None, time.time())
            return changes.run if changes else None

        released = run if run.held_since is None else self._repeat(look, run, log)
        if released.notice:
            self._log_of(released).write(logging.WARNING, "job", released.notice)
        return released

    def _log_of(self, run: Run, secrets: Iterable[str] = ()) -> RunLog:
        return RunLog(self._home.log_path(run.id), (*self._plan.secrets, *secrets), self._observer.logged)

    def _drive(self, store: Store, worker: Worker, run: Run) -> Status:
        log = self._log_of(run)
        for warning in self._plan.warnings:
            log.write(logging.WARNING, "job", warning, is_echoed=False)
        supervisor = Supervisor(
            worker.id, store.attempts, self._nursery, lambda _, secrets: self._log_of(run, secrets), self._wake
        )
        around = Surroundings(worker.id, log.write_decision)
        coordinator = Coordinator(store, Mandate(worker.id), UNCAPPED, supervisor, around)

        with (
            closing(supervisor),
            Loop("lease", partial(keep_in_touch, store, worker, supervisor), _PASS_SECONDS, recovers=True),
        ):
            status = self._repeat(partial(self._coordinate, store, coordinator, worker, run, log), run, log)
            if status.run.stop_kind is StopKind.FORCE:
                supervisor.wait_until_idle(SETTLE_SECONDS)
            return status

    def _coordinate(
        self, store: Store, coordinator: Coordinator, worker: Worker, run: Run, log: RunLog
    ) -> Status | None:
        coordinator.run_pass()
        view = _own_view(store, worker, run)
        if not view.run.state.is_live:
            return status_of(store, view.run.id)
        if not self._stop_if_asked(store, view, log):
            self._report(store, view)
        return None

    def _stop_if_asked(self, store: Store, view: RunView, log: RunLog) -> bool:
        if not self._is_stop_asked() or view.run.stop_kind:
            return False
        changes = runs.stop(view, StopKind.CANCEL, "stopped by a signal", time.time())
        if store.runs.apply(changes, time.time()):
            log.write_decision(changes)
        self._wake()
        return True

    def _is_stop_asked(self) -> bool:
        return self._stop_asked_at is not None

    def _repeat(self, step: Callable[[], T | None], run: Run, log: RunLog) -> T:
        """Until it has an answer, through outages of the store."""
        is_store_away = False
        while True:
            try:
                if (answer := step()) is not None:
                    return answer
                is_store_away = False
            except StoreUnavailable as error:
                if not is_store_away:
                    log.write(logging.WARNING, "job", f"waiting for {error.at}: {error.cause}")
                is_store_away = True
                self._give_up_if_stop_is_overdue(run, error)
            with suppress(Empty):
                self._wake_ups.get(timeout=_PASS_SECONDS)

    def _wake(self) -> None:
        self._wake_ups.put(None)

    def _give_up_if_stop_is_overdue(self, run: Run, outage: StoreUnavailable) -> None:
        if self._stop_asked_at is not None and time.monotonic() - self._stop_asked_at >= STOP_GRACE_SECONDS:
            raise QanatError(
                f"job {run.job_id} has stopped, but that could not be recorded: {outage.cause}",
                at=outage.at,
                fix=f"once the store is back, go on with --resume {run.job_id}",
            )

    def _report(self, store: Store, view: RunView) -> None:
        if any(shares is not None and number not in self._estimates for number, shares in view.share_counts.items()):
            for number, prepared in prepared_pipelines(store, view.run.id).items():
                self._estimates[number] = _total([share.estimated_rows for _, share in prepared.shares])
        moved = store.history.totals(view.run.id).moved
        estimate = _total([self._estimates.get(number) for number in view.share_counts])
        waiting_for = next(filter(None, (attempt.waiting_for for attempt in view.attempts.values())), None)
        self._observer.progressed(rows_read(self._plan, moved), estimate, waiting_for)


def _own_view(store: Store, worker: Worker, run: Run) -> RunView:
    view = store.runs.followed(run.job_id, run.id)
    if view.run.owner != worker.id:
        raise Fenced(
            f"another process took job {run.job_id} over while this one did not answer",
            fix=f"nothing is lost or doubled; follow it with: qanat status {run.job_id}",
        )
    return view


def _total(parts: list[int | None]) -> int | None:
    return None if None in parts else sum(part or 0 for part in parts)


def _require_tags(plan: Plan, tags: Mapping[str, str]) -> None:
    """No other worker can come, so this job would wait for ever."""
    if missing := [f"{name}={value}" for name, value in missing_tags(plan.settings.tag_filter, tags).items()]:
        raise JobError(
            f"NoEnoughResourceException: this process lacks the tags {', '.join(missing)}",
            at="env.tag_filter",
            fix="run it with " + " ".join(f"--tag {tag}" for tag in missing),
        )
