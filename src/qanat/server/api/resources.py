"""Routes for what workflows refer to by name, and for the outbox."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from typing_extensions import TypedDict

from qanat.model.workflows import ResourceKind
from qanat.server.access.needs import needs
from qanat.server.api.bodies import Body
from qanat.server.api.common import failures, refusing
from qanat.server.calling import TheDesk
from qanat.server.replies import Reply
from qanat.service.access.callers import Need
from qanat.service.workflows.shapes import MOST_LISTED, AlertEntry, ResourceEntry

_ONE = "/resources/{kind}/{name:path}"
_SETTINGS = Body(dict[str, Any])

router = APIRouter()


class Resources(TypedDict):
    resources: list[ResourceEntry]


class Alerts(TypedDict):
    alerts: list[AlertEntry]


@router.get("/resources/{kind}", response_model=Resources, responses=failures())
async def list_resources(desk: TheDesk, kind: ResourceKind) -> Reply:
    """Without their secrets."""
    return Reply(Resources(resources=await desk.read(desk.node.workflows.resources, kind)))


@router.put(_ONE, response_model=ResourceEntry, responses=failures(403), openapi_extra=_SETTINGS.openapi)
@needs(Need.CODE)
async def set_resource(desk: TheDesk, kind: ResourceKind, name: str, request: Request) -> Reply:
    """Makes or replaces it. Steps that start afterwards see it."""
    with refusing():
        return Reply(await desk.write(desk.node.workflows.put_resource, kind, name, await _SETTINGS.of(request, desk)))


@router.delete(_ONE, response_model=ResourceEntry, responses=failures(403, 404))
@needs(Need.CODE)
async def delete_resource(desk: TheDesk, kind: ResourceKind, name: str) -> Reply:
    """Workflows that name it are left as they are."""
    with refusing():
        return Reply(await desk.write(desk.node.workflows.delete_resource, kind, name))


@router.get("/alerts", response_model=Alerts, responses=failures())
async def list_alerts(desk: TheDesk, limit: Annotated[int, Query(ge=1, le=MOST_LISTED)] = 100) -> Reply:
    """The outbox, newest first."""
    return Reply(Alerts(alerts=await desk.read(desk.node.workflows.alerts, limit)))
