"""Opens a server's ports, and refuses to show an unguarded one to the network."""

from __future__ import annotations

import ipaddress
import logging
import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from qanat.executors.ports import ANY_PORT, Interface, PortInUse, address_text
from qanat.model.errors import ConfigError
from qanat.model.nodes import Role
from qanat.server.settings import ServerSettings

log = logging.getLogger(__name__)

_LAST_PORT = 65_535


@dataclass(frozen=True)
class Listener:
    socket: socket.socket
    url: str
    is_tls: bool
    is_plain_on_loopback: bool = False
    """Whether a TLS port also takes plain HTTP from this machine."""

    def takes_plain_from(self, address: str) -> bool:
        return self.is_plain_on_loopback and ipaddress.ip_address(address).is_loopback

    def close(self) -> None:
        self.socket.close()


def require_a_guard(settings: ServerSettings, has_tokens: bool) -> None:
    is_guarded = has_tokens or settings.credentials
    if settings.is_listening and not (is_on_loopback(settings) or is_guarded or settings.is_insecure):
        raise ConfigError(
            "anyone who can reach this address could read and write whatever this machine can",
            at=f"--host {settings.node.host}",
            fix="make a token with `qanat token create`, set QANAT_AUTH=user:password or enable-basic-auth in "
            "seatunnel.yaml, or accept that with --insecure (qanat.insecure in seatunnel.yaml)",
        )


def is_on_loopback(settings: ServerSettings) -> bool:
    return Interface(settings.node.host, ANY_PORT).address.is_loopback


def warn_of_plain_text(settings: ServerSettings, listeners: Sequence[Listener], has_tokens: bool) -> None:
    plain = " and ".join(each.url for each in listeners if not each.is_tls)
    if plain and settings.tls and settings.tls.trusted:
        log.warning("callers need no client certificate on %s; to close it, set enable-http: false", plain)
    if plain and (has_tokens or settings.credentials) and not is_on_loopback(settings):
        fix = "set enable-http: false" if settings.tls else "give --tls-cert and --tls-key, or set enable-https"
        log.warning("passwords and tokens cross the network unencrypted on their way to %s; %s", plain, fix)


def listeners_for(settings: ServerSettings) -> Iterator[Listener]:
    host, tls = settings.node.host, settings.tls
    for port, count, is_tls in (
        (settings.port, settings.port_range, tls is not None),
        (settings.plain_port, settings.plain_port_range, False),
    ):
        try:
            if port is not None:
                yield _listen(host, port, count, is_tls)
        except PortInUse as error:
            # Under SeaTunnel a worker shares its seatunnel.yaml, and often its machine, with a master.
            if settings.node.role is not Role.WORKER or settings.member_port is None:
                raise
            log.info("%s, so this worker answers only on its member port", error.cause)
    if settings.member_port is not None:
        listener = _listen(host, settings.member_port, settings.member_port_range, tls is not None)
        yield replace(listener, is_plain_on_loopback=not (settings.is_member_port_tls_only or (tls and tls.trusted)))


def _listen(host: str, first_port: int, port_count: int, is_tls: bool) -> Listener:
    opened = Interface(host, range(first_port, min(first_port + port_count, _LAST_PORT + 1))).listen()
    # Or a reply's body waits until its head has been acknowledged. Accepted connections inherit this.
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    address, port = opened.getsockname()[:2]
    if ipaddress.ip_address(address).is_unspecified:
        address = socket.gethostname()
    elif is_tls:
        address = host  # A certificate has the name, and seldom the address.
    return Listener(opened, f"{'https' if is_tls else 'http'}://{address_text(address, port)}", is_tls)
