"""Pause, stop, resume, recover, rerun and force success. Each is stored, so it needs no leader."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from qanat.control.workflows import rounds, turns
from qanat.control.workflows.facts import Facts
from qanat.control.workflows.review import review
from qanat.control.workflows.situation import Situation
from qanat.model.errors import ConfigError, WrongState
from qanat.model.records import SERVERS, Changes, Run, RunKind, RunState, StopKind
from qanat.model.workflows import Move, StepState, operation_to_go_on
from qanat.service.workflows.launching import numbers_of
from qanat.service.workflows.shapes import Operation, OperationRequest
from qanat.store.opening import Store

_REVIEWS_OF_A_REQUEST = 50
"""The leader does the rest."""
_REASONS = {StopKind.SAVEPOINT: "asked to pause", StopKind.CANCEL: "asked to stop", StopKind.FORCE: "stopped by force"}


def operate(store: Store, facts: Facts, run: Run, operation: Operation, request: OperationRequest, now: float) -> None:
    if request.steps and operation not in ("rerun", "force-success"):
        raise ConfigError(f"{operation} is for a whole run", fix="name no steps")
    if operation == "pause":
        _halt(store, facts, run, StopKind.SAVEPOINT, now)
    elif operation == "stop":
        backfill = store.courses.view(run.id).course.backfill if request.whole_backfill else None
        # The last dates first, or each would get its turn as the one before it left.
        for each in [view.run for view in reversed(store.courses.of_backfill(backfill))] if backfill else [run]:
            _halt(store, facts, each, StopKind.FORCE if request.force else StopKind.CANCEL, now)
    elif operation == "force-success":
        if not request.steps:
            raise ConfigError("force-success needs a step", fix=f"`qanat status {run.job_id}` shows which have failed")
        _decide(store, facts, run, now, lambda at: _forced(at, request.steps))
    else:
        paused = _paused_children(facts, run) if operation == "rerun" else []
        _decide(store, facts, run, now, lambda at: _another_round(at, operation, request))
        kept = {step.child_id for step in facts.steps(run).values()} if paused else set()
        for child in paused:
            if child.id not in kept:
                _halt(store, facts, child, StopKind.CANCEL, now)


def abandon(store: Store, run: Run, cause: str) -> None:
    """Fail a run whose own process has gone."""

    def failing(at: Situation) -> Move:
        if at.run.owner != run.owner or not at.run.state.is_live:
            return Move(Changes(at.run))
        return Move(turns.asked_to_stop(replace(at.run, error=cause), StopKind.FORCE, "its process has gone", at.now))

    facts = Facts(store)
    _decide(store, facts, run, time.time(), failing)
    _review_halted(store, facts, run, math.inf, time.time())


def _halt(store: Store, facts: Facts, run: Run, kind: StopKind, now: float) -> None:
    def halting(at: Situation) -> Move:
        if at.run.state is RunState.PAUSED and kind is not StopKind.SAVEPOINT:
            stopped = replace(at.run, state=RunState.CANCELED, stop_kind=kind, stop_reason=_REASONS[kind])
            return Move(Changes(stopped, reasons=(_REASONS[kind],)))
        return Move(turns.asked_to_stop(at.run, kind, _REASONS[kind], now))

    _decide(store, facts, run, now, halting)
    _review_halted(store, facts, run, _REVIEWS_OF_A_REQUEST, now)
    for child in _paused_children(facts, run) if kind is not StopKind.SAVEPOINT else ():
        _halt(store, facts, child, kind, now)


def _paused_children(facts: Facts, run: Run) -> list[Run]:
    """They never expire, and Dependent steps wait for them, so none may be left behind."""
    children = (facts.run(step.child_id) for step in facts.steps(run).values() if step.state is StepState.PAUSED)
    return [child for child in children if child and child.state is RunState.PAUSED]


def _review_halted(store: Store, facts: Facts, run: Run, most: float, now: float) -> None:
    """With its sub-workflows. A halted run starts nothing, so anyone may do this, and one that only waits ends here."""
    to_review, count = [run.id], 0
    while to_review and (count := count + 1) <= most:
        view = store.courses.view(to_review[-1])
        is_halted = view.run.state.is_live and view.run.stop_kind is not None
        moves = review(Situation(view.run, view.course, facts, now)) if is_halted else []
        if moves in ([], [Move(Changes(view.run))]):
            to_review.pop()
        elif store.courses.apply(moves, now):
            others = (move.changes.run for move in moves[1:])
            to_review += [other.id for other in others if other.kind is RunKind.WORKFLOW and other.state.is_live]


def _another_round(at: Situation, operation: Operation, request: OperationRequest) -> Move:
    run = at.run
    _require_ended(at)
    if operation == "rerun":
        focus = numbers_of(at.definition, request.steps, request.scope) if request.steps else None
        return rounds.rerun(at, SERVERS, focus)
    fitting = "rerun" if run.state is RunState.FINISHED else operation_to_go_on(run.state)
    if operation != fitting:
        raise WrongState(f"run {run.job_id} ended as {run.state}", fix=f"use: qanat workflow {fitting} {run.job_id}")
    return rounds.resumed(at, SERVERS)


def _forced(at: Situation, names: Sequence[str]) -> Move:
    _require_ended(at)
    return rounds.forced(at, sorted(numbers_of(at.definition, names, "only")))


def _require_ended(at: Situation) -> None:
    if at.run.state.is_live:
        raise WrongState(f"run {at.run.job_id} has not ended", fix=f"see: qanat why {at.run.job_id}")


def _decide(store: Store, facts: Facts, run: Run, now: float, decision: Callable[[Situation], Move]) -> None:
    while True:  # Each turn that fails has lost to another decision about this run.
        view = store.courses.view(run.id)
        move = decision(Situation(view.run, view.course, facts, now))
        if move == Move(Changes(view.run)) or store.courses.apply([move], now):
            return
