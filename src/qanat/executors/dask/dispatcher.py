"""The leader's side: one Dask task for each live attempt, pinned to the worker that admission chose."""

from __future__ import annotations

import asyncio
import concurrent.futures
import time
import uuid
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from typing import NamedTuple

from distributed import Client, Future

from qanat.executors.dask import calls
from qanat.executors.dask.reactor import Reactor, Trouble
from qanat.model.records import Attempt, AttemptId

_WATCH_SECONDS = 0.5
_TELL_SECONDS = 5
_DISMISS_SECONDS = 600
"""How long a worker that has not answered is told again."""
PLACEHOLDER = "qanat-queue"
_NOWHERE = {calls.resource_of("wanted"): 1}


class _Task(NamedTuple):
    worker: str
    future: Future


class _Dismissal(NamedTuple):
    worker: str
    lapses_at: float


class Dispatcher:
    """Its methods return at once, from any thread. While Dask is away they do nothing."""

    def __init__(
        self,
        reactor: Reactor,
        connect: Callable[[], AbstractAsyncContextManager[Client]],
        trouble: Trouble,
        tell: Callable[[], None],
    ) -> None:
        """`tell` is called when an attempt may have ended."""
        self._reactor = reactor
        self._connect = connect
        self._trouble = trouble
        self._tell = tell
        self._client: Client | None = None
        self._tasks: dict[AttemptId, _Task] = {}
        self._dismissals: dict[AttemptId, _Dismissal] = {}
        self._stopping: set[AttemptId] = set()
        self._unsent_stops: list[AttemptId] = []
        self._placeholders: list[Future] = []
        self._errands: set[asyncio.Future[None]] = set()
        self._upkeep: concurrent.futures.Future[None] = concurrent.futures.Future()
        self.address: str | None = None

    def open(self, on_connect: Callable[[], None]) -> None:
        self._upkeep = self._reactor.keep_up(lambda: self._stay_connected(on_connect), self._trouble)

    @property
    def trouble(self) -> str | None:
        return None if self._upkeep.cancelled() else self._trouble.text

    def launch(self, attempt: Attempt) -> None:
        self._when_connected(lambda client: self._submit(client, attempt))

    def stop(self, attempt: Attempt) -> None:
        self._when_connected(lambda client: self._stop(client, attempt.id))

    def submitted(self) -> list[AttemptId]:
        return list(self._tasks)

    def match(self, live: Sequence[Attempt], submitted_before: Collection[AttemptId]) -> None:
        """Attaches to attempts that an earlier leader launched, and lets go of those that have ended."""
        self._when_connected(lambda client: self._match(client, live, submitted_before))

    def want(self, slots: int) -> None:
        """The queue is in the store, so tasks that can run nowhere stand for it and make a cluster grow."""
        self._when_connected(lambda client: self._keep_placeholders(client, slots))

    def close(self) -> None:
        self._upkeep.cancel()

    def _when_connected(self, call: Callable[[Client], None]) -> None:
        def call_if_connected() -> None:
            if self._client and self._client.status == "running":
                call(self._client)

        self._reactor.soon(call_if_connected)

    async def _stay_connected(self, on_connect: Callable[[], None]) -> None:
        async with self._connect() as client:
            stream = client.scheduler_comm
            self._client, self.address = client, client.scheduler.address
            self._trouble.clear()
            on_connect()
            try:
                # Dask reconnects by itself, perhaps to a scheduler that has forgotten everything.
                while client.status == "running" and client.scheduler_comm is stream:
                    await asyncio.sleep(_WATCH_SECONDS)
            finally:
                self._client = self.address = None
                self._tasks, self._stopping, self._placeholders = {}, set(), []

    def _submit(self, client: Client, attempt: Attempt) -> None:
        if attempt.id not in self._tasks:
            task = calls.task_for(client, attempt.worker, attempt.id)
            self._tasks[attempt.id] = _Task(attempt.worker, task)
            self._in_background(self._await_end(task))

    async def _await_end(self, task: Future) -> None:
        await task.exception()
        self._tell()

    def _stop(self, client: Client, attempt: AttemptId) -> None:
        if attempt in self._tasks and attempt not in self._stopping:
            self._stopping.add(attempt)
            self._unsent_stops.append(attempt)
            self._in_background(self._end(client, []))

    def _match(self, client: Client, live: Sequence[Attempt], submitted_before: Collection[AttemptId]) -> None:
        for attempt in live:
            self._submit(client, attempt)
        now = time.monotonic()
        self._dismissals = {attempt: each for attempt, each in self._dismissals.items() if now < each.lapses_at}
        for ended in (self._tasks.keys() & submitted_before) - {attempt.id for attempt in live}:
            worker, task = self._tasks.pop(ended)
            if not task.done():  # A worker that is cut off from the store can learn only this way that it is replaced.
                self._dismissals[ended] = _Dismissal(worker, now + _DISMISS_SECONDS)
            task.release()
        self._in_background(self._end(client, list(self._dismissals)))
        self._stopping.clear()  # So stops are sent again, for a worker that had not joined yet.

    async def _end(self, client: Client, dismissed: list[AttemptId]) -> None:
        stopped, self._unsent_stops = self._unsent_stops, []
        if stopped or dismissed:
            replies = await asyncio.wait_for(
                client.run(calls.end, stopped, dismissed, on_error="ignore"), _TELL_SECONDS
            )
            told = {worker for workers in replies.values() for worker in workers}
            for attempt in self._dismissals.keys() & dismissed:
                if self._dismissals[attempt].worker in told:
                    del self._dismissals[attempt]

    def _keep_placeholders(self, client: Client, count: int) -> None:
        while len(self._placeholders) > count:
            self._placeholders.pop().release()
        if keys := [(PLACEHOLDER, uuid.uuid4().hex) for _ in range(count - len(self._placeholders))]:
            self._placeholders += client.map(bool, range(len(keys)), key=keys, resources=_NOWHERE)

    def _in_background(self, errand: Awaitable[None]) -> None:
        async def come_what_may() -> None:
            with suppress(Exception):
                await errand

        self._errands.add(task := asyncio.ensure_future(come_what_may()))
        task.add_done_callback(self._errands.discard)
