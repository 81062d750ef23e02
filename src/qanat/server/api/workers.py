"""Routes about the cluster's nodes."""

from typing import Annotated

from fastapi import APIRouter, Query
from typing_extensions import TypedDict

from qanat.model.nodes import DRAIN_GRACE_SECONDS, MOST_GRACE_SECONDS
from qanat.server.api.common import failures, refusing
from qanat.server.calling import TheDesk
from qanat.server.replies import Reply
from qanat.service.access.callers import note
from qanat.service.cluster import roster
from qanat.service.shapes import NodeReport

router = APIRouter(prefix="/workers")


class Nodes(TypedDict):
    workers: list[NodeReport]


@router.get("", response_model=Nodes, responses=failures())
async def list_workers(desk: TheDesk) -> Reply:
    """Every node, masters included. A silent one is listed until the leader gives it up."""
    return Reply(Nodes(workers=await desk.read(roster.nodes, desk.node.store)))


@router.post("/drain", response_model=NodeReport, responses=failures())
async def drain_worker(
    desk: TheDesk,
    name: Annotated[str, Query(description="A node's name, id or host.")],
    grace: Annotated[float, Query(ge=0, le=MOST_GRACE_SECONDS, description="In seconds.")] = DRAIN_GRACE_SECONDS,
) -> Reply:
    """The node takes no more tasks, lets its own run on for `grace`, hands the rest back and exits. Does not wait."""
    with refusing():
        drained = await desk.write(roster.drain, desk.node.store, name, grace)
    note("drain", drained["name"])
    return Reply(drained)
