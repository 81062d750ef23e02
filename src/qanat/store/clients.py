"""The leases of waiting clients. A lease is made with its run, and goes when the run ends."""

from __future__ import annotations

import sqlalchemy as sa

from qanat.store.database import Database
from qanat.store.tables import clients, runs

# The client's job may have taken a failed run over since it was submitted.
_ITS_RUN = sa.select(sa.func.coalesce(runs.c.continued_in, runs.c.id)).where(runs.c.id == sa.bindparam("the_run_id"))
_RENEW = clients.update().where(clients.c.run_id == _ITS_RUN.scalar_subquery())
_ALL = sa.select(clients.c.run_id, clients.c.heard_at)


class ClientStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def renew(self, run_id: str, now: float) -> None:
        with self._database.writing() as connection:
            connection.execute(_RENEW, {"the_run_id": run_id, "heard_at": now})

    def last_heard(self, run_id: str) -> float | None:
        with self._database.reading() as connection:
            row = connection.execute(_ALL.where(clients.c.run_id == run_id)).first()
        return row.heard_at if row else None

    def heard_at(self) -> dict[str, float]:
        """By run."""
        with self._database.reading() as connection:
            return {row.run_id: row.heard_at for row in connection.execute(_ALL)}
