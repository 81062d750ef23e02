"""A preview for a server's caller. A server opens no user's database, so this is a run, which a worker carries out."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

from qanat.control import runs
from qanat.model import ids
from qanat.model.errors import QanatError, QueueFull, UnknownJob
from qanat.model.needs import Needs, PipelineNeeds
from qanat.model.records import PREVIEW_SECONDS, SERVERS, Changes, Papers, Run, RunKind, RunState, StopKind
from qanat.plan.model import Plan
from qanat.plan.needs import needs_of
from qanat.plan.stored import plan_to_json
from qanat.runtime.previewing.shapes import SinkPreview
from qanat.service.access.callers import Need, require
from qanat.service.answers import explained
from qanat.service.locating import located_in
from qanat.service.shapes import Explanation
from qanat.service.users_code import require_leave_for_code
from qanat.service.why import why
from qanat.store import previews
from qanat.store.opening import Store

MOST_AT_ONCE = 16
KEPT_SECONDS = 600
"""It holds users' rows."""
_MOST_PIPELINES = 5
_BATCH = 200


@dataclass(frozen=True)
class Standing:
    run: Run
    why: Explanation
    sinks: list[SinkPreview]
    warnings: list[str]


def start(store: Store, plan: Plan, now: float) -> Run:
    require(Need.SUBMIT, "a preview")
    require_leave_for_code(plan)
    if len(previews.live(store.database)) >= MOST_AT_ONCE:
        raise QueueFull(f"{MOST_AT_ONCE} previews are under way, which is the limit", fix="try again in a moment")
    plan = located_in(store, plan)
    needs, notice = _needs_of(plan), None
    if len(needs.pipelines) < len(plan.pipelines):
        notice = (
            f"only {len(needs.pipelines)} of {len(plan.pipelines):,} pipelines are shown; `qanat preview` shows all"
        )
    run = Run(ids.new_key(), next(ids.job_ids(now)), plan.settings.name, RunState.PENDING, SERVERS, now)
    changes = runs.begin(replace(run, kind=RunKind.PREVIEW, notice=notice), needs, (), now)
    store.runs.create(changes, Papers(plan_to_json(plan), needs), now)
    return changes.run


def _needs_of(plan: Plan) -> Needs:
    """The job's tags, priority and databases. But each pipeline takes one slot, ends, and is tried once."""
    job = needs_of(plan)
    pipelines = tuple(PipelineNeeds(connections=each.connections) for each in job.pipelines[:_MOST_PIPELINES])
    return Needs(pipelines, job.tag_filter, job.priority)


def standing(store: Store, run_id: str, now: float) -> Standing:
    require(Need.SUBMIT, "a preview")
    found = why(store, _find(store, run_id).id, now)
    run = found.run
    parts = [] if run.state.is_live else previews.findings(store.database, run.id)
    warnings = [*filter(None, [run.notice]), *(warning for part in parts for warning in part["warnings"])]
    return Standing(run, explained(found, now), [sink for part in parts for sink in part["sinks"]], warnings)


def stop(store: Store, run_id: str, now: float) -> Run:
    run = _find(store, run_id)
    while True:  # Each turn that fails has lost to another decision about this run.
        view = store.runs.view(run.id)
        changes = runs.stop(view, StopKind.CANCEL, "stopped", now)
        if changes == Changes(view.run) or store.runs.apply(changes, now):
            return changes.run


def tidy(store: Store, now: float) -> None:
    """The leader's part: stops those that are overdue, and deletes old ones."""
    for run in previews.live(store.database):
        if run.stop_kind is None and now - run.created_at >= PREVIEW_SECONDS:
            with suppress(UnknownJob):
                _give_up(store, run.id, now)
    previews.expire(store.database, now - KEPT_SECONDS, _BATCH)


def _give_up(store: Store, run_id: str, now: float) -> None:
    """If the run changes meanwhile, the next look tries again."""
    waits = [wait.what for wait in why(store, run_id, now).waits if not wait.is_working]
    cause = ": ".join([f"the preview had not ended after {PREVIEW_SECONDS} s", *waits[:1]])
    error = QanatError(cause, fix="try again, or use `qanat preview`, which has no deadline")
    if (view := store.runs.view(run_id)).run.state.is_live:
        changes = runs.stop(replace(view, run=replace(view.run, error=str(error))), StopKind.CANCEL, "overdue", now)
        store.runs.apply(changes, now)


def _find(store: Store, run_id: str) -> Run:
    run = store.runs.get(run_id) if run_id.isascii() and run_id.isalnum() else None
    if run is None or run.kind is not RunKind.PREVIEW:
        raise UnknownJob("there is no such preview", fix=f"each is kept for {KEPT_SECONDS // 60} minutes: ask again")
    return run
