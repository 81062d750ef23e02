"""Opens a PyMySQL connection as a JDBC URL asks."""

from __future__ import annotations

import socket
import ssl
import struct
from typing import Any

import pymysql
from pymysql.constants import CLIENT, ER

from qanat.connectors.jdbc import address as network
from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.errors import MissingDatabase
from qanat.connectors.jdbc.mysql import errors, wire
from qanat.connectors.jdbc.mysql.settings import Settings, Tls, is_pem_text
from qanat.model.errors import JobError, QanatError, TransientError

_TLS_FIX = "check sslMode, the CA file and the host's name in the URL"
_NO_TLS_AT_SERVER = 2026
_TLS_REQUIRED = 3159
_REFUSED_LOGINS = {1044, 1045, 1130, 1251, 1698, 1862, 2059, 3118, 4151}
_KEEPALIVES = {
    "TCP_KEEPIDLE": network.KEEPALIVE_IDLE_SECONDS,
    "TCP_KEEPINTVL": network.KEEPALIVE_INTERVAL_SECONDS,
    "TCP_KEEPCNT": network.KEEPALIVE_COUNT,
}


def connect(address: Address, settings: Settings) -> wire.Connection:
    """To the first of the URL's hosts that answers."""
    for host, port in address.hosts[:-1]:
        try:
            return _connect(address, settings, host, port)
        except TransientError:
            continue
    return _connect(address, settings, *address.hosts[-1])


def _connect(address: Address, settings: Settings, host: str, port: int) -> wire.Connection:
    connection: Any = pymysql.connect(
        host=host,
        port=port,
        user=address.user,
        password=(address.password or "").encode(),
        database=address.database,
        charset="utf8mb4",
        collation=settings.collation if (settings.collation or "").replace("_", "").isalnum() else None,
        autocommit=True,
        # With the flag alone, and not `local_infile`, PyMySQL never sends a file that a server asks for.
        client_flag=CLIENT.LOCAL_FILES | CLIENT.FOUND_ROWS,
        connect_timeout=settings.connect_seconds,
        read_timeout=settings.connect_seconds,
        write_timeout=settings.connect_seconds,
        program_name="qanat",
        ssl_disabled=True,
        defer_connect=True,
    )
    if settings.tls is not Tls.DISABLED:
        wire.use_tls(connection, _tls_context(settings), is_required=settings.tls is not Tls.PREFERRED)
    try:
        connection.connect()
    except pymysql.MySQLError as error:
        raise _connect_error(address, *errors.code_and_words(error)) from None
    except (ValueError, IndexError, AssertionError, struct.error) as error:  # A bad name, or another protocol.
        raise JobError(f"cannot connect to {address}: {error}", fix="check that a MySQL server is there") from None
    except RuntimeError as error:  # An authentication method whose library is not installed.
        raise JobError(f"cannot connect to {address}: {error}", fix="install Qanat with its [all] extra") from None
    for option, value in _KEEPALIVES.items():
        if hasattr(socket, option):
            wire.socket_of(connection).setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
    wire.set_read_timeout(connection, settings.socket_seconds)
    return connection


def _tls_context(settings: Settings) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = settings.tls is Tls.VERIFY_IDENTITY
    try:
        if settings.tls in (Tls.PREFERRED, Tls.REQUIRED):
            context.verify_mode = ssl.CERT_NONE
        elif is_pem_text(settings.ca_file):
            context.load_verify_locations(cadata=settings.ca_file)
        elif settings.ca_file:
            context.load_verify_locations(settings.ca_file)
        else:
            context.load_default_certs()
        if settings.client_certificate_file:
            context.load_cert_chain(settings.client_certificate_file, password=settings.client_key_password or "")
    except OSError as error:
        files = " or ".join(filter(None, (settings.ca_file, settings.client_certificate_file)))
        raise JobError(
            f"cannot read {files} as PEM: {error.strerror}",
            fix="name a PEM file; `keytool -exportcert -rfc` makes one from a Java key store",
        ) from None
    return context


def _connect_error(address: Address, code: int, said: str) -> QanatError:
    cause = f"cannot connect to {address}: {said}"
    if code == ER.BAD_DB_ERROR:
        return MissingDatabase(cause, fix="create it, or correct its name", code="API-04")
    if code in _REFUSED_LOGINS:
        return JobError(cause, fix="check user and password, and the account's privileges")
    if code in (_NO_TLS_AT_SERVER, _TLS_REQUIRED) or "CERTIFICATE" in said:
        return JobError(cause, fix=_TLS_FIX)
    if code not in errors.PASSING:
        return JobError(cause, fix="check the URL and its parameters")
    return TransientError(cause, fix="check the host and port, and that the server is up")
