"""What an admin does with tokens and the audit log, through the store or through a server."""

from __future__ import annotations

from typing import Protocol

from qanat.model.access import Access
from qanat.service.access.shapes import AuditEntry, NewToken, TokenEntry


class Administration(Protocol):
    def create_token(self, name: str, role: Access, seconds: float | None) -> NewToken:
        """It expires after `seconds`, or never."""

    def tokens(self) -> list[TokenEntry]:
        """Oldest first, and the revoked ones too."""

    def revoke_token(self, name: str) -> TokenEntry: ...

    def audit(self, limit: int, before: int | None = None, who: str | None = None) -> list[AuditEntry]:
        """Newest first. `before` is the number of an entry."""
