"""The scheduler that a leader hosts and the Dask worker that joins it: mutual TLS, and no other port."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Scheduler, Security, Worker

from qanat.executors.dask.calls import resource_of
from qanat.executors.ports import Interface
from qanat.model.nodes import ClusterKey

_CONNECT_SECONDS = 5
_GOODBYE_SECONDS = 2
_DYNAMIC_SLOTS = 100_000
_CONFIG: dict[str, object] = {
    # These would keep an idle node busy.
    "worker.profile.enabled": False,
    "admin.system-monitor.gil.enabled": False,
    "admin.system-monitor.disk": False,
    "admin.system-monitor.interval": "10s",
    "admin.tick.interval": "1s",
    "admin.tick.cycle": "10s",
    "comm.timeouts.connect": f"{_CONNECT_SECONDS}s",
    "comm.timeouts.tcp": "12s",
    "scheduler.worker-ttl": "30s",
    # The machine's own Dask settings are meant for other clusters.
    "scheduler.contact-address": None,
    "scheduler.idle-timeout": None,
    "scheduler.no-workers-timeout": None,
    "worker.lifetime.duration": None,
    **{f"{part}.preload": [] for part in ("scheduler", "worker", "client")},
    **{f"{part}.http.routes": [] for part in ("scheduler", "worker")},
}


class _Scheduler(Scheduler):  # type: ignore[misc]
    def start_http_server(self, *arguments: Any, **keywords: Any) -> None:
        """Dask would open its dashboard's port even without a dashboard, and that asks for no certificate."""


class _Worker(Worker):  # type: ignore[misc]
    start_http_server = _Scheduler.start_http_server

    async def close(self, *arguments: Any, **keywords: Any) -> Any:
        """Dask ends the whole process if this takes long, as it would with a frozen scheduler."""
        return await super().close(timeout=_GOODBYE_SECONDS, executor_wait=False, nanny=False)


def configure() -> None:
    dask.config.set({f"distributed.{name}": value for name, value in _CONFIG.items()})


@asynccontextmanager
async def hosted_scheduler(interface: Interface, key: ClusterKey) -> AsyncIterator[Client]:
    security = _security(key)
    scheduler = _Scheduler(host=f"tls://{interface.free_address()}", security=security, extensions={}, dashboard=False)
    try:
        await scheduler
        async with client_of(scheduler.address, security) as client:
            yield client
    finally:
        await asyncio.wait_for(scheduler.close(), _GOODBYE_SECONDS)


@asynccontextmanager
async def client_of(address: str, security: Security | None = None) -> AsyncIterator[Client]:
    client = Client(address, asynchronous=True, security=security, set_as_default=False, timeout=_CONNECT_SECONDS)
    try:
        async with asyncio.timeout(2 * _CONNECT_SECONDS):
            await client
        yield client
    finally:
        await asyncio.wait([asyncio.ensure_future(client.close())], timeout=_GOODBYE_SECONDS)


@asynccontextmanager
async def joined_worker(
    scheduler: str, interface: Interface, key: ClusterKey, worker_id: str, slots: int | None, folder: Path
) -> AsyncIterator[Worker]:
    worker = _Worker(
        scheduler,
        host=f"tls://{interface.free_address()}",
        security=_security(key),
        nthreads=slots or _DYNAMIC_SLOTS,  # Its tasks are coroutines, so no thread is ever started.
        resources={resource_of(worker_id): slots or _DYNAMIC_SLOTS},
        memory_limit=0,
        data={},
        extensions={},
        local_directory=str(folder),
        death_timeout=2 * _CONNECT_SECONDS,
    )
    try:
        yield await worker
    finally:
        await worker.close()


def _security(key: ClusterKey) -> Security:
    pems = {"cert": key.certificate, "key": key.private_key}
    own = {f"tls_{role}_{kind}": pem for role in ("client", "scheduler", "worker") for kind, pem in pems.items()}
    return Security(require_encryption=True, tls_ca_file=key.certificate, **own)
