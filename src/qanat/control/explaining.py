"""What an unfinished run waits for, in plain words. Pure, and asks the same `Room` that admission does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from qanat.control.admission import PATIENCE_SECONDS, RELAUNCH_SECONDS
from qanat.control.leases import CLIENT_LEASE_SECONDS, SUSPECT_SECONDS
from qanat.control.room import TASK_BYTES, Lack, Obstacle, Room, missing_tags
from qanat.control.tasks import MAX_STALL_RETRIES, settle_deadline
from qanat.control.turns import due_groups
from qanat.executors.deadlines import SETTLE_SECONDS, STOP_GRACE_SECONDS
from qanat.model.needs import Demand
from qanat.model.nodes import Role
from qanat.model.quantities import counted
from qanat.model.records import PREVIEW_SECONDS, SERVERS, Attempt, AttemptState, Run, RunKind, RunView, Task, TaskState
from qanat.store.database import LEASE_SECONDS

_NAMED_JOBS = 10
_MUTE_SECONDS = 12
"""A live process says what it waits for within 10 s of its last progress."""


@dataclass(frozen=True)
class Wait:
    tasks: tuple[Task, ...]
    """Empty if it is the whole job that waits."""
    what: str
    since: float | None
    then: str
    """What happens next."""
    then_at: float | None = None
    lack: Lack | None = None
    blocking_job_ids: tuple[int, ...] = ()
    is_working: bool = False
    """Nothing holds its tasks up."""
    steps: tuple[str, ...] = ()
    """In place of `tasks`, for a workflow."""


@dataclass(frozen=True)
class Scene:
    """The world around one run."""

    room: Room
    job_ids: Mapping[str, int]
    """Of the runs that hold slots."""
    has_leader: bool
    leader_heard_at: float | None
    now: float
    term_began_at: float = 0
    client_heard_at: float | None = None
    runs_ahead: int = 0
    """In the queue, and with the same demand."""
    stall_seconds: float = 0
    blocker: Run | None = None
    """The job of the same name that it waits for."""


def waits_of(view: RunView, scene: Scene) -> list[Wait]:
    waits = [*_for_its_client(view, scene), *_in_the_queue(view, scene)]
    for task in view.tasks:
        if task.state is TaskState.RUNNING:
            waits.append(_of_attempt(view, task, view.attempt_of(task), scene))
        elif task.awaits_retry(scene.now):
            waits.append(_for_a_retry(view, task))
    return waits


def for_a_leader(run: Run, scene: Scene) -> Iterator[Wait]:
    if run.owner != SERVERS or scene.has_leader:
        return
    servers = [node for node in scene.room.nodes if node.role.may_lead]
    command = (
        "qanat server --cluster" if any(node.role is not Role.BOTH for node in scene.room.nodes) else "qanat server"
    )
    if any(not (scene.room.is_silent(server) or server.is_draining) for server in servers):
        yield Wait((), "no server leads", scene.leader_heard_at, "a server takes the lead within 15 s")
    elif servers:
        then = f"it goes on once one reaches the store; if none is running, start `{command}`"
        yield Wait((), "no server has been heard from", scene.leader_heard_at, then)
    else:
        then = f"it goes on once `{command}` is started on this store"
        yield Wait((), "no server is running", scene.leader_heard_at, then)


def _for_its_client(view: RunView, scene: Scene) -> Iterator[Wait]:
    heard_at = scene.client_heard_at
    if heard_at is not None and view.run.stop_kind is None and scene.now - heard_at >= SUSPECT_SECONDS:
        lapses_at = _lapse(heard_at, CLIENT_LEASE_SECONDS, scene)
        yield Wait((), "the client that waits for it is silent", heard_at, "the job is cancelled", lapses_at)


def _lapse(heard_at: float | None, lease_seconds: float, scene: Scene) -> float | None:
    """Only a leader ends a lease, and it counts from the start of its term at the earliest."""
    return max(heard_at, scene.term_began_at) + lease_seconds if scene.has_leader and heard_at is not None else None


def for_a_namesake(run: Run, blocker: Run | None) -> Wait:
    if blocker is None:
        return Wait((), "no other job of its name holds it up", run.held_since, "it goes on at the next pass")
    what = f"it waits for job {blocker.job_id}, which has the same name and is {blocker.state}"
    then = "it starts when the jobs of that name before it have ended, however they end"
    return Wait((), what, run.held_since, then, blocking_job_ids=(blocker.job_id,))


def _in_the_queue(view: RunView, scene: Scene) -> Iterator[Wait]:
    if view.run.held_since is not None:
        yield for_a_namesake(view.run, scene.blocker)
        return
    alike: list[tuple[Demand, list[Task]]] = []
    for group in due_groups(view.tasks, view.needs, scene.now):
        if alike and alike[-1][0] == group.demand and alike[-1][1][0].is_settling == group.tasks[0].is_settling:
            alike[-1][1].extend(group.tasks)
        else:
            alike.append((group.demand, list(group.tasks)))
    for demand, tasks in alike:
        wait = replace(for_room(demand, scene), tasks=tuple(tasks), since=min(task.due_at for task in tasks))
        if deadline := settle_deadline(tasks[0]):
            then = "it looks at its targets once more if that comes in time, and otherwise ends unsettled"
            wait = replace(wait, then=then, then_at=deadline)
        yield wait


def for_room(demand: Demand, scene: Scene) -> Wait:
    """Why a demand is not met."""
    obstacle = scene.room.obstacle(demand)
    if obstacle is None:
        then = (
            "it starts at the leader's next pass, unless the room is being kept for a job that needs more at once "
            f"and has waited {PATIENCE_SECONDS} s"
        )
        wait = Wait((), "it waits for its turn", None, then)
    else:
        wait = replace(_EXPLAINERS[obstacle.lack](demand, obstacle, scene), lack=obstacle.lack)
    ahead = f"; {counted(scene.runs_ahead, 'job')} with the same needs will go first" if scene.runs_ahead else ""
    return replace(wait, what=wait.what + ahead)


def _for_workers(demand: Demand, obstacle: Obstacle, scene: Scene) -> Wait:
    if not (matching := scene.room.matching(demand)):
        then = (
            "it starts when one joins: run `qanat worker` on this store"
            if scene.room.nodes
            else "it starts when a server does"
        )
        return Wait((), "there is no worker", None, then)
    states = ", ".join(
        f"{each.name} {'is shutting down' if each.is_draining else each.trouble or 'does not answer'}"
        for each in matching
    )
    return Wait((), f"no worker can take it: {states}", None, "it starts when one is back, or another joins")


def _for_tags(demand: Demand, obstacle: Obstacle, scene: Scene) -> Wait:
    workers = scene.room.workers
    nowhere = {
        name: value for name, value in demand.tags.items() if all(missing_tags({name: value}, w.tags) for w in workers)
    }
    what = f"no worker has the tag {_tags(nowhere)}" if nowhere else f"no one worker has all of {_tags(demand.tags)}"
    flags = " ".join(f"--tag {name}={value}" for name, value in demand.tags.items())
    which = "a server" if all(node.role is Role.BOTH for node in scene.room.nodes) else "`qanat worker`"
    then = f"it starts when one does: run {which} with {flags}, or call /update-tags"
    return Wait((), what, None, then)


def _for_slots(demand: Demand, obstacle: Obstacle, scene: Scene) -> Wait:
    room, workers = scene.room, scene.room.available(demand)
    total = sum(worker.slots or 0 for worker in workers)
    where = f" on workers with {_tags(demand.tags)}" if demand.tags else ""
    if total < demand.slots:
        what = f"a stream needs its {demand.slots} slots at once, and there are only {total}{where}"
        return Wait((), what, None, "it starts when slots are added; or stop it, and lower its parallelism")
    ids = {worker.id for worker in workers}
    holds = [attempt for attempt in room.holds if attempt.worker in ids]
    holders = _holders(holds, scene, lambda attempt: attempt.slots)
    needed = "a slot" if demand.slots == 1 else f"{demand.slots} slots at once"
    what = f"it needs {needed}, and {sum(holders.values())} of {total}{where} are held by {_named(holders)}"
    return Wait((), what, None, _when_freed(demand, scene), blocking_job_ids=tuple(holders))


def _for_connections(demand: Demand, obstacle: Obstacle, scene: Scene) -> Wait:
    database, room = obstacle.database, scene.room
    cap, needed = room.policy.cap_of(database) or 0, demand.connections[database] * demand.slots
    what = f"it needs {counted(needed, 'connection')} to {database}"
    if needed > cap:
        return Wait((), f"{what}, more than the cap of {cap}", None, "it starts when the servers' cap is raised")
    holders = _holders(room.holds, scene, lambda attempt: attempt.connections.get(database, 0) * attempt.slots)
    what += f", and {room.connections[database]} of the cap of {cap} are held by {_named(holders)}"
    return Wait((), what, None, _when_freed(demand, scene), blocking_job_ids=tuple(holders))


def _for_memory(demand: Demand, obstacle: Obstacle, scene: Scene) -> Wait:
    room = scene.room
    free = ", ".join(f"{w.name} has {(w.free_bytes or 0) >> 20:,} MiB" for w in room.available(demand))
    what = (
        f"free memory is short: {free}; {room.policy.min_free_bytes >> 20:,} MiB are kept free, "
        f"and each task that starts counts for {TASK_BYTES >> 20} MiB"
    )
    return Wait((), what, None, "it starts when enough memory is free")


_EXPLAINERS: dict[Lack, Callable[[Demand, Obstacle, Scene], Wait]] = {
    Lack.WORKERS: _for_workers,
    Lack.TAGS: _for_tags,
    Lack.SLOTS: _for_slots,
    Lack.CONNECTIONS: _for_connections,
    Lack.MEMORY: _for_memory,
}


def _when_freed(demand: Demand, scene: Scene) -> str:
    if not scene.room.will_clear(demand):
        return "streams hold them and do not end: stop one, or raise the limit"
    return "it starts when their tasks end, in order of priority and then of age"


def _for_a_retry(view: RunView, task: Task) -> Wait:
    needs, cause = view.needs, (view.attempt_of(task).outcome.error or "").partition("\n")[0]
    then = f"retry {task.failures} of {needs.retry_times} starts"
    return Wait((task,), f"it failed: {cause}", task.due_at - needs.retry_interval_seconds, then, task.due_at)


def _of_attempt(view: RunView, task: Task, attempt: Attempt, scene: Scene) -> Wait:
    def wait(what: str, since: float | None, then: str, seconds: float | None = None) -> Wait:
        return Wait((task,), what, since, then, None if since is None or seconds is None else since + seconds)

    worker = next((worker for worker in scene.room.workers if worker.id == attempt.worker), None)
    on, blocker = f"on {attempt.node}", f": {attempt.waiting_for}" if attempt.waiting_for else ""
    if not attempt.state.is_live:
        return wait(f"its attempt {on} has just ended", None, "the job goes on or ends, as soon as a server leads")
    if worker is None or scene.room.is_silent(worker):
        then = "the task starts again from its checkpoint, on a worker that answers"
        if view.run.owner != SERVERS and view.run.parent_id:
            then = "if that process has gone, its workflow's run fails, and can be recovered"
        elif view.run.owner != SERVERS:
            then = f"`qanat run JOB --resume {view.run.job_id}` takes the job over"
        heard_at = worker.heard_at if worker else None
        restarts_at = _lapse(heard_at, LEASE_SECONDS, scene) if view.run.owner == SERVERS else None
        return Wait((task,), f"{attempt.node} does not answer", heard_at, then, restarts_at)
    if attempt.state is AttemptState.LAUNCHED:
        then = "the order is repeated, unless it has started"
        which = f", which {worker.trouble}" if worker.trouble else ""
        starting = wait(f"it was sent to {attempt.node}{which}", attempt.launched_at, then, RELAUNCH_SECONDS)
        return replace(starting, is_working=scene.now - attempt.launched_at < RELAUNCH_SECONDS)
    if task.is_settling:
        what = f"it is fencing its targets and reading the true counts {on}{blocker}"
        return wait(what, attempt.launched_at, "it ends unsettled if they have not answered", SETTLE_SECONDS)
    if attempt.is_stop_asked:
        then = "it is killed, and its queries with it"
        return wait(f"it is stopping {on}{blocker}", view.run.stop_asked_at, then, STOP_GRACE_SECONDS)
    if view.run.kind is RunKind.STEP:  # A script may be silent for days. Only its step's own timeout ends it.
        working = wait(f"it is working {on}{blocker}", attempt.launched_at, "the steps after it follow when it ends")
        return replace(working, is_working=not attempt.waiting_for)
    if view.run.kind is RunKind.PREVIEW:
        then, ends_at = "it is stopped, unless it has ended", view.run.created_at + PREVIEW_SECONDS
        return Wait((task,), f"it is working {on}{blocker}", attempt.launched_at, then, ends_at, is_working=not blocker)
    progress_at = attempt.progress_at or attempt.launched_at
    fate = "tried once more" if task.stalls < MAX_STALL_RETRIES else "the job fails"
    then = f"without progress it is killed, and {fate}"
    if attempt.waiting_for:
        return wait(f"{attempt.waiting_for} ({on})", progress_at, then, scene.stall_seconds)
    if scene.now - progress_at >= _MUTE_SECONDS:
        return wait(f"its process {on} says nothing, and may be frozen", progress_at, then, scene.stall_seconds)
    stalls_at = progress_at + scene.stall_seconds
    return Wait((task,), f"it is working {on}", attempt.launched_at, then, stalls_at, is_working=True)


def _holders(holds: Sequence[Attempt], scene: Scene, weight: Callable[[Attempt], int]) -> dict[int, int]:
    """How much each job holds, the most first."""
    held: Counter[int] = Counter()
    for attempt in holds:
        held[scene.job_ids[attempt.id.run_id]] += weight(attempt)
    return dict((+held).most_common())


def _named(holders: Mapping[int, int]) -> str:
    named = [f"job {job_id} ({count})" for job_id, count in holders.items()]
    more = f" and {len(named) - _NAMED_JOBS} more" if len(named) > _NAMED_JOBS else ""
    return ", ".join(named[:_NAMED_JOBS]) + more


def _tags(tags: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in tags.items())
