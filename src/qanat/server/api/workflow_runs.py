"""Routes for workflows' runs. What one waits for, and its log, are under /api/jobs/{id}."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from qanat.model.records import MAX_JOB_ID
from qanat.server.access.needs import needs
from qanat.server.api.bodies import Body
from qanat.server.api.common import JobId, failures, refusing
from qanat.server.api.workflows import Runs
from qanat.server.calling import TheDesk
from qanat.server.replies import Reply
from qanat.service.access.callers import Need
from qanat.service.workflows import shapes

_OPERATION = Body(shapes.OperationRequest)

router = APIRouter(prefix="/workflow-runs")


@router.get("", response_model=Runs, responses=failures(404))
async def list_workflow_runs(
    desk: TheDesk,
    workflow: str | None = None,
    project: str | None = None,
    backfill: Annotated[str | None, Query(pattern="^[0-9]{1,19}$")] = None,
    limit: Annotated[int, Query(ge=1, le=shapes.MOST_LISTED)] = 100,
    offset: Annotated[int, Query(ge=0, le=MAX_JOB_ID)] = 0,
) -> Reply:
    """Newest first; or all those of a backfill, in the order in which they run."""
    workflows, named = desk.node.workflows, None if workflow is None else shapes.Named(workflow, project)
    with refusing():
        if backfill:
            return Reply(Runs(runs=await desk.read(workflows.runs_of_backfill, backfill)))
        return Reply(Runs(runs=await desk.read(lambda: workflows.runs(named, limit, offset, project=project))))


@router.get("/{id}", response_model=shapes.WorkflowReport, responses=failures(404))
async def get_workflow_run(desk: TheDesk, run_id: JobId, steps: bool = True) -> Reply:
    """Its state, what it waits for, and its last events. Poll a large one with `steps=false`."""
    with refusing():
        return Reply(await desk.read(desk.node.workflows.report, run_id, steps))


@router.post(
    "/{id}/{operation}",
    response_model=shapes.WorkflowRun,
    responses=failures(404, 409),
    openapi_extra=_OPERATION.openapi,
)
@needs(Need.SUBMIT)
async def operate_on_workflow_run(desk: TheDesk, run_id: JobId, operation: shapes.Operation, request: Request) -> Reply:
    """Does not wait for running steps. Pause and stop leave an ended run as it is."""
    with refusing():
        asked = await _OPERATION.of(request, desk)
        return Reply(await desk.write(desk.node.workflows.operate, run_id, operation, asked))
