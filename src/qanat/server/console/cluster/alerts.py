"""Alert channels, and the newest alerts."""

from __future__ import annotations

from typing import Any

from fastapi import APIRouter, Response

from qanat.model.workflows import ResourceKind
from qanat.server.console.page import ThePage
from qanat.server.console.paging import Skip, part_of
from qanat.service.workflows.interface import Workflows

_LISTED = 50

router = APIRouter()


@router.get("/alerts")
async def alerts_page(page: ThePage, skip: Skip = 0) -> Response:
    return await page.show("alerts.html", _load, page.node.workflows, skip)


def _load(workflows: Workflows, skip: int) -> dict[str, Any]:
    alerts = workflows.alerts(_LISTED + 1)
    channels = part_of(workflows.resources(ResourceKind.CHANNEL), skip, _LISTED)
    return {"channels": channels, "alerts": alerts[:_LISTED], "has_more": len(alerts) > _LISTED}
