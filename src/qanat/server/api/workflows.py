"""Routes for workflows' definitions."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from typing_extensions import TypedDict

from qanat.server.access.needs import needs
from qanat.server.api.bodies import Body
from qanat.server.api.common import Key, TheWorkflow, failures, refusing
from qanat.server.calling import TheDesk
from qanat.server.replies import Reply
from qanat.service.access.callers import Need
from qanat.service.workflows import shapes
from qanat.service.workflows.portable import bundles_from_json

OnlySchedule = Annotated[bool, Query(alias="schedule", description="Switch only the schedule.")]


class Definitions(TypedDict):
    workflows: list[dict[str, Any]]


_DEFINITIONS, _START, _BACKFILL = Body(Definitions), Body(shapes.StartRequest), Body(shapes.BackfillRequest)

router = APIRouter(prefix="/workflows")


class Workflows(TypedDict):
    workflows: list[shapes.WorkflowEntry]


class Runs(TypedDict):
    runs: list[shapes.WorkflowRun]


@router.get("", response_model=Workflows, responses=failures())
async def list_workflows(desk: TheDesk, project: str | None = None) -> Reply:
    """By project and name."""
    with refusing():
        return Reply(Workflows(workflows=await desk.read(desk.node.workflows.listing, project)))


@router.post("", response_model=shapes.Applied, responses=failures(403), openapi_extra=_DEFINITIONS.openapi)
@needs(Need.CODE)
async def apply_workflows(desk: TheDesk, request: Request) -> Reply:
    """Stores all of them or none. Each has the keys of a workflow file, and `files`: names and contents in base64."""
    with refusing():
        bundles = await desk.compute(bundles_from_json, (await _DEFINITIONS.of(request, desk))["workflows"])
        return Reply(await desk.write(desk.node.workflows.apply, bundles))


@router.post(
    "/{name:path}/runs", response_model=shapes.WorkflowRun, responses=failures(404, 409), openapi_extra=_START.openapi
)
@needs(Need.SUBMIT)
async def start_workflow(desk: TheDesk, named: TheWorkflow, request: Request, key: Key = None) -> Reply:
    """Starts a run of the newest version."""
    with refusing():
        return Reply(await desk.write(desk.node.workflows.start, named, await _START.of(request, desk), key or None))


@router.post(
    "/{name:path}/backfills", response_model=Runs, responses=failures(404, 409), openapi_extra=_BACKFILL.openapi
)
@needs(Need.SUBMIT)
async def backfill_workflow(desk: TheDesk, named: TheWorkflow, request: Request, key: Key = None) -> Reply:
    """Stores a run for each tick between two times, both included, or for each of a list of times."""
    with refusing():
        asked = await _BACKFILL.of(request, desk)
        return Reply(Runs(runs=await desk.write(desk.node.workflows.backfill, named, asked, key or None)))


@router.post("/{name:path}/online", response_model=shapes.WorkflowEntry, responses=failures(404))
@needs(Need.SUBMIT)
async def put_workflow_online(desk: TheDesk, named: TheWorkflow, only_schedule: OnlySchedule = False) -> Reply:
    """Its schedule counts from now, and catches nothing up."""
    with refusing():
        return Reply(await desk.write(desk.node.workflows.switch, named, True, only_schedule))


@router.post("/{name:path}/offline", response_model=shapes.WorkflowEntry, responses=failures(404))
@needs(Need.SUBMIT)
async def take_workflow_offline(desk: TheDesk, named: TheWorkflow, only_schedule: OnlySchedule = False) -> Reply:
    """No new run is made. Those that exist go on."""
    with refusing():
        return Reply(await desk.write(desk.node.workflows.switch, named, False, only_schedule))


@router.get("/{name:path}", response_model=shapes.WorkflowDetails, responses=failures(404))
async def get_workflow(desk: TheDesk, named: TheWorkflow) -> Reply:
    """Its steps, versions, next tick and missed ticks."""
    with refusing():
        return Reply(await desk.read(desk.node.workflows.details, named))


@router.delete("/{name:path}", response_model=shapes.WorkflowEntry, responses=failures(403, 404, 409))
@needs(Need.CODE)
async def delete_workflow(desk: TheDesk, named: TheWorkflow) -> Reply:
    """With its versions and runs, all of which must have ended."""
    with refusing():
        return Reply(await desk.write(desk.node.workflows.delete, named))
