"""Takes the callers of HTTPS ports through their handshakes.

uvicorn would give every port the same TLS for good, and would neither count nor limit callers during a handshake.
"""

from __future__ import annotations

import asyncio
import json
import socket
from collections.abc import Callable
from contextlib import suppress

from qanat.server.connections import most_callers
from qanat.server.listening import Listener
from qanat.server.tls.certificate import Certificate

_GREETING_SECONDS = 10
_PAUSE_SECONDS = 0.1
_HANDSHAKE_RECORD = b"\x16"
_PIECE_BYTES = 1 << 16
_ADVICE = "this port speaks HTTPS\n  fix: write https://, or set network.ssl.enabled: true in hazelcast-client.yaml"
_NOT_PLAIN = json.dumps({"status": "fail", "message": _ADVICE}).encode()
_REFUSAL = (
    b"HTTP/1.1 400 Bad Request\r\nContent-Type: application/json\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%b"
    % (len(_NOT_PLAIN), _NOT_PLAIN)
)


class Greeter:
    def __init__(self, certificate: Certificate, new_protocol: Callable[[], asyncio.Protocol]) -> None:
        self._certificate = certificate
        self._new_protocol = new_protocol
        self._loop = asyncio.get_running_loop()
        self._greetings: dict[asyncio.Task[None], None] = {}
        """The oldest first, which is the one to make way."""

    async def attend(self, listener: Listener) -> None:
        listener.socket.setblocking(False)
        while True:
            try:
                connection, (host, *_) = await self._loop.sock_accept(listener.socket)
            except OSError:  # Out of descriptors, or the caller has gone.
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            if len(self._greetings) >= most_callers(is_tls=True) / 2:
                self._dismiss(next(iter(self._greetings)))
            greeting = asyncio.create_task(self._greet(connection, listener.takes_plain_from(host)))
            self._greetings[greeting] = None
            greeting.add_done_callback(self._dismiss)
            await asyncio.sleep(0)  # While callers queue, accepting never waits, and nothing else would run.

    def _dismiss(self, greeting: asyncio.Task[None]) -> None:
        self._greetings.pop(greeting, None)
        greeting.cancel()

    async def _greet(self, connection: socket.socket, may_be_plain: bool) -> None:
        with connection, suppress(OSError):
            async with asyncio.timeout(_GREETING_SECONDS):
                is_tls = await self._first_byte(connection) == _HANDSHAKE_RECORD
                if is_tls or may_be_plain:
                    context = self._certificate.context if is_tls else None
                    handed_over = socket.socket(fileno=connection.detach())
                    handed_over.setblocking(False)
                    await self._loop.connect_accepted_socket(self._new_protocol, handed_over, ssl=context)
                else:
                    await self._refuse(connection)

    async def _first_byte(self, connection: socket.socket) -> bytes:
        has_spoken = asyncio.Event()
        self._loop.add_reader(connection, has_spoken.set)
        try:
            await has_spoken.wait()
        finally:
            self._loop.remove_reader(connection)
        return connection.recv(1, socket.MSG_PEEK)

    async def _refuse(self, connection: socket.socket) -> None:
        await self._loop.sock_sendall(connection, _REFUSAL)
        connection.shutdown(socket.SHUT_WR)
        # Closing with its request unread would reset the connection, and could take the reply with it.
        while await self._loop.sock_recv(connection, _PIECE_BYTES):
            await asyncio.sleep(0)
