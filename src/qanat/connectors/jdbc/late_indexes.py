"""A table that a large load creates gets its plain indexes afterwards: one sort is cheaper than a search for each row.

Its keys come at once, since upserts need them. The indexes that it is owed are noted in the commit table as it is
created, and the first run to finish there builds them. So they come even if the creator is given up.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import astuple, replace
from typing import Any

from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.commit_table import CommitTable, ensure_exists
from qanat.connectors.jdbc.errors import Denied
from qanat.data.table import Key, KeyKind, Table, TablePath
from qanat.model.errors import JobError
from qanat.model.json import Json

log = logging.getLogger(__name__)


def create_without_them(catalog: Catalog[Any], table: Table, commits: CommitTable) -> bool:
    """Whether this call created it."""
    late = catalog.indexes_to_build_late(table)

    def note() -> None:
        indexes = [{"columns": key.columns, "descending": key.descending} for key in late]
        commits.note_debt(catalog.identity(table.path), {"table": astuple(table.path), "indexes": indexes})

    bare = replace(table, keys=tuple(key for key in table.keys if key not in late))
    return ensure_exists(catalog, bare, note if late else None)


def owed(catalog: Catalog[Any], commits: CommitTable, targets: Iterable[TablePath]) -> dict[str, Json]:
    """The debts to these tables. A table that has since been made anew under the same name is owed nothing."""
    debts = commits.debts()
    paths = set(targets) if debts else ()
    return {
        identity: debt
        for identity, debt in debts.items()
        if (path := TablePath(*debt["table"])) in paths and catalog.identity(path) == identity
    }


def build(catalog: Catalog[Any], commits: CommitTable, targets: Iterable[TablePath]) -> None:
    for identity, debt in owed(catalog, commits, targets).items():
        path = TablePath(*debt["table"])
        keys = [Key(KeyKind.INDEX, None, tuple(each["columns"]), tuple(each["descending"])) for each in debt["indexes"]]
        with catalog.session.transaction():
            try:
                with catalog.session.savepoint("qanat_debt", undone_by=Denied):
                    for key in keys if commits.clear_debt(identity) else ():
                        _build(catalog, path, key)
            except Denied as error:
                log.warning("table %s: its missing indexes are left to a job of its owner: %s", path, error.cause)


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
