"""What our routes share: how a job or a workflow is named, and which status each refusal has."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import Depends, Header, Path, Query

from qanat.model.errors import ConfigError, IdInUse, UnknownJob, WrongState
from qanat.model.records import MAX_JOB_ID, MIN_JOB_ID
from qanat.server.replies import Refusal
from qanat.server.seatunnel.shapes import Failure
from qanat.service.workflows.shapes import Named

JobId = Annotated[int, Path(alias="id", ge=MIN_JOB_ID, le=MAX_JOB_ID)]
RunId = Annotated[
    str | None,
    Query(pattern="^[0-9a-f]{32}$", description="A job's `run`, to mean that one even if its id has been reused."),
]
Key = Annotated[
    str | None,
    Header(alias="Idempotency-Key", description="A request that repeats a key returns the first one's run."),
]


def _named(name: str, project: Annotated[str | None, Query(description="If several have the name.")] = None) -> Named:
    return Named(name, project)


TheWorkflow = Annotated[Named, Depends(_named)]

INTERNAL = {"x-internal": True}
"""Marks a route in OpenAPI as only for Qanat's own commands, and so not kept compatible."""

_MEANINGS = {
    400: "The request or the job is wrong.",
    403: "The caller's role does not allow this.",
    404: "There is no such job, run or name.",
    409: "Another job is live under this id, or the state of the run or workflow does not allow this.",
    429: "The queue is full.",
    503: "The store does not answer.",
    "4XX": "Any other refusal.",
}


def failures(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For OpenAPI. With 4XX named, FastAPI leaves out its own 422, which this server never sends."""
    named: tuple[int | str, ...] = (400, *statuses, 503, "4XX")
    return {status: {"model": Failure, "description": _MEANINGS[status]} for status in named}


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise Refusal.of(error, status_of(error)) from None


def status_of(error: ConfigError) -> int:
    return 404 if isinstance(error, UnknownJob) else 409 if isinstance(error, IdInUse | WrongState) else 400
