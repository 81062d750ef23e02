"""What the workflows' runs and their steps' marks must add up to. Pure.

A step whose worker is lost runs again, and a frozen worker may run it late. But nothing that waits for a step can begin
before the earliest of its marks has ended, so order and overlap are judged by that one.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from tests.soak.findings import Strike
from tests.soak.mixed.definitions import POOL_SIZE, POOLED_STEPS, SERIAL, steps_due

_WAKING_SECONDS = 5
"""A thawed worker may still start a step just after the cluster counts as healed."""


@dataclass(frozen=True)
class WorkflowRun:
    id: int
    workflow: str
    state: str
    tick: int | None
    """None if it was started by hand."""
    created_at: float
    ended_at: float
    error: str | None = None

    def __str__(self) -> str:
        return f"run {self.id} of {self.workflow}"


@dataclass(frozen=True)
class Mark:
    """Left by one execution of a step that reached its end."""

    run_id: int
    step: str
    began_at: float
    ended_at: float


def wrong_runs(runs: Sequence[WorkflowRun], started_by_hand: Collection[int]) -> Iterator[str]:
    yield from (f"{run} ended as {run.state}: {run.error}" for run in runs if run.state != "FINISHED")
    listed = {run.id for run in runs if run.tick is None}
    yield from (f"run {each} was accepted, and is not listed" for each in set(started_by_hand) - listed)
    yield from (f"run {each} was started by nobody" for each in listed - set(started_by_hand))


def wrong_ticks(
    workflow: str, due: range, fired: Iterable[int], missed: Sequence[tuple[float, float]]
) -> Iterator[str]:
    """Ticks after those that are due may have fired before the schedule was switched off."""
    runs = Counter(fired)
    if not due:
        yield f"no tick of {workflow} was due"
    for tick in sorted({*due, *runs}):
        is_missed = any(first <= tick <= last for first, last in missed)
        if tick < due.start or (tick - due.start) % due.step:
            yield f"{workflow} ran for {tick}, which is not one of its ticks"
        elif runs[tick] > 1 or not (runs[tick] or is_missed):
            yield f"the tick {tick} of {workflow} has {runs[tick]} runs"


def wrong_steps(runs: Sequence[WorkflowRun], marks: Iterable[Mark], strikes: Sequence[Strike]) -> Iterator[str]:
    by_run = _by_run_and_step(marks)
    yield from (f"steps ran for {each}, which is no run" for each in by_run.keys() - {run.id for run in runs})
    for run in runs:
        due, its = steps_due(run.workflow, run.id), by_run[run.id]
        if its.keys() != due.keys():
            yield f"{run} ran the steps {sorted(its)}, not {sorted(due)}"
            continue
        for step, earlier_steps in due.items():
            began = [mark.began_at for mark in its[step]]
            for earlier in earlier_steps:
                if min(began) < its[earlier][0].ended_at:
                    yield f"{run} began {step} before {earlier} had ended"
            if len(began) > 1 and not any(each.meets(min(began) - _WAKING_SECONDS, max(began)) for each in strikes):
                yield f"{run} ran {step} {len(began)} times without a fault"


def overlaps(runs: Sequence[WorkflowRun], marks: Sequence[Mark]) -> Iterator[str]:
    by_run = _by_run_and_step(marks)
    spans = sorted(
        (min(its[0].began_at for its in steps), max(its[0].ended_at for its in steps), run.id)
        for run in runs
        if run.workflow == SERIAL and (steps := by_run[run.id].values())
    )
    for (_, ended_at, earlier), (began_at, _, later) in pairwise(spans):
        if began_at < ended_at:
            yield f"the serial runs {earlier} and {later} overlapped"
    if (most := most_in_the_pool(marks)) > POOL_SIZE:
        yield f"{most} steps worked at once in a pool of {POOL_SIZE}"


def most_in_the_pool(marks: Iterable[Mark]) -> int:
    by_run = _by_run_and_step(mark for mark in marks if mark.step in POOLED_STEPS)
    earliest = [its[0] for steps in by_run.values() for its in steps.values()]
    moves = sorted([*((mark.began_at, 1) for mark in earliest), *((mark.ended_at, -1) for mark in earliest)])
    return max(accumulate(move for _, move in moves), default=0)


def _by_run_and_step(marks: Iterable[Mark]) -> dict[int, dict[str, list[Mark]]]:
    """Each step's marks in the order of their ends."""
    found: dict[int, dict[str, list[Mark]]] = defaultdict(dict)
    for mark in sorted(marks, key=lambda mark: mark.ended_at):
        found[mark.run_id].setdefault(mark.step, []).append(mark)
    return found
