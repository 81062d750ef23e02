"""A server's copy of the tokens and logins, so that telling who calls costs at most one query a second."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

import anyio.to_thread

from qanat.store.access import Register
from qanat.store.database import StoreUnavailable

_FRESH_SECONDS = 1
_PATIENCE_SECONDS = 2


class RegisterCopy:
    """While the store is away the last copy holds, so that metrics and logs can still be read."""

    def __init__(self, read: Callable[[], Register]) -> None:
        self._read = read
        self._read_at = self._tried_at = time.monotonic()
        self.latest = read()
        self._reading: asyncio.Task[None] | None = None
        self.is_in_doubt = False
        """The store has not answered, so a token that is not known may have been made since."""

    async def recent(self) -> Register:
        return await self.as_of(time.monotonic() - _FRESH_SECONDS)

    async def as_of(self, moment: float) -> Register:
        while self._read_at < moment and (self._reading or self._tried_at < moment):
            if self._reading is None:
                self._tried_at, self._reading = time.monotonic(), asyncio.create_task(self._renew())
            patience = max(self._tried_at + _PATIENCE_SECONDS - time.monotonic(), 0)
            if not (await asyncio.wait([self._reading], timeout=patience))[0]:
                self.is_in_doubt = True
                break
        return self.latest

    async def _renew(self) -> None:
        try:
            with suppress(StoreUnavailable):
                self.latest = await anyio.to_thread.run_sync(self._read, abandon_on_cancel=True)
                self._read_at = self._tried_at
        finally:
            self._reading, self.is_in_doubt = None, self._read_at < self._tried_at
