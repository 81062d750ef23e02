"""A worker's place in Dask. Its Dask worker is replaced whenever the scheduler is, and its attempts run on."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager

from distributed import Worker

from qanat.executors.dask.reactor import Reactor, Trouble

_ADVICE = (
    "tasks start up to half a second later. If this lasts, give the leader a --host that this machine can reach, "
    "and open its qanat.node-ports"
)


class Membership:
    def __init__(self, reactor: Reactor, join: Callable[[str], AbstractAsyncContextManager[Worker]]) -> None:
        self._reactor = reactor
        self._join = join
        self._scheduler: str | None = None
        self._joined: Worker | None = None
        self._upkeep: Future[None] | None = None
        self._trouble: Trouble | None = None

    @property
    def is_joined(self) -> bool:
        return self._joined is not None

    @property
    def trouble(self) -> str | None:
        return self._trouble.text if self._trouble else None

    def follow(self, scheduler: str | None) -> None:
        """Does not wait for the old one to let go, since that may be frozen."""
        if scheduler == self._scheduler:
            return
        if self._upkeep:
            self._upkeep.cancel()
        self._scheduler, self._upkeep, self._trouble, self._joined = scheduler, None, None, None
        if scheduler:
            self._trouble = trouble = Trouble(f"the leader's scheduler at {scheduler}", _ADVICE)
            self._upkeep = self._reactor.keep_up(lambda: self._stay_with(scheduler, trouble), trouble)

    async def _stay_with(self, scheduler: str, trouble: Trouble) -> None:
        async with self._join(scheduler) as worker:
            self._joined = worker
            trouble.clear()
            try:
                await worker.finished()
            finally:
                if self._joined is worker:
                    self._joined = None
