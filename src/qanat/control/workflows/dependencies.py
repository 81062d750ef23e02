"""What a Dependent step finds in other workflows' runs."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import IntEnum

from qanat.control.workflows.branching import values_after
from qanat.control.workflows.situation import Situation
from qanat.control.workflows.turns import waits_behind
from qanat.model.records import RunState
from qanat.model.values import Values
from qanat.model.workflows import Step, StepState, Workflow, WorkflowView
from qanat.workflows.periods import Period, periods_of
from qanat.workflows.steps import EVERY_STEP, Dependency, Dependent
from qanat.workflows.times import on_the_clock, zone_of

_DONE = (StepState.SUCCEEDED, StepState.FORCED, StepState.DISABLED)


class Answer(IntEnum):
    """AND takes the lowest, and OR the highest."""

    FAILED = 0
    WAITING = 1
    MET = 2


@dataclass(frozen=True)
class Finding:
    answer: Answer
    words: str | None = None
    values: Values = field(default_factory=dict)


def look(at: Situation, step: Dependent) -> Finding:
    groups = (_joined(group.op, (_item(at, step, item) for item in group.groups)) for group in step.groups)
    return _joined(step.op, groups)


def _joined(op: str, findings: Iterable[Finding]) -> Finding:
    found = list(findings)
    deciding = (min if op == "AND" else max)(found, key=lambda finding: finding.answer)
    met = (finding for finding in found if finding.answer is Answer.MET)
    return replace(deciding, values={name: value for finding in met for name, value in finding.values.items()})


def _item(at: Situation, step: Dependent, item: Dependency) -> Finding:
    project = item.project_name or at.settings.project
    if (workflow := at.facts.workflow(item.workflow_name, project)) is None:
        return Finding(Answer.WAITING, f"the project {project} has no workflow {item.workflow_name}")
    when = datetime.fromtimestamp(at.course.logical_time, zone_of(at.settings.timezone))
    found = _joined("AND", (_period(at, item, workflow, each) for each in periods_of(item.dependent_date, when)))
    is_patient = step.failure_policy == "DEPENDENT_FAILURE_WAITING"
    if found.answer is Answer.FAILED and is_patient and at.now < at.course.logical_time + step.failure_waiting_time:
        return replace(found, answer=Answer.WAITING)
    return found


def _period(at: Situation, item: Dependency, workflow: Workflow, period: Period) -> Finding:
    is_own = workflow.id == at.course.workflow_id
    # In its own period a run looks only at earlier ones, or it would wait for itself, or for one that waits for it.
    is_own_period = is_own and period[0] <= at.course.logical_time < period[1]
    if other := at.facts.latest_run(workflow, period, at.run.created_at if is_own_period else math.inf):
        return _of_run(at, item, other)
    if is_own_period or (is_own and at.facts.is_first(WorkflowView(at.run, at.course))):
        return Finding(Answer.MET)
    start, end = (on_the_clock(moment, zone_of(at.settings.timezone)) for moment in period)
    return Finding(Answer.WAITING, f"{workflow.name} has no run between {start} and {end}")


def _of_run(at: Situation, item: Dependency, other: WorkflowView) -> Finding:
    run, name = other.run, item.dependent_task_name
    title, may_go_on = f"run {run.job_id} of {run.name}", run.state.is_live or run.state is RunState.PAUSED

    def unmet(answer: Answer, words: str) -> Finding:
        if waits_behind(Situation(run, other.course, at.facts, at.now), at.run):
            return Finding(Answer.FAILED, f"{title} cannot start before this run has ended; recover this one after it")
        return Finding(answer, words)

    if name is not None and name != EVERY_STEP:
        if (number := at.facts.definition(other.course).graph.numbers.get(name)) is None:
            return Finding(Answer.FAILED, f"{title} has no step {name}")
        step = at.facts.steps(run, [number]).get(number, Step(number))
        if step.state in _DONE:
            return Finding(Answer.MET, values=step.values if item.parameter_passing else {})
        answer = Answer.WAITING if may_go_on and not step.state.has_ended else Answer.FAILED
        return unmet(answer, f"the step {name} of {title} is {step.state}")
    if run.state is not RunState.FINISHED:
        return unmet(Answer.WAITING if may_go_on else Answer.FAILED, f"{title} is {run.state}")
    steps = at.facts.steps(run).values() if name or item.parameter_passing else ()
    if name and any(step.state not in (*_DONE, StepState.SKIPPED) for step in steps):
        return Finding(Answer.FAILED, f"not every step of {title} has succeeded")
    return Finding(Answer.MET, values={**values_after(steps), **other.course.outputs} if item.parameter_passing else {})
