"""The web console. Each page is whole in its first reply, and updates by asking for itself again."""

from fastapi import APIRouter, FastAPI

from qanat.server.console import assets, audit, cluster, connectors, job, jobs, login, overview, submit, workflows
from qanat.server.console.pacing import Allowance
from qanat.server.console.page import ROOT

PARTS = (assets, login, jobs, job, submit, connectors, workflows, cluster, audit)


def install(app: FastAPI, context_path: str) -> None:
    app.state.allowance = Allowance()
    router = APIRouter(include_in_schema=False)
    for path in dict.fromkeys((context_path or "/", "/", context_path + ROOT)):
        router.add_api_route(path, overview.overview)
    for part in PARTS:
        router.include_router(part.router, prefix=context_path + ROOT)
    app.include_router(router)


def open_paths(context_path: str) -> list[str]:
    return [context_path + ROOT + path for path in (login.PATH, *assets.PATHS.values())]
