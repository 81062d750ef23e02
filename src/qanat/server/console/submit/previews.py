"""How a preview stands. It shows users' rows, so it is only for those who could have asked for it."""

from __future__ import annotations

import time

from fastapi import APIRouter, Response

from qanat.server.access.needs import needs
from qanat.server.console.page import Page, ThePage
from qanat.service.access.callers import Need
from qanat.service.previewing.queued import standing

router = APIRouter(prefix="/previews")


@router.get("/{run_id}")
@needs(Need.SUBMIT)
async def show(page: ThePage, run_id: str) -> Response:
    return await _shown(page, run_id)


@router.post("/{run_id}/stop")
@needs(Need.SUBMIT)
async def stop(page: ThePage, run_id: str) -> Response:
    await page.desk.write(page.node.stop_preview, run_id)
    return await _shown(page, run_id) if page.is_fragment else page.redirect(page.url("previews", run_id))


async def _shown(page: Page, run_id: str) -> Response:
    return await page.show("preview.html", lambda: {"preview": standing(page.node.store, run_id, time.time())})
