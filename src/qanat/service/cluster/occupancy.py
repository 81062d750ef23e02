"""What runs on each node, and what holds connections to each database."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from qanat.control.explaining import Scene
from qanat.model.nodes import Load
from qanat.service.cluster import roster
from qanat.service.shapes import NodeReport
from qanat.service.why import scene_of
from qanat.store.occupants import names_of_runs
from qanat.store.opening import Store

K = TypeVar("K")

_NAMED = 8


@dataclass(frozen=True)
class User:
    job_id: int
    name: str
    share: int
    """Its tasks on a node, or its connections to a database."""


@dataclass(frozen=True)
class Users:
    count: int = 0
    largest: Sequence[User] = ()


@dataclass(frozen=True)
class NodeUse:
    report: NodeReport
    load: Load | None
    users: Users


@dataclass(frozen=True)
class DatabaseUse:
    server: str
    connections: int
    """With those that are kept for a stream that is starting."""
    cap: int | None
    users: Users


def use_of_nodes(store: Store, now: float) -> list[NodeUse]:
    scene = scene_of(store, now)
    tasks: dict[str, Counter[str]] = defaultdict(Counter)
    for attempt in scene.room.holds:
        tasks[attempt.worker][attempt.id.run_id] += 1
    users, loads = _users(store, scene, tasks), {node.id: node.load for node in scene.room.nodes}
    return [NodeUse(each, loads[each["id"]], users.get(each["id"], Users())) for each in roster.nodes(store, scene)]


def use_of_databases(store: Store, now: float) -> tuple[list[DatabaseUse], int | None]:
    """Those that are in use or have a cap of their own, the busiest first; and the cap of the others."""
    scene = scene_of(store, now)
    room, policy = scene.room, scene.room.policy
    held: dict[str, Counter[str]] = defaultdict(Counter)
    for attempt in room.holds:
        for server, count in attempt.connections.items():
            held[server][attempt.id.run_id] += count
    users = _users(store, scene, held)
    servers = sorted({*room.connections, *policy.connection_caps}, key=lambda each: (-room.connections[each], each))
    uses = [
        DatabaseUse(each, room.connections[each], policy.cap_of(each), users.get(each, Users())) for each in servers
    ]
    return uses, policy.connection_cap


def _users(store: Store, scene: Scene, shares: Mapping[K, Counter[str]]) -> dict[K, Users]:
    largest = {key: sorted(each.items(), key=lambda its: (-its[1], its[0]))[:_NAMED] for key, each in shares.items()}
    names = names_of_runs(store.database, list({run_id for each in largest.values() for run_id, _ in each}))
    return {
        key: Users(len(shares[key]), [User(scene.job_ids[run], names.get(run, ""), share) for run, share in each])
        for key, each in largest.items()
    }
