"""How a node presents itself in the store."""

from __future__ import annotations

from dataclasses import replace
from importlib.metadata import version
from urllib.parse import urlsplit

from qanat.executors.ports import Interface, address_text
from qanat.model.home import Home
from qanat.model.records import SERVERS, Worker
from qanat.service import owners
from qanat.service.cluster.network import Network
from qanat.service.node_settings import NodeSettings
from qanat.store.opening import Store


def as_node(
    store: Store, home: Home, settings: NodeSettings, url: str, network: Network | None, log_address: str
) -> Worker:
    worker = owners.this_process(store, home, settings.slots if settings.role.runs_tasks else 0, settings.tags)
    return replace(
        worker,
        serves=SERVERS,
        url=url,
        role=settings.role,
        label=settings.name or _label(worker, settings, url, network),
        release=version("qanat"),
        log_address=log_address,
    )


def _label(worker: Worker, settings: NodeSettings, url: str, network: Network | None) -> str:
    """A server goes by the address of its REST API, unless that is one which every machine has."""
    if not url:
        return f"{worker.host}-{worker.pid}"
    if network and Interface(settings.host).address.is_loopback and not network.interface.address.is_loopback:
        return address_text(network.interface.host, urlsplit(url).port or 0)
    return ""
