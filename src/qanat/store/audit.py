"""The audit log. Entries are only added, and expire oldest first."""

from __future__ import annotations

from collections.abc import Iterable

import sqlalchemy as sa

from qanat.model.access import Access, Deed
from qanat.store.access_tables import audit
from qanat.store.database import Database

_INSERT = audit.insert()


class AuditStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, deeds: Iterable[Deed]) -> None:
        with self._database.writing() as connection:
            connection.execute(_INSERT, list(map(vars, deeds)))

    def newest(self, limit: int, before: int | None = None, who: str | None = None) -> dict[int, Deed]:
        """By their numbers."""
        query = audit.select().order_by(audit.c.id.desc()).limit(limit)
        query = query if before is None else query.where(audit.c.id < before)
        query = query if who is None else query.where(audit.c.who == who)
        with self._database.reading() as connection:
            return {
                number: Deed(at, caller, role and Access(role), *rest)
                for number, at, caller, role, *rest in connection.execute(query)
            }

    def expire(self, before: float, limit: int) -> int:
        """It looks only at the first entries, so a log with nothing to expire costs no more than a short one."""
        with self._database.reading() as connection:
            first = connection.execute(sa.select(audit.c.id, audit.c.at).order_by(audit.c.id).limit(limit))
            expired = [number for number, at in first if at < before]
        if expired:
            with self._database.writing() as connection:
                connection.execute(audit.delete().where(audit.c.id.in_(expired)))
        return len(expired)
