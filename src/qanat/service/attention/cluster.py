"""What is wrong with the servers, the workers, the schedules and the alerts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from qanat.control.explaining import Scene
from qanat.control.loops import LoopHealth, LoopState
from qanat.model.quantities import counted, duration
from qanat.model.records import Worker
from qanat.service.attention.concern import RECENT_SECONDS, Kind, OfCluster
from qanat.service.keys import key_warning
from qanat.store.lost_nodes import LostNode, still_lost
from qanat.store.mishaps import Mishaps, Missed, Undelivered
from qanat.store.opening import Store
from qanat.workflows.timetable import MissedFires

_NAMED = 5


def concerns_of_cluster(store: Store, scene: Scene, loops: Sequence[LoopHealth]) -> Iterator[OfCluster]:
    mishaps, since = Mishaps(store.database), scene.now - RECENT_SECONDS
    yield from of_lead(scene)
    yield from of_loops(loops)
    yield from of_nodes(scene)
    yield from of_lost_nodes(still_lost(store.database, {node.name for node in scene.room.nodes}, scene.now))
    yield from of_alerts(mishaps.undelivered(since))
    yield from of_ticks(mishaps.missed_ticks(since))
    if warning := key_warning(store):
        yield OfCluster(Kind.KEY, "key", "The key for secrets is missing", warning.cause, warning.fix or "")


def of_lead(scene: Scene) -> Iterator[OfCluster]:
    if not scene.has_leader:
        cause = "running tasks go on, but no job starts or ends, and no schedule fires"
        fix = "a healthy server takes the lead within 15 s; if none does, read the servers' logs, or start another"
        yield OfCluster(Kind.NO_LEADER, "lead", "No server leads", cause, fix, scene.leader_heard_at)


def of_loops(loops: Sequence[LoopHealth]) -> Iterator[OfCluster]:
    for loop in loops:
        if loop.state is not LoopState.OK:
            cause = loop.detail or f"it has not turned for {duration(loop.seconds_since_turn)}"
            fix = "read this server's log, and restart the server if this lasts"
            fix = "check the store; work waits for it, and none fails" if loop.state is LoopState.WAITING else fix
            yield OfCluster(Kind.LOOP, loop.name, f"This server's {loop.name} loop is {loop.state}", cause, fix)


def of_nodes(scene: Scene) -> Iterator[OfCluster]:
    room = scene.room
    if silent := [node for node in room.nodes if room.is_silent(node)]:
        ids = {node.id for node in silent}
        tasks = counted(sum(attempt.worker in ids for attempt in room.holds), "task")
        cause = f"no heartbeat has come from {_names(silent)}, with {tasks}"
        fix = "check the machine and its way to the store; the leader starts such tasks again on other workers"
        since = min(node.heard_at for node in silent)
        yield OfCluster(Kind.NODE, "silent", f"No answer from {_subject(silent)}", cause, fix, since)
    answering = [node for node in room.nodes if not room.is_silent(node)]
    if troubled := [node for node in answering if node.trouble]:
        cause = "\n".join(f"{node.name} {node.trouble}" for node in troubled[:_NAMED])
        fix = "mend that on its machine; it takes tasks again by itself"
        yield OfCluster(Kind.NODE, "troubled", f"No task can start on {_subject(troubled)}", cause, fix)
    if slow := [node for node in answering if node.dask_trouble]:
        cause = "\n".join(f"{node.name}: {node.dask_trouble}" for node in slow[:_NAMED])
        fix = "check the way between the workers and Dask's scheduler; until then tasks start a little later"
        yield OfCluster(Kind.SLOW_LAUNCHES, "dask", f"Dask has trouble on {_subject(slow)}", cause, fix)


def of_lost_nodes(lost: Sequence[LostNode]) -> Iterator[OfCluster]:
    if names := list(dict.fromkeys(node.name for node in lost)):
        title = f"{names[0]} is gone" if len(names) == 1 else f"{len(names):,} nodes are gone"
        cause = "\n".join(node.cause for node in lost[:_NAMED])
        fix = "read its log, and start it again if it is needed; other workers take over its tasks"
        yield OfCluster(Kind.LOST_NODE, "lost", title, cause, fix, lost[0].at)


def of_alerts(letters: Sequence[Undelivered]) -> Iterator[OfCluster]:
    for channel in dict.fromkeys(letter.channel for letter in letters):
        its = [letter for letter in letters if letter.channel == channel]
        cause, _, fix = (its[0].error or "").partition("\n  fix: ")
        fate = "they have been given up" if all(each.due_at is None for each in its) else "they are tried again"
        fix = f"{fix or 'mend the receiver, or the channel with `qanat channel set`'}; {fate}"
        title = f"{counted(len(its), 'alert')} could not be sent to {channel}"
        yield OfCluster(Kind.ALERTS, channel, title, cause, fix, its[-1].created_at)


def of_ticks(missed: Sequence[Missed]) -> Iterator[OfCluster]:
    """Those that were all made up for are no concern."""
    if lost := [each for each in missed if _ticks_lost(each)]:
        workflows = tuple(dict.fromkeys((each.project, each.name) for each in lost))
        title = f"{counted(sum(map(_ticks_lost, lost)), 'tick')} of {counted(len(workflows), 'workflow')} did not run"
        cause = "no server led at their time, and `missed_fire_policy` does not make up for them"
        fix = "backfill those times, if they are needed"
        yield OfCluster(Kind.MISSED, "ticks", title, cause, fix, lost[0].last, workflows[:_NAMED])


def _ticks_lost(missed: Missed) -> int:
    fired = {MissedFires.FIRE_ALL_MISSED: missed.ticks, MissedFires.FIRE_ONCE_NOW: 1, MissedFires.SKIP_MISSED: 0}
    return missed.ticks - fired[MissedFires(missed.policy)]


def _subject(nodes: Sequence[Worker]) -> str:
    return nodes[0].name if len(nodes) == 1 else counted(len(nodes), "node")


def _names(nodes: Sequence[Worker]) -> str:
    more = f" and {len(nodes) - _NAMED:,} more" if len(nodes) > _NAMED else ""
    return ", ".join(node.name for node in nodes[:_NAMED]) + more
