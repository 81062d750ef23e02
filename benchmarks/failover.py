"""The leader is killed or frozen under a steady flow of tiny jobs, and only its lease can tell the standby."""

import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import BenchmarkFailed
from benchmarks.nodes import TINY_JOB, Nodes, submit
from qanat.store.database import LEASE_SECONDS
from tests.support.api import Api

JOBS_A_SECOND = 4
_CALM_SECONDS = 2


@dataclass(frozen=True)
class Failover:
    """Seconds count from the signal."""

    takeover_seconds: float
    resumed_seconds: float
    """Until a job that was queued just after the signal has finished."""
    caught_up_seconds: float
    """Until every job that was queued before the takeover has."""


def fail_over(nodes: Nodes, fault: signal.Signals) -> Failover:
    """Leaves two masters again: a new one for a killed leader, or the frozen one thawed."""
    leader, standby = nodes.servers
    record = nodes.record_of(leader.process)
    with _flow(standby) as queued_at:
        time.sleep(_CALM_SECONDS)
        before = nodes.store.leader.read()
        if before.worker != record.id:
            raise BenchmarkFailed("the leader lost the lead before its fault")
        # An unlocked file would prove the death at once, which it cannot do between machines.
        Path(record.lock_path).unlink(missing_ok=True)
        nodes.servers.remove(leader)
        struck_at = time.time()
        leader.process.send_signal(fault)
        resumed_at = nodes.finished_at([submit(standby, TINY_JOB)])
        lead = nodes.store.leader.read()
        if lead.term == before.term or lead.began_at - before.heard_at < LEASE_SECONDS:
            raise BenchmarkFailed("work went on before the lease had run out, so this is not the case to be timed")
        caught_up_at = nodes.finished_at([job_id for job_id, at in queued_at.copy().items() if at < lead.began_at])
    nodes.finished_at(list(queued_at))
    _restore_standby(nodes, leader, fault)
    return Failover(*(at - struck_at for at in (lead.began_at, resumed_at, caught_up_at)))


@contextmanager
def _flow(server: Api) -> Iterator[dict[int, float]]:
    """Gives the time at which each job so far was queued, by its id."""
    queued_at: dict[int, float] = {}
    stopped = threading.Event()

    def flow() -> None:
        started = time.monotonic()
        while not stopped.wait(started + len(queued_at) / JOBS_A_SECOND - time.monotonic()):
            job_id = submit(server, TINY_JOB)
            queued_at[job_id] = time.time()

    with ThreadPoolExecutor(1) as thread:
        flowing = thread.submit(flow)
        try:
            yield queued_at
        finally:
            stopped.set()
    flowing.result()


def _restore_standby(nodes: Nodes, former_leader: Api, fault: signal.Signals) -> None:
    if fault is signal.SIGSTOP:
        former_leader.process.send_signal(signal.SIGCONT)
        nodes.servers.append(former_leader)
        nodes.wait(lambda: former_leader.get("/health").status == 200, "the thawed master to be healthy")
    else:
        nodes.add_master()
    nodes.wait_for_dask()
