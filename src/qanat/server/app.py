"""Puts the routes and the guards together."""

from __future__ import annotations

import socket
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from qanat.model.errors import ConfigError, QanatError
from qanat.server import api, console, health, seatunnel
from qanat.server.access.browsers import HostRule
from qanat.server.access.gate import Gate, ProtectiveHeaders
from qanat.server.access.needs import authorize
from qanat.server.access.porter import Porter
from qanat.server.api.common import status_of
from qanat.server.calling import Desk
from qanat.server.console.refusals import is_for_console, refusal_page, wrong_address
from qanat.server.guards import BodyLimit, FaultNet, TrailingSlash
from qanat.server.listening import is_on_loopback
from qanat.server.replies import Refusal, Reply
from qanat.server.settings import ServerSettings
from qanat.service.node import Node


def build_app(node: Node, settings: ServerSettings) -> FastAPI:
    context_path = settings.context_path
    app = FastAPI(
        title="Qanat",
        version=version("qanat"),
        openapi_url=f"{context_path}/openapi.json",
        docs_url=None,  # These pages load their scripts from outside.
        redoc_url=None,
        redirect_slashes=False,
        default_response_class=Reply,
        dependencies=[Depends(authorize)],
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.desk = Desk(node, settings)
    add_routes(app, context_path)
    for kind in (Refusal, QanatError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    # The last one is the outermost.
    app.add_middleware(BodyLimit)
    _add_gate(app, node, settings)
    app.add_middleware(TrailingSlash)
    app.add_middleware(FaultNet)
    app.add_middleware(ProtectiveHeaders)
    return app


def add_routes(app: FastAPI, context_path: str) -> None:
    for prefix in _own_prefixes(context_path):
        for router in (health.router, api.router):
            app.include_router(router, prefix=prefix, include_in_schema=prefix == context_path)
    for prefix, router in seatunnel.routers(context_path):
        app.include_router(router, prefix=prefix)
    console.install(app, context_path)


def _own_prefixes(context_path: str) -> list[str]:
    """A client that knows only a member's address knows no context path."""
    return list(dict.fromkeys((context_path, "")))


def _add_gate(app: FastAPI, node: Node, settings: ServerSettings) -> None:
    health_paths = [prefix + health.PATH for prefix in _own_prefixes(settings.context_path)]
    on_loopback = is_on_loopback(settings)
    porter = app.state.porter = Porter(node, settings.credentials, may_be_open=on_loopback or settings.is_insecure)
    hosts = HostRule([settings.node.host.lower(), socket.gethostname().lower()], settings.allowed_hosts, on_loopback)
    app.add_middleware(
        Gate, porter, hosts, node.scribe, console.open_paths(settings.context_path), health_paths, _shown
    )


async def _refuse(request: Request, error: Exception) -> Response:
    return _shown(request, _refusal_for(request, error))


def _shown(request: Request, refusal: Refusal) -> Response:
    # Under a name that is not ours, no style sheet would load, and the page would tell a stranger about the server.
    is_page = refusal.status != 421 and is_for_console(request)
    return refusal_page(request, refusal) if is_page else refusal.reply()


def _refusal_for(request: Request, error: BaseException) -> Refusal:
    match error:
        case Refusal():
            return error
        case ConfigError() if is_for_console(request):
            return Refusal.of(error, status_of(error))
        case QanatError():
            return Refusal.of(error, 500)
        case RequestValidationError() if is_for_console(request):
            return wrong_address(error)
        case RequestValidationError():  # Its `input` is left out, since that may be a password.
            problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3])
            return Refusal(400, "; ".join(problems))
        case HTTPException(__cause__=Refusal() as refusal):  # FastAPI wraps what goes wrong in reading a body.
            return refusal
        case HTTPException(status_code=404) if is_for_console(request):
            return Refusal(404, "The console has no such page.")
        case HTTPException(status_code=404):
            return Refusal(404, f"There is no such route. {request.app.openapi_url} lists them.")
        case HTTPException():
            return Refusal(error.status_code, error.detail, error.headers)
    raise error
