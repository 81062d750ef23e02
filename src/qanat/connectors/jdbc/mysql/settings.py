"""What the parameters of Connector/J and of MariaDB's driver mean here."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from qanat.connectors.jdbc.address import Address, Parameters


class Tls(Enum):
    DISABLED = auto()
    PREFERRED = auto()
    REQUIRED = auto()
    VERIFY_CA = auto()
    VERIFY_IDENTITY = auto()


class ZeroDates(Enum):
    KEEP = auto()
    NULL = auto()
    ROUND = auto()


_TLS_MODES = {
    **Tls.__members__,
    "disable": Tls.DISABLED,
    "trust": Tls.REQUIRED,
    "verify-ca": Tls.VERIFY_CA,
    "verify-full": Tls.VERIFY_IDENTITY,
    "verify_full": Tls.VERIFY_IDENTITY,
}
_ZERO_DATES = {
    "EXCEPTION": ZeroDates.KEEP,
    "CONVERT_TO_NULL": ZeroDates.NULL,
    "convertToNull": ZeroDates.NULL,
    "ROUND": ZeroDates.ROUND,
}
_WITHOUT_EFFECT = """
    allowMultiQueries allowPublicKeyRetrieval autoReconnect autoReconnectForPools cachePrepStmts
    cacheServerConfiguration clientCertificateKeyStoreType keyStoreType trustStorePassword trustStoreType
    characterEncoding characterSetResults createDatabaseIfNotExist defaultFetchSize enabledTLSProtocols failOverReadOnly
    jdbcCompliantTruncation maxReconnects netTimeoutForStreamingResults nullCatalogMeansCurrent nullDatabaseMeansCurrent
    permitMysqlScheme prepStmtCacheSize prepStmtCacheSqlLimit preserveInstants rewriteBatchedStatements tcpKeepAlive
    tinyInt1isBit tlsVersions transformedBitIsBoolean trustCertificateKeyStorePassword trustCertificateKeyStoreType
    useAffectedRows useBulkStmts useCompression useCursorFetch useInformationSchema useJDBCCompliantTimezoneShift
    useLegacyDatetimeCode useLocalSessionState useServerPrepStmts useTimezone useUnicode yearIsDateType
"""


@dataclass(frozen=True)
class Settings:
    tls: Tls
    ca_file: str | None
    client_certificate_file: str | None
    client_key_password: str | None = field(repr=False)
    connect_seconds: float
    socket_seconds: float | None
    zone: str | None
    sets_session_zone: bool
    zero_dates: ZeroDates
    collation: str | None
    session_variables: str | None
    allows_load_data: bool
    unknown: tuple[str, ...]


def settings_of(address: Address) -> Settings:
    parameters = Parameters(address, _WITHOUT_EFFECT.split())
    parameters.refuse("socketFactory", "connect by host and port, through a local proxy if need be")
    ca_file = _file(parameters.text("trustCertificateKeyStoreUrl", "serverSslCert", "trustStore"))
    return Settings(
        tls=_tls(parameters, ca_file, is_for_mariadb=address.scheme == "mariadb" or "useSsl" in address.parameters),
        ca_file=ca_file,
        client_certificate_file=_file(parameters.text("clientCertificateKeyStoreUrl", "keyStore")),
        client_key_password=parameters.text("clientCertificateKeyStorePassword", "keyStorePassword"),
        connect_seconds=parameters.seconds("connectTimeout", 1000) or address.connect_seconds,
        socket_seconds=parameters.seconds("socketTimeout", 1000),
        zone=parameters.zone("serverTimezone", "connectionTimeZone", "timezone"),
        sets_session_zone=bool(parameters.flag("forceConnectionTimeZoneToSession")),
        zero_dates=parameters.choice("zeroDateTimeBehavior", _ZERO_DATES) or ZeroDates.KEEP,
        collation=parameters.text("connectionCollation"),
        session_variables=parameters.text("sessionVariables"),
        allows_load_data=False not in (parameters.flag("allowLoadLocalInfile"), parameters.flag("allowLocalInfile")),
        unknown=parameters.unread(),
    )


def files_of(address: Address) -> list[str]:
    settings = settings_of(address)
    ca_file = None if is_pem_text(settings.ca_file) else settings.ca_file
    return [file for file in (ca_file, settings.client_certificate_file) if file]


def _tls(parameters: Parameters, ca_file: str | None, is_for_mariadb: bool) -> Tls:
    mode = parameters.choice("sslMode", _TLS_MODES)
    is_used, is_required = parameters.flag("useSSL"), parameters.flag("requireSSL")
    verifies, trusts = parameters.flag("verifyServerCertificate"), parameters.flag("trustServerCertificate")
    skips_name, has_own_ca = parameters.flag("disableSslHostnameVerification"), parameters.text("serverSslCert")
    if mode:
        return mode
    if is_used is False:
        return Tls.DISABLED
    # MariaDB's driver takes useSsl to mean every check that is not turned off.
    if is_used and verifies is None and (is_for_mariadb or has_own_ca or (trusts, skips_name) != (None, None)):
        return Tls.REQUIRED if trusts else Tls.VERIFY_CA if skips_name else Tls.VERIFY_IDENTITY
    if verifies or (ca_file and verifies is None and not trusts):
        return Tls.VERIFY_CA
    return Tls.REQUIRED if is_required else Tls.PREFERRED


def is_pem_text(ca_file: str | None) -> bool:
    """MariaDB's driver takes the certificate itself in place of its file."""
    return (ca_file or "").startswith("-----BEGIN")


def _file(url: str | None) -> str | None:
    return url and url.removeprefix("file://").removeprefix("file:")
