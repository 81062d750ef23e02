"""Workflows' runs as clients see them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from qanat.control.workflows.facts import Facts
from qanat.control.workflows.situation import Situation
from qanat.model.errors import UnknownJob
from qanat.model.masking import MASK, sounds_secret
from qanat.model.records import Run, RunKind, RunState
from qanat.model.values import Values
from qanat.model.workflows import Step, StepState, WorkflowView, chain_gate
from qanat.service.answers import history_of, in_one_line
from qanat.service.owners import end_if_abandoned
from qanat.service.shapes import time_or_none
from qanat.service.status import job_of
from qanat.service.workflows import shapes
from qanat.service.workflows.waits import waits_of_workflow
from qanat.store.opening import Store
from qanat.workflows.steps import SeaTunnel, SubWorkflow
from qanat.workflows.times import on_the_clock, zone_of


def find_run(store: Store, run_id: int) -> Run:
    run = store.runs.find_any(run_id)
    if run is None or run.kind is not RunKind.WORKFLOW:
        fix = "`qanat workflow runs` lists the ids"
        raise UnknownJob(f"there is no workflow run {run_id} in {store.database.place}", fix=fix)
    return end_if_abandoned(store, run)


def runs_of(store: Store, facts: Facts, views: Sequence[WorkflowView], now: float) -> list[shapes.WorkflowRun]:
    blockers = store.tickets.held_by_ended_runs() if any(view.course.backfill for view in views) else {}

    def shown(view: WorkflowView) -> shapes.WorkflowRun:
        course, settings = view.course, facts.definition(view.course).workflow
        is_in_line = view.run.state is RunState.PENDING and course.round == 1
        blocker = blockers.get(chain_gate(course)) if is_in_line else None
        return {
            **job_of(view.run, now),
            "project": settings.project,
            "version": course.version,
            "trigger": course.trigger,
            "logical_time": on_the_clock(course.logical_time, zone_of(settings.timezone)),
            "round": course.round,
            "dry_run": course.is_dry,
            "backfill": course.backfill,
            "blocked_by": None if blocker is None else str(blocker),
        }

    return list(map(shown, views))


def report(store: Store, facts: Facts, run: Run, with_steps: bool, now: float) -> shapes.WorkflowReport:
    view = store.courses.view(run.id)
    at = Situation(view.run, view.course, facts, now)
    waits = waits_of_workflow(store, facts, view, now) if view.run.state.is_live else []
    steps, numbers = (facts.steps(run), at.definition.graph.before) if with_steps else ({}, {})
    return {
        **runs_of(store, facts, [view], now)[0],
        "waiting_for": next((in_one_line(wait) for wait in waits if not wait.is_working), None),
        "parameters": masked(view.course.start.values, at.mask),
        "outputs": masked(view.course.outputs, at.mask),
        "steps": [step_report(at, steps.get(number, Step(number))) for number in numbers],
        "history": history_of(store, run),
    }


def masked(values: Values, mask: Callable[[str], str]) -> dict[str, str]:
    return {name: MASK if sounds_secret(name) else mask(value.text) for name, value in values.items()}


def shown_state(run: RunState, step: StepState, has_started: bool) -> StepState:
    """A run that is stopped by force ends without telling its steps."""
    if run.is_live or run is RunState.PAUSED or step.has_ended:
        return step.shown
    return StepState.STOPPED if has_started else StepState.NOT_RUN


def step_report(at: Situation, step: Step) -> shapes.StepReport:
    its = at.definition.step(step.number)
    has_child = isinstance(its, SeaTunnel | SubWorkflow) and step.child_job_id is not None
    return {
        "name": its.name,
        "type": its.task_type,
        "state": shown_state(at.run.state, step.state, step.started_at is not None),
        "tries": step.tries,
        "started_at": time_or_none(step.started_at),
        "ended_at": time_or_none(step.since if step.state.has_ended else None),
        "note": step.note,
        "child": str(step.child_job_id) if has_child else None,
    }
