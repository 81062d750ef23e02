"""The keys of seatunnel.yaml that set up HTTPS: SeaTunnel's stores, or our own PEM files."""

from __future__ import annotations

from pathlib import Path

from qanat.server.config.keys import Keys
from qanat.server.tls.settings import JavaStore, PemFiles, TlsSettings

SWITCH, PORT = "engine.http.enable-https", "engine.http.https-port"

_CERTIFICATE, _KEY = "qanat.tls-cert", "qanat.tls-key"
_KEY_STORE = ("engine.http.key-store-path", "engine.http.key-store-password", "engine.http.key-manager-password")
_TRUST_STORE = ("engine.http.trust-store-path", "engine.http.trust-store-password")

NAMES = (SWITCH, PORT, _CERTIFICATE, _KEY, *_KEY_STORE, *_TRUST_STORE)


def tls_settings(keys: Keys, of_flags: PemFiles | None) -> TlsSettings | None:
    pem_files, is_enabled = of_flags or _pem_files(keys), keys.boolean(SWITCH, False)
    if not is_enabled:
        keys.ignore([PORT, *_KEY_STORE, *(() if pem_files else _TRUST_STORE)], "enable-https is not true")
    elif pem_files:
        keys.ignore(_KEY_STORE, "tls-cert and tls-key win")
    own = pem_files or (_key_store(keys) if is_enabled else None)
    return TlsSettings(own, _trust_store(keys)) if own else None


def _pem_files(keys: Keys) -> PemFiles | None:
    certificate, key = _path(keys, _CERTIFICATE), _path(keys, _KEY)
    if certificate and key:
        return PemFiles(certificate, key)
    if certificate or key:
        written, missing = (_CERTIFICATE, _KEY) if certificate else (_KEY, _CERTIFICATE)
        raise keys.error(written, f"needs {missing} too", "set both; they may name the same file")
    return None


def _key_store(keys: Keys) -> JavaStore:
    name, password, key_password = _KEY_STORE
    if not (path := _path(keys, name)):
        raise keys.error(SWITCH, "needs a certificate", f"set key-store-path, or {_CERTIFICATE} and {_KEY}")
    if keys.text(password, "") and keys.text(key_password, "") != keys.text(password, ""):
        keys.ignore([key_password], "a PKCS#12 store and its key have one password")
    return JavaStore("key-store", path, keys.text(password, "") or keys.text(key_password, ""))


def _trust_store(keys: Keys) -> JavaStore | None:
    name, password = _TRUST_STORE
    if not (path := _path(keys, name)):
        keys.ignore([password], "there is no trust-store-path")
        return None
    return JavaStore("trust-store", path, keys.text(password, ""))


def _path(keys: Keys, name: str) -> Path | None:
    text = keys.text(name, "").strip()
    if "${" in text or not text.isprintable():
        raise keys.error(name, "must be a file's path", "write the path itself: variables are not filled in here")
    return Path(text) if text else None
