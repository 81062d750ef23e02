"""The health route. It never asks the store, so it answers when nothing else does."""

from __future__ import annotations

from fastapi import APIRouter
from pydantic import BaseModel

from qanat.control.loops import LoopState
from qanat.server.access.needs import TheCaller, needs
from qanat.server.calling import TheDesk
from qanat.server.replies import Reply
from qanat.service.access.callers import Need

PATH = "/health"

router = APIRouter(tags=["Qanat"], generate_unique_id_function=lambda route: route.name)


class LoopReport(BaseModel):
    name: str
    state: LoopState
    seconds_since_turn: float
    detail: str | None


class HealthReport(BaseModel):
    healthy: bool
    leader: bool
    term: int | None
    draining: bool
    trouble: str | None
    dask_trouble: str | None
    loops: list[LoopReport]


@router.get(PATH, response_model=HealthReport, responses={503: {"model": HealthReport}})
@needs(Need.NOTHING)
async def get_health(caller: TheCaller, desk: TheDesk) -> Reply:
    """200 if every loop of this server turns, and 503 if not or while it drains. It needs no password."""
    found, is_anonymous = desk.node.health(), caller.role is None
    loops = [
        LoopReport(
            name=loop.name,
            state=loop.state,
            seconds_since_turn=round(loop.seconds_since_turn, 3),
            detail=None if is_anonymous else loop.detail,
        )
        for loop in found.loops
    ]
    report = HealthReport(
        healthy=found.is_healthy,
        leader=found.term is not None,
        term=found.term,
        draining=found.is_draining,
        trouble=found.trouble,
        dask_trouble=found.dask_trouble and ("Dask is not in use" if is_anonymous else found.dask_trouble),
        loops=loops,
    )
    return Reply(report.model_dump(mode="json"), 200 if found.is_healthy else 503)
