"""Which role each route needs. One that does not say needs a reader if it only looks, and otherwise an admin."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from qanat.server.access.browsers import SAFE_METHODS
from qanat.service.access.callers import Caller, Need

F = TypeVar("F", bound=Callable[..., Any])

_DECLARED: dict[object, Need] = {}
_UNAUDITED: set[object] = set()


def needs(need: Need, *, is_audited: bool = True) -> Callable[[F], F]:
    """A POST that changes nothing, or is only a heartbeat, need not be in the audit log."""

    def declare(endpoint: F) -> F:
        _DECLARED[endpoint] = need
        if not is_audited:
            _UNAUDITED.add(endpoint)
        return endpoint

    return declare


def is_audited(endpoint: object, method: str) -> bool:
    return method not in SAFE_METHODS and endpoint not in _UNAUDITED


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


TheCaller = Annotated[Caller, Depends(_caller)]


async def authorize(request: Request, caller: TheCaller) -> None:
    """Runs before every route."""
    usual = Need.READ if request.method in SAFE_METHODS else Need.ADMIN
    caller.require(_DECLARED.get(request.scope["endpoint"], usual), "this")
