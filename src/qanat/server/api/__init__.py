"""Qanat's own routes, for what SeaTunnel's cannot say. The `qanat` command uses them."""

from importlib.metadata import version

from fastapi import APIRouter

from qanat.server.api import access, changing, cursors, reading, resources, workers, workflow_runs, workflows
from qanat.server.calling import TheDesk
from qanat.service.shapes import Server

_VERSION = version("qanat")

router = APIRouter(prefix="/api", tags=["Qanat"], generate_unique_id_function=lambda route: route.name)
for part in (reading, changing, cursors, workers, workflows, workflow_runs, resources, access):
    router.include_router(part.router)


@router.get("/server")
async def get_server(desk: TheDesk) -> Server:
    """Which release this is, and the name of its cluster."""
    return {"version": _VERSION, "cluster_name": desk.settings.cluster_name}
