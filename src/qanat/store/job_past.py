"""What one job's page needs beyond its latest state."""

from __future__ import annotations

from dataclasses import dataclass

import sqlalchemy as sa

from qanat.model.json import Json
from qanat.model.records import AttemptState
from qanat.store.database import Database
from qanat.store.history import TaskKey
from qanat.store.tables import attempts, checkpoints

_RUN_ID = sa.bindparam("the_run_id", type_=sa.Text)
_POSITIONS = sa.select(*checkpoints.c["pipeline", "task", "checkpoint"]).where(checkpoints.c.run_id == _RUN_ID)
_ATTEMPTS = (
    sa.select(*attempts.c["pipeline", "task", "epoch", "node", "launched_at", "ended_at", "error", "state"])
    .where(attempts.c.run_id == _RUN_ID)
    .order_by(*(each.desc() for each in attempts.c["launched_at", "pipeline", "task", "epoch"]))
)


@dataclass(frozen=True)
class PastAttempt:
    pipeline: int
    task: int
    epoch: int
    node: str
    launched_at: float
    ended_at: float | None
    error: str | None
    state: AttemptState


def attempts_of(database: Database, run_id: str, limit: int, offset: int) -> list[PastAttempt]:
    """The newest first."""
    with database.reading() as connection:
        rows = connection.execute(_ATTEMPTS.limit(limit).offset(offset), {"the_run_id": run_id})
        return [PastAttempt(**{**row._mapping, "state": AttemptState(row.state)}) for row in rows]


def positions_of(database: Database, run_id: str) -> dict[TaskKey, Json]:
    """As of each task's last checkpoint."""
    with database.reading() as connection:
        rows = connection.execute(_POSITIONS, {"the_run_id": run_id})
        return {(row.pipeline, row.task): row.checkpoint["position"] for row in rows}
