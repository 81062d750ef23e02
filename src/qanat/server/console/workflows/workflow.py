"""One workflow: its graph, its runs by steps and its schedule, and switching and deleting it."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from qanat.model.records import MAX_JOB_ID, MIN_JOB_ID
from qanat.server.access.needs import needs
from qanat.server.api.common import TheWorkflow
from qanat.server.console.drawing.graph import MOST_NODES, Drawing
from qanat.server.console.page import Page, ThePage
from qanat.server.console.paging import Skip, part_of
from qanat.server.console.workflows.looks import LOOKS, graph_of
from qanat.service.access.callers import Need
from qanat.service.workflows import browsing
from qanat.service.workflows.shapes import Named
from qanat.store.workflow_briefs import RunBrief
from qanat.workflows.definition import Definition

_RUNS = 20
_STEPS = 30
_TICKS = 5
_RECORDS = 5
"""Of versions, and of missed ticks."""

Before = Annotated[int | None, Query(ge=MIN_JOB_ID, le=MAX_JOB_ID)]

router = APIRouter(prefix="/workflow")


@router.get("")
async def workflow_page(page: ThePage, named: TheWorkflow, before: Before = None, skip: Skip = 0) -> Response:
    return await page.show("workflow.html", _load, page, named, before, skip)


@router.post("/switch")
@needs(Need.SUBMIT)
async def switch_workflow(
    page: ThePage, named: TheWorkflow, to: Literal["online", "offline"], schedule: bool = False
) -> Response:
    entry = await page.desk.write(page.node.workflows.switch, named, to == "online", schedule)
    state = ("on" if to == "online" else "off") if schedule else to
    notice = f"The {'schedule' if schedule else 'workflow'} is {state}." + " Runs that exist go on." * (to == "offline")
    return page.redirect(page.url("workflow", name=entry["name"], project=entry["project"]), notice)


@router.post("/delete")
@needs(Need.CODE)
async def delete_workflow(page: ThePage, named: TheWorkflow) -> Response:
    entry = await page.desk.write(page.node.workflows.delete, named)
    return page.redirect(page.url("workflows"), f"The workflow {entry['name']} is deleted.")


def _load(page: Page, named: Named, before: int | None, skip: int) -> dict[str, Any]:
    store = page.node.store
    workflow, definition = browsing.newest_version(store, named)
    runs = browsing.runs_of(store, workflow, before, _RUNS + 1)
    steps = part_of([step.name for step in definition.tasks], skip, _STEPS)
    columns = browsing.columns(store, runs[:_RUNS], steps.rows)
    latest = next((run for run in runs if run.started_at is not None), None)
    return {
        "workflow": workflow,
        "settings": definition.workflow,
        "drawing": _graph(page, definition, latest),
        "latest": latest,
        "steps": steps,
        "columns": columns,
        "states_in_grid": sorted({state for column in columns for _, state in column.cells.values()}),
        "before": before,
        "older": runs[_RUNS - 1].job_id if runs[_RUNS:] else None,
        "ticks": browsing.coming_ticks(workflow, definition, _TICKS),
        "versions": store.workflows.versions(workflow.id, _RECORDS),
        "missed": store.workflows.missed(workflow.id, _RECORDS),
        "looks": LOOKS,
    }


def _graph(page: Page, definition: Definition, run: RunBrief | None) -> Drawing | None:
    if run is None or len(definition.tasks) > MOST_NODES:
        return graph_of(definition, {})
    (column,) = browsing.columns(page.node.store, [run], list(definition.graph.numbers))
    url = page.url("runs", run.job_id)
    return graph_of(
        definition, {name: (state, f"{url}?step={n}#step-{n}") for name, (n, state) in column.cells.items()}
    )
