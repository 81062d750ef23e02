"""What a workflow's run waits for. A step that has a child waits for whatever the child does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from qanat.control.explaining import Scene, Wait, for_a_leader
from qanat.control.workflows.facts import Facts
from qanat.model.records import SERVERS, Run, RunKind
from qanat.model.workflows import BACKFILL, POOL, THE_RUN, ResourceKind, Step, StepState, Ticket, WorkflowView
from qanat.service.owners import is_any_server_alive
from qanat.service.why import job_waits, scene_of
from qanat.store.opening import Store
from qanat.workflows.steps import AnyStep, OnTimeout

_STEPS_TOLD = 50
_HOLDERS_NAMED = 5


def waits_of_workflow(store: Store, facts: Facts, view: WorkflowView, now: float) -> list[Wait]:
    scene = scene_of(store, now, view.run.owner)
    return [*for_a_leader(view.run, scene), *_Explainer(store, facts, scene).of_run(view)]


def waits_of_step(store: Store, facts: Facts, view: WorkflowView, number: int, scene: Scene) -> list[Wait]:
    """Or of `THE_RUN`. It costs the same however many other steps wait."""
    explainer = _Explainer(store, facts, scene)
    if number == THE_RUN:
        return list(explainer.of_run(view))
    return list(explainer.of_steps(view, facts.steps(view.run, [number]).values()))


class _Explainer:
    def __init__(self, store: Store, facts: Facts, scene: Scene) -> None:
        self._store = store
        self._facts = facts
        self._scene = scene
        self._steps_left = _STEPS_TOLD

    def of_run(self, view: WorkflowView) -> Iterator[Wait]:
        run = view.run
        if view.course.round_began_at is None:
            waiting = [each for each in self._facts.tickets(run, THE_RUN).values() if each.held_at is None]
            yield self._at_gate(waiting[0]) if waiting else _about_to_go_on(run.created_at)
            return
        steps = self._facts.active_steps(run, max(self._steps_left, 1))
        self._steps_left -= len(steps)
        yield from self.of_steps(view, steps.values())

    def of_steps(self, view: WorkflowView, steps: Iterable[Step]) -> Iterator[Wait]:
        run, definition = view.run, self._facts.definition(view.course)
        for step in steps:
            its = definition.step(step.number)
            for wait in self._of_step(run, its, step):
                yield replace(wait, tasks=(), steps=tuple(f"{its.name} / {name}" for name in wait.steps) or (its.name,))

    def _of_step(self, run: Run, its: AnyStep, step: Step) -> Iterator[Wait]:
        if step.state is StepState.DELAYED and step.failures:
            cause = (step.note or "").partition("\n")[0]
            then = f"retry {step.failures} of {its.fail_retry_times} starts"
            yield Wait((), f"it failed: {cause}", step.since, then, step.review_at)
        elif step.state is StepState.DELAYED:
            yield Wait((), "it waits out its delay_time", step.since, "it starts", step.review_at)
        elif step.state is StepState.WATCHING:
            ends_at = _timeout_at(its, step.since)
            then = "it goes on once that has succeeded" + (", or fails at its timeout" if ends_at else "")
            yield Wait((), step.note or "it looks at other workflows", step.since, then, ends_at)
        elif step.state is StepState.RUNNING and (child := self._facts.run(step.child_id)) and child.state.is_live:
            yield from self._of_child(its, child)
        else:
            waiting = [each for each in self._facts.tickets(run, step.number).values() if each.held_at is None]
            yield self._at_gate(waiting[0]) if waiting else _about_to_go_on(step.since)

    def _of_child(self, its: AnyStep, child: Run) -> Iterator[Wait]:
        if child.kind is RunKind.WORKFLOW:
            yield from self.of_run(self._facts.course_of(child))
            return
        ends_at = _timeout_at(its, child.started_at)
        for wait in job_waits(self._store, self._facts.tasks_of(child), self._scene):
            if child.kind is RunKind.JOB:
                yield replace(wait, what=f"job {child.job_id}: {wait.what}")
            elif wait.is_working and ends_at:
                yield replace(wait, then="it is stopped at its timeout, unless it has ended", then_at=ends_at)
            else:
                yield wait

    def _at_gate(self, ticket: Ticket) -> Wait:
        standing = self._store.tickets.standing(ticket, _HOLDERS_NAMED)
        ids = tuple(dict.fromkeys(holder.job_id for holder in standing.holders))
        holders = ", ".join(f"run {job_id}" for job_id in ids) + " and others" * (standing.held > _HOLDERS_NAMED)
        ahead = f"; {standing.waiting:,} more will go first" if standing.waiting else ""
        if ticket.gate.startswith(POOL):
            name = ticket.gate.removeprefix(POOL)
            size = (self._facts.resource(ResourceKind.POOL, name) or {}).get("size", "any number")
            what = f"the pool {name} lets {size} through" + (f", and {standing.held} are held by {holders}" * bool(ids))
            then = f"it starts when a place is free; `qanat pool set {name} --size N` makes more"
        elif ticket.gate.startswith(BACKFILL) and ids and not (holder := standing.holders[0]).state.is_live:
            what = f"its backfill is blocked by run {holder.job_id}, which ended as {holder.state}"
            then = f"it goes on once that run has finished: see `qanat why {holder.job_id}`"
        elif ticket.gate.startswith(BACKFILL):
            what, then = f"it follows {holders or 'others'} in its backfill", "it starts when they have finished"
        else:
            what = f"its workflow runs one at a time{f', and it is the turn of {holders}' * bool(ids)}"
            then = "it starts when the runs before it have ended, however they end"
        if unserved := self._unserved(ticket, standing.holders):
            then = (
                f"run {unserved.job_id} needs a server: start `qanat server`, or `qanat stop --force {unserved.job_id}`"
            )
        elif not ids and not standing.waiting and not ticket.gate.startswith(POOL):
            return _about_to_go_on(ticket.since)
        return Wait((), what + ahead, ticket.since, then, blocking_job_ids=ids)

    def _unserved(self, ticket: Ticket, holders: Sequence[Run]) -> Run | None:
        """For a run that a command works on: one before it that nothing is there to move."""
        unserved = next((run for run in holders if run.owner == SERVERS and run.state.is_live), None)
        own = self._facts.run(ticket.run_id) if unserved else None
        return (
            unserved if own and own.owner != SERVERS and not is_any_server_alive(self._store, self._scene.now) else None
        )


def _timeout_at(its: AnyStep, began_at: float | None) -> float | None:
    is_stopped = its.timeout and its.timeout_notify_strategy is not OnTimeout.WARN
    return began_at + its.timeout if is_stopped and began_at is not None else None


def _about_to_go_on(since: float) -> Wait:
    return Wait((), "nothing holds it up", since, "it goes on at the coordinator's next pass", is_working=True)
