"""What can be done to a run."""

from __future__ import annotations

import time
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from qanat.model.errors import ConfigError, WrongState
from qanat.model.records import StopKind
from qanat.server.access.needs import needs
from qanat.server.api.common import JobId
from qanat.server.console.page import Page, ThePage
from qanat.server.console.refusals import own_url
from qanat.server.console.workflows import forms
from qanat.service.access.callers import Need
from qanat.service.workflows.inspecting import inspect
from qanat.service.workflows.shapes import Operation, OperationRequest, WorkflowRun
from qanat.store.opening import Store

Next = Annotated[str, Query(alias="next")]

router = APIRouter(prefix="/runs/{id}")


@router.get("/rerun")
@needs(Need.SUBMIT)
async def rerun_form(page: ThePage, run_id: JobId, step: str = "", then: Next = "") -> Response:
    return await page.show("run_again.html", _load, page.node.store, run_id, step, then)


@router.post("/{operation}")
@needs(Need.SUBMIT)
async def operate_on_run(page: ThePage, run_id: JobId, operation: Operation, then: Next = "") -> Response:
    request = forms.operation_request(form := await page.form())
    if operation == "force-success" and not request.steps:
        raise ConfigError("no step is chosen", fix="go back, and tick those that are to count as succeeded")
    if seen_round := form.get("round"):
        await _require_round(page, run_id, seen_round)
    run = await page.desk.write(page.node.workflows.operate, run_id, operation, request)
    return page.redirect(own_url(page, then) if then else page.url("runs", run_id), _notice(run, operation, request))


async def _require_round(page: Page, run_id: int, seen: str) -> None:
    """A form that is sent again must not start another round once the one that it started has ended."""
    run = await page.desk.read(page.node.workflows.report, run_id, with_steps=False)
    if seen != str(run["round"]):
        cause = f"run {run_id} has gone again since this form was shown, so nothing more was done"
        raise WrongState(cause, fix=f"look at it as it is now: it is {run['state']}, in round {run['round']}")


def _notice(run: WorkflowRun, operation: Operation, request: OperationRequest) -> str:
    if operation in ("resume", "recover", "rerun"):
        return f"Run {run['id']} {'runs again' if operation == 'rerun' else 'goes on'}."
    if request.whole_backfill and run["backfill"]:
        return f"Backfill {run['backfill']} is stopped."
    if operation == "force-success":
        return "Those steps count as succeeded."
    if not run["state"].is_live:
        return f"Run {run['id']} is {run['state'].lower()}."
    if run["stop"] is StopKind.SAVEPOINT:
        return f"Run {run['id']} pauses once its running steps have ended."
    return f"Run {run['id']} stops once its steps have ended."


def _load(store: Store, run_id: int, step: str, then: str) -> dict[str, Any]:
    found = inspect(store, run_id, time.time())
    return {"run": found.run, "steps": list(found.at.definition.graph.numbers), "chosen": step, "next": then}
