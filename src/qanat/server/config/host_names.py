"""The names by which callers may address a server, from the way people write them."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from qanat.model.errors import ConfigError, Location

_GLOB = re.compile(r"[a-z0-9_*-]+(?:\.[a-z0-9_*-]+)*")


def host_globs(written: Iterable[str], at: Location | str) -> tuple[str, ...]:
    """No error quotes an entry, since a URL may hold a password."""
    globs = []
    for number, text in enumerate(written, 1):
        if not (glob := _host_glob(text.strip())):
            fix = "write one such as qanat.example.com, or *.example.com for all of a domain"
            raise ConfigError(f"allowed host number {number} is not a host's name", at=at, fix=fix)
        globs.append(glob)
    return tuple(dict.fromkeys(globs))


def _host_glob(text: str) -> str | None:
    with suppress(ValueError):
        return str(ipaddress.ip_address(text))
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"//{text}")
        host, _ = url.hostname or "", url.port  # Reading the port checks it.
        if "://" not in text and url.netloc != text.removesuffix("/"):
            return None  # 10.0.0.0/8 must not pass for one address.
        if ":" in host:
            return str(ipaddress.ip_address(host))
        if _GLOB.fullmatch(glob := host.removesuffix(".").encode("idna").decode()):
            return glob
    return None
