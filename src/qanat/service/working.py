"""The part of a node that runs tasks."""

from __future__ import annotations

import logging
from collections.abc import Callable

from qanat.control.loops import Loop
from qanat.executors.deadlines import SETTLE_SECONDS
from qanat.executors.nursery import Nursery
from qanat.executors.supervisor import Supervisor
from qanat.model.nodes import ProcessLimits
from qanat.service.pools import Pools
from qanat.service.run_logs import RunLogs

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5


class Working:
    def __init__(
        self,
        pools: Pools,
        worker_id: str,
        nursery: Nursery,
        limits: ProcessLimits,
        logs: RunLogs,
        on_end: Callable[[], None],
    ) -> None:
        self._store = pools.control.attempts
        self._worker_id = worker_id
        self.supervisor = Supervisor(worker_id, pools.background.attempts, nursery, logs.open, on_end, limits)
        self.orders = Loop("orders", lambda: self.supervisor.follow_orders(self._store), _POLL_SECONDS, recovers=True)
        self.loops = [self.orders, Loop("reports", self.supervisor.report, _POLL_SECONDS, recovers=True)]

    def hand_back_streams(self) -> None:
        """No grace would see them end."""
        self.supervisor.ask_to_stop(each.id for each in self._store.live_on(self._worker_id) if each.is_endless)

    def await_ends(self) -> None:
        if not self.supervisor.wait_until_idle(SETTLE_SECONDS):
            log.warning("some attempts could not record their end; their tasks will start again from their checkpoints")
