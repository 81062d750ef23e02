"""Routes that look at jobs."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import PlainTextResponse, Response
from typing_extensions import TypedDict

from qanat.model.records import MAX_JOB_ID
from qanat.server.api.common import JobId, RunId, failures, refusing
from qanat.server.calling import TheDesk
from qanat.server.logs import whole_log
from qanat.server.replies import Reply
from qanat.server.streaming import Streamed
from qanat.service import answers
from qanat.service.shapes import Explanation, Job, Report, Which

router = APIRouter(prefix="/jobs")


class Jobs(TypedDict):
    jobs: list[Job]


@router.get("", response_model=Jobs, responses=failures())
async def list_jobs(
    desk: TheDesk,
    which: Which = "all",
    limit: Annotated[int, Query(ge=1, le=MAX_JOB_ID)] = 100,
    offset: Annotated[int, Query(ge=0, le=MAX_JOB_ID)] = 0,
) -> Reply:
    """Newest first: ended jobs by their end, and the others by their submission."""
    pages = answers.listing(desk.node.store, which, limit, offset)
    found: list[Job] = []
    while (page := await desk.read(lambda: next(pages, None))) is not None:
        found += page
    return Reply(Jobs(jobs=found))


@router.get("/{id}", response_model=Report, responses=failures(404))
async def get_job(desk: TheDesk, job_id: JobId, run: RunId = None) -> Reply:
    """A job's state, counts and tasks, and its last events."""
    with refusing():
        return Reply(await desk.read(answers.report, desk.node.store, job_id, run))


@router.get("/{id}/why", response_model=Explanation, responses=failures(404))
async def explain_job(desk: TheDesk, job_id: JobId) -> Reply:
    """What a live job waits for, since when, and what happens next. For a failed one, the cause and the fix."""
    with refusing():
        return Reply(await desk.read(answers.explanation, desk.node.store, job_id))


@router.get("/{id}/log", response_class=PlainTextResponse, responses=failures(404))
async def get_job_log(desk: TheDesk, job_id: JobId) -> Response:
    """A job that never ran has its stored events for a log."""
    with refusing():
        run = await desk.read(answers.logged_run, desk.node.store, job_id)
    return Streamed(await whole_log(desk, run), media_type="text/plain")
