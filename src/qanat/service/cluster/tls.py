"""Mutual TLS by one certificate. Names are not checked: whoever holds the key is one of us."""

from __future__ import annotations

import secrets
import ssl
import tempfile
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from qanat.model.nodes import ClusterKey

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

_ALWAYS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC))
"""Neither a wrong clock nor a forgotten renewal may split a cluster."""


def new_key() -> ClusterKey:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Qanat cluster")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(_ALWAYS[0])
        .not_valid_after(_ALWAYS[1])
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return ClusterKey(certificate.public_bytes(Encoding.PEM).decode(), private.decode())


@lru_cache(maxsize=2)
def context_of(key: ClusterKey, *, is_server: bool) -> ssl.SSLContext:
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if is_server else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(cadata=key.certificate)
    load_identity(context, key.certificate.encode(), load_pem_private_key(key.private_key.encode(), None))
    return context


def load_identity(context: ssl.SSLContext, chain: bytes, key: PrivateKeyTypes) -> None:
    """The library reads a key only from a file, so it gets one under a password that is never kept."""
    from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, PrivateFormat

    password = secrets.token_hex().encode()
    with tempfile.NamedTemporaryFile() as file:
        file.write(chain + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(password)))
        file.flush()
        context.load_cert_chain(file.name, password=password)
