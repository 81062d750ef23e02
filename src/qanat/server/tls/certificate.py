"""The certificate that a server shows, kept up with its files."""

from __future__ import annotations

import logging
import math
import ssl
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from qanat.model.errors import ConfigError
from qanat.server.tls.reading import Identity, in_words, read_identity, read_trusted
from qanat.server.tls.settings import TlsSettings
from qanat.service.cluster.tls import load_identity

log = logging.getLogger(__name__)

_SOON = timedelta(days=14)
_RETRY_SECONDS = 60
_READS_AFTER_REFUSING = 8


class Certificate:
    """New connections take `context` as it is then. Open ones keep theirs."""

    context: ssl.SSLContext
    expires_at: datetime

    def __init__(self, settings: TlsSettings) -> None:
        self._settings = settings
        self._seen = self._tried = self._stamps()
        self._retry_at = math.inf
        self._load()
        if self.expires_at - datetime.now(UTC) < _SOON:
            log.warning("%s: the certificate expires on %s", settings.paths[0], in_words(self.expires_at))

    def follow_its_files(self) -> None:
        """They are read once they have stood still between two calls, since a renewal writes one after the other."""
        before, self._seen = self._seen, self._stamps()
        if self._seen != before or (self._seen == self._tried and time.monotonic() < self._retry_at):
            return
        self._tried, self._retry_at = self._seen, math.inf
        try:
            self._load()
        except ConfigError as error:
            log.warning("keeping the certificate that was read before, because of %s", error)
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        else:
            log.info("read the certificate anew: it expires on %s", in_words(self.expires_at))

    def _load(self) -> None:
        identity, trusted = read_identity(self._settings.own, datetime.now(UTC)), self._settings.trusted
        try:
            self.context = _context_of(identity, read_trusted(trusted) if trusted else [])
        except OSError as error:
            at = str(self._settings.paths[0])
            if isinstance(error, ssl.SSLError):
                cause = f"OpenSSL refuses this certificate ({error.reason})"
                raise ConfigError(cause, at=at, fix="use SHA-256, and an RSA key of 2048 bits or an EC key") from None
            cause = f"cannot hand the certificate to OpenSSL: {error.strerror}"
            raise ConfigError(cause, at=at, fix="set TMPDIR to a folder that the server may write to") from None
        self.expires_at = identity.chain[0].not_valid_after_utc

    def _stamps(self) -> list[tuple[int, ...]]:
        return list(map(_stamp_of, self._settings.paths))


class _TellingWhy(ssl.SSLObject):
    """asyncio drops a failed handshake with its alert unsent, so a refused caller would take that for an outage."""

    _failure: ssl.SSLError | None = None
    _reads_left = _READS_AFTER_REFUSING

    def do_handshake(self) -> None:
        if not self._failure:
            try:
                return super().do_handshake()
            except (ssl.SSLWantReadError, ssl.SSLSyscallError):
                raise
            except ssl.SSLError as failure:
                self._failure = failure
        self._reads_left -= 1
        raise ssl.SSLWantReadError if self._reads_left else self._failure


def _context_of(identity: Identity, trusted: list[x509.Certificate]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.options |= ssl.OP_NO_RENEGOTIATION
    context.sslobject_class = _TellingWhy
    if trusted:
        context.verify_mode = ssl.CERT_REQUIRED
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # As in Java, what is in the store needs no issuer.
        context.load_verify_locations(cadata=_pem_of(trusted).decode())
    load_identity(context, _pem_of(identity.chain), identity.key)
    return context


def _pem_of(certificates: Iterable[x509.Certificate]) -> bytes:
    return b"".join(each.public_bytes(Encoding.PEM) for each in certificates)


def _stamp_of(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_ctime_ns
