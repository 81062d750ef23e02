"""Runs the routes on a server's open ports."""

from __future__ import annotations

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from qanat.server.connections import BoundedProtocol
from qanat.server.listening import Listener
from qanat.server.tls.certificate import Certificate
from qanat.server.tls.greeting import Greeter

_LAST_REQUESTS_SECONDS = 3
_KEEP_ALIVE_SECONDS = 75
"""Longer than clients and proxies keep an idle connection, so that none is closed under a request."""


@contextmanager
def answering(app: ASGIApp, listeners: list[Listener], certificate: Certificate | None) -> Iterator[threading.Thread]:
    """In a thread, so that requests are still answered while the main one drains."""
    config = uvicorn.Config(
        app,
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
    server = _Server(config, [each for each in listeners if each.is_tls], certificate)
    plain = [each.socket for each in listeners if not each.is_tls]
    thread = threading.Thread(target=server.run, args=(plain,), name="http", daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        thread.join(_LAST_REQUESTS_SECONDS + 1)


class _Server(uvicorn.Server):
    """uvicorn accepts on the plain ports, and a `Greeter` on the others."""

    def __init__(self, config: uvicorn.Config, tls_listeners: list[Listener], certificate: Certificate | None) -> None:
        super().__init__(config)
        self._tls_listeners = tls_listeners
        self._certificate = certificate
        self._attending: list[asyncio.Task[None]] = []

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self.lifespan.state["certificate"] = self._certificate  # Routes find it in `request.state`.
        await super().startup(sockets)
        if self._certificate:
            greeter = Greeter(self._certificate, self._new_protocol)
            self._attending = [asyncio.create_task(greeter.attend(each)) for each in self._tls_listeners]

    async def on_tick(self, counter: int) -> bool:
        return any(task.done() for task in self._attending) or await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for task in self._attending:
            task.cancel()
        await super().shutdown(sockets)

    def _new_protocol(self) -> asyncio.Protocol:
        return BoundedProtocol(self.config, self.server_state, self.lifespan.state)
