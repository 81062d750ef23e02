"""Opens a port on an address of this machine."""

from __future__ import annotations

import errno
import ipaddress
import socket
from dataclasses import dataclass
from typing import Any

from qanat.model.errors import ConfigError

ANY_PORT = range(1)
_BACKLOG = 2048


@dataclass(frozen=True)
class Interface:
    host: str
    ports: range = ANY_PORT

    @property
    def address(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
        return ipaddress.ip_address(self._resolved()[1][0])

    def listen(self) -> socket.socket:
        """On the first port that is free."""
        family, address = self._resolved()
        for port in self.ports:
            try:
                return socket.create_server((address[0], port, *address[2:]), family=family, backlog=_BACKLOG)
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    cause = (error.strerror or str(error)).partition(" (while")[0]
                    fix = "choose an address of this machine with --host, and a port above 1023 with --port"
                    raise ConfigError(f"cannot listen here: {cause}", at=f"{self.host}:{port}", fix=fix) from None
        first, last = self.ports[0], self.ports[-1]
        cause = f"port {first} is in use" if first == last else f"ports {first} to {last} are in use"
        raise PortInUse(cause, at=self.host, fix="stop what listens there, or choose another port")

    def free_address(self) -> str:
        """For a library that opens its port itself."""
        with self.listen() as probe:
            return address_text(*probe.getsockname()[:2])

    def _resolved(self) -> tuple[socket.AddressFamily, tuple[Any, ...]]:
        try:
            found = socket.getaddrinfo(self.host, 0, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            fix = "write one such as 127.0.0.1"
            raise ConfigError("this is not a known address", at=f"--host {self.host}", fix=fix) from None
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        return family, address


class PortInUse(ConfigError):
    pass


def address_text(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
