"""All that is known of one run of a workflow, with its steps a page at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qanat.control.workflows.situation import Situation
from qanat.model.records import Run
from qanat.model.workflows import Step, StepState
from qanat.service.answers import explained, history_of
from qanat.service.shapes import Event, Explanation
from qanat.service.why import Why, why
from qanat.service.workflows import reports
from qanat.service.workflows.browsing import facts_of
from qanat.service.workflows.shapes import StepReport, WorkflowRun
from qanat.service.workflows.waits import waits_of_workflow
from qanat.store.opening import Store
from qanat.store.sealing import only_looking
from qanat.store.workflow_briefs import UNTOUCHED, step_briefs


@dataclass(frozen=True)
class Inspection:
    at: Situation
    run: WorkflowRun
    why: Explanation
    parent: Run | None
    states: Mapping[int, StepState]
    """Of every step, by number."""
    parameters: Mapping[str, str]
    outputs: Mapping[str, str]
    history: Sequence[Event]

    @only_looking()
    def steps(self, numbers: Sequence[int]) -> dict[int, StepReport]:
        stored = self.at.facts.steps(self.at.run, numbers)
        return {number: reports.step_report(self.at, stored.get(number, Step(number))) for number in numbers}


@only_looking()
def inspect(store: Store, run_id: int, now: float) -> Inspection:
    facts = facts_of(store)
    view = store.courses.view(reports.find_run(store, run_id).id)
    run, at = view.run, Situation(view.run, view.course, facts, now)
    found = (
        Why(run, tuple(waits_of_workflow(store, facts, view, now))) if run.state.is_live else why(store, run.id, now)
    )
    numbers = at.definition.graph.before
    steps = step_briefs(store.database, [run.id], numbers)[run.id]
    return Inspection(
        at,
        reports.runs_of(store, facts, [view], now)[0],
        explained(found, now),
        facts.run(run.parent_id),
        {number: reports.shown_state(run.state, *steps.get(number, UNTOUCHED)) for number in numbers},
        reports.masked(view.course.start.values, at.mask),
        reports.masked(view.course.outputs, at.mask),
        history_of(store, run),
    )
