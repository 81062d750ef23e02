"""Tokens and the audit log through a server's /api routes."""

from __future__ import annotations

from typing import cast

from qanat.cli.client.queries import query_of
from qanat.cli.client.transport import Request, Transport
from qanat.model.access import Access
from qanat.model.json import Json
from qanat.service.access.interface import Administration
from qanat.service.access.shapes import AuditEntry, NewToken, TokenEntry


class HttpAdministration(Administration):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def create_token(self, name: str, role: Access, seconds: float | None) -> NewToken:
        return cast(NewToken, self._ask("POST", "tokens", "token", name=name, role=role.value, expires=seconds))

    def tokens(self) -> list[TokenEntry]:
        return cast(list[TokenEntry], self._ask("GET", "tokens", "tokens")["tokens"])

    def revoke_token(self, name: str) -> TokenEntry:
        return cast(TokenEntry, self._ask("DELETE", "tokens", "name", name=name))

    def audit(self, limit: int, before: int | None = None, who: str | None = None) -> list[AuditEntry]:
        answer = self._ask("GET", "audit", "entries", limit=limit, before=before, who=who)
        return cast(list[AuditEntry], answer["entries"])

    def _ask(self, method: str, path: str, key: str, **query: object) -> Json:
        return self._transport.json(Request(method, f"/api/{path}{query_of(query)}"), frozenset({key}))
