"""Alerts. Each is stored in the transaction that causes it, and sent afterwards, at least once."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from qanat.model.alerts import Alert, Letter, Subscription
from qanat.model.records import Run, RunKind
from qanat.model.workflows import ResourceKind, StepState
from qanat.store.database import Database
from qanat.store.resources import bodies_of
from qanat.store.rows import RUN_COLUMNS, run_of
from qanat.store.tables import runs
from qanat.store.workflow_tables import outbox, resources, steps, tickets

_MAX_BODY_CHARACTERS = 4000
_IS_CHANNEL = resources.c.kind == ResourceKind.CHANNEL
_FIRST_DUE = sa.select(sa.func.min(outbox.c.id)).where(outbox.c.due_at <= sa.bindparam("now"))
_DUE = sa.select(outbox).where(outbox.c.id.in_(_FIRST_DUE.group_by(outbox.c.channel)))


@dataclass(frozen=True)
class LongWait:
    run: Run
    channels: tuple[str, ...]


class OutboxStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def due(self, now: float) -> list[Letter]:
        """The oldest of each channel."""
        with self._database.reading() as connection:
            return [Letter(*row) for row in connection.execute(_DUE, {"now": now})]

    def claim(self, letter: Letter, retry_at: float) -> bool:
        """Counts the try before it is made, so a sender that dies leaves the letter due again."""
        claiming = outbox.update().where(outbox.c.id == letter.id, outbox.c.tries == letter.tries)
        with self._database.writing() as connection:
            return bool(connection.execute(claiming, {"tries": letter.tries + 1, "due_at": retry_at}).rowcount)

    def record(self, letter: Letter, error: str | None, retry_at: float | None, now: float) -> None:
        values = {"error": error, "due_at": retry_at, "sent_at": None if error else now}
        with self._database.writing() as connection:
            connection.execute(outbox.update().filter_by(id=letter.id, sent_at=None), values)

    def newest(self, limit: int) -> list[Letter]:
        with self._database.reading() as connection:
            return [
                Letter(*row) for row in connection.execute(outbox.select().order_by(outbox.c.id.desc()).limit(limit))
            ]

    def expire(self, created_before: float, limit: int) -> None:
        old = sa.select(outbox.c.id).where(outbox.c.due_at.is_(None), outbox.c.created_at < created_before)
        with self._database.reading() as connection:
            ids = connection.scalars(old.limit(limit)).all()
        if ids:
            with self._database.writing() as connection:
                connection.execute(outbox.delete().where(outbox.c.id.in_(ids)))

    def subscriptions(self) -> list[tuple[str, Subscription, float | None]]:
        """Each channel, and up to when it has been told of long waits."""
        with self._database.reading() as connection:
            rows = connection.execute(resources.select().where(_IS_CHANNEL))
            return [(row.name, Subscription.from_json(row.body), row.told_until) for row in rows]

    def waits_begun(self, after: float, until: float) -> list[LongWait]:
        """The runs that still wait: for a slot, at a gate, or for another workflow."""

        def began(since: sa.Column[float]) -> sa.ColumnElement[bool]:
            return sa.and_(since > after, since <= until)

        waiting = sa.union(
            sa.select(runs.c.id).where(began(runs.c.waiting_since)),
            sa.select(tickets.c.run_id).where(tickets.c.held_at.is_(None), began(tickets.c.since)),
            sa.select(steps.c.run_id).where(sa.text(f"state = '{StepState.WATCHING}'"), began(steps.c.since)),
        )
        query = sa.select(*RUN_COLUMNS, runs.c.needs).where(runs.c.id.in_(waiting), runs.c.kind != RunKind.PREVIEW)
        with self._database.reading() as connection:
            found = [LongWait(run_of(row), tuple(row.needs["channels"])) for row in connection.execute(query)]
        return sorted((wait for wait in found if wait.run.state.is_live), key=lambda wait: wait.run.created_at)

    def tell_of_waits(self, channel: str, seen: float | None, until: float, alert: Alert | None, now: float) -> None:
        """Unless someone else has since `seen`."""
        its_row = resources.update().where(_IS_CHANNEL).filter_by(name=channel, told_until=seen)
        with self._database.writing() as connection:
            if connection.execute(its_row, {"told_until": until}).rowcount and alert:
                address(connection, alert, [channel], now)


def post(connection: sa.Connection, alerts: Sequence[Alert], now: float) -> None:
    channels = bodies_of(connection, ResourceKind.CHANNEL) if alerts else {}
    for alert in alerts:
        subscribed = (
            name
            for name, body in channels.items()
            if Subscription.from_json(body).covers(alert.occasion, alert.subject)
        )
        address(connection, alert, dict.fromkeys((*alert.channels, *subscribed)), now)


def address(connection: sa.Connection, alert: Alert, channels: Collection[str], now: float) -> None:
    letter = {"occasion": alert.occasion, "title": alert.title, "body": alert.body[:_MAX_BODY_CHARACTERS]}
    if channels:
        unsent = {"created_at": now, "due_at": 0, "tries": 0}
        connection.execute(outbox.insert(), [{"channel": name} | letter | unsent for name in channels])
