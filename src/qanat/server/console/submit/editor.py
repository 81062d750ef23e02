"""Checking, previewing and submitting what is typed. A script is sent only the findings, and none of the text."""

from __future__ import annotations

import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import astuple, dataclass, field, fields
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Query, Response

from qanat.jobfile.limits import MAX_FILE_BYTES
from qanat.jobfile.reading import Format
from qanat.model.errors import ConfigError, QanatError
from qanat.model.records import MAX_JOB_ID, MIN_JOB_ID
from qanat.model.workflows import ResourceKind
from qanat.server.access.needs import needs
from qanat.server.api.common import status_of
from qanat.server.console.page import Page, ThePage
from qanat.server.console.submit import remarks
from qanat.server.console.submit.examples import EXAMPLES
from qanat.server.console.submit.outline import Outline, outline_of
from qanat.server.replies import Refusal
from qanat.service import drafts
from qanat.service.access.callers import Need
from qanat.service.drafts import Draft, Review
from qanat.service.masked import masking_errors
from qanat.service.previewing.queued import Standing, standing
from qanat.service.starting import Submission

_MOST_WARNINGS = 30
_one_at_a_time = anyio.Lock()
"""Any reader's typing is checked, and must leave room for submissions."""

router = APIRouter(prefix="/submit")


@dataclass
class Sheet:
    """The form, and what has been found out about it."""

    draft: Draft
    key: str
    origin: int | None = None
    """The job that it began as."""
    refused: str = ""
    """What was asked for, if it was more than a check and has not happened."""
    error: remarks.Remark | None = None
    warnings: list[remarks.Remark] = field(default_factory=list)
    outline: Outline | None = None
    preview: Standing | None = None


@router.get("")
async def editor(
    page: ThePage, origin: Annotated[int | None, Query(alias="from", ge=MIN_JOB_ID, le=MAX_JOB_ID)] = None
) -> Response:
    draft = Draft(EXAMPLES[Format.HOCON])
    if origin is not None:
        draft = await page.desk.read(drafts.draft_of_job, page.node.store, origin)
    return await _checked(page, Sheet(draft, page.new_key(), origin))


@router.post("/check")
@needs(Need.READ, is_audited=False)
async def check(page: ThePage) -> Response:
    return await _checked(page, await _sent(page))


@router.post("/preview")
@needs(Need.SUBMIT)
async def preview(page: ThePage) -> Response:
    async def start(sheet: Sheet, review: Review) -> Response:
        run = await page.desk.write(page.node.preview, review.plan)
        sheet.preview = await page.desk.read(standing, page.node.store, run.id, time.time())
        return await _shown(page, sheet)

    return await _acting(page, start, "No preview was made")


@router.post("")
@needs(Need.SUBMIT)
async def submit(page: ThePage) -> Response:
    async def start(sheet: Sheet, review: Review) -> Response:
        # The same form with other text, after the browser's way back, is another job.
        key = json.dumps([sheet.key, *astuple(sheet.draft)])
        run = await page.desk.write(page.node.submit, Submission(review.plan, idempotency_key=key))
        response = page.redirect(page.url("jobs", run.job_id), f"Submitted as job {run.job_id}.")
        if page.is_fragment:
            response.status_code, response.headers["HX-Redirect"] = 200, response.headers["location"]
        return response

    return await _acting(page, start, "Not submitted")


async def _sent(page: Page) -> Sheet:
    form = await page.form()
    given = {each.name: form[each.name] for each in fields(Draft) if each.name in form}
    return Sheet(Draft(**{"text": ""} | given), form.get("key") or page.new_key())


async def _checked(page: Page, sheet: Sheet) -> Response:
    try:
        async with _one_at_a_time:
            await _review(page, sheet)
    except QanatError as error:
        sheet.error = remarks.of_error(error)
    return await _shown(page, sheet)


async def _acting(page: Page, act: Callable[[Sheet, Review], Awaitable[Response]], refused: str) -> Response:
    """A refusal keeps the text."""
    sheet = await _sent(page)
    try:
        review = await _review(page, sheet)
        with masking_errors(review.plan.secrets):
            return await act(sheet, review)
    except QanatError as error:
        sheet.error, sheet.refused = remarks.of_error(error), refused
        status = Refusal.of(error, status_of(error) if isinstance(error, ConfigError) else 400).status
        return await _shown(page, sheet, status)


async def _review(page: Page, sheet: Sheet) -> Review:
    def work() -> Review:
        review = drafts.review(sheet.draft, connections)
        sheet.warnings, sheet.outline = list(map(remarks.of_text, review.warnings)), outline_of(review)
        return review

    connections = await page.desk.read(page.node.store.resources.all, ResourceKind.CONNECTION)
    return await page.desk.compute(work)


async def _shown(page: Page, sheet: Sheet, status: int = 200) -> Response:
    variables: dict[str, Any] = {"examples": EXAMPLES, "most_bytes": MAX_FILE_BYTES, "most_warnings": _MOST_WARNINGS}
    template = "submit_findings.html" if page.is_fragment else "submit.html"
    return await anyio.to_thread.run_sync(page.render, template, variables | {"sheet": sheet}, status)
