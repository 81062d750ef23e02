"""Hosts, and `clickhouse.config` under the Java client's names."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from qanat.connectors.clickhouse import sql_text
from qanat.connectors.hosts import host_text
from qanat.connectors.options import OptionError, flattened

FILES = ("sslrootcert", "sslcert", "sslkey")
_HOST = re.compile(r"(?:(https?)://)?(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::(\d{1,5}))?/?")
_ONLY_TUNE_THE_JAVA_CLIENT = re.compile(
    r"async|(de)?compress_(algorithm|level)|(\w+_)?buffer_size|buffer_queue_variation|\w+_buffering|client_name|"
    r"connection_ttl|failover|format|health_check_\w+|http_connection_provider|http_keep_alive|load_balancing_\w+|"
    r"max_open_connections|max_queued_\w+|max_threads_per_client|node_\w+_interval|retry|socket_\w+|use_server_time_zone\w*"
)
_SET_ELSEWHERE = {
    "user": "username",
    "password": "password",
    "database": "database",
    "use_time_zone": "server_time_zone",
}


class Address(NamedTuple):
    host: str
    port: int
    is_secure: bool = False

    def __str__(self) -> str:
        return host_text(self.host, self.port)


@dataclass(frozen=True)
class ClientConfig:
    is_secure: bool
    verifies: bool
    connect_seconds: int
    read_seconds: int
    compresses_results: bool
    compresses_inserts: bool
    files: Mapping[str, str]
    settings: Mapping[str, str] = field(repr=False)
    """For the server, with every query."""
    others: Mapping[str, str] = field(repr=False)
    """Settings too, if the server knows them."""


def addresses_in(hosts: str, is_secure: bool) -> tuple[Address, ...]:
    found = []
    for written in filter(None, map(str.strip, hosts.split(","))):
        parts = _HOST.fullmatch(written)
        if not parts or not 0 < int(parts[4] or 1) < 1 << 16:
            raise OptionError("each server is a host and its HTTP port", "host", fix='write "one:8123,two:8123"')
        uses_tls = is_secure or parts[1] == "https"
        found.append(Address(parts[2] or parts[3], int(parts[4] or (8443 if uses_tls else 8123)), uses_tls))
    if not found:
        raise OptionError("it names no server", "host", fix='write, for example, "localhost:8123"')
    return tuple(found)


def client_config(given: Mapping[str, Any]) -> ClientConfig:
    left = dict(flattened(given))
    for key, option in _SET_ELSEWHERE.items():
        if key in left:
            raise _fault(key, "is not taken from here", f"set the option {option}")
    return ClientConfig(
        is_secure=_choice(left, "ssl", "false", "true") == "true",
        verifies=_choice(left, "sslmode", "strict", "none") == "strict",
        connect_seconds=_seconds(left, "connect_timeout", 10),
        read_seconds=_seconds(left, "socket_timeout", 300),
        compresses_results=_choice(left, "compress", "true", "false") == "true",
        compresses_inserts=_choice(left, "decompress", "false", "true") == "true",
        files={key: left.pop(key) for key in FILES if key in left},
        settings=_pairs(left, "custom_http_params") | _pairs(left, "custom_settings"),
        others={key: value for key, value in left.items() if not _ONLY_TUNE_THE_JAVA_CLIENT.fullmatch(key)},
    )


def _choice(left: dict[str, str], key: str, default: str, other: str) -> str:
    written = left.pop(key, default).lower()
    if (chosen := {"1": "true", "0": "false"}.get(written, written)) not in (default, other):
        raise _fault(key, f"is either {default} or {other}")
    return chosen


def _seconds(left: dict[str, str], key: str, default: int) -> int:
    """0, which to Java is for ever, is the default."""
    if not (milliseconds := left.pop(key, "0")).isdecimal():
        raise _fault(key, "is a number of milliseconds")
    return -(-int(milliseconds) // 1000) or default


def _pairs(left: dict[str, str], key: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in sql_text.split(left.pop(key, ""))]
    if not all(equals for _, equals, _ in pairs):
        raise _fault(key, "is a list of settings", 'write, for example, "max_threads=4,final=1"')
    return {name.strip(): sql_text.unquoted(value.strip()) for name, _, value in pairs}


def _fault(key: str, cause: str, fix: str | None = None) -> OptionError:
    return OptionError(f"{key} {cause}", "clickhouse.config", key, fix=fix)
