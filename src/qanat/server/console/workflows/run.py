"""One run of a workflow."""

from __future__ import annotations

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from fastapi import APIRouter, Response

from qanat.model.workflows import StepState
from qanat.server.api.common import JobId
from qanat.server.console.drawing.gantt import chart
from qanat.server.console.page import Page, ThePage
from qanat.server.console.paging import Skip, part_of
from qanat.server.console.workflows.looks import LOOKS, graph_of
from qanat.service.shapes import epoch_seconds
from qanat.service.workflows.inspecting import Inspection, inspect
from qanat.service.workflows.shapes import StepReport

_STEPS = 50
_MOST_FORCEABLE = 50
_ROUNDING_SECONDS = 0.001
"""Reports give times to the millisecond."""

router = APIRouter()


@router.get("/runs/{id}")
async def run_page(
    page: ThePage, run_id: JobId, state: StepState | None = None, skip: Skip = 0, step: Skip = 0
) -> Response:
    """`step` is a number, and asks for the page that lists it."""
    return await page.show("run.html", _load, page, run_id, state, skip, step)


def _load(page: Page, run_id: int, state: StepState | None, skip: int, step: int) -> dict[str, Any]:
    found = inspect(page.node.store, run_id, time.time())
    definition, states, url = found.at.definition, found.states, page.url("runs", run_id)
    numbers = [number for number, its in states.items() if state in (None, its)]
    part = part_of(numbers, skip or bisect_left(numbers, step), _STEPS)
    steps = found.steps(part.rows)

    def link(number: int) -> str:
        return f"#step-{number}" if number in steps else f"{url}?step={number}#step-{number}"

    failed = [number for number, its in states.items() if its in (StepState.FAILED, StepState.STOPPED)]
    return {
        "found": found,
        "run": found.run,
        "drawing": graph_of(definition, {name: (states[n], link(n)) for name, n in definition.graph.numbers.items()}),
        "tally": Counter(states.values()),
        "state": state,
        "part": part,
        "steps": steps,
        "chart": chart(dict(_spans(found, steps))),
        "forceable": [definition.step(number).name for number in failed[:_MOST_FORCEABLE]],
        "looks": LOOKS,
    }


def _spans(found: Inspection, steps: Mapping[int, StepReport]) -> Iterator[tuple[int, tuple[float, float]]]:
    """Of this round only: the hours before a recovery would leave nothing of the bars."""
    began_at, until = found.at.course.round_began_at, found.at.run.ended_at or found.at.now
    for number, step in steps.items():
        started, ended = step["started_at"], step["ended_at"]
        if began_at is not None and started and epoch_seconds(started) >= began_at - _ROUNDING_SECONDS:
            yield number, (epoch_seconds(started), min(epoch_seconds(ended), until) if ended else until)
