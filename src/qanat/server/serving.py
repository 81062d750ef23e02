"""The life of a server or a worker: listen, join the store, answer until told to stop, and drain."""

from __future__ import annotations

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

import uvicorn

from qanat.executors.nursery import Nursery
from qanat.model.errors import QanatError
from qanat.model.home import Home
from qanat.model.nodes import Role
from qanat.server.app import build_app
from qanat.server.connections import BoundedProtocol, raise_descriptor_limit
from qanat.server.listening import listeners_for, require_a_guard, url_of
from qanat.server.settings import ServerSettings
from qanat.service.node import Node
from qanat.store.opening import Store

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.25
_LAST_REQUESTS_SECONDS = 3
_KEEP_ALIVE_SECONDS = 75
"""Longer than clients and proxies keep an idle connection, so that none is closed under a request."""


def serve(
    settings: ServerSettings, home: Home, nursery: Nursery | None, wait_for_stop: Callable[[float], bool]
) -> None:
    """`wait_for_stop` says, within that many seconds, whether it is time to drain."""
    raise_descriptor_limit()
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store.of(home)))
        require_a_guard(settings, store.access.register().is_guarded)
        listeners = list(map(stack.enter_context, listeners_for(settings)))
        urls = [url_of(listener) + settings.context_path for listener in listeners]
        node = stack.enter_context(Node.running(store.database, home, settings.node, next(iter(urls), ""), nursery))
        http = stack.enter_context(_answering(node, settings, listeners)) if listeners else None
        if urls:
            log.info("listening on %s, with %s", " and ".join(urls), store.database.place)
        if settings.node.role is not Role.BOTH:
            log.info("joined as the %s %s, with %s", settings.node.role, node.worker.name, store.database.place)
        while not (wait_for_stop(_WATCH_SECONDS) or node.is_due_to_leave()):
            if http and not http.is_alive():
                raise QanatError("the HTTP server has died", fix="see the log above, and start the server again")
        log.info("draining: running tasks stop at their checkpoints, and go on wherever there is room")
        node.drain()
    log.info("stopped")


@contextmanager
def _answering(node: Node, settings: ServerSettings, listeners: list[socket.socket]) -> Iterator[threading.Thread]:
    """In a thread, so that requests are still answered while the main one drains."""
    config = uvicorn.Config(
        build_app(node, settings),
        loop="asyncio",
        http=BoundedProtocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=(listeners,), name="http", daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        thread.join(_LAST_REQUESTS_SECONDS + 1)
