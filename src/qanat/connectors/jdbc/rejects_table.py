"""The table in which rejects are kept. They commit with the rows and the checkpoint, so each is there once."""

from __future__ import annotations

from typing import Any

from qanat.connectors.fitting import Rules
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.commit_table import ensure_exists
from qanat.connectors.jdbc.dialect import Dialect
from qanat.connectors.jdbc.discovery import column_named, existing_table
from qanat.connectors.jdbc.endpoint import naming
from qanat.connectors.jdbc.fitted_rows import fitted
from qanat.connectors.jdbc.mapping import map_columns
from qanat.connectors.jdbc.session import Session
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.model.errors import JobError


def create(catalog: Catalog[Any], rejects: Table) -> None:
    with naming(rejects.path):
        if (existing := catalog.table(rejects.path)) is None:
            ensure_exists(catalog, rejects)
        elif missing := [name for name in rejects.names if not column_named(existing, name)]:
            raise JobError(
                f"it is no table of rejects: it lacks the column {missing[0]}",
                fix="name a table that does not exist yet in rejects.table",
            )


def append(dialect: Dialect[Any], session: Session, batch: Batch) -> None:
    loader, rejects = dialect.loader(session), batch.table
    with naming(rejects.path):
        mapping = map_columns(rejects.columns, rejects.names, existing_table(dialect.catalog(session), rejects.path))
        loader.append(mapping.destination, fitted(batch, mapping, Rules(), loader))
