"""Turns a client's order into a submission, and says what became of it."""

from __future__ import annotations

import time
from collections.abc import Sequence

from qanat.control.room import Lack
from qanat.model.errors import WrongState
from qanat.model.masking import Masker
from qanat.model.records import Run, RunState
from qanat.model.workflows import operation_to_go_on
from qanat.plan.env import overridden, with_snapshots
from qanat.plan.planner import plan_job
from qanat.service.answers import in_one_line, named_run
from qanat.service.shapes import Order, Receipt
from qanat.service.starting import Submission, stored_plan
from qanat.service.status import job_of
from qanat.service.why import why
from qanat.store.opening import Store


def planned(order: Order, key: str | None) -> Submission:
    plan = overridden(plan_job(order.document), name=order.name, priority=order.priority)
    return Submission(plan, order.job_id, order.is_resume, key, order.has_client)


def resumption(store: Store, job_id: int, key: str | None, snapshots: Sequence[str] = ()) -> Submission:
    """Under the plan that the job last ran with."""
    run = named_run(store, job_id)
    if run.state is not RunState.FINISHED and (parent := store.runs.parent_of(run)):
        operation = operation_to_go_on(parent.state)
        cause = f"job {job_id} is a step of run {parent.job_id}, whose pools and turn it must keep to"
        raise WrongState(cause, fix=f"once that has ended: qanat workflow {operation} {parent.job_id}")
    return Submission(with_snapshots(stored_plan(store, job_id), snapshots), job_id, True, key)


def hindrances(store: Store, run: Run) -> list[str]:
    """Waits that will not end by themselves."""
    return [
        in_one_line(wait) for wait in why(store, run.id, time.time()).waits if not wait.tasks or wait.lack is Lack.TAGS
    ]


def accepted(submission: Submission, run: Run) -> Receipt:
    plan = submission.plan
    warnings = [*plan.warnings, run.notice] if run.notice else plan.warnings
    return {**job_of(run, time.time()), "warnings": list(map(Masker(plan.secrets), warnings))}
