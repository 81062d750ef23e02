"""The routes that stop jobs. They store the request, and do not wait for the end."""

from __future__ import annotations

from fastapi import APIRouter, Request

from qanat.model.errors import QanatError, UnknownJob
from qanat.model.records import StopKind
from qanat.server.access.needs import needs
from qanat.server.calling import Desk, TheDesk
from qanat.server.replies import Refusal, Reply
from qanat.server.seatunnel.arguments import (
    Arguments,
    JobId,
    body_schema,
    body_text,
    json_elements,
    json_value,
    naming_element,
    validated,
)
from qanat.server.seatunnel.shapes import JobReference, NumberedJobReference
from qanat.service.access.callers import Need

router = APIRouter()


class Stop(Arguments):
    job_id: JobId
    is_stop_with_save_point: bool = False
    force: bool = False

    @property
    def kind(self) -> StopKind:
        if self.force:
            return StopKind.FORCE
        return StopKind.SAVEPOINT if self.is_stop_with_save_point else StopKind.CANCEL


@router.post("/stop-job", response_model=JobReference, openapi_extra=body_schema(Stop.model_json_schema()))
@needs(Need.SUBMIT)
async def stop_job(request: Request, desk: TheDesk) -> Reply:
    """Cancelling a job that is unknown or has ended does nothing. Asking such a job for a savepoint fails."""
    body = await request.body()
    stop = await desk.compute(lambda: _read(body_text(body)))
    await _carry_out(desk, stop)
    return Reply(JobReference(jobId=str(stop.job_id)))


@router.post(
    "/stop-jobs",
    response_model=list[NumberedJobReference],
    openapi_extra=body_schema({"type": "array", "items": Stop.model_json_schema()}),
)
@needs(Need.SUBMIT)
async def stop_jobs(request: Request, desk: TheDesk) -> Reply:
    """In order, and none unless all are well formed."""
    stops = await desk.compute(_read_all, await request.body())
    for index, stop in enumerate(stops):
        with naming_element(index):
            await _carry_out(desk, stop)
    return Reply([NumberedJobReference(jobId=stop.job_id) for stop in stops])


def _read(text: str) -> Stop:
    given = json_value(text)
    if isinstance(given, dict) and given.get("jobId") in (None, ""):
        raise Refusal(400, "jobId cannot be empty.")
    return validated(Stop, given)


def _read_all(body: bytes) -> list[Stop]:
    return [_read(text) for text in json_elements(body_text(body))]


async def _carry_out(desk: Desk, stop: Stop) -> None:
    try:
        run = await desk.write(desk.node.stop, stop.job_id, stop.kind)
    except UnknownJob:
        run = None
    except QanatError as error:
        raise Refusal.of(error, 500) from None
    # A repeated request finds the savepoint that the first one asked for.
    is_saved = run is not None and (run.state.is_live or run.stop_kind is StopKind.SAVEPOINT)
    if stop.kind is StopKind.SAVEPOINT and not is_saved:
        raise Refusal(500, f"The job with id '{stop.job_id}' not running, save point failed")
