"""How launches reach a worker."""

from __future__ import annotations

import logging
from contextlib import AbstractContextManager
from functools import partial

from qanat.control.loops import Loop
from qanat.executors.dask import calls, own_cluster
from qanat.executors.dask.membership import Membership
from qanat.executors.dask.reactor import Reactor
from qanat.executors.supervisor import Supervisor
from qanat.model.home import Home
from qanat.model.records import Worker
from qanat.service.cluster.link import Link
from qanat.service.cluster.network import Network
from qanat.store.opening import Store

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5


class GuestLink(Link):
    """In a Dask worker of the user's."""

    def __init__(self, worker: Worker) -> None:
        self._worker_id = worker.id

    @property
    def tells_of_ends(self) -> bool:
        return True

    def offering(self, supervisor: Supervisor) -> AbstractContextManager[None]:
        return calls.offered(self._worker_id, supervisor)


class WorkerLink(GuestLink):
    """With a Dask worker of its own, which joins whichever scheduler the store names."""

    def __init__(self, store: Store, home: Home, worker: Worker, network: Network) -> None:
        super().__init__(worker)
        if not store.leader.read().term:
            log.warning(
                "no master has used %s yet; start `qanat server --cluster` on it, or give this worker the "
                "masters' QANAT_STORE",
                store.database.place,
            )
        own_cluster.configure()
        join = partial(
            own_cluster.joined_worker,
            interface=network.interface,
            key=network.key,
            worker_id=worker.id,
            slots=worker.slots,
            folder=home.path / "dask",
        )
        self._reactor = Reactor()
        self._membership = membership = Membership(self._reactor, join)
        self.loops = [
            Loop("dask", lambda: membership.follow(store.leader.read().scheduler), _POLL_SECONDS, recovers=True)
        ]

    @property
    def trouble(self) -> str | None:
        return self._membership.trouble

    @property
    def tells_of_ends(self) -> bool:
        return self._membership.is_joined

    def close(self) -> None:
        self._membership.follow(None)
        self._reactor.close()
