"""Stopping, resuming and repeating a job. Each names the run that its page showed, since an id may be reused."""

from __future__ import annotations

from fastapi import APIRouter, Response

from qanat.model.errors import ConfigError, WrongState
from qanat.model.records import Run, RunState, StopKind
from qanat.plan.env import with_snapshots
from qanat.plan.stored import plan_from_json
from qanat.server.access.needs import needs
from qanat.server.api.common import JobId, RunId
from qanat.server.console.job.heading import is_superseded
from qanat.server.console.login import Next
from qanat.server.console.page import Page, ThePage
from qanat.server.console.refusals import own_url
from qanat.service import answers, orders
from qanat.service.access.callers import Need
from qanat.service.starting import Submission
from qanat.store.opening import Store

router = APIRouter(prefix="/jobs/{id}")


@router.post("/stop")
@needs(Need.SUBMIT)
async def stop(page: ThePage, job_id: JobId, run: RunId = None, then: Next = "") -> Response:
    kind = (await page.form()).get("kind", StopKind.CANCEL)
    if kind not in list(StopKind):
        raise ConfigError("there is no such kind of stop", at="kind", fix=f"give one of {', '.join(StopKind)}")
    named = await page.desk.write(answers.named_run, page.node.store, job_id, run)
    if not named.state.is_live:
        return _back(page, then, job_id, f"Job {job_id} had already ended.", run)
    stopped = await page.desk.write(page.node.stop, job_id, StopKind(kind))
    return _back(page, then, job_id, f"Job {job_id} {'is stopping' if stopped.state.is_live else 'has stopped'}.")


@router.post("/resume")
@needs(Need.SUBMIT)
async def resume(page: ThePage, job_id: JobId, run: RunId = None, then: Next = "") -> Response:
    lines = (await page.form()).get("snapshot", "").split("\n")
    snapshots = [line.strip() for line in lines if line.strip()]
    submission = await page.desk.write(_resumption, page.node.store, job_id, run, snapshots)
    resumed = await page.desk.write(page.node.submit, submission)
    outcome = "had already finished" if resumed.state is RunState.FINISHED else "is resumed"
    return _back(page, then, resumed.job_id, f"Job {job_id} {outcome}.")


@router.post("/again")
@needs(Need.SUBMIT)
async def again(page: ThePage, job_id: JobId, run: RunId = None, then: Next = "") -> Response:
    key = (await page.form()).get("key") or None
    submission = await page.desk.write(_repetition, page.node.store, job_id, run, key)
    new = await page.desk.write(page.node.submit, submission)
    return _back(page, then, new.job_id, f"Submitted as job {new.job_id}. {new.notice or ''}".rstrip())


def _resumption(store: Store, job_id: int, run_id: str | None, snapshots: list[str]) -> Submission:
    if is_superseded(store, answers.named_run(store, job_id, run_id)):
        cause = f"the id {job_id} has since been given to another job, so this one cannot be resumed"
        raise WrongState(cause, fix="open that id's page again, to see the newer job")
    return orders.resumption(store, job_id, None, snapshots)


def _repetition(store: Store, job_id: int, run_id: str | None, key: str | None) -> Submission:
    run = answers.named_run(store, job_id, run_id)
    _refuse_a_step(store, run)
    plan = with_snapshots(plan_from_json(store.runs.plan(run.id)), ())
    return Submission(plan, idempotency_key=key and f"again {run.id} {key}")


def _refuse_a_step(store: Store, run: Run) -> None:
    if parent := store.runs.parent_of(run):
        cause = f"job {run.job_id} is a step of run {parent.job_id}, whose pools and turn it must keep to"
        raise WrongState(cause, fix="run the step again from that run's page")


def _back(page: Page, then: str, job_id: int, notice: str, run_id: str | None = None) -> Response:
    return page.redirect(own_url(page, then) if then else page.url("jobs", job_id, run=run_id), notice)
