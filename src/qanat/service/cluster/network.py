"""Where other nodes reach this one, and the key by which they know each other."""

from __future__ import annotations

import socket
from dataclasses import dataclass

from qanat.executors.ports import Interface
from qanat.model.errors import ConfigError
from qanat.model.nodes import ClusterKey
from qanat.service.cluster.tls import new_key
from qanat.service.node_settings import NodeSettings
from qanat.store.cluster_key import key_of
from qanat.store.database import Database


@dataclass(frozen=True)
class Network:
    interface: Interface
    key: ClusterKey

    @classmethod
    def of(cls, database: Database, settings: NodeSettings) -> Network:
        return cls(Interface(_own_address(database, settings.host), settings.ports), key_of(database, new_key))


def _own_address(database: Database, host: str) -> str:
    """Never a wildcard. Every node reaches the store, so the way there is the best guess at the nodes' network."""
    given = Interface(host).address
    if not (given.is_loopback or given.is_unspecified):
        return str(given)
    towards_store = Interface(database.own_address()).address
    if given.is_unspecified and towards_store.is_loopback:
        try:
            return str(Interface(socket.gethostname()).address)
        except ConfigError:
            pass
    return str(towards_store)
