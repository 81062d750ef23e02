"""Which waiting tasks get a slot. Pure: no I/O and no clock."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from qanat.control import runs
from qanat.control.room import Lack, Obstacle, Room
from qanat.control.turns import due_groups, scheduled
from qanat.model.errors import QanatError
from qanat.model.needs import Demand, Needs, Policy, Strategy
from qanat.model.records import Attempt, AttemptId, AttemptState, Changes, RunState, RunView, TaskState, Turn

RELAUNCH_SECONDS = 5
PATIENCE_SECONDS = 60
"""Smaller jobs may pass one that needs much at once for this long. Then what comes free is kept for it."""
MAX_BATCH_SLOTS = 32
"""Under `qanat run`, a batch job with more tasks than this runs them in turn."""


def slots_for(needs: Needs, share_counts: Mapping[int, int | None]) -> int:
    """For a worker that runs only this job. A resume may lower the parallelism, but endless shares must all run."""
    endless = bounded = 0
    for number, pipeline in enumerate(needs.pipelines, 1):
        if pipeline.is_endless:
            endless += max(pipeline.readers, share_counts.get(number) or 0)
        else:
            bounded += pipeline.readers
    return endless + min(bounded, MAX_BATCH_SLOTS)


def admit(view: RunView, room: Room, now: float) -> Changes:
    """Launch the tasks that are due and fit, taking their slots from `room`."""
    run, tasks, launches = view.run, [], []
    blocked: Demand | None = None
    for group in due_groups(view.tasks, view.needs, now):
        if group.demand == blocked or room.obstacle(group.demand):
            blocked = group.demand
            continue
        spare = group.demand.slots - len(group.tasks)
        keeps = replace(group.demand, slots=spare) if spare else None
        for waiting in group.tasks:
            task, worker = replace(waiting, state=TaskState.RUNNING, epoch=waiting.epoch + 1), room.take(group.demand)
            tasks.append(task)
            launches.append(
                Attempt(
                    AttemptId(run.id, task.pipeline, task.number, task.epoch),
                    worker.id,
                    now,
                    node=worker.name,
                    connections=group.demand.connections,
                    is_endless=view.needs.pipeline(task.pipeline).is_endless and not task.is_settling,
                    keeps=keeps,
                    home_id=worker.home_id,
                )
            )
        if keeps:
            room.keep(keeps)
    if launches:
        run = replace(run, state=RunState.RUNNING, started_at=now if run.started_at is None else run.started_at)
    changes = Changes(run, tuple(tasks), tuple(launches))
    return replace(changes, run=scheduled(run, runs.after(view, changes).tasks, view.needs, now))


def is_rejected(obstacle: Obstacle, policy: Policy) -> bool:
    """As in SeaTunnel, REJECT is about slots. A job waits for connections and memory under either strategy."""
    return policy.strategy is Strategy.REJECT and obstacle.lack in (Lack.SLOTS, Lack.TAGS)


def reject(view: RunView, demand: Demand, obstacle: Obstacle, now: float) -> Changes:
    if obstacle.lack is Lack.TAGS:
        cause = f"no worker has the tags {', '.join(f'{name}={value}' for name, value in demand.tags.items())}"
        fix = "give a worker those tags, or change tag_filter"
    else:
        cause = "no slot is free" if demand.slots == 1 else f"the {demand.slots} slots of this stream are not all free"
        fix = "submit it again later, add slots, or set job-schedule-strategy to WAIT"
    return runs.abandon(view, str(QanatError(f"NoEnoughResourceException: {cause}", fix=fix)), now)


def may_reserve(turn: Turn, room: Room, now: float) -> bool:
    return now - turn.since >= PATIENCE_SECONDS and room.will_clear(turn.demand)


def attempts_to_relaunch(holds: Iterable[Attempt], now: float) -> list[Attempt]:
    """A launch is only a message, and may be lost. Repeating it is harmless, since an attempt is claimed once."""
    return [
        each for each in holds if each.state is AttemptState.LAUNCHED and now - each.launched_at >= RELAUNCH_SECONDS
    ]
