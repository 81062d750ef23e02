"""Makes each worker of the user's Dask cluster one of ours too, with a slot for each of its threads."""

from __future__ import annotations

import asyncio
import logging
import threading
from contextlib import closing
from dataclasses import replace

from distributed import Future, Worker, WorkerPlugin

from qanat.executors.dask.calls import holding, resource_of
from qanat.executors.nursery import Nursery
from qanat.model.digests import digest
from qanat.model.errors import QanatError
from qanat.model.home import Home
from qanat.model.nodes import ClusterKey, Role
from qanat.model.records import AttemptId
from qanat.service.node import Node
from qanat.service.node_settings import NodeSettings
from qanat.store.opening import Store

log = logging.getLogger("distributed.worker.qanat")
"""Among Dask's own, which is where that cluster's operators look."""

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 5


class NodePlugin(WorkerPlugin):  # type: ignore[misc]
    idempotent = True

    def __init__(self, home: Home, settings: NodeSettings) -> None:
        self._store_url = home.store_url
        self._settings = replace(settings, role=Role.WORKER, name="", host=NodeSettings.host, slots=None)

    def names(self, key: ClusterKey) -> tuple[str, str]:
        """One for every plugin of this store, and one for these settings. Neither lets a password be guessed."""
        version = _short_digest(f"{key.private_key} {self._store_url} {self._settings}")
        return f"qanat-{_short_digest(key.certificate)}", version

    async def setup(self, worker: Worker) -> None:
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._stay, args=(worker, asyncio.get_running_loop()), daemon=True)
        self._thread.start()

    async def teardown(self, worker: Worker) -> None:
        """Dask waits for this, so a worker that is retired hands its tasks back at their checkpoints."""
        self._closing.set()
        await asyncio.to_thread(self._thread.join)

    def _stay(self, worker: Worker, loop: asyncio.AbstractEventLoop) -> None:
        while True:
            try:
                self._work(worker, loop)
                break
            except Exception as error:
                is_unexpected = not isinstance(error, QanatError)
                log.error("this worker cannot run Qanat's tasks: %s", error, exc_info=is_unexpected)
            if self._closing.wait(_RETRY_SECONDS):
                return
        if not self._closing.is_set():  # It was drained. If it stayed, Dask would count its threads as room.
            asyncio.run_coroutine_threadsafe(worker.close_gracefully(restart=False), loop)

    def _work(self, worker: Worker, loop: asyncio.AbstractEventLoop) -> None:
        own = Home.from_environment()
        home = replace(own, store_url=own.store_url or self._store_url)
        settings = replace(self._settings, slots=worker.state.nthreads, host=worker.ip)
        with closing(Nursery()) as nursery, closing(Store.of(home)) as store:
            # Before it joins: Dask does not look at a waiting task again when a resource is added.
            resources = {resource_of(store.database.client_id): settings.slots}
            asyncio.run_coroutine_threadsafe(worker.set_resources(**resources), loop).result()
            client = worker.client
            held: dict[AttemptId, Future] = {}
            with Node.running(store.database, home, settings, "", nursery) as node:
                while not (self._closing.wait(_POLL_SECONDS) or node.is_due_to_leave()):
                    held = holding(client, node.worker.id, held)


def _short_digest(text: str) -> str:
    return digest(text)[:12]
