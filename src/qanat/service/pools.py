"""A node's connections to the store. Their number depends on its role, and not on its slots."""

from __future__ import annotations

from dataclasses import dataclass

from qanat.model.nodes import Role
from qanat.store.database import Database
from qanat.store.opening import Store


@dataclass(frozen=True)
class Pools:
    """Apart, so that neither requests nor checkpoints can delay a heartbeat or a pass."""

    control: Store
    background: Store
    """For attempts and housekeeping."""
    requests: Store

    @classmethod
    def of(cls, database: Database, role: Role) -> Pools:
        def pool(size: int, *, is_checked: bool = False) -> Store:
            return Store(database.apart(size, is_checked=is_checked))

        match role:
            case Role.BOTH:
                return cls(pool(4), pool(4), pool(4, is_checked=True))
            case Role.MASTER:
                return cls(pool(3), pool(2), pool(4, is_checked=True))
            case Role.WORKER:
                shared = pool(2)  # Requests are rare here, and checking would cost each attempt four round trips.
                return cls(pool(1), shared, shared)

    def close(self) -> None:
        for store in (self.control, self.background, self.requests):
            store.close()
