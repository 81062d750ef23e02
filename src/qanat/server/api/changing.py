"""Routes that submit, resume and stop jobs."""

import time
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request

from qanat.model.records import StopKind
from qanat.server.access.needs import needs
from qanat.server.api.bodies import Body, OrderBody, order_of
from qanat.server.api.common import INTERNAL, JobId, Key, RunId, failures, refusing
from qanat.server.calling import Desk, TheDesk
from qanat.server.replies import Reply
from qanat.service import answers, orders
from qanat.service.access.callers import Need
from qanat.service.shapes import Job, Receipt
from qanat.service.starting import Submission
from qanat.service.status import job_of
from qanat.store.database import StoreUnavailable

_ORDER = Body(OrderBody)

router = APIRouter(prefix="/jobs")


@router.post("", response_model=Receipt, responses=failures(404, 409, 429), openapi_extra=_ORDER.openapi | INTERNAL)
@needs(Need.SUBMIT)
async def submit_job(desk: TheDesk, request: Request, key: Key = None) -> Reply:
    """Internal, and may change in any release. Takes a job that `qanat submit` has read.

    To send a job's text, use /submit-job.
    """
    with refusing():
        body = await _ORDER.of(request, desk)
        submission = await desk.compute(lambda: orders.planned(order_of(body), key or None))
        return await _accept(desk, submission)


@router.post("/{id}/resume", response_model=Receipt, responses=failures(404, 409, 429))
@needs(Need.SUBMIT)
async def resume_job(
    desk: TheDesk, job_id: JobId, key: Key = None, snapshot: Annotated[list[str] | None, Query()] = None
) -> Reply:
    """Goes on from an ended job's checkpoints. A finished job stays as it is.

    Each `snapshot` is a glob of the CDC tables whose targets are to be emptied and copied again.
    """
    with refusing():
        submission = await desk.write(orders.resumption, desk.node.store, job_id, key or None, snapshot or ())
        return await _accept(desk, submission)


@router.post("/{id}/stop", response_model=Job, responses=failures(404))
@needs(Need.SUBMIT)
async def stop_job(desk: TheDesk, job_id: JobId, kind: StopKind = StopKind.CANCEL, run: RunId = None) -> Reply:
    """Does not wait for running tasks. An ended job stays as it is."""
    with refusing():
        named = await desk.write(answers.named_run, desk.node.store, job_id, run)
        stopped = await desk.write(desk.node.stop, job_id, kind) if named.state.is_live else named
        return Reply(job_of(stopped, time.time()))


@router.post("/{id}/lease", response_model=Job, responses=failures(404), openapi_extra=INTERNAL)
@needs(Need.SUBMIT, is_audited=False)
async def renew_lease(desk: TheDesk, job_id: JobId, run: Annotated[str, Query(pattern="^[0-9a-f]{32}$")]) -> Reply:
    """Internal, and may change in any release. A job submitted with `lease` is cancelled after 15 s without it."""
    store = desk.node.store
    with refusing():
        named = await desk.write(answers.named_run, store, job_id, run)
        await desk.write(store.clients.renew, named.id, time.time())
        return Reply(job_of(named, time.time()))


async def _accept(desk: Desk, submission: Submission) -> Reply:
    run = await desk.write(desk.node.submit, submission)
    receipt = orders.accepted(submission, run)
    if submission.plan.settings.tag_filter:
        with suppress(StoreUnavailable):
            receipt["warnings"] += await desk.read(orders.hindrances, desk.node.store, run)
    return Reply(receipt)
