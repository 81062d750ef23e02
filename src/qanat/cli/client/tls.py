"""How a client checks a server's certificate and shows its own, and what it says when either is refused."""

from __future__ import annotations

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from qanat.model.errors import ConfigError, QanatError

_AUTHORITIES, _CERTIFICATE, _KEY = "QANAT_TLS_CA", "QANAT_TLS_CERT", "QANAT_TLS_KEY"

_NOT_YET_VALID, _EXPIRED, _OTHER_NAME, _OTHER_ADDRESS = 9, 10, 62, 64
"""OpenSSL's X509_V_ERR codes."""
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "UNKNOWN_PROTOCOL")
_ABOUT_OURS = ("CERTIFICATE", "UNKNOWN_CA", "DECRYPT_ERROR", "HANDSHAKE_FAILURE")
"""Under TLS 1.2, a missing certificate is told as a plain failure."""


class HandshakeRefused(QanatError):
    """Trying again would not help, and the server has read nothing of the request."""


def context_of_environment() -> ssl.SSLContext:
    authorities, certificate, key = (os.environ.get(name) or None for name in (_AUTHORITIES, _CERTIFICATE, _KEY))
    with _reading(_AUTHORITIES, "name a PEM file of certificates"):
        context = ssl.create_default_context(cafile=authorities)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    if certificate:
        with _reading(
            f"{_CERTIFICATE} and {_KEY}" if key else _CERTIFICATE, f"name a PEM certificate, and its key in {_KEY}"
        ):
            context.load_cert_chain(certificate, key, _refuse_to_ask)
    elif key:
        raise ConfigError("a key needs its certificate", at=_KEY, fix=f"set {_CERTIFICATE} too")
    return context


def refusal_in(error: Exception, server: str) -> HandshakeRefused | None:
    """None if it may be an outage."""
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = f"its certificate is not trusted: {error.verify_message.removesuffix('.')}"
        return HandshakeRefused(cause, at=server, fix=_fix_for(error.verify_code))
    reason = getattr(error, "reason", None) or ""
    if reason in _NOT_TLS:
        return HandshakeRefused("it does not speak HTTPS", at=server, fix="write http://, or name its HTTPS port")
    if "_ALERT_" in reason and any(word in reason for word in _ABOUT_OURS):
        alert = reason.partition("_ALERT_")[2].lower().replace("_", " ")
        fix = f"set {_CERTIFICATE} and {_KEY} to a valid client certificate that its trust store vouches for"
        return HandshakeRefused(f"it has refused this client ({alert})", at=server, fix=fix)
    return None


def _fix_for(code: int) -> str:
    if code in (_NOT_YET_VALID, _EXPIRED):
        return "renew the server's certificate, or check this machine's clock"
    if code in (_OTHER_NAME, _OTHER_ADDRESS):
        return "call the server by a name that its certificate has"
    return f"set {_AUTHORITIES} to a PEM file with the certificate of the authority that issued it"


@contextmanager
def _reading(variables: str, fix: str) -> Iterator[None]:
    try:
        yield
    except ssl.SSLError as error:
        is_mismatch = "MISMATCH" in (error.reason or "")
        cause = "the key is not that of the certificate" if is_mismatch else "the file does not hold what is needed"
        raise ConfigError(cause, at=variables, fix=fix) from None
    except OSError as error:
        raise ConfigError(f"cannot read the file: {error.strerror}", at=variables, fix=fix) from None


def _refuse_to_ask() -> NoReturn:
    """OpenSSL would prompt for the password, and hang a script."""
    raise ConfigError("the key is encrypted", at=_KEY, fix="name a copy that is not, made by `openssl pkey`")
