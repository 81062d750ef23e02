"""The machines and the threads. A figure about the JVM has the nearest true value, or is left out."""

from __future__ import annotations

import sys
import threading
import time
import traceback
from types import FrameType
from urllib.parse import urlsplit

from fastapi import APIRouter
from typing_extensions import TypedDict

from qanat.model.nodes import Load
from qanat.model.records import Worker
from qanat.server.calling import TheDesk
from qanat.server.replies import Reply
from qanat.server.seatunnel.cluster import live_nodes
from qanat.service.why import scene_of
from qanat.store.opening import Store

router = APIRouter()


class RunningThread(TypedDict):
    threadName: str


class DumpedThread(RunningThread):
    threadId: int
    threadState: str
    stackTrace: str


@router.get("/system-monitoring-information", response_model=list[dict[str, str]])
async def system_monitoring_information(desk: TheDesk) -> Reply:
    """One object for each live node, as of its last heartbeat."""
    return Reply(await desk.read(_nodes, desk.node.store))


@router.get("/thread-dump", response_model=list[DumpedThread])
async def thread_dump() -> Reply:
    """Where each thread of this server is. No value is shown."""
    frames = sys._current_frames()
    return Reply([_dumped(thread, frames[thread.ident]) for thread in threading.enumerate() if thread.ident in frames])


@router.get("/running-threads", response_model=list[RunningThread])
async def running_threads() -> Reply:
    return Reply([RunningThread(threadName=name) for name in sorted(each.name for each in threading.enumerate())])


def _nodes(store: Store) -> list[dict[str, str]]:
    scene, lead = scene_of(store, time.time()), store.leader.read()
    return [
        {
            "isMaster": str(scene.has_leader and node.id == lead.worker).lower(),
            **_address(node),
            "operations.running.count": str(sum(attempt.worker == node.id for attempt in scene.room.holds)),
            **(_memory(node.load, node.free_bytes or 0) | _activity(node.load) if node.load else {}),
        }
        for node in live_nodes(scene.room)
    ]


def _address(node: Worker) -> dict[str, str]:
    """Of its REST API, or else of its log port."""
    address = urlsplit(node.url or f"//{node.log_address}")
    return {"host": address.hostname or node.host, "port": str(address.port)}


def _memory(load: Load, free: int) -> dict[str, str]:
    """The heap stands for the node's own process: what it holds, and what it could still get."""
    used = load.own_bytes
    sizes = {
        "physical.memory.total": load.memory_bytes,
        "physical.memory.free": load.available_bytes,
        "swap.space.total": load.swap_bytes,
        "swap.space.free": load.free_swap_bytes,
        "heap.memory.used": used,
        "heap.memory.free": free,
        "heap.memory.total": used + free,
        "heap.memory.max": used + free,
    }
    shares = dict.fromkeys(("heap.memory.used/total", "heap.memory.used/max"), f"{used / (used + free):.2%}")
    return {name: _size(size) for name, size in sizes.items()} | shares


def _activity(load: Load) -> dict[str, str]:
    return {
        "minor.gc.count": str(load.young_collections),
        "major.gc.count": str(load.old_collections),
        "thread.count": str(load.threads),
        "processors": str(load.processors),
        "load.process": f"{load.own_cpu_share:.2%}",
        "load.system": f"{load.cpu_share:.2%}",
        "load.systemAverage": f"{load.load_average:.2f}",
    }


def _size(count: int) -> str:
    for unit, power in (("T", 40), ("G", 30), ("M", 20), ("K", 10)):
        if count >= 2**power:
            return f"{count / 2**power:.1f}{unit}"
    return str(count)


def _dumped(thread: threading.Thread, top: FrameType) -> DumpedThread:
    calls = (f"{f.f_globals.get('__name__')}.{f.f_code.co_qualname}:{line}\n" for f, line in traceback.walk_stack(top))
    return {
        "threadName": thread.name,
        "threadId": thread.native_id or 0,
        # As in Java, a thread that waits in a system call counts as runnable.
        "threadState": "WAITING" if top.f_globals is vars(threading) else "RUNNABLE",
        "stackTrace": "".join(calls),
    }
