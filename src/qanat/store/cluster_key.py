"""The key by which nodes know each other. Whoever can read the store belongs to the cluster."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa

from qanat.model.nodes import ClusterKey
from qanat.store.database import Database
from qanat.store.tables import cluster_key

_READ = sa.select(cluster_key.c.certificate, cluster_key.c.private_key)


def key_of(database: Database, new_key: Callable[[], ClusterKey]) -> ClusterKey:
    """The first node makes it."""
    while True:
        with database.reading() as connection:
            if row := connection.execute(_READ).first():
                return ClusterKey(*row)
        made = new_key()
        with suppress(sa.exc.IntegrityError), database.writing() as connection:  # Another node was first.
            connection.execute(cluster_key.insert(), {"id": 1, **vars(made)})
