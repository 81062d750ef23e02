"""How far live streams are behind their sources, and who has been told so."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from qanat.model.alerts import Alert
from qanat.model.progress import Lag
from qanat.model.records import Run, TaskState
from qanat.store.database import Database
from qanat.store.outbox import address
from qanat.store.rows import RUN_COLUMNS, run_of
from qanat.store.tables import attempts, lag_alerts, runs, tasks

_OF_ITS_TASK = sa.and_(
    attempts.c.run_id == tasks.c.run_id, attempts.c.pipeline == tasks.c.pipeline, attempts.c.task == tasks.c.number
)
# An attempt that has died still says how far its task had come.
_REPORTED = (
    sa.select(*RUN_COLUMNS, attempts.c.pipeline, attempts.c.task, attempts.c.lag)
    .select_from(runs.join(tasks, tasks.c.run_id == runs.c.id).join(attempts, _OF_ITS_TASK))
    .where(runs.c.ended_at.is_(None), runs.c.started_at.is_not(None))
    .where(tasks.c.state != TaskState.DONE, attempts.c.lag.is_not(None))
    .order_by(attempts.c.epoch)
)


@dataclass(frozen=True)
class Behind:
    run: Run
    lag: Lag


def streams_behind(database: Database, run_id: str | None = None) -> list[Behind]:
    latest: dict[str, dict[tuple[int, int], Lag]] = defaultdict(dict)
    found: dict[str, Run] = {}
    with database.reading() as connection:
        for row in connection.execute(_REPORTED if run_id is None else _REPORTED.where(runs.c.id == run_id)):
            found[row.id] = run_of(row)
            latest[row.id][row.pipeline, row.task] = Lag(**row.lag)
    return [Behind(run, _together(list(latest[run.id].values()))) for run in found.values()]


def _together(lags: list[Lag]) -> Lag:
    def total(amounts: Iterable[int | None]) -> int | None:
        return sum(known) if (known := [amount for amount in amounts if amount is not None]) else None

    return Lag(min(lag.as_of for lag in lags), total(lag.bytes for lag in lags), total(lag.messages for lag in lags))


def told(database: Database) -> set[tuple[str, str]]:
    """Each run's id and channel."""
    with database.reading() as connection:
        return {(run_id, channel) for run_id, channel in connection.execute(lag_alerts.select())}


def tell(database: Database, run_id: str, channel: str, alert: Alert, now: float) -> None:
    row = sa.select(runs.c.id, sa.literal(channel)).where(
        runs.c.id == run_id, ~sa.exists().where(lag_alerts.c.run_id == run_id, lag_alerts.c.channel == channel)
    )
    noting = lag_alerts.insert().from_select(["run_id", "channel"], row).execution_options(preserve_rowcount=True)
    with database.writing() as connection:
        if connection.execute(noting).rowcount:
            address(connection, alert, [channel], now)


def forget(database: Database, run_id: str, channel: str) -> None:
    with database.writing() as connection:
        connection.execute(lag_alerts.delete().filter_by(run_id=run_id, channel=channel))
