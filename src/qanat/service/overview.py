"""How things stand, for the console's first page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from qanat.control.explaining import Scene
from qanat.control.loops import LoopHealth
from qanat.control.workflows.facts import Facts
from qanat.model.records import RunState, Worker
from qanat.model.samples import Curves
from qanat.service.attention.survey import Attention, attention
from qanat.service.job_lists import Listed, listed
from qanat.service.sampling import curves_of_cluster
from qanat.service.why import scene_of
from qanat.store.history import Among
from qanat.store.opening import Store
from qanat.store.vitals import Vitals, vitals_of

PLOTTED_SECONDS = 3600
_PLOT_SPACING_SECONDS = 30
_RECENT_JOBS = 8


@dataclass(frozen=True)
class Slots:
    used: int
    total: int | None
    """None if a worker's are dynamic."""
    workers: int


@dataclass(frozen=True)
class Overview:
    attention: Attention
    recent: list[Listed]
    throughput: Curves
    jobs: Counter[RunState]
    vitals: Vitals
    slots: Slots
    leader: Worker | None
    leads_since: float
    is_new: bool
    """There is neither a job nor a workflow's run."""


def overview_of(store: Store, facts: Facts, loops: Sequence[LoopHealth], now: float) -> Overview:
    scene, lead = scene_of(store, now), store.leader.read()
    recent = listed(store, store.history.page(Among.ALL, _RECENT_JOBS), now)
    return Overview(
        attention(store, facts, scene, loops),
        recent,
        curves_of_cluster(store, now - PLOTTED_SECONDS, _PLOT_SPACING_SECONDS),
        store.history.tally(),
        vitals_of(store.database),
        _slots(scene),
        next((each for each in scene.room.nodes if scene.has_leader and each.id == lead.worker), None),
        lead.began_at,
        not recent and not store.history.has_workflow_runs(),
    )


def _slots(scene: Scene) -> Slots:
    workers = [worker for worker in scene.room.workers if not scene.room.is_silent(worker)]
    ids, are_fixed = {worker.id for worker in workers}, all(worker.slots is not None for worker in workers)
    total = sum(worker.slots or 0 for worker in workers) if are_fixed else None
    return Slots(sum(attempt.worker in ids for attempt in scene.room.holds), total, len(workers))
