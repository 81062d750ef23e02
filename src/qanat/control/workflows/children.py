"""The run that does a step's work: a script or a query, a job, or another workflow."""

from __future__ import annotations

import shlex
from dataclasses import replace
from functools import partial

from qanat.control import runs
from qanat.control.workflows import rounds, turns
from qanat.control.workflows.restrictions import require_allowed_job, require_allowed_step
from qanat.control.workflows.situation import Situation
from qanat.model import ids
from qanat.model.errors import ConfigError, UnknownName, WrongState
from qanat.model.needs import GROUP_TAG, Needs, PipelineNeeds
from qanat.model.records import Changes, Papers, Run, RunKind, RunState, StopKind
from qanat.model.step_order import StepOrder
from qanat.model.values import Values, secrets_among
from qanat.model.workflows import Course, Move, ResourceKind, Start, Step, Trigger
from qanat.plan.env import with_defaults
from qanat.plan.locating import located
from qanat.plan.model import Plan
from qanat.plan.needs import needs_of, require_own_name
from qanat.plan.planner import plan_job
from qanat.plan.resuming import require_resumable
from qanat.plan.stored import plan_from_json, plan_to_json
from qanat.workflows.jobs import file_name, read_step_job
from qanat.workflows.resources import Connection, Environment
from qanat.workflows.steps import AnyStep, BaseStep, SeaTunnel, Sql, SubWorkflow

_MAX_DEPTH = 32
_POOL_PRIORITIES = 2**21
"""More than there are, so that a step's own priority counts first."""


def started(at: Situation, its: AnyStep, step: Step) -> Move | None:
    """A job or a workflow goes on from where its last try ended. None if that has finished and expired since."""
    earlier = at.facts.run(step.child_id) if isinstance(its, SeaTunnel | SubWorkflow) else None
    if earlier and (earlier.state.is_live or earlier.state is RunState.FINISHED):  # Somebody has resumed it by hand.
        return Move(Changes(replace(earlier, is_awaited=True)))
    if isinstance(its, SeaTunnel) and step.child_id and earlier is None:  # An unfinished one is kept for its step.
        return None
    if isinstance(its, SubWorkflow) and step.child_id and earlier is None:
        cause = f"its run {step.child_job_id} has been deleted, so what that had done would be done twice"
        fix = f"if that is safe: qanat workflow rerun {at.run.job_id} --step {shlex.quote(its.name)}"
        raise WrongState(cause, fix=fix)
    if isinstance(its, SeaTunnel):
        move = _job_resumed(at, its, step.values, earlier) if earlier else _job(at, its, step.values)
    elif isinstance(its, SubWorkflow):
        move = _workflow_resumed(at, earlier) if earlier else _workflow(at, its, step.values)
    else:
        require_allowed_step(at.course.start, its)
        move = _work(at, its, step.values)
    # A step's timeout counts from its child's start, which is that of this try.
    child = replace(move.changes.run, parent_id=at.run.id, parent_step=step.number, is_awaited=True, started_at=None)
    return replace(move, changes=replace(move.changes, run=child))


def stopped(at: Situation, child: Run, kind: StopKind, reason: str) -> Move | None:
    """None if it has been told already."""
    if not child.state.is_live or not kind.exceeds(child.stop_kind):
        return None
    if child.kind is RunKind.WORKFLOW:
        return Move(turns.asked_to_stop(child, kind, reason, at.now))
    view = at.facts.tasks_of(child)
    return Move(runs.stop(replace(view, run=child), kind, reason, at.now))


def _work(at: Situation, its: AnyStep, upstream: Values) -> Move:
    job_id, settings, facts = at.facts.new_job_id(at.now), at.settings, at.facts
    named = its.environment_name or settings.environment_name
    environment = Environment.model_validate(
        facts.required(ResourceKind.ENVIRONMENT, named) if named else {"script": ""}
    )
    connection = facts.required(ResourceKind.CONNECTION, its.datasource_name) if isinstance(its, Sql) else None
    names = map(file_name, (*settings.resource_list, *its.resource_list))
    order = StepOrder(
        its.model_dump(mode="json", exclude_defaults=True),
        at.parameters(its, upstream, job_id).to_json(),
        at.course.workflow_id,
        at.run.id,
        {name: at.definition.files[name] for name in names},
        environment.script,
        connection,
        [*at.secrets, *secrets_among(upstream), *environment.secrets()],
    )
    server = connection and Connection.model_validate(connection).options(None).database_server()
    needs = _ranked(at, its, Needs((PipelineNeeds(connections={server: 1} if server else {}),)))
    return _begun(at, RunKind.STEP, job_id, f"{settings.name}/{its.name}", Papers(order.to_json(), needs))


