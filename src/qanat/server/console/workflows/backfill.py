"""The runs of one backfill."""

from __future__ import annotations

from typing import Any

from fastapi import APIRouter, Response

from qanat.model.records import RunState
from qanat.server.api.common import JobId
from qanat.server.console.page import ThePage
from qanat.server.console.paging import Skip, part_of
from qanat.server.console.workflows.looks import LOOKS
from qanat.service.workflows import browsing
from qanat.store.opening import Store
from qanat.store.sealing import only_looking

_LISTED = 50

router = APIRouter()


@router.get("/backfills/{id}")
async def backfill_page(page: ThePage, backfill_id: JobId, state: RunState | None = None, skip: Skip = 0) -> Response:
    return await page.show("backfill.html", _load, page.node.store, backfill_id, state, skip)


@only_looking()
def _load(store: Store, backfill_id: int, state: RunState | None, skip: int) -> dict[str, Any]:
    backfill = browsing.backfill(store, backfill_id)
    part = part_of([run for run in backfill.runs if state in (None, run.state)], skip, _LISTED)
    return {
        "id": backfill_id,
        "backfill": backfill,
        "workflow": store.workflows.get(backfill.runs[0].workflow_id),
        "state": state,
        "part": part,
        "columns": browsing.columns(store, part.rows),
        "looks": LOOKS,
    }
