"""The one row that says which server leads, and in which term."""

from __future__ import annotations

from dataclasses import dataclass

import sqlalchemy as sa

from qanat.model.errors import Fenced
from qanat.model.needs import Policy
from qanat.store.database import Database
from qanat.store.postgres import end_transactions_of
from qanat.store.tables import leader

_READ = sa.select(leader)
_IN_TERM = leader.c.term == sa.bindparam("the_term")
_UPDATE = leader.update().where(_IN_TERM)
_TAKE = _UPDATE.where(leader.c.heard_at == sa.bindparam("the_heard_at"))
_HELD = _UPDATE.where(leader.c.worker.is_not(None))
# The term is the row's key, so this lock holds a takeover up, and not a renewal.
_HOLD = (
    sa.select(leader.c.term).where(_IN_TERM, leader.c.worker.is_not(None)).with_for_update(read=True, key_share=True)
)


@dataclass(frozen=True)
class Lead:
    term: int
    worker: str | None
    """None if nobody has led yet, or the last leader resigned."""
    heard_at: float
    policy: Policy
    began_at: float
    scheduler: str | None = None
    """The address of the Dask scheduler that it hosts."""


class LeaderStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self) -> Lead:
        with self._database.reading() as connection:
            row = connection.execute(_READ).one()
        return Lead(row.term, row.worker, row.heard_at, Policy.from_json(row.policy), row.began_at, row.scheduler)

    def take(self, seen: Lead, worker_id: str, policy: Policy, now: float) -> int | None:
        """The new term, unless the row has changed since it was seen."""
        times = {"began_at": now, "heard_at": now}
        values = {"term": seen.term + 1, "worker": worker_id, "policy": policy.to_json(), "scheduler": None, **times}
        with self._database.writing() as connection:
            if seen.worker not in (None, worker_id):
                end_transactions_of(connection, seen.worker or "")
            is_taken = connection.execute(_TAKE, {"the_term": seen.term, "the_heard_at": seen.heard_at} | values)
            return seen.term + 1 if is_taken.rowcount else None

    def renew(self, term: int, now: float) -> bool:
        with self._database.writing() as connection:
            return bool(connection.execute(_HELD, {"the_term": term, "heard_at": now}).rowcount)

    def announce(self, term: int, scheduler: str) -> None:
        with self._database.writing() as connection:
            connection.execute(_HELD, {"the_term": term, "scheduler": scheduler})

    def resign(self, term: int) -> None:
        with self._database.writing() as connection:
            connection.execute(_UPDATE, {"the_term": term, "worker": None, "scheduler": None})


def hold_term(connection: sa.Connection, term: int | None) -> None:
    """First in each of a leader's transactions. No later term can begin before that transaction has ended."""
    if term is not None and connection.execute(_HOLD, {"the_term": term}).first() is None:
        raise Fenced(f"term {term} is over")
