"""Keeps callers from using up the file descriptors and memory that the node's own work needs."""

from __future__ import annotations

import asyncio
import math
import resource
from contextlib import suppress

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_FIRST_REQUEST_SECONDS = 30
_GOODBYE_SECONDS = 0.5
_MOST_HEAD_BYTES = 2**17
_HEAD_TOO_LARGE = b"HTTP/1.1 431 Request Header Fields Too Large\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
_MOST_DESCRIPTORS = 65_536
_CALLERS_SHARE = 0.25
_MOST_TLS_CALLERS = 1024
"""asyncio gives each a buffer of 256 KiB."""


def raise_descriptor_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _MOST_DESCRIPTORS)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def most_callers(*, is_tls: bool) -> float:
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    share = math.inf if descriptors == resource.RLIM_INFINITY else descriptors * _CALLERS_SHARE
    return min(share, _MOST_TLS_CALLERS) if is_tls else share


class BoundedProtocol(HttpToolsProtocol):
    """Past the limit, the connection that has had no request for longest makes way. If all are busy, the new one."""

    _asked_at = 0.0
    _head_bytes: int | None = 0
    """Of the next request's line and headers so far. None within a body."""
    _has_made_way = False
    """One that is merely closing still counts: under TLS, that waits for the caller."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._asked_at = self.loop.time()
        self._deadline = self.loop.call_later(_FIRST_REQUEST_SECONDS, transport.abort)
        if len(self.connections) > (limit := most_callers(is_tls=self.scheme == "https")):
            still_open = [c for c in self.connections if isinstance(c, BoundedProtocol) and not c._has_made_way]
            if len(still_open) > limit:
                idle = (each for each in still_open if each._is_idle)
                longest = min(idle, key=lambda each: each._asked_at)
                longest._has_made_way = True
                longest.transport.abort()

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > _MOST_HEAD_BYTES and not self.transport.is_closing():
            self.transport.write(_HEAD_TOO_LARGE)
            self.transport.close()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._deadline.cancel()
        self._asked_at = self.loop.time()
        super().on_headers_complete()

    def shutdown(self) -> None:
        if self.scheme == "https" and self._is_idle:  # Closing waits for an answer, which few idle callers give.
            self.loop.call_later(_GOODBYE_SECONDS, self.transport.abort)
        if not self.transport.is_closing():
            super().shutdown()

    @property
    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)
