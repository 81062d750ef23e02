"""Starting a run or a backfill. These forms do not update, so each keeps the key that it came with."""

from __future__ import annotations

from typing import Any

from fastapi import APIRouter, Response

from qanat.model.quantities import counted
from qanat.server.access.needs import needs
from qanat.server.api.common import TheWorkflow
from qanat.server.console.page import ThePage
from qanat.server.console.workflows import forms
from qanat.service.access.callers import Need
from qanat.service.workflows import browsing
from qanat.service.workflows.backfills import MAX_RUNS
from qanat.service.workflows.shapes import Named
from qanat.store.opening import Store
from qanat.workflows.definition import OnFailure
from qanat.workflows.fields import Priority

router = APIRouter(prefix="/workflow")


@router.get("/run")
@needs(Need.SUBMIT)
async def run_form(page: ThePage, named: TheWorkflow) -> Response:
    return await page.show("workflow_start.html", _load, page.node.store, named, is_backfill=False)


@router.post("/run")
@needs(Need.SUBMIT)
async def start_run(page: ThePage, named: TheWorkflow) -> Response:
    request = forms.start_request(form := await page.form())
    run = await page.desk.write(page.node.workflows.start, named, request, forms.key_of(form, named, request))
    return page.redirect(page.url("runs", run["id"]), f"Run {run['id']} is started.")


@router.get("/backfill")
@needs(Need.SUBMIT)
async def backfill_form(page: ThePage, named: TheWorkflow) -> Response:
    return await page.show("workflow_start.html", _load, page.node.store, named, is_backfill=True)


@router.post("/backfill")
@needs(Need.SUBMIT)
async def start_backfill(page: ThePage, named: TheWorkflow) -> Response:
    request = forms.backfill_request(form := await page.form())
    runs = await page.desk.write(page.node.workflows.backfill, named, request, forms.key_of(form, named, request))
    notice = f"A backfill of {counted(len(runs), 'run')} is started."
    return page.redirect(page.url("backfills", runs[0]["backfill"]), notice)


def _load(store: Store, named: Named, *, is_backfill: bool) -> dict[str, Any]:
    workflow, definition = browsing.newest_version(store, named)
    return {
        "workflow": workflow,
        "settings": definition.workflow,
        "steps": list(definition.graph.numbers),
        "is_backfill": is_backfill,
        "most_runs": MAX_RUNS,
        "priorities": list(Priority),
        "strategies": list(OnFailure),
    }
