"""What a node is started with. Apart from the node, so that clients can read settings without loading the store."""

from __future__ import annotations

from dataclasses import dataclass, field

from qanat.executors.ports import ANY_PORT
from qanat.model.needs import Policy
from qanat.model.nodes import ProcessLimits, Role


@dataclass(frozen=True)
class NodeSettings:
    slots: int | None = None
    """None for dynamic slots."""
    tags: dict[str, str] = field(default_factory=dict)
    policy: Policy = field(default_factory=Policy)
    keeps_logs: bool = False
    """Also after their jobs' history has expired."""
    role: Role = Role.BOTH
    name: str = ""
    limits: ProcessLimits = field(default_factory=ProcessLimits)
    host: str = "127.0.0.1"
    ports: range = ANY_PORT
    """For what only other nodes call: Dask, and the logs."""
    scheduler: str | None = None
    """Of a Dask cluster that the user already has."""
