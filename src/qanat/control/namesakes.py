"""When a held job's turn has come, and what it then does. `store/namesakes.py` keeps the lines."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from qanat.control import runs
from qanat.control.leases import Silences
from qanat.model.errors import ConfigError, UnknownJob
from qanat.model.records import Changes, Mandate, Papers, Run, RunState, RunView, TaskState, Worker
from qanat.plan.env import with_snapshots
from qanat.plan.model import Plan
from qanat.plan.resuming import require_resumable
from qanat.plan.stored import plan_from_json, plan_to_json
from qanat.store.database import LEASE_SECONDS
from qanat.store.namesakes import NameInUse, blocker_of, earlier_runs
from qanat.store.opening import Store

_RUNS_LOOKED_AT = 100
"""How far back a job looks for its own failed run, past namesakes that are other jobs."""


@dataclass(frozen=True)
class Finding:
    failed: Run | None = None
    """The run to continue."""
    warning: str | None = None


def failed_run_for(store: Store, plan: Plan) -> Finding:
    """The newest run that this job could have been decides: if that one finished, nothing is left to continue."""
    earlier, warning = earlier_runs(store.database, plan.settings.name, _RUNS_LOOKED_AT), None
    while earlier and earlier[-1].state is RunState.FINISHED:  # Mostly all, and then no plan is read.
        earlier.pop()
    for run in earlier:
        has_finished = run.state is RunState.FINISHED
        try:
            require_same_job(store, run, plan)
            if not has_finished:
                _require_its_cursors(store, run, plan)
        except UnknownJob:
            continue
        except ConfigError as refusal:
            if run is earlier[0] and not has_finished:
                warning = f"job {run.job_id} ended as {run.state}, but this one starts afresh: {refusal.cause}"
        else:
            return Finding(warning=warning) if has_finished else Finding(run)
    return Finding(warning=warning)


def require_same_job(store: Store, run: Run, plan: Plan) -> None:
    require_resumable(plan_from_json(store.runs.plan(run.id)), plan, store.runs.prepared(run.id).keys())


def _require_its_cursors(store: Store, run: Run, plan: Plan) -> None:
    """Without them, each try to continue it would fail."""
    view = store.runs.view(run.id)
    unfinished = {task.pipeline for task in view.tasks if task.state is not TaskState.DONE}
    for number in (number for number in unfinished if view.share_counts[number] is not None):
        for source in plan.pipeline(number).sources:
            if source.cursor_name and store.cursors.get(source.cursor_name).run_id != run.id:
                raise ConfigError(f"the cursors {source.cursor_name!r} have been reset, or used by a later job")


def take_turn(store: Store, view: RunView, term: int | None, now: float) -> Changes | None:
    """Stores what follows for a held job. None if it must wait, or something has changed meanwhile."""
    run, needs = view.run, view.needs
    # Any other job that refuses was refused when it was submitted. A step fails instead, and may be tried again.
    is_refusable = needs.refuses_overlap and run.parent_id is not None
    if (needs.waits_for_name or is_refusable) and (blocker := blocker_of(store.database, run)):
        if not is_refusable:
            return None
        changes = runs.abandon(view, str(NameInUse(blocker)), now)
    elif needs.resumes_failed_run and run.parent_id is None and not view.has_prepared:
        plan = plan_from_json(store.runs.plan(run.id))
        if (finding := failed_run_for(store, plan)).failed:
            return _take_over(store, view, plan, finding.failed, term, now)
        changes = runs.release(view, finding.warning, now)
    else:
        changes = runs.release(view, None, now)
    return changes if store.runs.apply(changes, now, term=term) else None


def _take_over(store: Store, heir: RunView, plan: Plan, failed: Run, term: int | None, now: float) -> Changes | None:
    asked_before = plan_from_json(store.runs.plan(failed.id)).settings.snapshots
    papers = Papers(plan_to_json(with_snapshots(plan, asked_before)), heir.needs)
    changes, record = runs.take_over(heir, replace(store.runs.view(failed.id), run=failed), now)
    return changes if store.runs.exchange(changes, papers, record, now, term) else None


class Lookout:
    """Ends the job of a killed command while others wait for it. Only a lease can show that on another machine."""

    def __init__(self, store: Store, mandate: Mandate, has_died: Callable[[Worker], bool]) -> None:
        self._store = store
        self._mandate = mandate
        self._has_died = has_died
        self.silences: Silences[str] = Silences()

    def look(self, blocker_ids: Iterable[str], own_host: str, now: float, monotonic: float) -> None:
        """The blockers are those that other commands run."""
        blockers = [run for run in map(self._store.runs.get, blocker_ids) if run]
        owners = {run.owner: self._store.workers.find(run.owner) for run in blockers}
        remote = {each.id: each.heard_at for each in owners.values() if each and each.host != own_host}
        silences = self.silences.observe(remote, monotonic)
        for run in blockers:
            if (owner := owners[run.owner]) is None or self._has_died(owner):
                self._abandon(run, runs.orphaned(run, owner, "ended before the job did"), now)
            elif silences.get(owner.id, 0) >= LEASE_SECONDS:
                self._abandon(run, runs.orphaned(run, owner, "stopped answering"), now)

    def _abandon(self, run: Run, cause: str, now: float) -> None:
        if (view := self._store.runs.view(run.id)).run.state.is_live and view.run.owner == run.owner:
            self._store.runs.apply(runs.abandon(view, cause, now), now, term=self._mandate.term)
