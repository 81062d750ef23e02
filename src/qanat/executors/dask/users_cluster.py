"""A Dask cluster that the user already has. It keeps its own TLS settings, which come from Dask's configuration."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import dask
from distributed import Client, Scheduler, WorkerPlugin

from qanat.executors.dask.dispatcher import PLACEHOLDER
from qanat.executors.dask.own_cluster import client_of
from qanat.model.errors import ConfigError, QanatError

_IMPORT_SECONDS = 30
_INSTALL_FIX = "install this release of Qanat wherever the cluster's scheduler and workers run"


def check(url: str) -> None:
    """So that a wrong address is found when the server starts, and not when it comes to lead."""

    async def look() -> None:
        async with client_of(url) as client:
            await _plugins_on(client, url)

    try:
        asyncio.run(look())
    except QanatError:
        raise
    except Exception as error:
        cause = f"cannot use this Dask scheduler: {error.__cause__ or str(error) or 'it does not answer'}"
        fix = "check the address; for tls://, set distributed.comm.tls in Dask's configuration as for any client"
        raise ConfigError(cause, at=f"--scheduler {url}", fix=fix) from None


@asynccontextmanager
async def cluster_with(url: str, plugin: WorkerPlugin, family: str, version: str) -> AsyncIterator[Client]:
    """A plugin that is there already is left running, attempts and all. Other versions of its `family` go."""
    name = f"{family}-{version}"
    async with client_of(url) as client:
        await client.run_on_scheduler(_weigh_placeholders)
        for other in await _plugins_on(client, url):
            if other.startswith(family) and other != name:
                await client.unregister_worker_plugin(other)
        try:
            await client.register_plugin(plugin, name)
        except ImportError as error:
            await client.unregister_worker_plugin(name)  # Or no worker without Qanat could join any more.
            raise ConfigError(f"a worker cannot load Qanat: {error}", fix=_INSTALL_FIX) from None
        yield client


async def _plugins_on(client: Client, url: str) -> list[str]:
    try:
        return list(await asyncio.wait_for(client.run_on_scheduler(_plugins_of), _IMPORT_SECONDS))
    except ImportError as error:
        raise ConfigError(f"it cannot load Qanat: {error}", at=f"--scheduler {url}", fix=_INSTALL_FIX) from None


def _weigh_placeholders() -> None:
    """An adaptive cluster adds a thread for each `target-duration` of waiting work, and each should get one."""
    duration = dask.config.get("distributed.adaptive.target-duration")
    durations = "distributed.scheduler.default-task-durations"
    dask.config.set({durations: dask.config.get(durations) | {PLACEHOLDER: duration}})


def _plugins_of(dask_scheduler: Scheduler) -> list[str]:
    return list(dask_scheduler.worker_plugins)
