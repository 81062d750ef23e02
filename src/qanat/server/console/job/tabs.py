"""What each part of a job's page shows. Every list is cut to a page."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from qanat.model.errors import QanatError
from qanat.model.progress import REJECTS
from qanat.model.records import Phase, RunView
from qanat.model.rejects import REJECT_COLUMNS
from qanat.model.samples import curves_of
from qanat.plan.model import Role
from qanat.plan.stored import plan_from_json
from qanat.server.console.drawing.plot import ROWS_A_SECOND, SECONDS, plot
from qanat.server.console.job.flow import flow_of
from qanat.server.console.job.heading import Shown
from qanat.service.job_text import masked_text
from qanat.service.table_progress import tables_read, tables_written
from qanat.store.history import TaskKey
from qanat.store.job_past import PastAttempt, attempts_of, positions_of
from qanat.store.samples import samples_of_run

T = TypeVar("T")

ROWS = 50
_MOST_EVENTS = 100
_MOST_TEXT_CHARACTERS = 500_000
_THINNEST_BAR = 0.6


@dataclass(frozen=True)
class Excerpt(Generic[T]):
    rows: Sequence[T]
    total: int

    @classmethod
    def of(cls, rows: Sequence[T], offset: int) -> Excerpt[T]:
        return cls(rows[offset : offset + ROWS], len(rows))


@dataclass(frozen=True)
class Bar:
    attempt: PastAttempt
    seconds: float
    left: float
    width: float
    """Both in percent."""


def progress(shown: Shown, offset: int, search: str) -> dict[str, Any]:
    database, run, wanted = shown.store.database, shown.run, search.casefold()
    read = tables_read(shown.layout, shown.totals, positions_of(database, run.id))
    written = tables_written(shown.layout, shown.totals)
    sinks = Excerpt.of([each for each in written if wanted in each.table.casefold()], offset)
    curves = curves_of(samples_of_run(database, run.id))
    return {
        "drawing": flow_of(shown.layout.plan, shown.view.tasks, shown.totals.moved),
        "rate": plot("Rows read a second", curves.rows_a_second, ROWS_A_SECOND),
        "lag": plot("Lag", curves.lag_seconds, SECONDS),
        "sources": Excerpt.of([each for each in read if wanted in each.table.casefold()], offset),
        "sinks": sinks,
        "guarantees": {each.sink.label: each.guarantee for each in sinks.rows},
        "table_count": max(len(read), len(written)),
        "is_prepared": bool(shown.layout.prepared),
    }


def timeline(shown: Shown, offset: int) -> dict[str, Any]:
    attempts = attempts_of(shown.store.database, shown.run.id, ROWS + 1, offset)
    events = shown.store.runs.events(shown.run.id, _MOST_EVENTS + 1)[::-1]
    bars, period = bars_of(attempts[:ROWS], shown.now)
    return {
        "bars": bars,
        "period": period,
        "has_more": len(attempts) > ROWS,
        "events": events[:_MOST_EVENTS],
        "has_more_events": len(events) > _MOST_EVENTS,
        "phases": _phases(shown.view),
    }


def _phases(view: RunView) -> dict[TaskKey, Phase]:
    """A pipeline's only task goes through them all."""
    return {(task.pipeline, task.number): task.phase for task in view.tasks if view.share_counts[task.pipeline] != 1}


def bars_of(attempts: Sequence[PastAttempt], now: float) -> tuple[list[Bar], tuple[float, float]]:
    """And the period that they fill. Two machines' clocks may put an end before its start."""
    ends = [max(each.ended_at or now, each.launched_at) for each in attempts]
    first, last = min((each.launched_at for each in attempts), default=now), max(ends, default=now)
    scale = 100 / ((last - first) or 1)

    def bar(attempt: PastAttempt, end: float) -> Bar:
        width = max((end - attempt.launched_at) * scale, _THINNEST_BAR)
        left = min((attempt.launched_at - first) * scale, 100 - width)
        return Bar(attempt, end - attempt.launched_at, round(left, 2), round(width, 2))

    return list(map(bar, attempts, ends)), (first, last)


def checkpoints(shown: Shown, offset: int) -> dict[str, Any]:
    recent, committed = shown.store.history.recent_checkpoints(shown.run.id), shown.totals.committed_by_task
    by_task = Excerpt.of([task for task in shown.view.tasks if recent.get((task.pipeline, task.number))], offset)
    keys = [(task.pipeline, task.number) for task in by_task.rows]
    notes = ((key, note) for key, its in recent.items() for note in its)
    return {
        "by_task": by_task,
        "phases": _phases(shown.view),
        "last": {key: (recent[key][-1], shown.total(committed.get(key, {}), Role.SINK).rows) for key in keys},
        "latest": heapq.nlargest(ROWS, notes, key=lambda each: each[1].recorded_at),
    }


def rejects(shown: Shown, offset: int) -> dict[str, Any]:
    moved, committed = shown.totals.moved.get(REJECTS, {}), shown.totals.committed.get(REJECTS, {})
    rows = [(table, count.rows, committed[table].rows if table in committed else 0) for table, count in moved.items()]
    return {"by_table": Excerpt.of(sorted(rows, key=lambda row: -row[1]), offset), "columns": REJECT_COLUMNS}


def text(shown: Shown) -> dict[str, Any]:
    try:
        whole = masked_text(plan_from_json(shown.store.runs.plan(shown.run.id)))
    except QanatError as error:  # As when this server lacks the key.
        return {"text": "", "is_cut": False, "trouble": error}
    return {"text": whole[:_MOST_TEXT_CHARACTERS], "is_cut": len(whole) > _MOST_TEXT_CHARACTERS, "trouble": None}
