"""The routes that take jobs."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from pydantic import BeforeValidator, Field, model_validator
from pydantic_core import PydanticCustomError
from starlette.datastructures import UploadFile

from qanat.jobfile.limits import MAX_FILE_BYTES
from qanat.jobfile.reading import Format, read_job_text
from qanat.jobfile.tree import Document, to_plain
from qanat.model.errors import ConfigError, IdInUse, QanatError
from qanat.model.json import Json
from qanat.plan.env import MAX_PRIORITY, overridden
from qanat.plan.planner import plan_job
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
from qanat.server.seatunnel.shapes import Accepted
from qanat.service.access.callers import Need
from qanat.service.starting import Submission
from qanat.store.namesakes import NameInUse

router = APIRouter()

_PART = "config_file"
_TEXT_NAME = "job"
_NOT_SUPPORTED = {
    **dict.fromkeys(("restoreMode", "restoreSourceJobId"), "resume with the old jobId and isStartWithSavePoint=true"),
    "variables": "put the values in the job",
}
"""Ignoring these would copy rows again, or run another job than the one that was meant."""
_UPLOAD = {"type": "object", "required": [_PART], "properties": {_PART: {"type": "string", "format": "binary"}}}

IdempotencyKey = Annotated[
    str | None, Header(alias="Idempotency-Key", description="A repetition with the same key returns the first job.")
]


class Parameters(Arguments):
    job_id: JobId | None = None
    job_name: str | None = None
    is_start_with_save_point: bool = False
    priority: int | None = Field(None, ge=-MAX_PRIORITY, le=MAX_PRIORITY, description="Higher goes first.")

    @model_validator(mode="before")
    @classmethod
    def _refuse_later_keys(cls, given: Json) -> Json:
        for key, instead in _NOT_SUPPORTED.items():
            if isinstance(given, dict) and given.get(key) not in (None, "", "NONE"):
                raise PydanticCustomError("unsupported", f"{key} is not supported: {instead}")
        return given


class TextParameters(Parameters):
    format: Annotated[Format, BeforeValidator(str.lower)] = Format.JSON


@router.post("/submit-job", response_model=Accepted, openapi_extra=body_schema({}, "application/json", "text/plain"))
@needs(Need.SUBMIT)
async def submit_job(
    request: Request, desk: TheDesk, parameters: Annotated[TextParameters, Query()], key: IdempotencyKey = None
) -> Reply:
    """The body is the job. It is stored before the reply is sent."""
    body = await request.body()
    submission = await desk.compute(_of_bytes, body, parameters.format, _TEXT_NAME, parameters, key)
    return Reply(await _submit(desk, submission))


@router.post("/submit-job/upload", response_model=Accepted, openapi_extra=body_schema(_UPLOAD, "multipart/form-data"))
@needs(Need.SUBMIT)
async def upload_job(
    request: Request, desk: TheDesk, parameters: Annotated[Parameters, Query()], key: IdempotencyKey = None
) -> Reply:
    """The file's name decides its format: `.json` is JSON, `.sql` is SQL, and any other HOCON."""
    async with request.form(max_files=8, max_fields=32) as form:
        if not isinstance(part := form.get(_PART), UploadFile):
            raise Refusal(400, f"Send the job as a multipart file named {_PART}, as with: curl -F {_PART}=@job.conf")
        path, body = Path((part.filename or _TEXT_NAME).replace("\\", "/")), await part.read()
    submission = await desk.compute(_of_bytes, body, Format.of_file(path), path.name, parameters, key)
    return Reply(await _submit(desk, submission))


@router.post(
    "/submit-jobs",
    response_model=list[Accepted],
    openapi_extra=body_schema({"type": "array", "items": {"type": "object"}}),
)
@needs(Need.SUBMIT)
async def submit_jobs(request: Request, desk: TheDesk, key: IdempotencyKey = None) -> Reply:
    """JSON jobs, each with the query of `/submit-job` in `params`. None is stored unless all are valid."""
    body = await request.body()
    submissions = []
    for index, text in enumerate(await desk.compute(lambda: json_elements(body_text(body)))):
        with naming_element(index):
            # No header holds a line break, so these keys cannot meet one that a client chose.
            submissions.append(await desk.compute(_of_element, text, key and f"{key}\n{index}"))
    accepted: list[Accepted] = []
    try:
        for index, submission in enumerate(submissions):
            with naming_element(index):
                accepted.append(await _submit(desk, submission))
    except Refusal as refusal:
        ids = ", ".join(each["jobId"] for each in accepted) or "none"
        raise Refusal(refusal.status, f"{refusal.message}\n  accepted before it: {ids}", refusal.headers) from None
    return Reply(accepted)


def read_document(text: str, format: Format, name: str = _TEXT_NAME) -> Document:
    try:
        return read_job_text(text, {}, format=format, name=name)
    except ConfigError as error:
        # SeaTunnel has fixed words for a body that is not JSON. A file's own name and line say more.
        if format is Format.JSON and name == _TEXT_NAME and len(text) <= MAX_FILE_BYTES:
            json_value(text)
        raise Refusal.of(error, 500) from None


def _of_bytes(body: bytes, format: Format, name: str, parameters: Parameters, key: str | None) -> Submission:
    _require_id_to_resume(parameters)
    return _planned(read_document(body_text(body, name), format, name), parameters, key)


def _of_element(text: str, key: str | None) -> Submission:
    document = read_document(text, Format.JSON)
    written = document.root.get("params")
    given = {} if written is None else to_plain(written)
    parameters = validated(Parameters, given)
    _require_id_to_resume(parameters)
    return _planned(document, parameters, key)


def _require_id_to_resume(parameters: Parameters) -> None:
    if parameters.is_start_with_save_point and parameters.job_id is None:
        raise Refusal(400, "Please provide jobId when start with save point.")


def _planned(document: Document, parameters: Parameters, key: str | None) -> Submission:
    try:
        plan = overridden(plan_job(document), name=parameters.job_name, priority=parameters.priority)
    except QanatError as error:
        raise Refusal.of(error, 500) from None
    return Submission(plan, parameters.job_id, parameters.is_start_with_save_point, key or None)


async def _submit(desk: Desk, submission: Submission) -> Accepted:
    try:
        run = await desk.write(desk.node.submit, submission)
    except QanatError as error:
        if isinstance(error, IdInUse) and not (submission.is_resume or isinstance(error, NameInUse)):
            taken = f"The job id {submission.job_id} has already been submitted and is not starting with a savepoint."
            raise Refusal(500, taken) from None
        raise Refusal.of(error, 500) from None
    accepted: Accepted = {"jobId": str(run.job_id), "jobName": run.name}
    if run.notice:
        accepted["notice"] = run.notice
    return accepted
