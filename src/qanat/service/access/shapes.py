"""What a client is told of tokens and the audit log. The keys are public: add to them, and change none."""

from typing import Literal

from typing_extensions import TypedDict

from qanat.model.access import Access
from qanat.model.quantities import DAY_SECONDS

MOST_DEEDS = 10_000
MOST_TOKEN_SECONDS = 3660 * DAY_SECONDS


class TokenEntry(TypedDict):
    name: str
    role: Access
    state: Literal["valid", "expired", "revoked"]
    created_at: str
    expires_at: str | None
    revoked_at: str | None


class NewToken(TokenEntry):
    """This is the only time that `token` is shown."""

    token: str


class AuditEntry(TypedDict):
    """`origin` is the caller's address, or the machine of a command that opened the store itself."""

    number: int
    at: str
    who: str
    role: Access | None
    origin: str
    action: str
    subject: str
    outcome: str
