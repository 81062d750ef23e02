"""Decides whether an SSH server is the one that it should be."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from paramiko import HostKeys


@dataclass(frozen=True)
class HostKey:
    fingerprint: str
    kind: str | None = None
    """Such as `ssh-ed25519`. A bare fingerprint does not tell."""
    is_revoked: bool = False

    @classmethod
    def of(cls, kind: str, encoded: str, is_revoked: bool = False) -> HostKey:
        digest = hashlib.sha256(base64.b64decode(encoded)).digest()
        return cls(f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}", kind, is_revoked)


def pinned_key(text: str) -> HostKey:
    words = text.split()
    return HostKey(words[0].rstrip("=")) if text.startswith("SHA256:") else HostKey.of(words[0], words[1])


def known_keys(lines: Iterable[str], host: str, port: int) -> Iterator[HostKey]:
    """What a known_hosts file says of a server. Paramiko's reader knows neither patterns nor markers."""
    name = host.lower() if port == 22 else f"[{host.lower()}]:{port}"
    for line in lines:
        is_revoked = line.startswith("@revoked")
        words = line.split()[is_revoked:]
        if len(words) >= 3 and words[0][0] not in "#@":
            with suppress(ValueError, AssertionError):  # OpenSSH too passes over a damaged line.
                if _matches(words[0], name):
                    yield HostKey.of(words[1], words[2], is_revoked)


def is_trusted(offered: HostKey, known: list[HostKey]) -> bool:
    """A server of which nothing is known is trusted."""
    same = [key for key in known if key.fingerprint == offered.fingerprint]
    return not any(key.is_revoked for key in same) if same else all(key.is_revoked for key in known)


def _matches(hosts: str, name: str) -> bool:
    if hosts.startswith("|1|"):
        return HostKeys.hash_host(name, hosts) == hosts
    found = [each for each in hosts.lower().split(",") if fnmatchcase(name, each.lstrip("!").replace("[", "[[]"))]
    return bool(found) and not any(each.startswith("!") for each in found)
