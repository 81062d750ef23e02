"""The part of a node that stands for the lead, and decides for the queue while it has it."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeAlias

from qanat.control.coordinator import Coordinator, Executor, Surroundings
from qanat.control.election import Election
from qanat.control.leadership import Leadership
from qanat.control.loops import Loop
from qanat.control.workflows.conductor import Conductor
from qanat.model.needs import Policy
from qanat.model.records import SERVERS, Mandate
from qanat.model.samples import PERIOD_SECONDS
from qanat.service import housekeeping, owners
from qanat.service.alerts.lags import tell_of_lags
from qanat.service.alerts.long_waits import tell_of_long_waits
from qanat.service.alerts.postman import Postman
from qanat.service.pools import Pools
from qanat.service.previewing import queued as previews
from qanat.service.run_logs import RunLogs
from qanat.service.sampling import Sampler
from qanat.store.database import StoreUnavailable

Launching: TypeAlias = Callable[[int], tuple[Executor, Sequence[Loop]]]
"""For a term: its executor, and any loops that this needs."""

_COORDINATOR = "coordinator"
_PASS_SECONDS = 0.25
_ELECTION_SECONDS = 0.5
_TIDY_SECONDS = 2
_RETIRE_SECONDS = 2


class Leading:
    def __init__(
        self, pools: Pools, worker_id: str, policy: Policy, logs: RunLogs, launching: Launching, others: Sequence[Loop]
    ) -> None:
        """It gives up the lead if one of the node's `others` breaks."""
        self._pools = pools
        self._worker_id = worker_id
        self._policy = policy
        self._logs = logs
        self._launching = launching
        election = Election(pools.control.leader, worker_id, policy, self._has_died)
        self.leadership = Leadership(election, self._loops_of_term, others)
        self.loop = Loop("election", self.leadership.step, _ELECTION_SECONDS, recovers=True)

    def hurry(self) -> bool:
        """Whether this node leads."""
        coordinator = next((loop for loop in self.leadership.loops if loop.name == _COORDINATOR), None)
        if coordinator:
            coordinator.wake()
        return coordinator is not None

    def retire(self) -> None:
        with suppress(StoreUnavailable):
            self.leadership.retire(_RETIRE_SECONDS)

    def _loops_of_term(self, term: int) -> list[Loop]:
        policy, mandate = self._policy, Mandate(SERVERS, term)
        control, background = self._pools.control, self._pools.background
        around = Surroundings(
            self._worker_id,
            self._logs.write_decision,
            owners.has_died,
            conductor=Conductor(control, mandate, policy),
            tell_of_move=self._logs.write_move,
        )
        executor, its_loops = self._launching(term)
        coordinator = Coordinator(control, mandate, policy, executor, around)

        def tidy() -> bool:
            previews.tidy(background, time.time())
            return housekeeping.tidy_store(background, policy.history_seconds, time.time())

        return [
            Loop(_COORDINATOR, coordinator.run_pass, _PASS_SECONDS, recovers=False),
            Loop("history", tidy, _TIDY_SECONDS, recovers=False),
            Loop("long waits", lambda: tell_of_long_waits(background, time.time()), _TIDY_SECONDS, recovers=False),
            Loop("lags", lambda: tell_of_lags(background, time.time()), _TIDY_SECONDS, recovers=False),
            Loop("samples", Sampler(background).step, PERIOD_SECONDS, recovers=False),
            Postman(background).loop(recovers=False),
            *its_loops,
        ]

    def _has_died(self, worker_id: str) -> bool:
        worker = self._pools.control.workers.find(worker_id)
        return worker is not None and owners.has_died(worker)
