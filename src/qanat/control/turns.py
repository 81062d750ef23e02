"""What a run wants next from the coordinator: a place in the queue, or a look at a certain time. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from qanat.control.tasks import settle_deadline
from qanat.model.needs import Demand, Needs
from qanat.model.records import Phase, Run, Task, TaskState, Turn

_SETTLING_RANK = -(2**30)
"""Stops go first, whatever the priorities."""


@dataclass(frozen=True)
class Group:
    """Tasks that start together."""

    tasks: tuple[Task, ...]
    demand: Demand


def due_groups(tasks: Sequence[Task], needs: Needs, now: float) -> list[Group]:
    """Settling first, then what is easiest to place."""
    groups = []
    due = (task for task in tasks if task.state is TaskState.WAITING and not task.awaits_retry(now))
    for number, its_tasks in groupby(due, key=lambda task: task.pipeline):
        pipeline = needs.pipeline(number)
        demand = Demand(needs.tag_filter, 1, pipeline.connections)
        endless = []
        for task in its_tasks:
            if not pipeline.is_endless or task.is_settling or task.phase is Phase.FINISH:
                groups.append(Group((task,), demand))
            elif task.phase is Phase.PREPARE and not task.epoch:
                # Save modes destroy data, so a stream does not prepare until all of it could run.
                groups.append(Group((task,), replace(demand, slots=pipeline.readers)))
            else:
                endless.append(task)
        if endless:  # Such a task never frees its slot, so the rest of its pipeline would wait for ever.
            groups.append(Group(tuple(endless), replace(demand, slots=len(endless))))
    return sorted(groups, key=lambda group: (not group.tasks[0].is_settling, group.demand.slots))


def scheduled(run: Run, tasks: Sequence[Task], needs: Needs, now: float) -> Run:
    """The last step of every decision, since a run with neither a turn nor a deadline is not looked at."""
    if not run.state.is_live:
        run = replace(run, held_since=None)
    if run.held_since is not None:  # A pass finds one that waits by its line.
        return replace(run, turn=None, review_at=None if needs.waits_for_name else now)
    turn = None
    if groups := due_groups(tasks, needs, now):
        first = groups[0]
        rank = _SETTLING_RANK if first.tasks[0].is_settling else -needs.priority
        _, *others = {repr(group.demand): group.demand for group in groups}.values()
        seniority = run.created_at if needs.seniority is None else needs.seniority
        turn = Turn(first.demand, rank, first.tasks[0].due_at, tuple(others), seniority, needs.step_rank)
    retries = [task.due_at for task in tasks if task.awaits_retry(now)]
    settles = [deadline for task in tasks if (deadline := settle_deadline(task)) is not None]
    return replace(run, turn=turn, review_at=min(retries + settles, default=None))
