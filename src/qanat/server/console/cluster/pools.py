"""Pools, and who holds and awaits their places."""

from __future__ import annotations

from typing import Any

from fastapi import APIRouter, Response

from qanat.model.workflows import ResourceKind
from qanat.server.access.needs import needs
from qanat.server.console.cluster import resources
from qanat.server.console.page import ThePage
from qanat.server.console.paging import Skip, part_of
from qanat.service.access.callers import Need
from qanat.service.workflows.pool_lines import use_of_pools
from qanat.store.opening import Store

_LISTED = 30

router = APIRouter(prefix="/pools")


@router.get("")
async def pools_page(page: ThePage, skip: Skip = 0) -> Response:
    return await page.show("pools.html", _load, page.node.store, skip)


@router.post("/set")
@needs(Need.CODE)
async def set_pool(page: ThePage, name: str = "") -> Response:
    """A new one has its name in the form."""
    form = await page.form()
    settings = {"size": form.get("size", "")}
    return await resources.put(page, ResourceKind.POOL, name or form.get("name", ""), settings, is_new=not name)


@router.post("/delete")
@needs(Need.CODE)
async def delete_pool(page: ThePage, name: str) -> Response:
    return await resources.delete(page, ResourceKind.POOL, name)


def _load(store: Store, skip: int) -> dict[str, Any]:
    part = part_of(list(store.resources.all(ResourceKind.POOL).items()), skip, _LISTED)
    return {"part": part, "pools": use_of_pools(store, {name: body["size"] for name, body in part.rows})}
