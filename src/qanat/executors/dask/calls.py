"""What runs in a Dask worker: calls to the supervisor in the same process. Any may come twice, or late."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from qanat.executors.supervisor import Supervisor
from qanat.model.records import AttemptId

_supervisors: dict[str, Supervisor] = {}
"""By worker id. A supervisor outlives the Dask workers that call it."""


def resource_of(worker_id: str) -> str:
    """Only that worker's Dask worker has it, which pins a task there."""
    return f"qanat-{worker_id}"


@contextmanager
def offered(worker_id: str, supervisor: Supervisor) -> Iterator[None]:
    _supervisors[worker_id] = supervisor
    try:
        yield
    finally:
        del _supervisors[worker_id]


async def attend(worker_id: str, *attempt: Any) -> None:
    """Starts the attempt unless it runs already, and returns when it has ended. Cancelling this leaves it running."""
    if supervisor := _supervisors.get(worker_id):
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def tell() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(ended.set)

        supervisor.attach(AttemptId(*attempt), tell)
        await ended.wait()


def end(stopped: Sequence[AttemptId], dismissed: Sequence[AttemptId]) -> list[str]:
    """The ids of the workers that have heard."""
    supervisors = dict(_supervisors)
    for supervisor in supervisors.values():
        supervisor.ask_to_stop(stopped)
        supervisor.dismiss(dismissed)
    return list(supervisors)
