"""What the parameters of PostgreSQL's JDBC driver mean here."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from qanat.connectors.jdbc.address import Address, Parameters
from qanat.data.zones import zone_named

_TLS_MODES = {mode: mode for mode in ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")}
_TLS_FACTORIES = {
    "org.postgresql.ssl.NonValidatingFactory": "require",
    "org.postgresql.ssl.LibPQFactory": "verify-full",
    "org.postgresql.ssl.DefaultJavaSSLFactory": "verify-full",
}
_SERVER_TYPES = {
    **dict.fromkeys(("any", "preferPrimary"), "any"),
    **dict.fromkeys(("primary", "master"), "read-write"),
    **dict.fromkeys(("secondary", "slave"), "standby"),
    **dict.fromkeys(("preferSecondary", "preferSlave"), "prefer-standby"),
}
_WITHOUT_EFFECT = """
    ApplicationName assumeMinServerVersion autoReconnect autosave binaryTransfer characterEncoding charSet
    defaultRowFetchSize loadBalanceHosts loggerFile loggerLevel preferQueryMode preparedStatementCacheQueries
    prepareThreshold readOnly reWriteBatchedInserts stringtype tcpKeepAlive useSSL useUnicode
"""


@dataclass(frozen=True)
class Settings:
    libpq: dict[str, str] = field(repr=False)
    connect_seconds: float
    socket_seconds: float | None
    search_path: str | None
    zone: str | None
    unknown: tuple[str, ...]


def settings_of(address: Address) -> Settings:
    parameters = Parameters(address, _WITHOUT_EFFECT.split())
    parameters.refuse("socketFactory", "connect by host and port, through a local proxy if need be")
    factory_mode = parameters.choice("sslfactory", _TLS_FACTORIES)
    implied_mode = (factory_mode or "verify-full") if parameters.flag("ssl") else None
    libpq = {
        "sslmode": parameters.choice("sslmode", _TLS_MODES) or implied_mode,
        "target_session_attrs": parameters.choice("targetServerType", _SERVER_TYPES),
        "gssencmode": parameters.text("gssEncMode") or "disable",
        "channel_binding": parameters.text("channelBinding"),
        **{name: parameters.text(name) for name in ("sslrootcert", "sslcert", "sslkey", "sslpassword", "options")},
    }
    if ":" in (libpq["sslkey"] or ""):
        raise parameters.refusal("sslkey", "holds a colon, so it would load an OpenSSL engine", "name a key's file")
    login_seconds = parameters.seconds("loginTimeout", 1)
    # Only region names: the server reads the sign of a bare offset the other way round.
    in_options = re.search(r"(?i)timezone=(\w+/[\w/+-]+|UTC)(?!\S)", libpq["options"] or "")
    session_zone = in_options[1] if in_options and zone_named(in_options[1]) else None
    return Settings(
        libpq={name: value for name, value in libpq.items() if value},
        connect_seconds=parameters.seconds("connectTimeout", 1) or login_seconds or address.connect_seconds,
        socket_seconds=parameters.seconds("socketTimeout", 1),
        search_path=parameters.text("currentSchema"),
        zone=parameters.zone("TimeZone", "serverTimezone") or session_zone,
        unknown=parameters.unread(),
    )


def files_of(address: Address) -> list[str]:
    libpq = settings_of(address).libpq
    named = ((name, libpq.get(name)) for name in ("sslrootcert", "sslcert", "sslkey"))
    return [file for name, file in named if file and (name, file) != ("sslrootcert", "system")]
