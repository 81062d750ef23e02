"""Routes for the cursors of incremental copies. Names go in the query, since they may hold anything."""

import time
from typing import Annotated

from fastapi import APIRouter, Query
from typing_extensions import TypedDict

from qanat.server.access.needs import needs
from qanat.server.api.common import failures, refusing
from qanat.server.calling import TheDesk
from qanat.server.replies import Reply
from qanat.service import cursors
from qanat.service.access.callers import Need
from qanat.service.shapes import CursorEntry

_TABLE = Query(description="A glob on a table's path, or on its last parts.")

router = APIRouter()


class Cursors(TypedDict):
    cursors: list[CursorEntry]


@router.get("/cursors", response_model=Cursors, responses=failures(404))
async def list_cursors(desk: TheDesk, name: str | None = None) -> Reply:
    """Of one name, or of all."""
    with refusing():
        return Reply(Cursors(cursors=await desk.read(cursors.listing, desk.node.store, name)))


@router.put("/cursors", response_model=Cursors, responses=failures(404, 409))
@needs(Need.SUBMIT)
async def set_cursors(
    desk: TheDesk, name: str, table: Annotated[str, _TABLE], value: str, create: bool = False
) -> Reply:
    """The next run reads from this value on. With `create`, `table` is a whole path that no run need have met."""
    with refusing():
        changed = await desk.write(cursors.set_to, desk.node.store, name, table, value, create, time.time())
    return Reply(Cursors(cursors=changed))


@router.delete("/cursors", response_model=Cursors, responses=failures(404, 409))
@needs(Need.SUBMIT)
async def reset_cursors(desk: TheDesk, name: str, table: Annotated[str | None, _TABLE] = None) -> Reply:
    """The next run copies these tables whole. Gives what they were."""
    with refusing():
        return Reply(Cursors(cursors=await desk.write(cursors.reset, desk.node.store, name, table, time.time())))
