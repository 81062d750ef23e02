"""Tokens and the audit log through the store."""

from __future__ import annotations

import time
from collections.abc import Callable

from qanat.model.access import Access
from qanat.service.access import audit, callers, tokens
from qanat.service.access.interface import Administration
from qanat.service.access.shapes import AuditEntry, NewToken, TokenEntry
from qanat.store.opening import Store


class StoredAdministration(Administration):
    def __init__(
        self,
        store: Store,
        note: callers.Note = callers.note,
        flush_audit: Callable[[], None] = lambda: None,
    ) -> None:
        self._store = store
        self._note = note
        self._flush_audit = flush_audit

    def create_token(self, name: str, role: Access, seconds: float | None) -> NewToken:
        made = tokens.create(self._store, name, role, seconds, time.time())
        self._note("create", f"token {name}, with the {role} role")
        return made

    def tokens(self) -> list[TokenEntry]:
        return tokens.listing(self._store, time.time())

    def revoke_token(self, name: str) -> TokenEntry:
        revoked = tokens.revoke(self._store, name, time.time())
        self._note("revoke", f"token {name}")
        return revoked

    def audit(self, limit: int, before: int | None = None, who: str | None = None) -> list[AuditEntry]:
        self._flush_audit()
        return audit.entries(self._store, limit, before, who)
