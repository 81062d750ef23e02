"""The log of a job or of a workflow's run, a page at a time."""

from __future__ import annotations

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from qanat.model.records import Run, RunKind
from qanat.server.api.common import JobId
from qanat.server.console.job.heading import is_superseded, tabs_of
from qanat.server.console.job.showing import run_named
from qanat.server.console.job.with_log import Entry, ReadLog, Variables, show_with_log
from qanat.server.console.page import Page, ThePage
from qanat.service.logs.pages import PLACE, Asked, LogPage, place_of, place_text, read_around, read_page
from qanat.service.logs.scanning import Sieve
from qanat.service.logs.whole import WholeLog

_LEVELS = {"": (), "warning": ("WARNING", "ERROR", "CRITICAL"), "error": ("ERROR", "CRITICAL")}
_MOST_SEARCH_CHARACTERS = 1000

router = APIRouter()


class View(BaseModel):
    """Without a place, the tail."""

    run: str | None = Field(None, pattern="^[0-9a-f]{32}$")
    q: str = Field("", max_length=_MOST_SEARCH_CHARACTERS)
    level: Literal["", "warning", "error"] = ""
    step: str = Field("", max_length=_MOST_SEARCH_CHARACTERS)
    part: str | None = Field(None, pattern="^[0-9a-z]{6}$")
    before: str | None = Field(None, pattern=PLACE)
    after: str | None = Field(None, pattern=PLACE)
    around: str | None = Field(None, pattern=r"^[0-9a-z]{6}\.[0-9]{1,18}$")
    since: str | None = Field(None, pattern=PLACE)
    """Up to where a page that follows the tail has it already."""

    @property
    def is_tail(self) -> bool:
        return not (self.before or self.after or self.around)

    @property
    def is_sifted(self) -> bool:
        return bool(self.q or self.level or self.step)

    def asked(self) -> Asked:
        sieve = Sieve.of(self.q, _LEVELS[self.level], self.step)
        if self.after:
            return Asked(place_of(self.after), None, False, sieve, self.part)
        stop = place_of(self.before) if self.before else None
        return Asked(place_of(self.since or "0"), stop, True, sieve, self.part)


@router.get("/logs/{id}")
async def log(page: ThePage, job_id: JobId, view: Annotated[View, Query()]) -> Response:
    store = page.node.store

    def load() -> tuple[Variables, ReadLog]:
        run = run_named(store, job_id, view.run)
        superseded = is_superseded(store, run)
        variables = {
            "run": run,
            "view": view,
            "tabs": tabs_of(page, run, superseded) if run.kind is RunKind.JOB else None,
            "download": None if superseded else f"{page.desk.settings.context_path}/api/jobs/{run.job_id}/log",
            "most_characters": _MOST_SEARCH_CHARACTERS,
        }
        if page.is_update and view.since is None:  # The reader has scrolled up, and only the state is wanted.
            return variables, dict
        return variables, partial(_lines, page, run, view, WholeLog.of(store, page.node.home, run))

    return await show_with_log(page, "log.html", load)


def _lines(page: Page, run: Run, view: View, log: WholeLog) -> Variables:
    if view.around:
        [(part, offset)] = place_of(view.around).items()
        found = read_around(log, part, offset)
        view = View(run=view.run, part=part if found.is_partial else None)
    else:
        found = read_page(log, view.asked(), page.metered)
    url = partial(page.url, "logs", run.job_id, **view.model_dump(include={"run", "q", "level", "step", "part"}))
    earlier, later = found.bytes_before(found.start), found.size - found.bytes_before(found.stop)
    return {
        "found": found,
        "entries": list(map(Entry.of, found.lines)),
        "url": url,
        "start": place_text(found.start),
        "stop": place_text(found.stop),
        "earlier_bytes": earlier,
        "later_bytes": later,
        "skipped_bytes": _skipped(found, view),
    }


def _skipped(found: LogPage, view: View) -> int:
    """More than a page has been written since the last update."""
    return found.bytes_before(found.start) - found.bytes_before(place_of(view.since)) if view.since else 0
