"""`qanat store upgrade`."""

from __future__ import annotations

import time
from contextlib import closing

from qanat.control.leases import SUSPECT_SECONDS
from qanat.model.errors import QanatError
from qanat.model.home import Home
from qanat.store import schema
from qanat.store.database import Database
from qanat.store.opening import database_of


def upgrade_store(home: Home) -> str:
    """Says what it did."""
    with closing(database_of(home)) as database:
        version = schema.version_of(database)
        if version == schema.VERSION:
            return f"Nothing to do: {database.place} has version {version}."
        if version:
            _require_no_nodes(database)
        schema.migrate(database)
        before = f"from version {version}" if version else "from nothing"
        return f"Upgraded {database.place} {before} to version {schema.VERSION}."


def _require_no_nodes(database: Database) -> None:
    """A heartbeat that changes is proof of life, whatever the clocks say."""
    if before := schema.heartbeats(database):
        time.sleep(SUSPECT_SECONDS)
        if live := sorted(schema.heartbeats(database) - before):
            raise QanatError(
                "it is still in use, by " + ", ".join(f"process {pid} on {host}" for host, pid, _ in live),
                at=database.place,
                fix="stop each with SIGTERM; their jobs go on from their checkpoints after the upgrade",
            )
