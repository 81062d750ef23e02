"""Reads keys and certificates, and says what is wrong with those that no caller would accept."""

from __future__ import annotations

import shlex
import warnings
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import load_pem_private_key, pkcs12

from qanat.model.errors import ConfigError
from qanat.server.tls.settings import JavaStore, PemFiles

_MOST_BYTES = 4 * 2**20
_PEM = b"-----BEGIN "
_JAVAS_OWN = {b"\xfe\xed\xfe\xed": "JKS", b"\xce\xce\xce\xce": "JCEKS"}
_UNREADABLE = (ValueError, UnsupportedAlgorithm, x509.InvalidVersion)


@dataclass(frozen=True)
class Identity:
    key: PrivateKeyTypes = field(repr=False)
    chain: list[x509.Certificate]
    """The server's own comes first."""


def read_identity(source: PemFiles | JavaStore, now: datetime) -> Identity:
    identity = _from_pem(source) if isinstance(source, PemFiles) else _from_key_store(source)
    own, at = identity.chain[0], str(source.paths[0])
    if now > own.not_valid_after_utc:
        raise ConfigError(f"the certificate expired on {in_words(own.not_valid_after_utc)}", at=at, fix="renew it")
    if now < own.not_valid_before_utc:
        cause = f"the certificate is not valid before {in_words(own.not_valid_before_utc)}"
        raise ConfigError(cause, at=at, fix="check this machine's clock")
    return identity


def read_trusted(store: JavaStore) -> list[x509.Certificate]:
    if _PEM in (data := _read(store.path)):
        return _certificates_in(data, store.path)
    if not (certificates := _opened(store, data)[1]):
        raise ConfigError("it holds no certificate", at=str(store.path), fix="add one with keytool -importcert")
    return certificates


def in_words(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d at %H:%M} UTC"


def _from_pem(files: PemFiles) -> Identity:
    certificates, key = _certificates_in(_read(files.certificate), files.certificate), _key_in(files.key)
    if not (chain := _chain_of(key, certificates)):
        cause = f"this is not the key of the certificate in {files.certificate}"
        raise ConfigError(cause, at=str(files.key), fix="name the key with which that certificate was requested")
    return Identity(key, chain)


def _from_key_store(store: JavaStore) -> Identity:
    if _PEM in (data := _read(store.path)):
        fix = "name PEM files with qanat.tls-cert and qanat.tls-key instead"
        raise ConfigError("this is PEM, and a key store is PKCS#12", at=str(store.path), fix=fix)
    key, certificates = _opened(store, data)
    if not (key and (chain := _chain_of(key, certificates))):
        fix = "name the store with the server's own key, and not its trust store"
        raise ConfigError("it holds no private key with its certificate", at=str(store.path), fix=fix)
    return Identity(key, chain)


def _chain_of(key: PrivateKeyTypes, certificates: list[x509.Certificate]) -> list[x509.Certificate]:
    own = [each for each in certificates if each.public_key() == key.public_key()][:1]
    return own and [*own, *(each for each in certificates if each not in own)]


def _certificates_in(data: bytes, path: Path) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(data)
    except _UNREADABLE:
        fix = "name a file with a BEGIN CERTIFICATE block; `openssl x509 -inform der` converts a binary one"
        raise ConfigError("it holds no readable PEM certificate", at=str(path), fix=fix) from None


def _key_in(path: Path) -> PrivateKeyTypes:
    try:
        return load_pem_private_key(_read(path), None)
    except TypeError:
        fix = (
            f"decrypt it with `openssl pkey -in {shlex.quote(str(path))} -out NEW.key`, or keep it encrypted in a "
            "PKCS#12 store, with key-store-path and key-store-password in seatunnel.yaml"
        )
        raise ConfigError("the key is encrypted", at=str(path), fix=fix) from None
    except _UNREADABLE:
        fix = "name a file with a BEGIN PRIVATE KEY block"
        raise ConfigError("it holds no readable PEM private key", at=str(path), fix=fix) from None


def _opened(store: JavaStore, data: bytes) -> tuple[PrivateKeyTypes | None, list[x509.Certificate]]:
    """Its kind is told from its bytes: since Java 9, keytool writes PKCS#12 even to a file that is named .jks."""
    if kind := _JAVAS_OWN.get(data[:4]):
        old, new = shlex.quote(str(store.path)), shlex.quote(f"{store.path}.p12")
        command = f"keytool -importkeystore -srckeystore {old} -destkeystore {new} -deststoretype PKCS12"
        fix = f"set {store.name}-path to a PKCS#12 copy, made by: {command}"
        raise ConfigError(f"this is a {kind} store, which is Java's own", at=str(store.path), fix=fix)
    try:
        with warnings.catch_warnings(action="ignore"):  # Of encodings that are old, and that it reads all the same.
            key, first, others = pkcs12.load_key_and_certificates(data, store.password.encode() or None)
    except _UNREADABLE:
        fix = f"correct {store.name}-password or {store.name}-path; the store and its key must have one password"
        raise ConfigError("its password is wrong, or it is no PKCS#12 store", at=str(store.path), fix=fix) from None
    return key, [first, *others] if first else others


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        fix = "name a file that the server's user may read" + ("" if path.is_absolute() else f", from {Path.cwd()}")
        raise ConfigError(f"cannot read it: {error.strerror}", at=str(path), fix=fix) from None
    if len(data) > _MOST_BYTES:
        raise ConfigError("it is too large for a key or a certificate", at=str(path), fix="name another file")
    return data
