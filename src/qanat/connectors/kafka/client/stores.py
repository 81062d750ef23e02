"""Java's trust and key stores, as the PEM texts that librdkafka takes. A store's kind is told from its bytes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, pkcs12

from qanat.connectors.local_paths import missing_path_fix
from qanat.model.errors import JobError

_JKS_AND_JCEKS = (b"\xfe\xed\xfe\xed", b"\xce\xce\xce\xce")
_PEM_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \1-----", re.DOTALL)


def tls_settings(stores: Mapping[str, str]) -> dict[str, str]:
    trusted = stores.get("ssl.truststore.certificates") or _pem_of(stores, "ssl.truststore")
    own = stores.get("ssl.keystore.key", "") + stores.get("ssl.keystore.certificate.chain", "")
    own = own or _pem_of(stores, "ssl.keystore")
    settings = {}
    if trusted:
        settings["ssl.ca.pem"] = _blocks(trusted, "CERTIFICATE", "ssl.truststore")
    if own:
        settings["ssl.key.pem"] = _blocks(own, "PRIVATE KEY", "ssl.keystore")
        settings["ssl.certificate.pem"] = _blocks(own, "CERTIFICATE", "ssl.keystore")
        if password := stores.get("ssl.key.password"):
            settings["ssl.key.password"] = password
    return settings


def _pem_of(stores: Mapping[str, str], store: str) -> str:
    at = f"kafka.config, {store}.location"
    if not (path := stores.get(f"{store}.location")):
        return ""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise JobError(f"{path} cannot be read: {error.strerror}", at=at, fix=missing_path_fix()) from None
    if data.startswith(_JKS_AND_JCEKS):
        command = f"keytool -importkeystore -srckeystore {path} -destkeystore {path}.p12 -deststoretype PKCS12"
        raise JobError(f"{path} is in Java's own format, JKS", at=at, fix=f"name a PKCS12 copy, made by: {command}")
    if b"-----BEGIN " in data:
        return data.decode("ascii", "replace")
    try:
        key, first, others = pkcs12.load_key_and_certificates(
            data, stores.get(f"{store}.password", "").encode() or None
        )
    except ValueError:
        cause = f"{path} is neither PEM nor PKCS12, or its password is wrong"
        raise JobError(cause, at=at, fix=f"correct the path or {store}.password") from None
    parts = [certificate.public_bytes(Encoding.PEM) for certificate in (first, *others) if certificate]
    if key:
        parts.append(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return b"".join(parts).decode()


def _blocks(pem: str, kind: str, store: str) -> str:
    found = [block for block in _PEM_BLOCK.finditer(pem) if block[1].endswith(kind)]
    if not found:
        raise JobError(f"it holds no {kind.lower()}", at=f"kafka.config, {store}")
    return "".join(f"-----BEGIN {block[1]}-----\n{_body(block[2])}\n-----END {block[1]}-----\n" for block in found)


def _body(written: str) -> str:
    """Java takes PEM with spaces for its line breaks, and OpenSSL does not."""
    lines: Iterable[str] = written.strip().splitlines() if "Proc-Type:" in written else written.split()
    return "\n".join(lines)
