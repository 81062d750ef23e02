"""Who may do what, and the record of who did."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Access(StrEnum):
    """The roles of tokens. Each may do all that those before it may."""

    READ = "read"
    SUBMIT = "submit"
    ADMIN = "admin"

    def covers(self, other: Access) -> bool:
        return list(Access).index(self) >= list(Access).index(other)


@dataclass(frozen=True)
class Token:
    name: str
    role: Access
    digest: str
    """The token itself is shown once, and kept nowhere."""
    created_at: float
    expires_at: float | None = None
    revoked_at: float | None = None

    def is_valid(self, now: float) -> bool:
        return self.revoked_at is None and (self.expires_at is None or now < self.expires_at)


@dataclass(frozen=True)
class Session:
    """A browser that has logged in."""

    digest: str
    token_digest: str | None
    """None for the account of basic authentication."""
    expires_at: float


@dataclass(frozen=True)
class Deed:
    """One entry of the audit log."""

    at: float
    who: str
    role: Access | None
    origin: str
    """The caller's address, or the machine of a command that opened the store itself."""
    action: str
    subject: str
    outcome: str
