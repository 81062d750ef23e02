"""A server without its HTTP: a worker, and a candidate for the lead."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace

from qanat.control.coordinator import Coordinator, Surroundings
from qanat.control.election import Election
from qanat.control.leadership import Leadership
from qanat.control.loops import Loop, LoopHealth, LoopState
from qanat.control.workflows.conductor import Conductor
from qanat.executors.deadlines import SETTLE_SECONDS
from qanat.executors.memory import free_bytes
from qanat.executors.nursery import Nursery
from qanat.executors.supervisor import Supervisor
from qanat.model.home import Home
from qanat.model.records import SERVERS, Mandate, Run, StopKind, Worker
from qanat.service import housekeeping, owners, starting, stopping
from qanat.service.alerts.long_waits import tell_of_long_waits
from qanat.service.alerts.postman import Postman
from qanat.service.node_settings import NodeSettings
from qanat.service.relay import LEADER, Relay
from qanat.service.run_logs import RunLogs
from qanat.service.starting import Submission
from qanat.service.workflows.stored import StoredWorkflows
from qanat.store.database import StoreUnavailable
from qanat.store.opening import Store

log = logging.getLogger(__name__)

_COORDINATOR = "coordinator"
_PASS_SECONDS = 0.25
_POLL_SECONDS = 0.5
_RENEW_SECONDS = 1
_TIDY_SECONDS = 2
_SWEEP_SECONDS = 60
_RETIRE_SECONDS = 2


@dataclass(frozen=True)
class Health:
    term: int | None
    """Set while this server leads."""
    is_draining: bool
    loops: tuple[LoopHealth, ...]
    trouble: str | None

    @property
    def is_healthy(self) -> bool:
        return not (self.is_draining or self.trouble) and all(loop.state is LoopState.OK for loop in self.loops)


class Node:
    def __init__(self, store: Store, home: Home, settings: NodeSettings, worker: Worker, nursery: Nursery) -> None:
        self.home = home
        self.settings = settings
        self.worker = worker
        # Three pools, so that neither requests nor checkpoints can delay a heartbeat or a pass.
        self.store = Store(store.database.apart(is_checked=True))
        """For requests."""
        self._attempts = Store(store.database.apart())
        self._control = store

        self.workflows = StoredWorkflows(self.store, self._hurry_leader)
        self._logs = RunLogs(home)

        self._supervisor = Supervisor(worker.id, self._attempts.attempts, nursery, self._logs.open, self._hurry_leader)
        self._orders = Loop("orders", self._follow_orders, _POLL_SECONDS, recovers=True)
        self._lease = Loop("lease", self._renew_lease, _RENEW_SECONDS, recovers=True)
        self._relay = Relay(self._attempts.database, worker.id, self._supervisor, self._hear)
        history_seconds = settings.policy.history_seconds
        sweeper = housekeeping.Sweeper(self._attempts, home, None if settings.keeps_logs else history_seconds)
        others = [
            self._lease,
            self._orders,
            Loop("reports", self._supervisor.report, _POLL_SECONDS, recovers=True),
            Loop("logs", sweeper.step, min(_SWEEP_SECONDS, max(history_seconds, 1)), recovers=True),
            *self._relay.loops,
        ]
        election = Election(store.leader, worker.id, settings.policy, self._has_died)
        self._leadership = Leadership(election, self._loops_of_term, others)
        self._loops = [Loop("election", self._leadership.step, _POLL_SECONDS, recovers=True), *others]

    @classmethod
    @contextmanager
    def running(cls, home: Home, settings: NodeSettings, url: str, nursery: Nursery) -> Iterator[Node]:
        """Leaving drains it. `url` is where others reach its REST API."""
        with ExitStack() as stack:
            store = stack.enter_context(closing(Store.of(home)))
            worker = stack.enter_context(
                owners.registered(store, home, settings.slots, settings.tags, url, free_bytes())
            )
            node = cls(store, home, settings, worker, nursery)
            for resource in (node.store, node._attempts, node._supervisor):
                stack.callback(resource.close)
            for loop in node._loops:
                stack.enter_context(loop)
            stack.callback(node.drain)
            yield node

    def submit(self, submission: Submission) -> Run:
        run = starting.submit(self.store, submission, self.settings.policy, time.time())
        self._hurry_leader()
        return run

    def stop(self, job_id: int, kind: StopKind) -> Run:
        run = stopping.stop(self.store, job_id, kind, time.time())
        self._hurry_leader()
        return run

    def replace_tags(self, tags: Mapping[str, str]) -> None:
        """Until this server restarts."""
        self.store.workers.renew(replace(self._as_it_is(), tags=dict(tags)))
        self.worker = replace(self.worker, tags=dict(tags))
        self._lease.wake()

    def health(self) -> Health:
        loops = tuple(loop.health() for loop in (*self._loops, *self._leadership.loops))
        return Health(self._leadership.term, self.worker.is_draining, loops, self._supervisor.trouble)

    def drain(self) -> None:
        """Give up the lead, take no more tasks, and hand the running ones back at their checkpoints."""
        if self.worker.is_draining:
            return
        self.worker = replace(self.worker, is_draining=True)
        self._lease.wake()
        self._supervisor.drain()
        with suppress(StoreUnavailable):
            self._leadership.retire(_RETIRE_SECONDS)
        if not self._supervisor.wait_until_idle(SETTLE_SECONDS):
            log.warning("some attempts could not record their end; their tasks will start again from their checkpoints")

    def _loops_of_term(self, term: int) -> list[Loop]:
        policy, mandate = self.settings.policy, Mandate(SERVERS, term)
        around = Surroundings(
            self.worker.id,
            self._logs.write_decision,
            owners.has_died,
            conductor=Conductor(self._control, mandate, policy),
            tell_of_move=self._logs.write_move,
        )
        coordinator = Coordinator(self._control, mandate, policy, self._relay, around)

        def tidy() -> bool:
            return housekeeping.tidy_store(self._attempts, policy.history_seconds, time.time())

        return [
            Loop(_COORDINATOR, coordinator.run_pass, _PASS_SECONDS, recovers=False),
            Loop("history", tidy, _TIDY_SECONDS, recovers=False),
            Loop("long waits", lambda: tell_of_long_waits(self._attempts, time.time()), _TIDY_SECONDS, recovers=False),
            Postman(self._attempts).loop(recovers=False),
        ]

    def _renew_lease(self) -> None:
        # A worker that cannot follow orders must be given up, so that its tasks go to another.
        if not self._orders.health().state.is_broken:
            self._control.workers.renew(self._as_it_is())

    def _as_it_is(self) -> Worker:
        return replace(self.worker, heard_at=time.time(), free_bytes=free_bytes(), trouble=self._supervisor.trouble)

    def _follow_orders(self) -> None:
        self._supervisor.follow_orders(self._control.attempts)

    def _has_died(self, worker_id: str) -> bool:
        worker = self._control.workers.find(worker_id)
        return worker is not None and owners.has_died(worker)

    def _hurry_leader(self) -> None:
        if self._leadership.loops:
            self._hear(LEADER)
        else:
            self._relay.ring(LEADER)

    def _hear(self, name: str) -> None:
        if name == self.worker.id:
            self._orders.wake()
        elif name == LEADER:
            for loop in self._leadership.loops:
                if loop.name == _COORDINATOR:
                    loop.wake()
