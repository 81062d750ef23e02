"""What a cluster of two masters and some workers costs the store and the leader, at rest and for each tiny job."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from benchmarks.measure import BenchmarkFailed
from benchmarks.nodes import Nodes
from benchmarks.statement_log import StatementLog
from tests.support.postgres_server import PostgresServer

LEADER, STANDBY, STORE = "leader", "standby", "PostgreSQL"


@dataclass(frozen=True)
class Cost:
    """Of some work that is done twice: once to be counted, and once to be timed."""

    counts: dict[str, Counter[str]]
    """By node."""
    counted_seconds: float
    cpu_seconds: dict[str, float]
    """By node, without its tasks' processes, and for the store."""
    timed_seconds: float

    def count_beyond(self, idle: "Cost", what: str) -> float:
        """Of all nodes together."""
        spent, at_rest = (sum(count[what] for count in cost.counts.values()) for cost in (self, idle))
        return spent - at_rest * self.counted_seconds / idle.counted_seconds

    def cpu_seconds_beyond(self, idle: "Cost", who: str) -> float:
        return self.cpu_seconds[who] - idle.cpu_seconds[who] * self.timed_seconds / idle.timed_seconds


class Meter:
    def __init__(self, nodes: Nodes, postgres: PostgresServer) -> None:
        leader, standby = nodes.servers
        workers = {f"worker {number}": worker for number, worker in enumerate(nodes.workers, 1)}
        processes = {LEADER: leader.process, STANDBY: standby.process, **workers}
        self._records = {name: nodes.record_of(process) for name, process in processes.items()}
        self._store = nodes.store
        self._postgres = psutil.Process(postgres.pid)
        self._log = StatementLog(postgres)

    def cost_of(self, work: Callable[[], object]) -> Cost:
        with self._log.switched_on():
            position, started = self._log.position(), time.perf_counter()
            work()
            counted_seconds = time.perf_counter() - started
            by_id = self._log.counts_since(position)
        if silent := [name for name, record in self._records.items() if record.id not in by_id]:
            raise BenchmarkFailed(f"PostgreSQL logged no statement of {', '.join(silent)}")

        before, started = self._cpu_seconds(), time.perf_counter()
        work()
        timed_seconds = time.perf_counter() - started
        cpu_seconds = {who: seconds - before[who] for who, seconds in self._cpu_seconds().items()}
        if self._store.leader.read().worker != self._records[LEADER].id:
            raise BenchmarkFailed("the leader lost the lead while it was measured")
        counts = {name: by_id[record.id] for name, record in self._records.items()}
        return Cost(counts, counted_seconds, cpu_seconds, timed_seconds)

    def _cpu_seconds(self) -> dict[str, float]:
        seconds = {name: _own_cpu_seconds(psutil.Process(record.pid)) for name, record in self._records.items()}
        times = self._postgres.cpu_times()
        seconds[STORE] = times.user + times.system + times.children_user + times.children_system
        for backend in self._postgres.children():
            with suppress(psutil.NoSuchProcess):
                seconds[STORE] += _own_cpu_seconds(backend)
        return seconds


def _own_cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system
