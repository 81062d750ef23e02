"""How a server is reached. `qanat server` and the SeaTunnel files both come down to this."""

from __future__ import annotations

from dataclasses import dataclass, field

from qanat.model.credentials import Credentials
from qanat.server.tls.settings import TlsSettings
from qanat.service.node_settings import NodeSettings


@dataclass(frozen=True)
class ServerSettings:
    node: NodeSettings = field(default_factory=NodeSettings)
    port: int | None = 8080
    """0 picks a free one. None if SeaTunnel's v2 port is turned off."""
    port_range: int = 1
    """How many ports to try, from `port` up."""
    member_port: int | None = None
    """Hazelcast's, on which v1 clients and `seatunnel.sh` call. It serves the same routes."""
    member_port_range: int = 1
    context_path: str = ""
    credentials: Credentials | None = None
    is_insecure: bool = False
    """Allows an address beyond loopback without credentials."""
    allowed_hosts: tuple[str, ...] = ()
    """The names by which callers may address it, beyond its own. Each is a glob, in lower case and without a port."""
    cluster_name: str = "seatunnel"
    tls: TlsSettings | None = None
    """With it, `port` and `member_port` speak HTTPS."""
    plain_port: int | None = None
    """SeaTunnel's HTTP port, where that is open beside its HTTPS one."""
    plain_port_range: int = 1
    is_member_port_tls_only: bool = False
    """Otherwise it also takes plain HTTP from this machine, unless callers need certificates."""

    @property
    def is_listening(self) -> bool:
        return any(port is not None for port in (self.port, self.plain_port, self.member_port))
