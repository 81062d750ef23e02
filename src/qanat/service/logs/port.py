"""Gives a home's logs to whoever shows the cluster's certificate.

`/runs` lists them, `/runs/<id>` is one, and `/runs/<id>?<span>` is a stretch of it.
"""

from __future__ import annotations

import os
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import BinaryIO

from qanat.executors.ports import address_text
from qanat.model.home import Home
from qanat.service.cluster.network import Network
from qanat.service.cluster.tls import context_of
from qanat.service.logs.own import RUN_ID, logged_runs, open_log
from qanat.service.logs.spans import Span, Window

RUNS = "/runs"
START, SIZE = "Log-Start", "Log-Size"
"""Headers of a stretch."""
_MOST_CALLERS = 64
_GREETING_SECONDS = 3
_READER_SECONDS = 300
"""The reader at the far end may be a person with a pager."""


@contextmanager
def serving_logs(home: Home, network: Network) -> Iterator[str]:
    """Gives the address."""
    context, closed = context_of(network.key, is_server=True), threading.Event()
    with network.interface.listen() as listener:
        threading.Thread(target=_accept, args=(listener, context, home, closed), name="log port", daemon=True).start()
        try:
            yield address_text(*listener.getsockname()[:2])
        finally:
            closed.set()
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


def _accept(listener: socket.socket, context: ssl.SSLContext, home: Home, closed: threading.Event) -> None:
    places = threading.Semaphore(_MOST_CALLERS)

    def answer(plain: socket.socket) -> None:
        try:
            plain.settimeout(_GREETING_SECONDS)
            with plain, suppress(OSError), context.wrap_socket(plain, server_side=True) as connection:
                _Handler(connection, home)
        finally:
            places.release()

    while places.acquire() and not closed.is_set():
        try:
            threading.Thread(target=answer, args=(listener.accept()[0],), name="log caller", daemon=True).start()
        except (OSError, RuntimeError):  # Out of descriptors or threads, for now.
            places.release()
            closed.wait(1)


class _Handler(BaseHTTPRequestHandler):
    timeout = _READER_SECONDS

    def __init__(self, connection: ssl.SSLSocket, home: Home) -> None:
        self._home = home
        super().__init__(connection, connection.getpeername(), None)  # type: ignore[arg-type]

    def do_GET(self) -> None:
        run_id, _, query = self.path.removeprefix(f"{RUNS}/").partition("?")
        span = Span.from_query(query)
        if self.path == RUNS:
            listing = "".join(f"{each}\n" for each in logged_runs(self._home)).encode()
            self._begin(200, len(listing))
            self.wfile.write(listing)
        elif RUN_ID.fullmatch(run_id) and (span or not query) and (file := open_log(self._home, run_id)):
            with file:
                if span:
                    self._send_window(span.read(file))
                else:
                    self._send_whole(file)
        else:
            self._begin(404, 0)

    def log_message(self, *words: object) -> None:
        pass

    def _send_whole(self, file: BinaryIO) -> None:
        self._begin(200, size := os.fstat(file.fileno()).st_size)
        if size:
            self.connection.sendfile(file, count=size)

    def _send_window(self, window: Window) -> None:
        self._begin(200, len(window.content), (START, window.start), (SIZE, window.size))
        self.wfile.write(window.content)

    def _begin(self, status: int, size: int, *headers: tuple[str, int]) -> None:
        self.send_response_only(status)
        for name, number in (("Content-Length", size), *headers):
            self.send_header(name, str(number))
        self.end_headers()
