"""The processes that run attempts, and their leases."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import sqlalchemy as sa

from qanat.model.nodes import Load, Role
from qanat.model.records import SERVERS, AttemptState, Worker
from qanat.store.database import Database
from qanat.store.leader import hold_term
from qanat.store.lost_nodes import note_arrival, note_loss
from qanat.store.postgres import end_transactions_of
from qanat.store.rows import Row
from qanat.store.tables import attempts, workers

_SET_BY_OTHERS = ("tags", "grace_seconds")
"""A worker writes them only when it joins, and reads them back."""
_IS_THE_WORKER = workers.c.id == sa.bindparam("the_id")
_RENEW = workers.update().where(_IS_THE_WORKER)
_FIND = sa.select(workers).where(_IS_THE_WORKER)
_REMOVE = workers.delete().where(_IS_THE_WORKER).returning(workers)
_SERVING = sa.select(workers).where(workers.c.serves == sa.bindparam("owner")).order_by(workers.c.id)
_END_ATTEMPTS = attempts.update().where(
    attempts.c.worker == sa.bindparam("the_id"),
    attempts.c.ended_at.is_(None),
    attempts.c.state == sa.bindparam("the_state"),
)


class WorkerStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def renew(self, worker: Worker) -> None:
        """Also how a worker joins, and how one that was given up for dead joins again."""
        values = vars(worker) | {"load": worker.load and vars(worker.load)}
        news = {name: value for name, value in values.items() if name not in _SET_BY_OTHERS}
        if not worker.is_draining:
            del news["is_draining"]
        with self._database.writing() as connection:
            if not connection.execute(_RENEW, news | {"the_id": worker.id}).rowcount:
                connection.execute(workers.insert(), values)
                if worker.serves == SERVERS:
                    note_arrival(connection, worker)

    def replace_tags(self, worker_id: str, tags: Mapping[str, str]) -> None:
        self._set(worker_id, tags=dict(tags))

    def ask_to_leave(self, worker_id: str, grace_seconds: float) -> None:
        self._set(worker_id, is_draining=True, grace_seconds=grace_seconds)

    def _set(self, worker_id: str, **values: object) -> None:
        with self._database.writing() as connection:
            connection.execute(_RENEW, values | {"the_id": worker_id})

    def find(self, worker_id: str) -> Worker | None:
        with self._database.reading() as connection:
            row = connection.execute(_FIND, {"the_id": worker_id}).first()
        return _worker_of(row) if row else None

    def serving(self, owner: str) -> list[Worker]:
        with self._database.reading() as connection:
            return workers_serving(connection, owner)

    def remove(self, worker_id: str, cause: str, now: float, term: int | None = None, *, is_lost: bool = False) -> None:
        """Ends its attempts too, which fences them. Those that it never claimed have done nothing.

        `is_lost` says that it went without leaving, which is kept on record for a node that was not draining.
        """
        ended = {"the_id": worker_id, "ended_at": now, "waiting_for": None}
        unclaimed = {"the_state": AttemptState.LAUNCHED, "state": AttemptState.STOPPED}
        claimed = {"the_state": AttemptState.RUNNING, "state": AttemptState.LOST, "error": cause, "is_settled": False}
        with self._database.writing() as connection:
            hold_term(connection, term)
            end_transactions_of(connection, worker_id)
            row = connection.execute(_REMOVE, {"the_id": worker_id}).first()
            if row and is_lost and row.serves == SERVERS and not row.is_draining:
                note_loss(connection, _worker_of(row), cause, now)
            # In this order, an attempt that is claimed in between is met by the second statement.
            connection.execute(_END_ATTEMPTS, ended | unclaimed)
            connection.execute(_END_ATTEMPTS, ended | claimed)


def workers_serving(connection: sa.Connection, owner: str) -> list[Worker]:
    return list(map(_worker_of, connection.execute(_SERVING, {"owner": owner})))


def _worker_of(row: Row) -> Worker:
    return replace(Worker(**row._asdict()), role=Role(row.role), load=row.load and Load(**row.load))
