"""Where a run's attempts have written their log, and what the store keeps of it."""

from __future__ import annotations

from dataclasses import dataclass

import sqlalchemy as sa

from qanat.model.records import Run, RunKind
from qanat.store.database import Database
from qanat.store.tables import attempts, runs

_MOST_TAILS = 200


@dataclass(frozen=True)
class Traces:
    homes: dict[str, str]
    """The id of each home, and the name of a node that has used it."""
    tails: list[tuple[str, str]]
    """A home's id, and the last lines of an attempt there that has not ended well."""


def traces_of(database: Database, run: Run) -> Traces:
    steps = sa.select(runs.c.id).where(runs.c.parent_id == run.id, runs.c.kind == RunKind.STEP)
    is_its = attempts.c.run_id.in_(steps) if run.kind is RunKind.WORKFLOW else attempts.c.run_id == run.id
    homes = sa.select(attempts.c.home_id, sa.func.max(attempts.c.node)).where(is_its, attempts.c.claim.is_not(None))
    tails = sa.select(attempts.c.home_id, attempts.c.last_lines).where(is_its, attempts.c.last_lines.is_not(None))
    with database.reading() as connection:
        return Traces(
            {home_id: node for home_id, node in connection.execute(homes.group_by(attempts.c.home_id)) if home_id},
            list(connection.execute(tails.order_by(attempts.c.launched_at.desc()).limit(_MOST_TAILS))),
        )
