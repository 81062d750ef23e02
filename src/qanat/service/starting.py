"""Stores a new run, or makes an ended one live again. Accepted means stored."""

from __future__ import annotations

import json
import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from qanat.control import runs
from qanat.control.namesakes import failed_run_for, require_same_job, take_turn
from qanat.model import ids
from qanat.model.digests import digest
from qanat.model.errors import ConfigError, IdInUse, QueueFull, UnknownJob, WrongState
from qanat.model.masking import Masker
from qanat.model.needs import GROUP_TAG, Needs, Policy
from qanat.model.records import SERVERS, Papers, Run, RunState, RunView
from qanat.plan.env import with_defaults
from qanat.plan.model import Overlap, Plan
from qanat.plan.needs import needs_of, require_own_name
from qanat.plan.stored import plan_from_json, plan_to_json
from qanat.service.locating import located_in
from qanat.service.owners import end_abandoned_runs
from qanat.service.snapshots import with_earlier_requests
from qanat.service.status import find_run
from qanat.service.users_code import require_leave_for_code
from qanat.store.database import StoreUnavailable
from qanat.store.opening import Store


@dataclass(frozen=True)
class Submission:
    plan: Plan
    job_id: int | None = None
    is_resume: bool = False
    """Go on from the checkpoints of `job_id`, under this plan's settings."""
    idempotency_key: str | None = None
    has_client: bool = False
    """A client waits for the job and keeps a lease. Without that lease, the job is cancelled."""
    defaults: Policy = field(default_factory=Policy)

    @property
    def action(self) -> str:
        """In the audit log."""
        return "resume" if self.is_resume else "submit"

    @cached_property
    def papers(self) -> Papers:
        key = self.idempotency_key and digest(self.idempotency_key)
        plan, needs = plan_to_json(with_defaults(self.plan, self.defaults)), needs_of(self.plan)
        return Papers(plan, needs, key, self.has_client, needs_free_name=needs.refuses_overlap)

    @cached_property
    def fingerprint(self) -> str:
        """Without the defaults, since a retry may reach a server that has others."""
        return digest(json.dumps([plan_to_json(self.plan), self.job_id, self.is_resume, self.has_client]))


def submit(store: Store, submission: Submission, policy: Policy, now: float) -> Run:
    """To the servers' queue. A repetition of an earlier submission returns that one's run."""
    submission = replace(submission, plan=located_in(store, submission.plan), defaults=policy)
    if earlier := _repeated(store, submission):
        return earlier
    require_leave_for_code(submission.plan)
    if store.history.count(RunState.PENDING) >= policy.queue_limit:
        raise QueueFull(
            f"the queue is full: it holds {policy.queue_limit:,} jobs at most",
            fix="submit it again later, or raise the servers' queue limit",
        )
    if submission.papers.needs.minds_namesakes:
        end_abandoned_runs(store)
    try:
        if not submission.is_resume:
            return start(store, submission, SERVERS, now)
        if submission.job_id is None:
            raise ConfigError("a resume needs the id of the job", fix="`qanat jobs` lists the ids")
        run = find_run(store, submission.job_id)
        require_same_job(store, run, submission.plan)
        return revive(store, run, submission, SERVERS, now)
    except IdInUse:
        if earlier := _repeated(store, submission):  # The two ran side by side.
            return earlier
        raise


def stored_plan(store: Store, job_id: int) -> Plan:
    """For a resume that brings no job file."""
    return plan_from_json(store.runs.plan(find_run(store, job_id).id))


def start(store: Store, submission: Submission, owner: str, now: float) -> Run:
    """A new run, or under `job.resume_failed` a failed one."""
    require_own_name(submission.plan.settings)
    continued = _continued(store, submission, owner, now) if submission.plan.settings.resumes_failed_run else None
    return _after_its_turn(store, continued or _create(store, submission, owner, now), now)


def _continued(store: Store, submission: Submission, owner: str, now: float) -> Run | None:
    """Under the failed run's own id. Where that cannot be, the job is stored as new, and looks again at its turn."""
    settings = submission.plan.settings
    failed = failed_run_for(store, submission.plan).failed
    if not failed or submission.job_id not in (None, failed.job_id):
        return None
    with suppress(IdInUse, UnknownJob):
        view = replace(store.runs.view(failed.id), run=failed)
        papers = _papers_to_resume(store, view, submission, owner)
        # It must not wait, since a job before it in the line would no longer find this run to continue.
        papers = replace(papers, needs_free_name=settings.overlap is not Overlap.ALLOW)
        changes = runs.resume(view, papers.needs, owner, settings.name, submission.fingerprint, now)
        if store.runs.apply(changes := runs.continuing(failed, changes), now, papers=papers):
            return changes.run
    return None


