"""What a node is for, and how busy its machine is."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from qanat.model.quantities import DAY_SECONDS

DRAIN_GRACE_SECONDS = 60
MOST_GRACE_SECONDS = 30 * DAY_SECONDS
MOST_TAG_BYTES = 64 * 2**10
"""Every heartbeat and every pass reads them."""


class Role(StrEnum):
    """By SeaTunnel's names."""

    BOTH = "master_and_worker"
    MASTER = "master"
    WORKER = "worker"

    @property
    def may_lead(self) -> bool:
        return self is not Role.WORKER

    @property
    def runs_tasks(self) -> bool:
        return self is not Role.MASTER


@dataclass(frozen=True)
class Load:
    """As of a node's last heartbeat. Shares run from 0 to 1, and those of the processors cover the last few seconds."""

    processors: int = 1
    cpu_share: float = 0
    own_cpu_share: float = 0
    load_average: float = 0
    memory_bytes: int = 1
    available_bytes: int = 1
    swap_bytes: int = 0
    free_swap_bytes: int = 0
    own_bytes: int = 0
    threads: int = 0
    young_collections: int = 0
    old_collections: int = 0
    memory_pool: str = ""
    """The machine or container whose limit is nearest. Workers that name the same one draw on the same memory."""

    @property
    def memory_share(self) -> float:
        return 1 - self.available_bytes / self.memory_bytes


@dataclass(frozen=True)
class ProcessLimits:
    """When a warm process is replaced, so that whatever a driver leaks goes with it. None is cut short for these."""

    tasks: int = 1000
    memory_bytes: int = 512 * 2**20
    idle_seconds: float = 30
    niceness: int = 10
    """Beyond their node's, so that busy tasks cannot starve its heartbeat."""


@dataclass(frozen=True)
class ClusterKey:
    """One self-signed certificate, in PEM. Every node shows it, and trusts nothing else."""

    certificate: str
    private_key: str = field(repr=False)
