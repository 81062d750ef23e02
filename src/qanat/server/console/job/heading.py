"""What stands above every part of a job's page."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from qanat.model.progress import Count, Counts, rejects_in
from qanat.model.records import Run, RunView
from qanat.plan.model import Role
from qanat.server.console.page import Page
from qanat.service import answers
from qanat.service.job_layout import Layout, layout_of
from qanat.service.table_progress import given_up
from qanat.service.why import names_of_holders
from qanat.store.history import Totals
from qanat.store.opening import Store


class Tab(StrEnum):
    PROGRESS = "progress"
    TIMELINE = "timeline"
    CHECKPOINTS = "checkpoints"
    REJECTS = "rejects"
    TEXT = "text"


@dataclass(frozen=True)
class Shown:
    """The job, as each tab starts from it."""

    store: Store
    view: RunView
    layout: Layout
    totals: Totals
    now: float

    @classmethod
    def of(cls, store: Store, run: Run) -> Shown:
        view = store.runs.view(run.id)
        return cls(store, view, layout_of(store, view), store.history.totals(run.id), time.time())

    @property
    def run(self) -> Run:
        return self.view.run

    def total(self, counts: Counts, role: Role) -> Count:
        plugins = (each for each in self.layout.plan.plugins if each.role is role)
        return sum((total_of(counts, plugin.id) for plugin in plugins), Count())


def total_of(counts: Counts, plugin_id: str) -> Count:
    its = counts.get(plugin_id, {}).values()
    return Count(sum(count.rows for count in its), sum(count.bytes for count in its))


def is_superseded(store: Store, run: Run) -> bool:
    """Its id has passed to a newer run."""
    return (newest := store.runs.find_any(run.job_id)) is not None and newest.id != run.id


def tabs_of(page: Page, run: Run, is_pinned: bool) -> list[tuple[str, str]]:
    run_id = run.id if is_pinned else None
    links = [(tab.title(), page.url("jobs", run.job_id, run=run_id, tab=tab)) for tab in Tab]
    links.insert(1, ("Log", page.url("logs", run.job_id, run=run_id)))
    return links


def heading(page: Page, shown: Shown) -> dict[str, Any]:
    store, run, moved = shown.store, shown.run, shown.totals.moved
    why = answers.why_of(store, run, shown.now)
    why = replace(why, waits=tuple(wait for wait in why.waits if not wait.is_working))
    superseded = is_superseded(store, run)
    return {
        "run": run,
        "job": answers.explained(why, shown.now, answers.lag_of(store, run, shown.now)),
        "holders": names_of_holders(store, why.waits),
        "parent": store.runs.parent_of(run),
        "is_superseded": superseded,
        "tabs": tabs_of(page, run, superseded),
        "settings": shown.layout.plan.settings,
        "takes_snapshots": shown.layout.takes_snapshots,
        "read": shown.total(moved, Role.SOURCE),
        "written": shown.total(moved, Role.SINK),
        "committed": shown.total(shown.totals.committed, Role.SINK),
        "rejected": rejects_in(moved),
        "given_up": len(given_up(shown.layout, shown.totals)),
        "tasks": shown.view.tasks,
    }
