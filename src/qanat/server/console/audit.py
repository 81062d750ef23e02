"""The audit log, and the tokens."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from qanat.model.records import MAX_JOB_ID
from qanat.server.access.needs import needs
from qanat.server.console.page import ThePage
from qanat.service.access.callers import Need

_PAGE_SIZE = 50

router = APIRouter()


@router.get("/audit")
@needs(Need.ADMIN)
async def audit(
    page: ThePage, who: str = "", before: Annotated[int | None, Query(ge=0, le=MAX_JOB_ID)] = None
) -> Response:
    def load() -> dict[str, Any]:
        entries = page.node.administration.audit(_PAGE_SIZE + 1, before, who.strip() or None)
        older = entries[_PAGE_SIZE - 1]["number"] if len(entries) > _PAGE_SIZE else None
        return {"entries": entries[:_PAGE_SIZE], "who": who, "before": before, "older": older}

    return await page.show("audit.html", load)


@router.get("/tokens")
@needs(Need.ADMIN)
async def tokens(page: ThePage) -> Response:
    return await page.show("tokens.html", lambda: {"tokens": page.node.administration.tokens()[::-1]})
