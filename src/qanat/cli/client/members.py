"""The addresses of a cluster's servers. No error quotes one that is malformed, since it may hold a password."""

from __future__ import annotations

import base64
import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from qanat.model.credentials import Bearer
from qanat.model.errors import ConfigError

_FIX = (
    "write http://host:8080 or http://user:password@host:8080, and several with commas between; "
    "in a password, write , / ? # as %2C %2F %3F %23"
)


@dataclass(frozen=True)
class Member:
    is_tls: bool
    host: str
    port: int
    path: str
    authorization: str | None = field(repr=False)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.is_tls else 'http'}://{host}:{self.port}{self.path}"


def member_of(text: str, credentials: tuple[str, str] | Bearer | None, setting: str) -> Member:
    """The URL's own user and password win over `credentials`."""
    try:
        url = urlsplit(text.strip())
        host, port = (url.hostname or "").encode("idna").decode(), url.port
    except ValueError:
        raise ConfigError("a server's URL has a malformed host or port", at=setting, fix=_FIX) from None
    if url.scheme not in ("http", "https"):
        raise ConfigError("a server's URL must start with http:// or https://", at=setting, fix=_FIX)
    if not re.fullmatch(r"[\w.:%-]+", host) or port == 0 or "@" in url.path or url.query or url.fragment:
        raise ConfigError("a server's URL is malformed", at=setting, fix=_FIX)
    if url.username is not None:
        credentials = (
            unquote(url.username, errors="surrogateescape"),
            unquote(url.password or "", errors="surrogateescape"),
        )
    is_tls, path = url.scheme == "https", quote(os.fsencode(url.path.rstrip("/")), safe="/%")
    return Member(is_tls, host, port or (443 if is_tls else 80), path, _header_of(credentials) if credentials else None)


def _header_of(credentials: tuple[str, str] | Bearer) -> str:
    if isinstance(credentials, Bearer):
        return f"Bearer {credentials.token}"
    return "Basic " + base64.b64encode(os.fsencode(":".join(credentials))).decode()
