"""A table that a large load creates gets its plain indexes afterwards: one sort is cheaper than a search for each row.

Its keys come at once, since upserts need them. The indexes that it is owed are noted in the commit table as it is
created, so if the run is given up, the next one that finishes there builds them.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection
from dataclasses import astuple, replace
from typing import Any

from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.commit_table import CommitTable, ensure_exists
from qanat.connectors.jdbc.errors import Denied
from qanat.data.table import Key, KeyKind, Table, TablePath
from qanat.model.errors import JobError

log = logging.getLogger(__name__)


def create_without_them(catalog: Catalog[Any], table: Table, commits: CommitTable) -> bool:
    """Whether this call created it."""
    late = catalog.indexes_to_build_late(table)

    def note() -> None:
        indexes = [{"columns": key.columns, "descending": key.descending} for key in late]
        commits.note_debt(catalog.identity(table.path), {"table": astuple(table.path), "indexes": indexes})

    bare = replace(table, keys=tuple(key for key in table.keys if key not in late))
    return ensure_exists(catalog, bare, note if late else None)


def build(catalog: Catalog[Any], commits: CommitTable, targets: Callable[[], Collection[TablePath]]) -> None:
    """Those that these tables are owed. A table that has since been made anew under the same name is owed none."""
    debts = commits.debts()
    paths = targets() if debts else ()
    for identity, debt in debts.items():
        if (path := TablePath(*debt["table"])) in paths and catalog.identity(path) == identity:
            with catalog.session.transaction():
                for index in debt["indexes"] if commits.clear_debt(identity) else ():
                    _build(catalog, path, Key(KeyKind.INDEX, None, tuple(index["columns"]), tuple(index["descending"])))


def _build(catalog: Catalog[Any], path: TablePath, key: Key) -> None:
    table = catalog.table(path)
    if table and any((other.columns, other.descending) == (key.columns, key.descending) for other in table.keys):
        return  # Someone could not wait.
    try:
        with catalog.session.savepoint("qanat", undone_by=JobError):
            catalog.session.execute(catalog.index_creation(path, key))
    except Denied:
        raise
    except JobError as error:  # Such as a value too long for it. The rows are all there.
        log.warning("table %s: it gets no index on (%s): %s", path, ", ".join(key.columns), error.cause)
    else:
        log.info("indexed %s on (%s)", path, ", ".join(key.columns))
