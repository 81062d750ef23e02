"""A node without its HTTP: it holds a lease, and by its role runs tasks, stands for the lead, or both."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace

from qanat.control.coordinator import Executor
from qanat.control.loops import Loop, LoopHealth, LoopState
from qanat.executors.load import Gauge
from qanat.executors.nursery import Nursery
from qanat.model.confinement import Confinement
from qanat.model.errors import ConfigError
from qanat.model.home import Home
from qanat.model.records import Run, StopKind, Worker
from qanat.plan.model import Plan
from qanat.service import housekeeping, owners, starting, stopping
from qanat.service.access.audit import Scribe
from qanat.service.access.callers import note
from qanat.service.access.stored import StoredAdministration
from qanat.service.cluster.identity import as_node
from qanat.service.cluster.link import Link, link_of
from qanat.service.cluster.network import Network
from qanat.service.keys import key_warning
from qanat.service.leading import Leading
from qanat.service.logs.port import serving_logs
from qanat.service.node_settings import NodeSettings
from qanat.service.pools import Pools
from qanat.service.previewing import queued as previews
from qanat.service.relay import LEADER, Relay
from qanat.service.run_logs import RunLogs
from qanat.service.starting import Submission
from qanat.service.workflows.stored import StoredWorkflows
from qanat.service.working import Working
from qanat.store import schema
from qanat.store.database import Database

log = logging.getLogger(__name__)

_RENEW_SECONDS = 1
_SWEEP_SECONDS = 60


@dataclass(frozen=True)
class Health:
    term: int | None
    """Set while this server leads."""
    is_draining: bool
    loops: tuple[LoopHealth, ...]
    trouble: str | None
    dask_trouble: str | None
    """It slows launches, and stops none."""

    @property
    def is_healthy(self) -> bool:
        return not (self.is_draining or self.trouble) and all(loop.state is LoopState.OK for loop in self.loops)


class Node:
    def __init__(
        self, pools: Pools, home: Home, settings: NodeSettings, worker: Worker, nursery: Nursery | None, link: Link
    ) -> None:
        self.home = home
        self.settings = settings
        self.worker = worker
        self.store = pools.requests
        self.workflows = StoredWorkflows(self.store, self._hurry_leader)
        self.scribe = Scribe(pools.background)
        self.administration = StoredAdministration(self.store, flush_audit=self.scribe.flush)
        self._control = pools.control
        self._link = link
        self._gauge = Gauge()
        self._is_draining = False
        self._leaves_at = math.inf
        self._refusal: ConfigError | None = None

        logs, may_lead = RunLogs(home), settings.role.may_lead
        self._working = (
            Working(pools, worker.id, nursery, settings.limits, logs, self._tell_of_end) if nursery else None
        )
        self._supervisor = self._working.supervisor if self._working else None
        self._relay = Relay(pools.background.database, worker.id, self._supervisor, self._hear if may_lead else None)
        self._lease = Loop("lease", self._renew_lease, _RENEW_SECONDS, recovers=True)
        history_seconds = settings.policy.history_seconds
        sweeper = housekeeping.Sweeper(pools.background, home, None if settings.keeps_logs else history_seconds)
        others = [
            self._lease,
            *(self._working.loops if self._working else ()),
            Loop("logs", sweeper.step, min(_SWEEP_SECONDS, max(history_seconds, 1)), recovers=True),
            *self._relay.loops,
            *link.loops,
        ]
        self._leading = Leading(pools, worker.id, settings.policy, logs, self._launching, others) if may_lead else None
        self._loops = [self._leading.loop, *others] if self._leading else others

    @classmethod
    @contextmanager
    def running(
        cls, database: Database, home: Home, settings: NodeSettings, url: str, nursery: Nursery | None
    ) -> Iterator[Node]:
        """Leaving drains it. `url` is that of its REST API, if it has one. A master has no nursery."""
        if (confinement := Confinement.from_environment()).is_on:  # A malformed setting stops the start here.
            log.info("%s", confinement.describe())
        with ExitStack() as stack:
            database.close()  # The pools have connections of their own.
            pools = stack.enter_context(closing(Pools.of(database, settings.role)))
            if warning := key_warning(pools.control):
                log.warning("%s; %s", f"{warning.at}: {warning.cause}" if warning.at else warning.cause, warning.fix)
            network = None if database.is_embedded else Network.of(pools.control.database, settings)
            log_address = stack.enter_context(serving_logs(home, network)) if network else ""
            worker = as_node(pools.control, home, settings, url, network, log_address)
            link = stack.enter_context(closing(link_of(pools, home, settings, worker, network)))
            node = cls(pools, home, settings, worker, nursery, link)
            stack.callback(node.scribe.close)
            stack.enter_context(owners.registered(pools.control, node._as_it_is()))
            if node._supervisor:
                stack.enter_context(closing(node._supervisor))
                stack.enter_context(link.offering(node._supervisor))
            for loop in node._loops:
                stack.enter_context(loop)
            stack.callback(node.drain)
            yield node

    def submit(self, submission: Submission) -> Run:
        policy = self.settings.policy if self._leading else self.store.leader.read().policy
        run = starting.submit(self.store, submission, policy, time.time())
        note(submission.action, run.title)
        self._hurry_leader()
        return run

    def stop(self, job_id: int, kind: StopKind) -> Run:
        run = stopping.stop(self.store, job_id, kind, time.time())
        note(stopping.ACTIONS[kind], run.title)
        self._hurry_leader()
        return run

    def preview(self, plan: Plan) -> Run:
        run = previews.start(self.store, plan, time.time())
        note("preview", run.title)
        self._hurry_leader()
        return run

    def stop_preview(self, run_id: str) -> None:
        note("stop", previews.stop(self.store, run_id, time.time()).title)
        self._hurry_leader()

    def health(self) -> Health:
        leadership = self._leading.leadership if self._leading else None
        loops = tuple(loop.health() for loop in (*self._loops, *(leadership.loops if leadership else ())))
        term = leadership.term if leadership else None
        return Health(term, self._is_leaving, loops, self._trouble, self._link.trouble)

    def is_due_to_leave(self) -> bool:
        """After `qanat drain`. Raises if the store has been upgraded under it."""
        if self._refusal:
            raise self._refusal
        is_idle = self._supervisor is None or self._supervisor.wait_until_idle(0)
        return time.monotonic() >= self._leaves_at or (self._is_leaving and is_idle)

    def drain(self) -> None:
        """Give up the lead, take no more tasks, and hand the running ones back at their checkpoints."""
        if self._is_draining:
            return
        self._is_draining = True
        self._lease.wake()
        if self._supervisor:
            self._supervisor.drain()
        if self._leading:
            self._leading.retire()
        if self._working:
            self._working.await_ends()

    @property
    def _is_leaving(self) -> bool:
        return self._is_draining or self._leaves_at < math.inf

    @property
    def _trouble(self) -> str | None:
        return self._supervisor.trouble if self._supervisor else None

    def _renew_lease(self) -> None:
        # A worker that cannot follow orders must be given up, so that its tasks go to another.
        if self._working and self._working.orders.health().state.is_broken:
            return
        try:
            schema.require_current(self._control.database)
        except ConfigError as refusal:
            self._refusal = refusal
            return
        self._control.workers.renew(self._as_it_is())
        if stored := self._control.workers.find(self.worker.id):
            self.worker = replace(self.worker, tags=stored.tags)
            if stored.grace_seconds is not None:
                self._begin_to_leave(stored.grace_seconds)

    def _begin_to_leave(self, grace_seconds: float) -> None:
        if not self._is_leaving:
            log.info("asked to leave: running tasks have %g s to end", grace_seconds)
        self._leaves_at = min(self._leaves_at, time.monotonic() + grace_seconds)
        if self._working:
            self._working.hand_back_streams()

    def _as_it_is(self) -> Worker:
        free_bytes, load = self._gauge.read()
        now = replace(self.worker, heard_at=time.time(), free_bytes=free_bytes, load=load)
        return replace(now, is_draining=self._is_leaving, trouble=self._trouble, dask_trouble=self._link.trouble)

    def _launching(self, term: int) -> tuple[Executor, Sequence[Loop]]:
        return self._link.launching(term, self._relay, self._hurry_leader)

    def _tell_of_end(self) -> None:
        if not self._link.tells_of_ends:
            self._hurry_leader()

    def _hurry_leader(self) -> None:
        if not (self._leading and self._leading.hurry()):
            self._relay.ring(LEADER)

    def _hear(self, name: str) -> None:
        if name == self.worker.id and self._working:
            self._working.orders.wake()
        elif name == LEADER and self._leading:
            self._leading.hurry()
