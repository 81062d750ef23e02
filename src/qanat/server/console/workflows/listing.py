"""The list of workflows."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from qanat.server.console.page import ThePage
from qanat.server.console.paging import Skip
from qanat.server.console.workflows.looks import LOOKS
from qanat.service.workflows import browsing
from qanat.store.opening import Store
from qanat.store.workflow_briefs import projects

_LISTED = 30
_RUNS_EACH = 8
_MOST_PROJECTS = 500

Text = Annotated[str, Query(max_length=1000)]

router = APIRouter()


@router.get("/workflows")
async def workflows_page(page: ThePage, q: Text = "", project: Text = "", skip: Skip = 0) -> Response:
    return await page.show("workflows.html", _load, page.node.store, q.strip(), project, skip)


def _load(store: Store, text: str, project: str, skip: int) -> dict[str, Any]:
    found = browsing.listing(store, text, project, skip, _LISTED + 1, _RUNS_EACH)
    return {
        "workflows": found[:_LISTED],
        "q": text,
        "project": project,
        "projects": sorted({*projects(store.database, _MOST_PROJECTS), project} - {""}),
        "back": max(skip - _LISTED, 0) if skip else None,
        "on": skip + _LISTED if found[_LISTED:] else None,
        "looks": LOOKS,
    }
