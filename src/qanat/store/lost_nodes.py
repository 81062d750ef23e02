"""Nodes that went without leaving. They have no lease any more, and someone should still hear of them."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

import sqlalchemy as sa

from qanat.model.quantities import DAY_SECONDS
from qanat.model.records import Worker
from qanat.store.database import Database
from qanat.store.tables import lost_nodes

_KEPT_SECONDS = DAY_SECONDS
_MOST_LISTED = 200


class LostNode(NamedTuple):
    name: str
    cause: str
    at: float


def note_loss(connection: sa.Connection, node: Worker, cause: str, now: float) -> None:
    connection.execute(lost_nodes.delete().where(lost_nodes.c.at < now - _KEPT_SECONDS))
    connection.execute(lost_nodes.insert(), {"place": _place_of(node), "name": node.name, "cause": cause, "at": now})


def note_arrival(connection: sa.Connection, node: Worker) -> None:
    connection.execute(lost_nodes.delete().where(lost_nodes.c.place == _place_of(node)))


def still_lost(database: Database, present_names: Container[str], now: float) -> list[LostNode]:
    """The latest first. A restarted node may have joined before its former self was given up."""
    query = sa.select(*lost_nodes.c[LostNode._fields]).where(lost_nodes.c.at >= now - _KEPT_SECONDS)
    with database.reading() as connection:
        found = map(LostNode._make, connection.execute(query.order_by(lost_nodes.c.id.desc()).limit(_MOST_LISTED)))
        return [each for each in found if each.name not in present_names]


def _place_of(node: Worker) -> str:
    """What stays the same over a restart."""
    return node.name if node.label or node.url else node.host
