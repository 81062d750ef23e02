"""Tells Qanat's own tables from users', so that no pattern takes them along."""

from __future__ import annotations

from collections.abc import Iterable

from qanat.connectors.jdbc.commit_table import definition
from qanat.data.table import DEFAULT_PATH, Table, TablePath
from qanat.model.rejects import REJECT_COLUMNS

_PREFIX = "_qanat_"
_STORE_VERSION = "qanat_version"
STORE_TABLES = frozenset(
    {
        *("attempts", "checkpoints", "clients", "cluster_key", "courses", "cursors", "definitions", "events", "files"),
        *("lag_alerts", "leader", "missed_ticks", "outbox", "pipelines", "plans", "resources", "runs", "steps"),
        *("submissions", "tallies", "tasks", "tickets", "workers", "workflows", _STORE_VERSION),
        *("audit", "cluster_samples", "key_ids", "lost_nodes", "samples", "sessions", "tokens"),
    }
)
"""They hold secrets. A test compares this list with the store."""


def is_ours_by_name(path: TablePath) -> bool:
    return path.name.startswith(_PREFIX)


def is_ours_by_columns(table: Table) -> bool:
    """Users may choose the names of the tables for commits and for rejects."""
    return table.names in (definition(DEFAULT_PATH).names, REJECT_COLUMNS)


def users_paths(paths: Iterable[TablePath]) -> list[TablePath]:
    """Of all that a catalog lists, since a store is known by the company that its tables keep."""
    listed = [path for path in paths if not is_ours_by_name(path)]
    stores = {(path.database, path.schema) for path in listed if path.name == _STORE_VERSION}
    return [path for path in listed if not (path.name in STORE_TABLES and (path.database, path.schema) in stores)]
