"""Many schedules that are due in the same second, on two servers, with the leader killed half-way."""

import signal
import time
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from benchmarks.graphs import Document, appending, numbers_in, shell_step
from benchmarks.measure import BenchmarkFailed
from benchmarks.workflow_rig import WorkflowRig
from qanat.model.records import RunState
from qanat.store.tables import runs
from qanat.store.workflow_tables import courses, missed_ticks, workflows

HALF_WAY = (0.4, 0.6)
"""The share of the runs that must have been made when the leader dies."""
_APPLY_SECONDS = 4
_APPLY_SECONDS_EACH = 0.004
"""The tick is written in the workflows, so it must leave time to apply them."""
_MADE = sa.select(sa.func.count()).select_from(courses)
_LIVE = sa.select(sa.exists().where(runs.c.ended_at.is_(None)))
_TO_TICK = sa.select(sa.func.count(workflows.c.next_tick))


@dataclass(frozen=True)
class Burst:
    """Seconds count from the tick."""

    made_at_kill: int
    killed_seconds: float
    takeover_seconds: float
    made_seconds: float
    ended_seconds: float
    repeated_commands: int
    """A step that dies with its server starts again, and its command may have run."""


def run_burst(rig: WorkflowRig, count: int) -> Burst:
    trace = rig.qanat.folder / "burst.trace"
    tick = int(time.time() + _APPLY_SECONDS + count * _APPLY_SECONDS_EACH)
    documents = [_due_once(number, tick, appending(number, trace)) for number in range(count)]
    rig.post("/api/workflows", {"workflows": documents})
    if time.time() >= tick:
        raise BenchmarkFailed("the tick came before the workflows were applied")
    made_at_kill, killed_at = _kill_leader_half_way(rig, count, tick)
    rig.wait(lambda: rig.row(_TO_TICK) == (0,), "every schedule to fire")
    made_at = time.time()
    rig.wait(lambda: rig.row(_LIVE) == (False,), "the runs to end")
    _check_runs(rig, count, tick)
    if set(ran := numbers_in(trace)) != set(range(count)):
        raise BenchmarkFailed(f"the commands of {len(set(ran)):,} workflows ran, not of {count:,}")
    (ended_at,) = rig.row(sa.select(sa.func.max(runs.c.ended_at)))
    times = (killed_at, rig.store.leader.read().began_at, made_at, ended_at)
    return Burst(made_at_kill, *(at - tick for at in times), len(ran) - count)


def _due_once(number: int, tick: int, command: str) -> Document:
    schedule = f"{datetime.fromtimestamp(tick, UTC):%S %M %H %d %m ? %Y}"
    settings = {"name": f"due-{number}", "schedule": schedule, "timezone": "UTC"}
    return {"workflow": settings, "tasks": [shell_step("only", command)]}


def _kill_leader_half_way(rig: WorkflowRig, count: int, tick: int) -> tuple[int, float]:
    leader = rig.servers[0].process
    time.sleep(max(tick - time.time(), 0))
    rig.wait(lambda: rig.row(_MADE)[0] >= count / 2, "half of the runs", every_seconds=0.02)
    if rig.store.leader.read().term != 1:
        raise BenchmarkFailed("the first server lost the lead before it was killed")
    leader.send_signal(signal.SIGKILL)
    killed_at = time.time()
    leader.wait()
    (made,) = rig.row(_MADE.where(courses.c.created_at < killed_at))
    if not HALF_WAY[0] <= made / count <= HALF_WAY[1]:
        raise BenchmarkFailed(f"the leader was killed at {made:,} of {count:,} runs, which is not half-way")
    return made, killed_at


def _check_runs(rig: WorkflowRig, count: int, tick: int) -> None:
    is_right = sa.and_(courses.c.logical_time == tick, runs.c.state == RunState.FINISHED)
    counting = sa.select(sa.func.count(), sa.func.count(courses.c.workflow_id.distinct()).filter(is_right))
    made, served = rig.row(counting.join_from(courses, runs))
    if (made, served) != (count, count):
        raise BenchmarkFailed(f"{count:,} schedules made {made:,} runs, and {served:,} have a finished run of the tick")
    if missed := rig.row(sa.select(sa.func.count()).select_from(missed_ticks))[0]:
        raise BenchmarkFailed(f"{missed:,} ticks were recorded as missed, though a server led at their time")
