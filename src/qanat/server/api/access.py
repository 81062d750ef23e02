"""Routes for tokens and the audit log."""

import time
from typing import Annotated

from fastapi import APIRouter, Query
from typing_extensions import TypedDict

from qanat.model.access import Access
from qanat.model.records import MAX_JOB_ID
from qanat.server.access.needs import needs
from qanat.server.access.porter import ThePorter
from qanat.server.api.common import failures, refusing
from qanat.server.calling import TheDesk
from qanat.server.replies import Reply
from qanat.service.access.callers import Need
from qanat.service.access.shapes import MOST_DEEDS, MOST_TOKEN_SECONDS, AuditEntry, NewToken, TokenEntry

router = APIRouter()


class Tokens(TypedDict):
    tokens: list[TokenEntry]


class Audit(TypedDict):
    entries: list[AuditEntry]


@router.get("/tokens", response_model=Tokens, responses=failures(403))
@needs(Need.ADMIN)
async def list_tokens(desk: TheDesk) -> Reply:
    """Oldest first, and the revoked ones too."""
    return Reply(Tokens(tokens=await desk.read(desk.node.administration.tokens)))


@router.post("/tokens", response_model=NewToken, responses=failures(403, 409))
@needs(Need.CODE)
async def create_token(
    desk: TheDesk,
    porter: ThePorter,
    name: str,
    role: Access,
    expires: Annotated[float | None, Query(gt=0, le=MOST_TOKEN_SECONDS, description="In seconds from now.")] = None,
) -> Reply:
    """From the first token on, every server of this store asks for credentials."""
    with refusing():
        made = await desk.write(desk.node.administration.create_token, name, role, expires)
    await porter.register.as_of(time.monotonic())
    return Reply(made)


@router.delete("/tokens", response_model=TokenEntry, responses=failures(403, 404))
@needs(Need.CODE)
async def revoke_token(desk: TheDesk, porter: ThePorter, name: str) -> Reply:
    """Its logins end with it. Other servers know within a second."""
    with refusing():
        revoked = await desk.write(desk.node.administration.revoke_token, name)
    await porter.register.as_of(time.monotonic())
    return Reply(revoked)


@router.get("/audit", response_model=Audit, responses=failures(403))
@needs(Need.ADMIN)
async def list_audit_entries(
    desk: TheDesk,
    limit: Annotated[int, Query(ge=1, le=MOST_DEEDS)] = 100,
    before: Annotated[int | None, Query(ge=0, le=MAX_JOB_ID, description="The `number` of an entry.")] = None,
    who: str | None = None,
) -> Reply:
    """Newest first."""
    return Reply(Audit(entries=await desk.read(desk.node.administration.audit, limit, before, who)))
