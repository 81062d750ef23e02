"""The routes about the cluster as a whole, and its nodes' tags."""

from __future__ import annotations

import time
from collections.abc import Mapping
from importlib.metadata import version
from typing import Literal

from fastapi import APIRouter, Request
from typing_extensions import TypedDict

from qanat.control.room import Room, missing_tags
from qanat.model.errors import ConfigError
from qanat.model.nodes import MOST_TAG_BYTES
from qanat.model.records import RunState, Worker
from qanat.server.calling import TheDesk
from qanat.server.replies import Refusal, Reply
from qanat.server.seatunnel.arguments import body_schema, body_text, json_value
from qanat.service.cluster import roster
from qanat.service.why import scene_of
from qanat.store.opening import Store

router = APIRouter()

_VERSION = version("qanat")


class Overview(TypedDict):
    projectVersion: str
    gitCommitAbbrev: str
    totalSlot: str
    unassignedSlot: str
    workers: str
    runningJobs: str
    pendingJobs: str
    finishedJobs: str
    failedJobs: str
    cancelledJobs: str


class TagsUpdated(TypedDict):
    status: Literal["success"]
    message: str


@router.get("/overview", response_model=Overview)
async def overview(request: Request, desk: TheDesk) -> Reply:
    """Any `tag=value` in the query narrows the figures of workers and slots."""
    return Reply(await desk.read(_overview, desk.node.store, dict(request.query_params)))


@router.post(
    "/update-tags",
    response_model=TagsUpdated,
    openapi_extra=body_schema({"type": "object", "additionalProperties": {"type": "string"}}),
)
async def update_tags(request: Request, desk: TheDesk, worker: str | None = None) -> Reply:
    """Replaces the tags of the node that is asked, or of the one that `worker` names, until it restarts."""
    tags = _tags(await request.body())
    try:
        await desk.write(roster.replace_tags, desk.node.store, worker or desk.node.worker.id, tags)
    except ConfigError as error:
        raise Refusal.of(error, 400) from None
    return Reply(TagsUpdated(status="success", message="update node tags done."))


def live_nodes(room: Room) -> list[Worker]:
    return [each for each in room.nodes if not room.is_silent(each)]


def live_workers(room: Room, tags: Mapping[str, str] | None = None) -> list[Worker]:
    return [each for each in room.workers if not room.is_silent(each) and not missing_tags(tags or {}, each.tags)]


def free_slots(room: Room, worker: Worker) -> int:
    """Dynamic slots count as none, as in SeaTunnel."""
    return 0 if worker.slots is None else int(room.free_slots(worker))


def _overview(store: Store, tags: Mapping[str, str]) -> Overview:
    room, tally = scene_of(store, time.time()).room, store.history.tally()
    workers = live_workers(room, tags)
    return {
        "projectVersion": _VERSION,
        "gitCommitAbbrev": "",  # A wheel does not record its commit.
        "totalSlot": str(sum(worker.slots or 0 for worker in workers)),
        "unassignedSlot": str(sum(free_slots(room, worker) for worker in workers)),
        "workers": str(len(workers)),
        "runningJobs": str(tally[RunState.RUNNING]),
        "pendingJobs": str(tally[RunState.PENDING]),
        "finishedJobs": str(tally[RunState.FINISHED]),
        "failedJobs": str(tally[RunState.FAILED]),
        "cancelledJobs": str(tally[RunState.CANCELED]),
    }


def _tags(body: bytes) -> dict[str, str]:
    if len(body) > MOST_TAG_BYTES:
        raise Refusal(413, f"The tags are larger than the limit of {MOST_TAG_BYTES // 2**10} KiB.")
    given = json_value(body_text(body))
    if not isinstance(given, dict) or not all(isinstance(value, str | bool | None) for value in given.values()):
        raise Refusal(400, 'The tags must be one flat JSON object, such as {"zone": "east"}.')
    return {name: str(value).lower() if isinstance(value, bool) else value or "" for name, value in given.items()}
