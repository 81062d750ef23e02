"""Workflows, their runs and backfills, a page at a time."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from qanat.control.workflows.facts import Facts
from qanat.model.errors import UnknownJob
from qanat.model.records import RunState
from qanat.model.workflows import BACKFILL, StepState, Workflow
from qanat.service.owners import end_abandoned_runs
from qanat.service.workflows import catalog
from qanat.service.workflows.reports import find_run, shown_state
from qanat.service.workflows.shapes import Named
from qanat.store import workflow_briefs as briefs
from qanat.store.opening import Store
from qanat.store.sealing import only_looking
from qanat.store.workflow_briefs import UNTOUCHED, RunBrief, WorkflowBrief
from qanat.workflows.definition import Definition
from qanat.workflows.times import on_the_clock, zone_of

Cell = tuple[int, StepState]
"""A step's number in its run's version, and its state."""


@dataclass(frozen=True)
class Column:
    run: RunBrief
    logical_time: str
    """On its workflow's clock."""
    cells: Mapping[str, Cell]
    """By the step's name, since versions differ."""


@dataclass(frozen=True)
class Backfill:
    runs: Sequence[RunBrief]
    tally: Mapping[RunState, int]
    blocking: Sequence[RunBrief]
    """Those that ended without finishing, while others have yet to run."""


@lru_cache(maxsize=1)
def facts_of(store: Store) -> Facts:
    """Kept, so that a page that updates does not read its definition each time."""
    return Facts(store)


def listing(
    store: Store, text: str, project: str, offset: int, limit: int, runs_each: int
) -> list[tuple[WorkflowBrief, list[RunBrief]]]:
    end_abandoned_runs(store)
    found = briefs.search(store.database, text, project, offset, limit)
    last = briefs.last_runs(store.database, [workflow.id for workflow in found], runs_each)
    return [(workflow, last[workflow.id]) for workflow in found]


@only_looking()
def newest_version(store: Store, named: Named) -> tuple[Workflow, Definition]:
    workflow = catalog.find(store, named)
    return workflow, facts_of(store).version(workflow.id, workflow.version)


def coming_ticks(workflow: Workflow, definition: Definition, count: int) -> list[str]:
    """On the workflow's clock."""
    if workflow.next_tick is None or (timetable := definition.workflow.timetable) is None:
        return []
    ticks = islice(timetable.between(workflow.next_tick, math.inf), count)
    return [on_the_clock(tick, timetable.zone) for tick in ticks]


def runs_of(store: Store, workflow: Workflow, before_id: int | None, limit: int) -> list[RunBrief]:
    """Newest first."""
    end_abandoned_runs(store)
    before = None if before_id is None else find_run(store, before_id)
    return briefs.runs_before(store.database, workflow.id, before, limit)


@only_looking()
def columns(store: Store, runs: Sequence[RunBrief], step_names: Sequence[str] = ()) -> list[Column]:
    by_version: dict[tuple[str, int], list[RunBrief]] = defaultdict(list)
    for run in runs:
        by_version[run.workflow_id, run.version].append(run)
    made = {}
    for version, its_runs in by_version.items():
        definition = facts_of(store).version(*version)
        known, zone = definition.graph.numbers, zone_of(definition.workflow.timezone)
        numbers = {name: known[name] for name in step_names if name in known}
        stored = briefs.step_briefs(store.database, [run.id for run in its_runs], numbers.values()) if numbers else {}
        for run in its_runs:
            steps = stored.get(run.id, {})
            cells = {name: (n, shown_state(run.state, *steps.get(n, UNTOUCHED))) for name, n in numbers.items()}
            made[run.id] = Column(run, on_the_clock(run.logical_time, zone), cells)
    return [made[run.id] for run in runs]


def backfill(store: Store, backfill_id: int) -> Backfill:
    end_abandoned_runs(store)
    if not (runs := briefs.runs_of_backfill(store.database, str(backfill_id))):
        fix = "its runs may have expired. Each run's page has a link to its backfill"
        raise UnknownJob(f"there is no backfill {backfill_id} in {store.database.place}", fix=fix)
    tally = Counter(run.state for run in runs)
    held = store.tickets.held_by_ended_runs() if tally[RunState.PENDING] else {}
    blocking = {job_id for gate, job_id in held.items() if gate.startswith(f"{BACKFILL}{backfill_id} ")}
    return Backfill(runs, tally, [run for run in runs if run.job_id in blocking])