def _after_its_turn(store: Store, run: Run, now: float) -> Run:
    """If that has come at once. A pass would do the same, but too late for the reply."""
    if run.held_since is None:
        return run
    with suppress(StoreUnavailable, UnknownJob):  # It is stored, and so accepted.
        if (view := store.runs.view(run.id)).run.held_since is not None:
            take_turn(store, view, None, now)
        run = store.runs.followed(run.job_id, run.id).run
    return run


def _create(store: Store, submission: Submission, owner: str, now: float) -> Run:
    plan, job_id, created_at = submission.plan, submission.job_id, now
    warnings = list(map(Masker(plan.secrets), plan.warnings)) if owner == SERVERS else []
    if job_id is None:
        job_id = next(ids.job_ids(now))
    elif previous := store.runs.find_any(job_id):
        # The id must name the new run, even if another server's clock is ahead of this one's.
        created_at = max(now, math.nextafter(previous.created_at, math.inf))
        if previous.state is RunState.SAVEPOINT_DONE and not plan.settings.resumes_failed_run:
            warnings.append("this id had a savepoint, which is given up: the job starts from the beginning")
    name, fingerprint = plan.settings.name, submission.fingerprint
    run = Run(ids.new_key(), job_id, name, RunState.PENDING, owner, created_at, fingerprint=fingerprint)
    changes = runs.begin(run, submission.papers.needs, [f"warning: {warning}" for warning in warnings], now)
    store.runs.create(changes, submission.papers, now)
    return changes.run


def revive(store: Store, run: Run, submission: Submission, owner: str, now: float) -> Run:
    """The same run, tasks and splits go on. A finished run stays so."""
    view = store.runs.view(run.id)
    if view.run.state is RunState.FINISHED:
        return view.run
    if view.run.continued_in:
        raise WrongState(f"job {run.job_id} cannot be resumed: {view.run.notice}", fix="resume that one instead")
    require_own_name(submission.plan.settings)
    papers = _papers_to_resume(store, view, submission, owner)
    changes = runs.resume(view, papers.needs, owner, submission.plan.settings.name, submission.fingerprint, now)
    if asked := submission.plan.settings.snapshots:
        changes = replace(changes, reasons=(*changes.reasons, f"a new snapshot is asked of {', '.join(asked)}"))
    if view.run.state.is_live or not store.runs.apply(changes, now, papers=papers):
        raise IdInUse(f"job {run.job_id} is still running", fix="it can be resumed once it has ended")
    return _after_its_turn(store, changes.run, now)


def _papers_to_resume(store: Store, view: RunView, submission: Submission, owner: str) -> Papers:
    papers = replace(submission, plan=with_earlier_requests(store, view.run, submission.plan)).papers
    if view.run.parent_id and owner == SERVERS:
        return replace(papers, needs=_of_a_step(papers.needs, view.needs))
    return papers


def _of_a_step(needs: Needs, stored: Needs) -> Needs:
    """A plan does not hold what its workflow gave the job."""
    group = {name: value for name, value in stored.tag_filter.items() if name == GROUP_TAG}
    needs = replace(needs, tag_filter=group | needs.tag_filter, priority=needs.priority or stored.priority)
    return replace(needs, seniority=stored.seniority, step_rank=stored.step_rank, channels=stored.channels)


def _repeated(store: Store, submission: Submission) -> Run | None:
    if (key := submission.papers.key) and (found := store.runs.find_by_key(key)):
        run, fingerprint = found
        if fingerprint != submission.fingerprint:
            raise ConfigError(
                f"this Idempotency-Key was used for another submission, of job {run.job_id}",
                fix="use a new key for each job, and the same one only to try again",
            )
        return run
    live = None if submission.job_id is None else store.runs.find(submission.job_id)
    # One that is being stopped will not do the work that is asked for.
    is_going = live and live.state.is_live and live.owner == SERVERS and live.stop_kind is None
    return live if live and is_going and store.runs.has_fingerprint(live, submission.fingerprint) else None
