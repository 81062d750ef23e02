"""The cluster's nodes, and what an operator asks of one. A node finds such a wish in the store within a second."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping

from qanat.control.explaining import Scene
from qanat.model.errors import ConfigError
from qanat.model.suggestions import did_you_mean
from qanat.service.access.callers import note
from qanat.service.shapes import NodeReport, time_text
from qanat.service.why import scene_of
from qanat.store.opening import Store


def nodes(store: Store, scene: Scene | None = None) -> list[NodeReport]:
    """Those that may lead come first."""
    scene, lead = scene or scene_of(store, time.time()), store.leader.read()
    room, held = scene.room, Counter(attempt.worker for attempt in scene.room.holds)
    return [
        {
            "id": node.id,
            "name": node.name,
            "role": node.role,
            "leader": scene.has_leader and node.id == lead.worker,
            "state": "silent"
            if room.is_silent(node)
            else "draining"
            if node.is_draining
            else "troubled"
            if node.trouble
            else "ready",
            "trouble": node.trouble,
            "dask_trouble": node.dask_trouble,
            "slots": node.slots,
            "used_slots": held[node.id],
            "tags": node.tags,
            "free_bytes": node.free_bytes,
            "host": node.host,
            "pid": node.pid,
            "url": node.url or None,
            "version": node.release,
            "heard_at": time_text(node.heard_at),
        }
        for node in sorted(room.nodes, key=lambda node: (not node.role.may_lead, node.name))
    ]


def drain(store: Store, name: str, grace_seconds: float) -> NodeReport:
    node = _named(nodes(store), name)
    store.workers.ask_to_leave(node["id"], grace_seconds)
    return node


def replace_tags(store: Store, name: str, tags: Mapping[str, str]) -> None:
    """Until that node restarts."""
    node = _named(nodes(store), name)
    store.workers.replace_tags(node["id"], tags)
    note("replace the tags of", node["name"])


def _named(known: list[NodeReport], name: str) -> NodeReport:
    """By its name, its id or its host. One that has been restarted is meant, and not what it left behind."""
    found = [each for each in known if name in (each["name"], each["id"])]
    found = found or [each for each in known if name == each["host"]]
    found = [each for each in found if each["state"] != "silent"] or found
    if not found:
        hint = did_you_mean(name, (each["name"] for each in known))
        raise ConfigError(f"no node is named {name!r}", fix=hint or "`qanat workers` lists them")
    if len(found) > 1:
        choices = ", ".join(f"{each['id']} ({each['name']})" for each in found)
        raise ConfigError(f"{name!r} could be any of {len(found)} nodes", fix=f"give one's id: {choices}")
    return found[0]
