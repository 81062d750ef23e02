"""Reads logs for a route, in threads apart from all others, so that a slow node holds up none of the store's calls."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from typing import TypeVar

import anyio
import anyio.to_thread

from qanat.model.records import Run
from qanat.server.calling import Desk
from qanat.service.logs.whole import WholeLog, in_blocks

T = TypeVar("T")

_THREADS = anyio.CapacityLimiter(16)


async def in_thread(call: Callable[[], T]) -> T:
    return await anyio.to_thread.run_sync(call, limiter=_THREADS)


async def whole_log(desk: Desk, run: Run) -> AsyncIterator[bytes]:
    """The store is asked before this returns, and never after."""
    log = await desk.read(WholeLog.of, desk.node.store, desk.node.home, run)
    return blocks_of(await in_thread(log.open))


async def blocks_of(lines: Iterator[bytes]) -> AsyncIterator[bytes]:
    blocks = in_blocks(lines)
    while block := await in_thread(lambda: next(blocks, None)):
        yield block
