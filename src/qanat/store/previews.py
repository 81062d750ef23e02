"""Previews are runs of a kind of their own, which no listing has. What each found is in its checkpoints."""

from __future__ import annotations

import sqlalchemy as sa

from qanat.model.json import Json
from qanat.model.progress import Checkpoint
from qanat.model.records import Run, RunKind
from qanat.store.database import Database
from qanat.store.history import delete_oldest
from qanat.store.rows import RUN_COLUMNS, run_of
from qanat.store.sealing import seals_of
from qanat.store.tables import checkpoints, runs

_LIVE = sa.select(*RUN_COLUMNS).where(runs.c.kind == RunKind.PREVIEW, runs.c.ended_at.is_(None))


def live(database: Database) -> list[Run]:
    """There are few, since further ones are refused."""
    with database.reading() as connection:
        return list(map(run_of, connection.execute(_LIVE)))


def findings(database: Database, run_id: str) -> list[Json]:
    """Of the pipelines that have ended well, in their order."""
    query = sa.select(checkpoints.c.checkpoint).filter_by(run_id=run_id).order_by(checkpoints.c.pipeline)
    with database.reading() as connection:
        saved = connection.scalars(query).all()
        return [seals_of(connection).opened(Checkpoint.from_json(each).position) for each in saved]


def expire(database: Database, ended_before: float, limit: int) -> int:
    return delete_oldest(database, RunKind.PREVIEW, ended_before, sa.true(), limit)
