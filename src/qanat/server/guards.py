"""What every request passes before it reaches a route: the size limit, and a net for faults."""

from __future__ import annotations

import logging
import traceback

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qanat.server.replies import Refusal

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 16 * 2**20
_MOST_DISCARDED_BYTES = 8 * MAX_BODY_BYTES


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        announced, received = int(headers.get("content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            # Many clients read no reply until they have sent everything, so a body of a likely size is let pass.
            has_more = announced <= (MAX_BODY_BYTES if "expect" in headers else _MOST_DISCARDED_BYTES)
            while has_more and received <= _MOST_DISCARDED_BYTES:
                message = await receive()
                received += len(message.get("body", b""))
                if max(announced, received) <= MAX_BODY_BYTES:
                    return message
                has_more = message.get("more_body", False)
            raise Refusal(413, f"The request is larger than the limit of {MAX_BODY_BYTES // 2**20} MiB.")

        await self._app(scope, receive_within_limit, send)


class TrailingSlash:
    """SeaTunnel's routes answer with one or without."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app({**scope, "path": scope["path"].removesuffix("/") or "/"}, receive, send)


class FaultNet:
    """A fault's own words may quote the request, passwords and all, so only its kind and place are told."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_started = False

        async def noting_send(message: Message) -> None:
            nonlocal has_started
            has_started = True
            await send(message)

        try:
            await self._app(scope, receive, noting_send)
        except ClientDisconnect:
            pass
        except Exception as fault:
            kind, frames = type(fault).__name__, "".join(traceback.format_tb(fault.__traceback__))
            log.error("unexpected %s in %s %r, at:\n%s", kind, scope["method"], scope["path"], frames)
            if not has_started:  # Otherwise the connection is cut, so that no client takes a part for the whole.
                message = f"unexpected {kind}\n  fix: this may be a fault in Qanat; the server's log has the details"
                await Refusal(500, message).reply()(scope, receive, send)
