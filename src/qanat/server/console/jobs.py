"""The list of jobs."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response

from qanat.model.errors import ConfigError
from qanat.model.quantities import DAY_SECONDS
from qanat.model.records import RunState
from qanat.server.console.page import Page, ThePage
from qanat.service.job_lists import search_jobs
from qanat.store.history import Among, Selection
from qanat.store.job_search import Place, Search

router = APIRouter()

_STATES = {
    "": "Any",
    "live": "Live",
    "pending": "Pending",
    "running": "Running",
    "ended": "Ended",
    "finished": "Finished",
    "failed": "Failed",
    "canceled": "Canceled",
    "savepoint_done": "Savepoint done",
}
_PERIODS = {
    "": ("Any time", None),
    "hour": ("The last hour", 3600),
    "day": ("The last day", DAY_SECONDS),
    "week": ("The last week", 7 * DAY_SECONDS),
}
_LOOKED_AT = 400
_LOOKED_AT_ON_REQUEST = 25_000
"""Such a page does not update by itself."""
_PLACE = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,20})?)_([\w -]{1,64})", re.ASCII)


@dataclass
class Asked:
    q: str = ""
    name: str = ""
    state: str = ""
    within: str = ""
    before: str = ""
    after: str = ""
    deep: bool = False

    def __post_init__(self) -> None:
        self.q, self.state = self.q.strip(), self.state.lower()

    @property
    def is_filtered(self) -> bool:
        return any((self.q, self.name, self.state, self.within, self.before))


@router.get("/jobs")
async def jobs(page: ThePage, asked: Annotated[Asked, Depends()]) -> Response:
    return await page.show("jobs.html", _load, page, asked, _search(asked, time.time()))


def _load(page: Page, asked: Asked, search: Search) -> dict[str, Any]:
    store, looked_at = page.node.store, _LOOKED_AT_ON_REQUEST if asked.deep else _LOOKED_AT
    results = search_jobs(store, search, looked_at, time.time())
    rest, is_counted = results.found.rest, not any((asked.q, asked.name, asked.within, asked.before))
    return {
        "asked": asked,
        "results": results,
        "rest": rest and f"{rest.at!r}_{rest.run_id}",
        "total": store.history.count(search.selection) if is_counted else None,
        "looked_at": looked_at,
        "states": _STATES,
        "periods": _PERIODS,
    }


def _search(asked: Asked, now: float) -> Search:
    for name, value, choices in (("state", asked.state, _STATES), ("within", asked.within, _PERIODS)):
        if value not in choices:
            raise ConfigError(f"{name} cannot be {value[:40]!r}", fix=f"use one of {', '.join(filter(None, choices))}")
    seconds = _PERIODS[asked.within][1]
    before = _place(asked.after) if asked.after else Place(_moment(asked.before), "") if asked.before else None
    return Search(_selection(asked.state), asked.q, asked.name, seconds and now - seconds, before)


def _selection(state: str) -> Selection:
    return Among(state or "all") if state in ("", "live", "ended") else RunState(state.upper())


def _place(text: str) -> Place:
    if not (found := _PLACE.fullmatch(text)):
        raise ConfigError("this link to a page of jobs is damaged", fix="start again from the list of jobs")
    return Place(float(found[1]), found[2])


def _moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise ConfigError(f"{text[:40]!r} is not a time", fix="write it as 2025-01-31T08:00") from None
