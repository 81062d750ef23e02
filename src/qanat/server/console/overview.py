"""The first page: what needs attention, and then how things stand."""

from __future__ import annotations

import time
import zlib
from typing import Any

from fastapi import Response

from qanat.control.room import Lack
from qanat.model.workflows import POOL
from qanat.server.console.drawing.plot import BYTES_A_SECOND, ROWS_A_SECOND, plot
from qanat.server.console.page import Page, ThePage
from qanat.service.attention.concern import Kind, OfCluster, OfRuns
from qanat.service.overview import PLOTTED_SECONDS, overview_of

_LEAST_PLOTTED_SECONDS = 300
_LABELS = {
    Kind.NO_LEADER: "Leader",
    Kind.LOOP: "Server",
    Kind.NODE: "Worker",
    Kind.BLOCKED: "Blocked",
    Kind.STALLED: "Stalled",
    Kind.FAILED: "Failed",
    Kind.LOST_NODE: "Worker",
    Kind.UNSETTLED: "Unsettled",
    Kind.RETRYING: "Retrying",
    Kind.BEHIND: "Behind",
    Kind.WAITING: "Waiting",
    Kind.ALERTS: "Alerts",
    Kind.MISSED: "Missed",
    Kind.SLOW_LAUNCHES: "Worker",
    Kind.KEY: "Secrets",
}
_MENDED_ON = {
    Kind.NO_LEADER: "workers",
    Kind.NODE: "workers",
    Kind.LOST_NODE: "workers",
    Kind.SLOW_LAUNCHES: "workers",
    Kind.ALERTS: "alerts",
}
_LISTED_AS = {
    Kind.BLOCKED: "live",
    Kind.STALLED: "running",
    Kind.FAILED: "failed",
    Kind.UNSETTLED: "ended",
    Kind.RETRYING: "running",
    Kind.BEHIND: "running",
    Kind.WAITING: "live",
}


async def overview(page: ThePage) -> Response:
    return await page.show("overview.html", _load, page)


def _load(page: Page) -> dict[str, Any]:
    node, now = page.node, time.time()
    it = overview_of(node.store, node.workflows.facts, node.health().loops, now)
    first = next((point.at for point in it.throughput.rows_a_second if point.value is not None), now)
    start = min(max(first, now - PLOTTED_SECONDS), now - _LEAST_PLOTTED_SECONDS)
    left_out = it.attention.left_out.items()
    return {
        "it": it,
        "concerns": [
            (each, _id_of(each), _LABELS[each.kind], _more(page, each.kind), _where_to_mend(each))
            for each in it.attention.concerns
        ],
        "left_out": [(count, _LABELS[kind], _more(page, kind)) for kind, count in left_out],
        "plots": [
            plot("Rows a second", it.throughput.rows_a_second, ROWS_A_SECOND, start, now),
            plot("Bytes a second", it.throughput.bytes_a_second, BYTES_A_SECOND, start, now),
        ],
    }


def _id_of(concern: OfCluster | OfRuns) -> str:
    return f"concern-{concern.kind.name.lower()}-{zlib.crc32(concern.key.encode(errors='replace')):x}"


def _where_to_mend(concern: OfCluster | OfRuns) -> str | None:
    """The name of a page."""
    if isinstance(concern, OfCluster):
        return _MENDED_ON.get(concern.kind)
    if concern.lack:
        return "connections" if concern.lack is Lack.CONNECTIONS else "workers"
    return "pools" if concern.kind in (Kind.BLOCKED, Kind.WAITING) and concern.key.startswith(POOL) else None


def _more(page: Page, kind: Kind) -> str | None:
    return page.url("jobs", state=_LISTED_AS[kind]) if kind in _LISTED_AS else None
