"""How launches travel. This is all that differs between a server that works alone and a cluster."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from qanat.control.coordinator import Executor
from qanat.control.loops import Loop
from qanat.executors.supervisor import Supervisor
from qanat.model.home import Home
from qanat.model.nodes import Role
from qanat.model.records import Worker
from qanat.service.cluster.network import Network
from qanat.service.node_settings import NodeSettings
from qanat.service.pools import Pools
from qanat.service.relay import Relay


class Link:
    """This one uses no Dask."""

    loops: Sequence[Loop] = ()

    @property
    def trouble(self) -> str | None:
        return None

    @property
    def tells_of_ends(self) -> bool:
        """Whether the leader hears through this link when an attempt ends."""
        return False

    def launching(self, term: int, relay: Relay, hurry: Callable[[], None]) -> tuple[Executor, Sequence[Loop]]:
        return relay, ()

    def offering(self, supervisor: Supervisor) -> AbstractContextManager[None]:
        return nullcontext()

    def close(self) -> None:
        pass


def link_of(pools: Pools, home: Home, settings: NodeSettings, worker: Worker, network: Network | None) -> Link:
    if settings.role is Role.BOTH or network is None:
        return Link()
    from qanat.service.cluster import master_link, worker_link  # Dask takes a second to load.

    if settings.role is Role.MASTER:
        return master_link.MasterLink(pools.background, home, settings, network)
    if settings.scheduler:
        return worker_link.GuestLink(worker)
    return worker_link.WorkerLink(pools.control, home, worker, network)
