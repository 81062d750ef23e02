"""What keeps another site's page from using a visitor's browser against this server. These are pure decisions."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
PROTECTIVE_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",  # Under no-referrer, our own forms would come from the origin "null".
    "cache-control": "no-store",
}
ONLY_HTTPS = {"strict-transport-security": "max-age=15552000"}

_HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)(?:%[\w%.-]+)?\]|(?P<name>[a-z0-9._-]+?)\.?)(?::[0-9]*)?")


@dataclass(frozen=True)
class HostRule:
    """Against DNS rebinding, where a stranger's name is made to point here. An address cannot be rebound."""

    own_names: Sequence[str]
    allowed: Sequence[str]
    is_on_loopback: bool

    def refuses(self, headers: Mapping[str, str], is_guarded: bool) -> bool:
        if "host" not in headers or self._knows(headers["host"].lower()):
            return False
        if self.is_on_loopback or self.allowed:
            return True
        # Scripts reach a cluster by names that it cannot know, and a stranger's page has no credentials.
        return not is_guarded and _is_from_a_browser(headers)

    def _knows(self, host: str) -> bool:
        if not (found := _HOST.fullmatch(host)):
            return False
        name = found["address"] or found["name"]
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return any(fnmatchcase(name, each) for each in ("localhost", "*.localhost", *self.own_names, *self.allowed))
        return True


def is_cross_site(method: str, headers: Mapping[str, str]) -> bool:
    """Browsers set these headers, and no page can. Another port of the same host is another site."""
    if method in SAFE_METHODS and headers.get("sec-fetch-dest", "document") == "document" and "origin" not in headers:
        return False  # A link, such as a pager's.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")  # Over plain HTTP beyond loopback, they send only this.
    return origin is not None and origin.partition("://")[2].lower() != headers.get("host", "?").lower()


def _is_from_a_browser(headers: Mapping[str, str]) -> bool:
    agent = headers.get("user-agent", "")
    is_browsers = agent.startswith("Mozilla/") and "PowerShell" not in agent
    return is_browsers or "origin" in headers or "sec-fetch-site" in headers
