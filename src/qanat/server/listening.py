"""Opens a server's ports, and refuses to show an unguarded one to the network."""

from __future__ import annotations

import ipaddress
import logging
import socket
from collections.abc import Iterator

from qanat.executors.ports import ANY_PORT, Interface, PortInUse, address_text
from qanat.model.errors import ConfigError
from qanat.model.nodes import Role
from qanat.server.settings import ServerSettings

log = logging.getLogger(__name__)

_LAST_PORT = 65_535


def require_a_guard(settings: ServerSettings, has_tokens: bool) -> None:
    is_listening = settings.port is not None or settings.member_port is not None
    if is_listening and not (is_on_loopback(settings) or has_tokens or settings.credentials or settings.is_insecure):
        raise ConfigError(
            "anyone who can reach this address could read and write whatever this machine can",
            at=f"--host {settings.node.host}",
            fix="make a token with `qanat token create`, set QANAT_AUTH=user:password or enable-basic-auth in "
            "seatunnel.yaml, or accept that with --insecure (qanat.insecure in seatunnel.yaml)",
        )


def is_on_loopback(settings: ServerSettings) -> bool:
    return Interface(settings.node.host, ANY_PORT).address.is_loopback


def listeners_for(settings: ServerSettings) -> Iterator[socket.socket]:
    if settings.port is not None:
        try:
            yield _listen(settings, settings.port, settings.port_range)
        except PortInUse as error:
            # Under SeaTunnel a worker shares its seatunnel.yaml, and often its machine, with a master.
            if settings.node.role is not Role.WORKER or settings.member_port is None:
                raise
            log.info("%s, so this worker answers only on its member port", error.cause)
    if settings.member_port is not None:
        yield _listen(settings, settings.member_port, settings.member_port_range)


def _listen(settings: ServerSettings, first_port: int, port_count: int) -> socket.socket:
    return Interface(settings.node.host, range(first_port, min(first_port + port_count, _LAST_PORT + 1))).listen()


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return "http://" + address_text(socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host, port)
