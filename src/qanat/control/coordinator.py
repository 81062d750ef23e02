"""Reads rows, asks the pure decisions, writes conditionally, and only then launches or stops."""

from __future__ import annotations

import heapq
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

from qanat.control import admission, runs
from qanat.control.leases import CLIENT_LEASE_SECONDS, SUSPECT_SECONDS, Silences
from qanat.control.namesakes import Lookout, take_turn
from qanat.control.room import Room
from qanat.model.errors import Fenced, QanatError, UnknownJob
from qanat.model.keys import MissingKey
from qanat.model.needs import Policy
from qanat.model.records import Attempt, Changes, Mandate, RunState, RunView, Worker
from qanat.model.workflows import Move
from qanat.store.database import LEASE_SECONDS, StoreUnavailable
from qanat.store.opening import Store
from qanat.store.queue import Head, Survey

log = logging.getLogger(__name__)

BATCH = 64
"""The most runs that one pass reviews, and the most that it admits, so that neither holds the other up."""
_BATCH_SECONDS = 0.5
"""A batch also ends after this, so that on a slow store a pass that gets on is not taken for a stalled one."""
_CLIENT_CHECK_SECONDS = 1


class Executor(Protocol):
    """Both calls are messages to the attempt's worker. They return at once, and may be lost, late or repeated."""

    def launch(self, attempt: Attempt) -> None: ...

    def stop(self, attempt: Attempt) -> None: ...


@dataclass(frozen=True)
class Podium:
    """What the coordinator lends its conductor for a pass."""

    clock: Callable[[], float]
    monotonic: Callable[[], float]
    failing_alone: Callable[[str], AbstractContextManager[None]]
    stored: Callable[[Move], None]


class Conducting(Protocol):
    """Decides for workflows. `qanat run` has none, and does not load their code."""

    def run_pass(self, podium: Podium) -> bool: ...


@dataclass(frozen=True)
class Surroundings:
    own_worker_id: str
    tell: Callable[[Changes], None] = lambda changes: None
    """Called with each decision once it is stored."""
    has_died: Callable[[Worker], bool] = lambda worker: False
    """May know for certain, which saves waiting out a lease."""
    clock: Callable[[], float] = time.time
    monotonic: Callable[[], float] = time.monotonic
    conductor: Conducting | None = None
    tell_of_move: Callable[[Move], None] = lambda move: None


