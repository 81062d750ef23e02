"""How launches leave a master: through the scheduler that it hosts for its term, or through the user's."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial

from qanat.control.coordinator import Executor
from qanat.control.growth import MOST_WANTED_TASKS, wanted_slots
from qanat.control.loops import Loop
from qanat.control.room import Room
from qanat.executors.dask import own_cluster, users_cluster
from qanat.executors.dask.dispatcher import Dispatcher
from qanat.executors.dask.reactor import Reactor, Trouble
from qanat.model.home import Home
from qanat.model.nodes import Role
from qanat.model.records import SERVERS, Attempt
from qanat.service.cluster.link import Link
from qanat.service.cluster.network import Network
from qanat.service.node_settings import NodeSettings
from qanat.service.relay import Relay
from qanat.service.why import scene_of
from qanat.store.opening import Store

_MATCH_SECONDS = 1
_ADVICE = "tasks start up to half a second later"


class MasterLink(Link):
    def __init__(self, store: Store, home: Home, settings: NodeSettings, network: Network) -> None:
        own_cluster.configure()
        self._store = store
        self._settings = settings
        if settings.scheduler:
            from qanat.service.cluster.plugin import NodePlugin  # It runs a node, which has a link.

            users_cluster.check(settings.scheduler)
            plugin = NodePlugin(home, settings)
            self._connect = partial(users_cluster.cluster_with, settings.scheduler, plugin, *plugin.names(network.key))
        else:
            self._connect = partial(own_cluster.hosted_scheduler, network.interface, network.key)
        self._reactor = Reactor()
        self._dispatcher: Dispatcher | None = None

    @property
    def trouble(self) -> str | None:
        return self._dispatcher.trouble if self._dispatcher else None

    def launching(self, term: int, relay: Relay, hurry: Callable[[], None]) -> tuple[Executor, Sequence[Loop]]:
        what = f"the scheduler at {self._settings.scheduler}" if self._settings.scheduler else "this server's scheduler"
        self._dispatcher = dispatcher = Dispatcher(self._reactor, self._connect, Trouble(what, _ADVICE), hurry)
        dispatching = _Dispatching(self._store, self._settings, term, dispatcher, relay)
        loop = Loop("dask", dispatching.step, _MATCH_SECONDS, recovers=False, finish=dispatcher.close)
        dispatcher.open(on_connect=loop.wake)
        return dispatching, [loop]

    def close(self) -> None:
        if self._dispatcher:
            self._dispatcher.close()
        self._reactor.close()


class _Dispatching:
    """The executor of one term."""

    def __init__(self, store: Store, settings: NodeSettings, term: int, dispatcher: Dispatcher, relay: Relay) -> None:
        self._store = store
        self._settings = settings
        self._term = term
        self._dispatcher = dispatcher
        self._relay = relay
        self._announced: str | None = None
        self._without_dask: set[str] = set()
        """Servers that were started without `--cluster`."""

    def launch(self, attempt: Attempt) -> None:
        self._way_to(attempt).launch(attempt)

    def stop(self, attempt: Attempt) -> None:
        self._way_to(attempt).stop(attempt)

    def step(self) -> None:
        address = self._dispatcher.address
        if address and address != self._announced and not self._settings.scheduler:
            self._store.leader.announce(self._term, address)
            self._announced = address
        submitted = self._dispatcher.submitted()  # Before the store is read, so that none of these is too new for it.
        room = scene_of(self._store, time.time()).room
        self._without_dask = {node.id for node in room.nodes if node.role is Role.BOTH}
        self._dispatcher.match([each for each in room.holds if each.worker not in self._without_dask], submitted)
        if self._settings.scheduler:
            self._dispatcher.want(self._wanted_slots(room))

    def _way_to(self, attempt: Attempt) -> Executor:
        return self._relay if attempt.worker in self._without_dask else self._dispatcher

    def _wanted_slots(self, room: Room) -> int:
        queue = self._store.queue
        waiting = (
            (head.turn.demand, queue.count_tasks(SERVERS, head.lane, MOST_WANTED_TASKS))
            for head in queue.heads(SERVERS)
        )
        return wanted_slots(room, waiting, self._settings.tags)
