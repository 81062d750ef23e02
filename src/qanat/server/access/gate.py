"""What every request passes on its way in, and every reply on its way out."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator
from functools import partial

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qanat.model.access import Deed
from qanat.server.access.browsers import ONLY_HTTPS, PROTECTIVE_HEADERS, SAFE_METHODS, HostRule, is_cross_site
from qanat.server.access.needs import is_audited
from qanat.server.access.porter import NOBODY, Porter, origin_of
from qanat.server.replies import Refusal
from qanat.service.access.audit import DONE, Scribe
from qanat.service.access.callers import Caller, calling

_CHALLENGE = {"WWW-Authenticate": 'Basic realm="SeaTunnel Web UI"'}
_REASONS = {401: "no valid credentials", 403: "from another site", 421: "under an unknown name", 429: "throttled"}
_MOST_REFUSALS_A_MINUTE = 100
_UNKNOWN_HOST = (
    "this server does not answer under the name by which it was called\n"
    "  fix: call it by its address, or start it with --allowed-host NAME (qanat.allowed-hosts in seatunnel.yaml)"
)


class Gate:
    def __init__(
        self,
        app: ASGIApp,
        porter: Porter,
        hosts: HostRule,
        scribe: Scribe,
        open_paths: Collection[str],
        health_paths: Collection[str],
        refuse: Callable[[Request, Refusal], Response],
    ) -> None:
        self._app = app
        self._porter = porter
        self._hosts = hosts
        self._scribe = scribe
        self._open_paths = {*open_paths, *health_paths}
        self._health_paths = health_paths
        self._refuse = refuse
        self._minute = 0
        self._turned_away: set[tuple[str, int]] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        scope["caller"] = Caller(NOBODY, None, origin_of(request))
        try:
            scope["caller"] = await self._admitted(request)
        except Refusal as refusal:
            self._record_refusal(request, refusal.status)
            await self._refuse(request, refusal)(scope, receive, send)
            return
        outside = calling.set(scope["caller"])
        unrecorded = [partial(self._record, scope)]

        async def recording(message: Message) -> None:
            if unrecorded:
                unrecorded.pop()(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, recording)
        finally:
            calling.reset(outside)
            if unrecorded:
                self._record(scope, 500)

    async def _admitted(self, request: Request) -> Caller:
        path = request.scope["path"]
        if is_cross_site(request.method, request.headers):
            raise Refusal(403, "A page of another site has sent this request.")
        if self._hosts.refuses(request.headers, self._porter.is_guarded):
            raise Refusal(421, _UNKNOWN_HOST)
        try:
            caller = await self._porter.caller_of(request, may_ask_store=path not in self._health_paths)
        except Refusal:
            if path not in self._open_paths:
                raise
            return Caller(NOBODY, None, origin_of(request))
        if caller.role is None and path not in self._open_paths:
            raise Refusal(401, "This server needs a token, or a user name and password.", _CHALLENGE)
        return caller

    def _record_refusal(self, request: Request, status: int) -> None:
        """Anyone can cause these, so there is one a minute for each address and reason, and not many in all."""
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._turned_away = minute, set()
        case = origin_of(request), status
        is_new = case not in self._turned_away and len(self._turned_away) < _MOST_REFUSALS_A_MINUTE
        if is_new and status in _REASONS and request.method not in SAFE_METHODS:
            self._turned_away.add(case)
            subject = f"{request.scope['path'][:100]} ({_REASONS[status]})"
            self._scribe.record(Deed(time.time(), NOBODY, None, case[0], request.method, subject, "denied"))

    def _record(self, scope: Scope, status: int) -> None:
        caller: Caller = scope["caller"]
        for action, subject, outcome in _deeds_of(scope, caller, status):
            self._scribe.record(Deed(time.time(), caller.name, caller.role, caller.origin, action, subject, outcome))


def _deeds_of(scope: Scope, caller: Caller, status: int) -> Iterator[tuple[str, str, str]]:
    """Never a request's query or body, which may hold a password."""
    yield from ((action, subject, DONE) for action, subject in caller.done)
    endpoint = scope.get("endpoint")
    if endpoint is None or status == 405 or (caller.done and status < 400):
        return
    if status == 403 or is_audited(endpoint, scope["method"]):
        outcome = DONE if status < 400 else "denied" if status == 403 else f"refused with {status}"
        yield scope["method"], scope["path"], outcome


class ProtectiveHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def protecting(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in (PROTECTIVE_HEADERS | (ONLY_HTTPS if scope["scheme"] == "https" else {})).items():
                    headers.setdefault(name, value)
            await send(message)

        await self._app(scope, receive, protecting)
