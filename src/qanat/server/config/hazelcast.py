"""hazelcast.yaml and hazelcast-client.yaml. There is no Hazelcast here, but they hold the cluster's name and ports."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass, replace

from qanat.jobfile.tree import Node, ObjectNode
from qanat.plan.coercion import Mismatch
from qanat.server.config.keys import LAST_PORT, Keys, Vocabulary, as_text
from qanat.server.settings import ServerSettings

MEMBER_PORT = 5801
MEMBER_LIST = "network.join.tcp-ip.member-list"
CLUSTER_MEMBERS = "network.cluster-members"

_TLS = "network.ssl.enabled"
_CONNECT_TIMEOUT = "connection-strategy.connection-retry.cluster-connect-timeout-millis"
_DEFAULT_CONNECT_MILLISECONDS = 3000
_DEFAULT_PORT_COUNT = 100
_ADDRESS = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::(?P<port>[0-9]{1,5}))?", re.ASCII)
_IMPORT = {"import": "copy the other file's keys into this one"}
_DISCOVERY = [f"network.join.{way}" for way in ("multicast", "auto-detection", "kubernetes", "aws", "gcp", "azure")]
_SWITCHES = [f"{way}.enabled" for way in _DISCOVERY]

MEMBER_VOCABULARY = Vocabulary(
    "hazelcast",
    used=[
        "cluster-name",
        "member-attributes",
        "network.port",
        "network.port.port",
        "network.port.auto-increment",
        "network.port.port-count",
        "network.join.tcp-ip.enabled",
        _TLS,
        MEMBER_LIST,
        *_SWITCHES,
    ],
    without_effect={
        "there is no Hazelcast to tune": ["properties"],
        "state is kept in the store (QANAT_HOME, or QANAT_STORE)": ["map"],
        "the member port always serves the REST API": ["network.rest-api.enabled", "network.rest-api.endpoint-groups"],
        "qanat.host in seatunnel.yaml says where to listen": ["network.interfaces", "network.public-address"],
        "the command gives a node its role, as in `seatunnel-cluster.sh -r worker`": ["lite-member"],
    },
    refused=_IMPORT,
)

CLIENT_VOCABULARY = Vocabulary(
    "hazelcast-client",
    used=["cluster-name", CLUSTER_MEMBERS, _CONNECT_TIMEOUT, _TLS],
    without_effect={"there is no Hazelcast to tune": ["properties"]},
    refused=_IMPORT,
)


@dataclass(frozen=True)
class Address:
    host: str
    port: int = MEMBER_PORT

    def url(self, is_tls: bool) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if is_tls else 'http'}://{host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


@dataclass(frozen=True)
class ClientSettings:
    cluster_name: str | None
    members: list[Address]
    connect_seconds: float
    is_tls: bool = False


def has_member_port(keys: Keys) -> bool:
    return "network.port" in keys or "network.port.port" in keys


def with_member(settings: ServerSettings, keys: Keys) -> ServerSettings:
    if keys.boolean(_TLS, False) and not settings.tls:
        fix = "set enable-https with a key store, or qanat.tls-cert and qanat.tls-key, in seatunnel.yaml"
        raise keys.error(_TLS, "needs a certificate", fix)
    port = keys.integer("network.port" if "network.port" in keys else "network.port.port", None, 0, LAST_PORT)
    count = keys.integer("network.port.port-count", _DEFAULT_PORT_COUNT)
    if not keys.boolean("network.port.auto-increment", True):
        keys.ignore(["network.port.port-count"], "auto-increment is false")
        count = 1
    return replace(
        settings,
        node=replace(settings.node, tags=tags(keys)),
        member_port=port,
        member_port_range=1 if port is None else count,
        cluster_name=cluster_name(keys),
        is_member_port_tls_only=keys.boolean(_TLS, False),
    )


def cluster_name(keys: Keys) -> str:
    return keys.text("cluster-name", ServerSettings.cluster_name)


def tags(keys: Keys) -> dict[str, str]:
    return keys.mapping("member-attributes", _tag_value)


def peers(keys: Keys, has_shared_store: bool) -> list[Address]:
    """Servers meet in their store. Without a shared one, each would quietly be a cluster of its own."""
    switch = "network.join.tcp-ip.enabled"
    listed = addresses(keys, MEMBER_LIST) if keys.boolean(switch, True) else []
    if not has_shared_store:
        fix = "set QANAT_STORE to one PostgreSQL URL on every server, or {} to run this one alone"
        if len({"localhost" if peer.is_loopback else peer.host for peer in listed}) > 1:
            cause = "names several hosts, which would be separate clusters without a shared store"
            raise keys.error(MEMBER_LIST, cause, fix.format("list only this host"))
        for discovery in _SWITCHES:
            if keys.boolean(discovery, False):
                cause = "looks for other servers, which would be separate clusters without a shared store"
                raise keys.error(discovery, cause, fix.format("turn it off"))
    keys.ignore([switch, MEMBER_LIST, *_SWITCHES], "servers that share QANAT_STORE are one cluster")
    return listed


def client_settings(keys: Keys) -> ClientSettings:
    milliseconds = keys.integer(_CONNECT_TIMEOUT, _DEFAULT_CONNECT_MILLISECONDS, least=-1, most=2**63 - 1)
    return ClientSettings(
        cluster_name=keys.text("cluster-name", None),
        members=addresses(keys, CLUSTER_MEMBERS) or [Address("localhost")],
        connect_seconds=float("inf") if milliseconds < 0 else milliseconds / 1000,
        is_tls=keys.boolean(_TLS, False),
    )


def addresses(keys: Keys, name: str) -> list[Address]:
    found = []
    for number, text in enumerate(keys.texts(name), 1):
        match = _ADDRESS.fullmatch(f"[{text.lower()}]" if text.count(":") > 1 and "[" not in text else text.lower())
        if not match or not 0 < (port := int(match["port"] or MEMBER_PORT)) <= LAST_PORT:
            raise keys.error(name, f"has an entry, number {number}, that is no address", "write host or host:port")
        found.append(Address(match["v6"] or match["name"], port))
    return found


def _tag_value(attribute: Node) -> str:
    value = attribute.get("value") if isinstance(attribute, ObjectNode) else attribute
    if value is None:
        raise Mismatch("a tag with a value", attribute, "write {type: string, value: ...}")
    return as_text(value)
