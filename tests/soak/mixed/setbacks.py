"""Attempts that were lost, or failed and were tried again. Generous retries would hide those that no fault caused."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from qanat.model.records import AttemptState
from qanat.store.opening import Store
from qanat.store.tables import attempts, runs
from tests.soak.cluster import HISTORY_SECONDS, Cluster

_SETBACKS = (
    sa.select(runs.c.id, runs.c.name, attempts.c.task, attempts.c.state, attempts.c.ended_at, attempts.c.error)
    .join_from(attempts, runs, attempts.c.run_id == runs.c.id)
    .where(runs.c.stop_kind.is_(None))
    .where(
        (attempts.c.state == AttemptState.LOST) | (attempts.c.state == AttemptState.FAILED) & attempts.c.is_retryable
    )
)


@dataclass(frozen=True)
class Setback:
    run_id: str
    name: str
    task: int
    state: str
    at: float
    error: str | None


def keep_noting(cluster: Cluster, setbacks: set[Setback], is_over: threading.Event) -> None:
    """Often enough to see each before it expires, and to keep its log."""

    def read(store: Store) -> set[Setback]:
        with store.database.reading() as connection:
            return {Setback(*found) for found in connection.execute(_SETBACKS)}

    while not is_over.wait(HISTORY_SECONDS / 6):
        for setback in cluster.ask_store(read) - setbacks:
            setbacks.add(setback)
            cluster.keep_logs(setback.run_id)


def unprompted(setbacks: Iterable[Setback], calm_since: float) -> Iterator[str]:
    for each in sorted(setbacks, key=lambda setback: setback.at):
        if each.at > calm_since + HISTORY_SECONDS:
            yield f"without a fault, an attempt of {each.name}, run {each.run_id}, ended as {each.state}: {each.error}"
