"""The one thread in which a node's Dask objects live."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5
_CLOSE_SECONDS = 3


class Reactor:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._upkeep: set[asyncio.Task[object]] = set()
        threading.Thread(target=self._loop.run_forever, name="dask", daemon=True).start()

    def soon(self, call: Callable[[], object]) -> None:
        self._loop.call_soon_threadsafe(call)

    def keep_up(self, stay_connected: Callable[[], Awaitable[None]], trouble: Trouble) -> Future[None]:
        """Calls it again whenever it returns or fails, until the result is cancelled."""

        async def again_and_again() -> None:
            if task := asyncio.current_task():
                self._upkeep.add(task)
                task.add_done_callback(self._upkeep.discard)
            while True:
                try:
                    await stay_connected()
                except Exception as error:
                    trouble.note(error)
                await asyncio.sleep(_RETRY_SECONDS)

        return asyncio.run_coroutine_threadsafe(again_and_again(), self._loop)

    def close(self) -> None:
        """Gives what has been cancelled a moment to say goodbye."""

        async def goodbyes() -> None:
            await asyncio.gather(*self._upkeep, return_exceptions=True)

        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(goodbyes(), self._loop).result(_CLOSE_SECONDS)


class Trouble:
    """Why Dask is not in use. It is logged when it begins and when it ends."""

    def __init__(self, what: str, advice: str) -> None:
        self._what = what
        self._advice = advice
        self.text: str | None = None

    def note(self, error: Exception) -> None:
        while error.__cause__ and isinstance(error.__cause__, Exception):
            error = error.__cause__
        is_new = self.text is None
        self.text = f"{self._what} is not in use: {str(error) or type(error).__name__}"
        if is_new:
            log.warning("%s; %s", self.text, self._advice)

    def clear(self) -> None:
        if self.text:
            log.info("%s is in use again", self._what)
        self.text = None
