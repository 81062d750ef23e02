"""What is free on the workers and the databases, worked out afresh from the live attempts. Pure."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from qanat.control.placement import chosen
from qanat.model.needs import GROUP_TAG, Demand, Policy
from qanat.model.records import Attempt, Worker

TASK_BYTES = 128 * 2**20
"""What a task is expected to take."""
_GROWTH_SECONDS = 5
"""Until then, a worker's report of its free memory may not show a new task."""


class Lack(Enum):
    WORKERS = "workers"
    TAGS = "tags"
    SLOTS = "slots"
    MEMORY = "memory"
    CONNECTIONS = "connections"


@dataclass(frozen=True)
class Obstacle:
    lack: Lack
    database: str = ""


def missing_tags(wanted: Mapping[str, str], worker_tags: Mapping[str, str]) -> dict[str, str]:
    def has(name: str, value: str) -> bool:
        own = worker_tags.get(name)
        return own == value or (own is not None and name == GROUP_TAG and value in own.split(","))

    return {name: value for name, value in wanted.items() if not has(name, value)}


def _pool_of(worker: Worker) -> str:
    return (worker.load and worker.load.memory_pool) or worker.id


class Room:
    def __init__(
        self, nodes: Sequence[Worker], silent: Collection[str], holds: Iterable[Attempt], policy: Policy, now: float
    ) -> None:
        """Of equally free workers, the first is chosen. `silent` ones keep their tasks, and get no more."""
        self.nodes = nodes
        self.workers = [node for node in nodes if node.role.runs_tasks]
        self.holds = list(holds)
        self.policy = policy
        self._silent = silent
        self._now = now
        self._held = Counter(attempt.worker for attempt in self.holds)
        self._growing = Counter(each.worker for each in self.holds if now - each.launched_at < _GROWTH_SECONDS)
        self._fitting: dict[str, float] = {}
        """How many more tasks each pool of memory has room for."""
        for worker in self.workers:
            if not self.is_silent(worker):
                self._fitting[_pool_of(worker)] = min(self._fitting.get(_pool_of(worker), math.inf), self._fit(worker))
        for worker in self.workers:
            self._fitting[_pool_of(worker)] = self._fitting.get(_pool_of(worker), 0) - self._growing[worker.id]
        self._reserved: set[str] = set()
        self.connections: Counter[str] = Counter()
        for attempt in self.holds:
            self.connections.update(attempt.connections)
        for attempt in self.holds:
            if attempt.keeps:
                self.keep(attempt.keeps)

    def matching(self, demand: Demand) -> list[Worker]:
        return [worker for worker in self.workers if not missing_tags(demand.tags, worker.tags)]

    def is_silent(self, worker: Worker) -> bool:
        return worker.id in self._silent

    def available(self, demand: Demand) -> list[Worker]:
        return [
            each for each in self.matching(demand) if not (each.is_draining or each.trouble or self.is_silent(each))
        ]

    def free_slots(self, worker: Worker) -> float:
        if worker.id in self._reserved:
            return 0
        return math.inf if worker.slots is None else max(worker.slots - self._held[worker.id], 0)

    def _fit(self, worker: Worker) -> float:
        return math.inf if worker.free_bytes is None else (worker.free_bytes - self.policy.min_free_bytes) // TASK_BYTES

    def _places(self, *workers: Worker) -> float:
        """Free slots that there is memory for."""
        free: dict[str, float] = defaultdict(float)
        for worker in workers:
            free[_pool_of(worker)] += self.free_slots(worker)
        return sum(min(slots, max(self._fitting[pool], 0)) for pool, slots in free.items())

    def obstacle(self, demand: Demand) -> Obstacle | None:
        if not (workers := self.available(demand)):
            return Obstacle(Lack.TAGS if self.workers and not self.matching(demand) else Lack.WORKERS)
        if sum(map(self.free_slots, workers)) < demand.slots:
            return Obstacle(Lack.SLOTS)
        for database, each in demand.connections.items():
            cap = self.policy.cap_of(database)
            if cap is not None and self.connections[database] + each * demand.slots > cap:
                return Obstacle(Lack.CONNECTIONS, database)
        return Obstacle(Lack.MEMORY) if self._places(*workers) < demand.slots else None

    def take(self, demand: Demand) -> Worker:
        """One slot. There must be no obstacle."""
        candidates = list(filter(self._places, self.available(demand)))
        seed = f"{self._now} {self._held.total()}"
        worker = chosen(candidates, self._held, self._growing, self.policy.allocation, seed)
        self._fitting[_pool_of(worker)] -= 1
        self._held[worker.id] += 1
        self._growing[worker.id] += 1
        self.connections.update(demand.connections)
        return worker

    def keep(self, demand: Demand) -> None:
        """As much of it as there is."""
        one = replace(demand, slots=1)
        for _ in range(demand.slots):
            if self.obstacle(one):
                return
            self.take(one)

    def will_clear(self, demand: Demand) -> bool:
        """Whether it would have its slots and connections if only the streams ran."""
        streams = (attempt for attempt in self.holds if attempt.is_endless)
        obstacle = Room(self.workers, self._silent, streams, self.policy, self._now).obstacle(demand)
        return obstacle is None or obstacle.lack is Lack.MEMORY

    def reserve(self, demand: Demand, obstacle: Obstacle) -> None:
        """Keep what is free of the scarce thing from those further back in the queue."""
        if obstacle.lack is Lack.CONNECTIONS:
            self.connections[obstacle.database] += demand.connections[obstacle.database] * demand.slots
        elif obstacle.lack is Lack.SLOTS:
            self._reserved.update(worker.id for worker in self.available(demand))
