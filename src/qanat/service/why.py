"""`qanat why`: what an unfinished job waits for, or why an ended one ended."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from qanat.control.explaining import Scene, Wait, for_a_leader, waits_of
from qanat.control.leases import SUSPECT_SECONDS
from qanat.control.room import Room
from qanat.model.needs import UNCAPPED
from qanat.model.records import SERVERS, Run, RunKind, RunState, RunView
from qanat.model.workflows import operation_to_go_on
from qanat.plan.stored import plan_from_json
from qanat.service import owners
from qanat.store.database import LEASE_SECONDS
from qanat.store.namesakes import blocker_of
from qanat.store.occupants import names_of_jobs
from qanat.store.opening import Store

_FIX = "  fix: "
_NAMED = 10


@dataclass(frozen=True)
class Why:
    run: Run
    waits: tuple[Wait, ...] = ()
    cause: str | None = None
    fix: str | None = None
    """Both for a job that ended without finishing."""


def why(store: Store, run_id: str, now: float) -> Why:
    """Of any run but a live workflow's."""
    view = store.runs.view(run_id)
    run = view.run
    if not run.state.is_live:
        return _of_ended(run, store.runs.parent_of(run))
    scene = scene_of(store, now, run.owner)
    return Why(run, (*for_a_leader(run, scene), *job_waits(store, view, scene)))


def job_waits(store: Store, view: RunView, scene: Scene) -> list[Wait]:
    run = view.run
    scene = replace(scene, runs_ahead=store.queue.count_ahead(run, run.turn) if run.turn else 0)
    if run.kind is RunKind.JOB:
        stall_seconds = plan_from_json(store.runs.outline(run.id)).settings.stall_timeout_seconds
        scene = replace(scene, client_heard_at=store.clients.last_heard(run.id), stall_seconds=stall_seconds)
    return waits_of(view, replace(scene, blocker=blocker_of(store.database, run)))


def names_of_holders(store: Store, waits: Sequence[Wait]) -> dict[str, str]:
    """By job id, for the first few of each wait."""
    ids = list({job_id for wait in waits[:_NAMED] for job_id in wait.blocking_job_ids[:_NAMED]})
    return {str(job_id): name for job_id, name in names_of_jobs(store.database, ids).items()} if ids else {}


def scene_of(store: Store, now: float, owner: str = SERVERS) -> Scene:
    """The workers and what they hold, as the leader's next pass will see them. Ages are by this machine's clock."""
    lead, survey = store.leader.read(), store.queue.survey(owner, now, 0)
    silent = {each.id for each in survey.workers if now - each.heard_at >= SUSPECT_SECONDS or owners.has_died(each)}
    policy = lead.policy if owner == SERVERS else UNCAPPED
    has_leader = lead.worker is not None and lead.worker not in silent and now - lead.heard_at < LEASE_SECONDS
    room = Room(survey.workers, silent, survey.holds, policy, now)
    return Scene(room, survey.job_ids, has_leader, lead.heard_at or None, now, lead.began_at)


def _of_ended(run: Run, parent: Run | None) -> Why:
    resume = f"`qanat resume {run.job_id}` goes on from its checkpoints"
    if run.kind is RunKind.PREVIEW:
        resume = "ask for the preview again"
    elif run.kind is not RunKind.JOB or run.parent_id:
        operation = operation_to_go_on(run.state)
        which = parent.job_id if parent else run.job_id
        resume = f"`qanat workflow {operation} {which}` goes on with the steps that have not succeeded"
    if run.continued_in:
        return Why(run, cause=run.error or f"it was {run.stop_reason}", fix=f"nothing is left to do: {run.notice}")
    if run.state is RunState.FINISHED:
        return Why(run)
    if run.error is None:
        return Why(run, cause=f"it was {run.stop_reason or 'stopped'}", fix=resume)
    lines = run.error.split("\n")
    cause = "\n".join(line for line in lines if not line.startswith(_FIX))
    fix = "\n".join(dict.fromkeys(line.removeprefix(_FIX) for line in lines if line.startswith(_FIX)))
    return Why(run, cause=cause, fix=fix or f"mend that (`qanat logs {run.job_id}` has more); then {resume}")
