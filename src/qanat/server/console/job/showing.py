"""A job's page."""

from __future__ import annotations

from typing import Annotated, assert_never

from fastapi import APIRouter, Query, Response

from qanat.model.errors import UnknownJob
from qanat.model.records import Run, RunKind
from qanat.server.api.common import JobId, RunId
from qanat.server.console.job import tabs
from qanat.server.console.job.heading import Shown, Tab, heading
from qanat.server.console.job.with_log import Entry, ReadLog, Variables, show_with_log
from qanat.server.console.page import Page, ThePage
from qanat.service import answers
from qanat.service.logs.pages import PAGE_BYTES, Asked, read_page
from qanat.service.logs.scanning import Sieve
from qanat.service.logs.whole import WholeLog
from qanat.store.opening import Store

_FIRST_REJECT = "bad rows are set aside in"
"""How a task starts the line that it logs for each table's first."""

router = APIRouter()


@router.get("/jobs/{id}")
async def job(
    page: ThePage,
    job_id: JobId,
    run: RunId = None,
    tab: Tab = Tab.PROGRESS,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    q: str = "",
) -> Response:
    store = page.node.store
    if page.is_left_out:
        return Response(status_code=204)
    found = await page.desk.read(run_named, store, job_id, run)
    if found.kind is not RunKind.JOB:
        return page.redirect(page.url("runs", found.job_id))

    def load() -> tuple[Variables, ReadLog]:
        shown = Shown.of(store, found)
        top = heading(page, shown) | {"tab": tab, "offset": offset, "page_rows": tabs.ROWS, "q": q}
        has_reasons = tab is Tab.REJECTS and top["rejected"]
        return top | _body(page, shown, tab, offset, q), _reasons(page, found) if has_reasons else dict

    return await show_with_log(page, f"job_{tab}.html", load)


def run_named(store: Store, job_id: int, run_id: str | None) -> Run:
    """A job's, or a workflow's. A step stands for its workflow's run."""
    if run_id is not None:
        return answers.named_run(store, job_id, run_id)
    if store.runs.find_any(job_id) is None:
        raise UnknownJob(f"There is no job or run {job_id}.")
    return answers.logged_run(store, job_id)


def _body(page: Page, shown: Shown, tab: Tab, offset: int, search: str) -> dict[str, object]:
    match tab:
        case Tab.PROGRESS:
            return tabs.progress(shown, offset, search)
        case Tab.TIMELINE:
            return tabs.timeline(shown, offset)
        case Tab.CHECKPOINTS:
            return tabs.checkpoints(shown, offset)
        case Tab.REJECTS:
            return tabs.rejects(shown, offset)
        case Tab.TEXT:
            return {} if page.is_update else tabs.text(shown)
        case _:
            assert_never(tab)


def _reasons(page: Page, run: Run) -> ReadLog:
    log = WholeLog.of(page.node.store, page.node.home, run)
    asked = Asked(is_backward=False, sieve=Sieve.of(_FIRST_REJECT), most_lines=tabs.ROWS, most_bytes=PAGE_BYTES)

    def read() -> Variables:
        found = read_page(log, asked, page.metered)
        return {"reasons": list(map(Entry.of, found.lines)), "gaps": found.gaps, "reason_search": _FIRST_REJECT}

    return read
