"""The worker of a command that does the work itself, for a job or for a workflow."""

from __future__ import annotations

import time
from dataclasses import replace

from qanat.executors.supervisor import Supervisor
from qanat.model.records import Worker
from qanat.store.opening import Store


def keep_in_touch(store: Store, worker: Worker, supervisor: Supervisor) -> None:
    store.workers.renew(replace(worker, heard_at=time.time()))
    supervisor.follow_orders(store.attempts)
    supervisor.report()