class Coordinator:
    """Keeps nothing between passes but who has been silent, so recovery is an ordinary pass."""

    def __init__(
        self, store: Store, mandate: Mandate, policy: Policy, executor: Executor, around: Surroundings
    ) -> None:
        self._store = store
        self._mandate = mandate
        self._policy = policy
        self._executor = executor
        self._around = around
        self._clock = around.clock
        self._workers: Silences[str] = Silences()
        self._clients: Silences[str] = Silences()
        self._clients_due_at = float("-inf")
        self._lookout = Lookout(store, mandate, around.has_died)

    def run_pass(self) -> bool:
        """Whether there is more to do at once. Raises `Fenced` if the term is over."""
        survey = self._survey()
        heartbeats = {worker.id: worker.heard_at for worker in survey.workers}
        silences = self._workers.observe(heartbeats, self._around.monotonic())
        if self._remove_lost_workers(survey, silences):
            return True
        self._stop_runs_of_lost_clients()
        self._look_at_blockers(survey)
        self._repeat_orders(survey.holds)
        reviewed, has_more = self._review_batch(survey.to_review)
        has_more = self._conduct() or has_more
        return self._admit(self._room(survey, silences), reviewed) or has_more

    def _survey(self) -> Survey:
        try:
            return self._store.queue.survey(self._mandate.owner, self._clock(), BATCH)
        except StoreUnavailable:
            # Only here: a write may fail on the locks of the very worker that has fallen silent.
            self._workers.forgive()
            self._clients.forgive()
            self._lookout.silences.forgive()
            raise

    def _look_at_blockers(self, survey: Survey) -> None:
        own_host = next((each.host for each in survey.workers if each.id == self._around.own_worker_id), "")
        self._lookout.look(survey.blocker_ids, own_host, self._clock(), self._around.monotonic())

    def _stop_runs_of_lost_clients(self) -> None:
        if self._mandate.term is None or (now := self._around.monotonic()) < self._clients_due_at:
            return
        self._clients_due_at = now + _CLIENT_CHECK_SECONDS
        for run_id, silence in self._clients.observe(self._store.clients.heard_at(), now).items():
            if silence >= CLIENT_LEASE_SECONDS:
                with self._failing_alone(run_id):
                    view = self._store.runs.view(run_id)
                    self._carry_out(view, runs.lose_client(view, self._clock()))

    def _remove_lost_workers(self, survey: Survey, silences: dict[str, float]) -> bool:
        lost = {each.worker: f"{each.node} has left" for each in survey.holds if each.worker not in silences}
        for worker in survey.workers:
            if worker.id == self._around.own_worker_id:
                continue
            if self._around.has_died(worker):
                lost[worker.id] = f"{worker.name} has died"
            elif silences[worker.id] >= LEASE_SECONDS:
                lost[worker.id] = f"{worker.name} was silent for {LEASE_SECONDS} s"
        busy = {each.worker for each in survey.holds}
        for worker_id, cause in lost.items():
            self._store.workers.remove(worker_id, cause, self._clock(), self._mandate.term, is_lost=True)
            log.warning("%s%s", cause, "; its tasks start again" if worker_id in busy else "")
        return bool(lost)

    def _repeat_orders(self, holds: Sequence[Attempt]) -> None:
        for attempt in admission.attempts_to_relaunch(holds, self._clock()):
            self._executor.launch(attempt)
        for attempt in holds:
            if attempt.is_stop_asked:
                self._executor.stop(attempt)

    def _review_batch(self, run_ids: Sequence[str]) -> tuple[dict[str, RunView], bool]:
        """And whether more are due."""
        reviewed, deadline = {}, self._around.monotonic() + _BATCH_SECONDS
        for run_id in run_ids[:BATCH]:
            if view := self._review(run_id):
                reviewed[run_id] = view
            if self._around.monotonic() >= deadline:
                return reviewed, True
        return reviewed, len(run_ids) >= BATCH

    def _review(self, run_id: str) -> RunView | None:
        """Its rows afterwards, which saves admission from reading a large run again."""
        with self._failing_alone(run_id):
            view = self._store.runs.view(run_id)
            if view.run.held_since is not None:
                self._give_turn(view)
            elif self._carry_out(view, changes := runs.review(view, self._clock())):
                return runs.after(view, changes)
        return None

    def _give_turn(self, view: RunView) -> None:
        is_own = view.run.owner == self._mandate.owner
        if is_own and (changes := take_turn(self._store, view, self._mandate.term, self._clock())):
            self._around.tell(changes)

    def _conduct(self) -> bool:
        """Between reviews and admission, so that one pass sees a step end and launches the next."""
        podium = Podium(self._clock, self._around.monotonic, self._failing_alone, self._follow)
        return self._around.conductor is not None and self._around.conductor.run_pass(podium)

    def _follow(self, move: Move) -> None:
        self._around.tell_of_move(move)
        for attempt in move.changes.stops:
            self._executor.stop(attempt)

    def _room(self, survey: Survey, silences: dict[str, float]) -> Room:
        own = self._around.own_worker_id
        workers = sorted(survey.workers, key=lambda worker: worker.id != own)
        silent = {worker_id for worker_id, seconds in silences.items() if seconds >= SUSPECT_SECONDS} - {own}
        return Room(workers, silent, survey.holds, self._policy, self._clock())

    def _admit(self, room: Room, reviewed: dict[str, RunView]) -> bool:
        """Serves the heads of the lanes, best first, until each lane is empty or held up."""
        heads = self._store.queue.heads(self._mandate.owner)
        heapq.heapify(heads)
        served, deadline = 0, self._around.monotonic() + _BATCH_SECONDS
        while heads:
            head = heapq.heappop(heads)
            with self._failing_alone(head.run_id):
                if self._serve(head, room, reviewed.pop(head.run_id, None)):
                    served += 1
                    if following := self._store.queue.head_of(self._mandate.owner, head.lane):
                        heapq.heappush(heads, following)
            if served >= BATCH or (served and self._around.monotonic() >= deadline):
                return True
        return False

    def _serve(self, head: Head, room: Room, known: RunView | None) -> bool:
        """Whether the lane has moved."""
        turn, now = head.turn, self._clock()
        obstacle = room.obstacle(turn.demand)
        if obstacle is None or not all(map(room.obstacle, turn.others)):
            view = known or self._store.runs.view(head.run_id)
            return self._carry_out(view, admission.admit(view, room, now))
        if admission.is_rejected(obstacle, self._policy) and (
            newcomer := self._store.queue.first_pending(self._mandate.owner, head.lane)
        ):
            view = self._store.runs.view(newcomer)
            is_new = view.run.state is RunState.PENDING
            return is_new and self._carry_out(view, admission.reject(view, turn.demand, obstacle, now))
        if admission.may_reserve(turn, room, now):
            room.reserve(turn.demand, obstacle)
        return False

    def _carry_out(self, view: RunView, changes: Changes) -> bool:
        if view.run.owner != self._mandate.owner or changes == Changes(view.run):
            return False
        if not self._store.runs.apply(changes, self._clock(), term=self._mandate.term):
            return False  # Whoever changed the run has also said when to look at it again.
        self._around.tell(changes)
        for attempt in changes.stops:
            self._executor.stop(attempt)
        for attempt in changes.launches:
            self._executor.launch(attempt)
        return True

    @contextmanager
    def _failing_alone(self, run_id: str) -> Iterator[None]:
        try:
            yield
        except (StoreUnavailable, Fenced):
            raise
        except UnknownJob:
            pass
        except MissingKey as lack:
            log.error("run %s fails: %s", run_id, lack.cause)
            self._store.runs.condemn(run_id, str(lack), self._clock(), self._mandate.term)
        except Exception as fault:
            log.exception("run %s cannot be decided for, and fails", run_id)
            error = QanatError(
                f"unexpected {type(fault).__name__} in the coordinator: {fault}",
                fix="this may be a fault in Qanat; the leader's log has the details to report",
            )
            self._store.runs.condemn(run_id, str(error), self._clock(), self._mandate.term)
