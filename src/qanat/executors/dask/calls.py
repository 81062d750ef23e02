"""What runs in a Dask worker: calls to the supervisor in the same process. Any may come twice, or late."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import astuple
from typing import Any

from distributed import Client, Future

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


def task_for(client: Client, worker_id: str, attempt: AttemptId) -> Future:
    """The same task, whoever asks. Dask keeps it while any client holds its future."""
    fields, pin = astuple(attempt), {resource_of(worker_id): 1}
    return client.submit(attend, worker_id, *fields, key=("qanat-attempt", *fields), resources=pin)


def holding(client: Client, worker_id: str, held: dict[AttemptId, Future]) -> dict[AttemptId, Future]:
    """A worker's own futures for what it runs. With a dead leader's alone, it would look idle and be retired."""
    attempts = _supervisors[worker_id].attempts if client.status == "running" else ()
    return {attempt: held[attempt] if attempt in held else task_for(client, worker_id, attempt) for attempt in attempts}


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