def _job(at: Situation, its: SeaTunnel, upstream: Values) -> Move:
    job_id = at.facts.new_job_id(at.now)
    plan = _plan(at, its, upstream, job_id)
    require_own_name(plan.settings)
    return _begun(at, RunKind.JOB, job_id, plan.settings.name, _papers(at, its, plan))


def _job_resumed(at: Situation, its: SeaTunnel, upstream: Values, job: Run) -> Move:
    """Read again, since a password may have been mended. One that now reads as another job keeps its old plan."""
    view, plan = at.facts.tasks_of(job), _plan(at, its, upstream, job.job_id)
    stored = plan_from_json(at.facts.plan_of(job))
    try:
        require_resumable(stored, plan, [number for number, shares in view.share_counts.items() if shares is not None])
    except ConfigError:
        plan = stored
    papers = _papers(at, its, plan)
    changes = runs.resume(replace(view, run=job), papers.needs, at.run.owner, job.name, job.fingerprint, at.now)
    return Move(changes, papers=papers)


def _plan(at: Situation, its: SeaTunnel, upstream: Values, job_id: int) -> Plan:
    parameters, fetch = at.parameters(its, upstream, job_id), partial(at.facts.file, at.course)
    plan = plan_job(read_step_job(its, parameters, fetch, at.facts.environment))
    require_allowed_job(at.course.start, plan)
    if any(plugin.connection for plugin in plan.plugins):
        plan = located(plan, at.facts.connections())
    return with_defaults(replace(plan, secrets=(*plan.secrets, *at.secrets, *secrets_among(upstream))), at.facts.policy)


def _papers(at: Situation, its: SeaTunnel, plan: Plan) -> Papers:
    return Papers(plan_to_json(plan), _ranked(at, its, needs_of(plan)))


def _ranked(at: Situation, its: BaseStep, needs: Needs) -> Needs:
    group = at.group_of(its)
    return replace(
        needs,
        tag_filter=({GROUP_TAG: group} if group else {}) | needs.tag_filter,
        priority=needs.priority or at.priority.number,
        seniority=at.run.created_at,
        step_rank=-(its.task_priority.number * _POOL_PRIORITIES + its.pool_priority),
        channels=at.settings.channels,
    )


def _begun(at: Situation, kind: RunKind, job_id: int, name: str, papers: Papers) -> Move:
    run = Run(ids.new_key(), job_id, name, RunState.PENDING, at.run.owner, at.now, kind=kind)
    return Move(runs.begin(run, papers.needs, (), at.now), is_new=True, papers=papers)


def _workflow(at: Situation, its: SubWorkflow, upstream: Values) -> Move:
    project, start = its.project_name or at.settings.project, at.course.start
    if (workflow := at.facts.workflow(its.workflow_name, project)) is None:
        raise UnknownName(f"the project {project} has no workflow {its.workflow_name}", fix="apply its file")
    if not workflow.is_online:
        raise WrongState(f"{workflow.name} is offline", fix=f"qanat workflow online {workflow.name}")
    if workflow.id in (ancestors := (*start.ancestors, at.course.workflow_id)) or len(ancestors) > _MAX_DEPTH:
        cause = f"{workflow.name} would start itself, or sub-workflows nest more than {_MAX_DEPTH} deep"
        raise ConfigError(cause, fix="take this step out")
    parameters = at.parameters(its, upstream)
    names = (*at.settings.param, *start.inherited, *upstream, *its.input_params, *start.values)
    inherited = {name: value for name in names if (value := parameters.get(name))}
    its_start = Start({}, inherited, priority=at.priority, worker_group=at.group_of(its), ancestors=ancestors)
    its_start = replace(its_start, is_restricted=at.course.start.is_restricted)
    course = Course(workflow.id, workflow.version, Trigger.PARENT, at.course.logical_time, its_start)
    settings = at.facts.definition(course).workflow
    return turns.opened(settings, course, at.facts.new_job_id(at.now), at.run.owner, at.now)


def _workflow_resumed(at: Situation, child: Run) -> Move:
    its = Situation(child, at.facts.course_of(child).course, at.facts, at.now)
    return rounds.resumed(its, at.run.owner)
