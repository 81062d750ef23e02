"""A request, and the parts of its URL. No I/O."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote_plus, urlencode, urlsplit

from qanat.connectors.hosts import host_text

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"

_DEFAULT_PORTS = {"http": 80, "https": 443}
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_HOST = re.compile(r"\w[\w.-]*|[0-9a-f.]*:[0-9a-f:.]+(?:%[\w.-]+)?")


@dataclass(frozen=True, repr=False)
class Request:
    method: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    """The user's. Any of them may be a credential."""
    body: bytes | None = None
    content_type: str | None = None
    """Unless `headers` gives one."""
    has_private_body: bool = False
    """The user wrote it, so it too may hold a credential."""


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> Origin | None:
        """None unless it is a sound URL of http or https."""
        try:
            parts = urlsplit(url)
            port = _DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port
            host = parts.hostname or ""
            host.encode("idna")
        except (ValueError, KeyError):
            return None
        # Parsers disagree on where the host is if a backslash comes before it.
        is_sound = parts.scheme in _DEFAULT_PORTS and port and _HOST.fullmatch(host) and "\\" not in parts.netloc
        return cls(parts.scheme, host, port) if is_sound else None

    def __str__(self) -> str:
        """All that a message says of a URL, since a path or a query often holds a token."""
        host = host_text(self.host)
        return host if self.port == _DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"


def has_control_character(text: str) -> bool:
    return _CONTROL.search(text) is not None


def query_of(url: str) -> list[tuple[str, str]]:
    return parse_qsl(urlsplit(url).query, keep_blank_values=True)


def with_params(url: str, params: Mapping[str, str | None]) -> str:
    """They replace any of the same name, and None only removes. The rest stays as it is written: it may be signed."""
    if not params:
        return url
    parts = urlsplit(url)
    kept = [pair for pair in parts.query.split("&") if unquote_plus(pair.partition("=")[0]) not in params]
    added = urlencode({name: value for name, value in params.items() if value is not None}, quote_via=quote)
    return parts._replace(query="&".join(filter(None, (*kept, added)))).geturl()
