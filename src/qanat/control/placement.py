"""Which of the workers that have room gets a task: SeaTunnel's three strategies. Pure."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence

from qanat.model.needs import Allocation
from qanat.model.nodes import Load
from qanat.model.records import Worker

_IDLENESS_WEIGHT = 0.7
"""The rest goes to the share of free slots."""


def chosen(
    workers: Sequence[Worker], held: Mapping[str, int], starting: Mapping[str, int], allocation: Allocation, seed: str
) -> Worker:
    """`held` counts each worker's tasks, and `starting` those that its load may not show yet. The first of equals."""
    match allocation:
        case Allocation.RANDOM:
            return random.Random(seed).choice(workers)
        case Allocation.SLOT_RATIO:
            return min(workers, key=lambda each: held[each.id] / (each.slots or 1))
        case Allocation.SYSTEM_LOAD:
            return max(workers, key=lambda each: _ease(each, held[each.id], starting[each.id]))


def _ease(worker: Worker, held: int, starting: int) -> float:
    """A starting task counts as a busy processor, or a burst would all go to the worker that was idlest."""
    load = worker.load or Load()
    idleness = 1 - (load.cpu_share + starting / load.processors + load.memory_share) / 2
    free_share = 1 / (1 + held) if worker.slots is None else 1 - held / worker.slots
    return _IDLENESS_WEIGHT * idleness + (1 - _IDLENESS_WEIGHT) * free_share
