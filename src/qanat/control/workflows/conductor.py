"""The workflows' part of a coordinator's pass: reviews, gates and ticks. It has no loop of its own that could die."""

from __future__ import annotations

import logging
from collections.abc import Sequence

from qanat.control.coordinator import Podium
from qanat.control.workflows import ticks
from qanat.control.workflows.facts import Facts
from qanat.control.workflows.review import review
from qanat.control.workflows.situation import Situation
from qanat.model.errors import Fenced, UnknownName
from qanat.model.keys import MissingKey
from qanat.model.needs import Policy
from qanat.model.records import SERVERS, Changes, Mandate, RunKind
from qanat.model.workflows import Move
from qanat.store.database import StoreUnavailable
from qanat.store.opening import Store
from qanat.store.workflows import Revision
from qanat.workflows.timetable import LATE_SECONDS

log = logging.getLogger(__name__)

_BATCH = 64
_REVIEW_SECONDS = 0.5
"""Then jobs and admission have their turn."""
_FIRING_SECONDS = 1
_FIRING_BATCHES = 16
"""Ticks go faster than their runs. One that still waited at a failover, a minute on, would count as missed."""


class Conductor:
    def __init__(self, store: Store, mandate: Mandate, policy: Policy) -> None:
        self._store = store
        self._mandate = mandate
        self._facts = Facts(store, policy)
        self._watched_since = self._looked_at = float("-inf")
        self._has_told_of_key = False

    def run_pass(self, podium: Podium) -> bool:
        """Whether there is more to do at once."""
        now = podium.clock()
        agenda = self._store.courses.agenda(self._mandate.owner, now, _BATCH)
        if now - self._looked_at > LATE_SECONDS:  # A new term, an outage of the store, or a machine that slept.
            self._watched_since = now
        self._looked_at = now
        has_more = self._review_all(agenda.run_ids, podium)
        for gate in agenda.gates:
            has_more |= self._store.tickets.let_through(gate, _BATCH, podium.clock(), self._mandate.term) > 0
        if self._mandate.owner == SERVERS and agenda.workflow_ids:
            has_more |= self._fire_all(agenda.workflow_ids, podium)
        return has_more

    def _review_all(self, run_ids: Sequence[str], podium: Podium) -> bool:
        has_more, deadline = len(run_ids) >= _BATCH, podium.monotonic() + _REVIEW_SECONDS
        for run_id in run_ids:
            if podium.monotonic() >= deadline:
                return True
            with podium.failing_alone(run_id):
                has_more |= self._review(run_id, podium)
        return has_more

    def _review(self, run_id: str, podium: Podium) -> bool:
        view, now = self._store.courses.view(run_id), podium.clock()
        if view.run.owner != self._mandate.owner:
            return False
        moves = review(Situation(view.run, view.course, self._facts, now))
        if moves == [Move(Changes(view.run))] or not self._store.courses.apply(moves, now, self._mandate.term):
            return False
        for move in moves:
            podium.stored(move)
        return len(moves) > _BATCH or any(_has_a_sequel(move, now) for move in moves)

    def _fire_all(self, workflow_ids: Sequence[str], podium: Podium) -> bool:
        deadline = podium.monotonic() + _FIRING_SECONDS
        for number in range(_FIRING_BATCHES):
            if not self._fire(workflow_ids, podium.clock()):
                return number > 0
            if len(workflow_ids) < _BATCH or podium.monotonic() >= deadline:
                break
            workflow_ids = self._store.courses.agenda(SERVERS, podium.clock(), _BATCH).workflow_ids
        return True

    def _fire(self, workflow_ids: Sequence[str], now: float) -> bool:
        revisions = [revision for each in workflow_ids if (revision := self._fired(each, now))]
        if not revisions:
            return False
        revise, term = self._store.workflows.revise, self._mandate.term
        # One that was edited meanwhile must not hold the others back.
        return revise(revisions, now, term) or sum(revise([revision], now, term) for revision in revisions) > 0

    def _fired(self, workflow_id: str, now: float) -> Revision | None:
        try:
            workflow = self._store.workflows.get(workflow_id)
        except UnknownName:
            return None
        try:
            return ticks.fired(workflow, self._facts, self._watched_since, now)
        except (StoreUnavailable, Fenced):
            raise
        except MissingKey as lack:  # The tick stays due, for a leader that has the key.
            if not self._has_told_of_key:
                log.error("schedules wait, starting with that of %s: %s", workflow.name, lack)
            self._has_told_of_key = True
            return None
        except Exception as fault:
            log.exception("the schedule of %s cannot be decided for, and is switched off", workflow.name)
            return ticks.switched_off(workflow, fault)


def _has_a_sequel(move: Move, now: float) -> bool:
    run = move.changes.run
    if not run.state.is_live:
        return run.is_awaited or run.kind is RunKind.WORKFLOW
    return bool(move.tickets or move.released) or (run.review_at is not None and run.review_at <= now)
