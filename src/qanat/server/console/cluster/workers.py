"""The cluster's nodes, and draining one or changing its tags."""

from __future__ import annotations

import time
from typing import Any

from fastapi import APIRouter, Response

from qanat.model.errors import ConfigError
from qanat.model.nodes import DRAIN_GRACE_SECONDS, MOST_GRACE_SECONDS, MOST_TAG_BYTES
from qanat.server.access.needs import needs
from qanat.server.console.fields import pairs_in
from qanat.server.console.page import ThePage
from qanat.server.console.paging import Skip, part_of
from qanat.service.access.callers import Need, note
from qanat.service.cluster import roster
from qanat.service.cluster.occupancy import use_of_nodes
from qanat.store.lost_nodes import still_lost
from qanat.store.opening import Store
from qanat.workflows.times import seconds_of, written_length

_LISTED = 50

router = APIRouter(prefix="/workers")


@router.get("")
async def workers_page(page: ThePage, skip: Skip = 0) -> Response:
    return await page.show("workers.html", _load, page.node.store, skip)


@router.post("/drain")
@needs(Need.ADMIN)
async def drain_node(page: ThePage, name: str) -> Response:
    grace_seconds = seconds_of((await page.form()).get("grace") or DRAIN_GRACE_SECONDS, "s")
    if grace_seconds > MOST_GRACE_SECONDS:
        raise ConfigError("this grace is too long", fix=f"give {written_length(MOST_GRACE_SECONDS)} at most")
    drained = await page.desk.write(roster.drain, page.node.store, name, grace_seconds)
    note("drain", drained["name"])
    return page.redirect(page.url("workers"), f"{drained['name']} takes no more tasks, and will exit.")


@router.post("/tags")
@needs(Need.ADMIN)
async def replace_tags(page: ThePage, name: str) -> Response:
    if len(text := (await page.form()).get("tags", "")) > MOST_TAG_BYTES:
        raise ConfigError(f"the tags are longer than the limit of {MOST_TAG_BYTES:,} characters")
    tags = {tag: value.strip() for tag, value in pairs_in(text, "tags").items()}
    await page.desk.write(roster.replace_tags, page.node.store, name, tags)
    return page.redirect(page.url("workers"), "The node has these tags until it starts again.")


def _load(store: Store, skip: int) -> dict[str, Any]:
    now = time.time()
    nodes = sorted(use_of_nodes(store, now), key=lambda node: node.report["state"] == "ready")
    return {
        "reports": [node.report for node in nodes],
        "lost": still_lost(store.database, {node.report["name"] for node in nodes}, now)[:_LISTED],
        "part": part_of(nodes, skip, _LISTED),
        "grace": written_length(DRAIN_GRACE_SECONDS),
    }
