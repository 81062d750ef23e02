"""`schema-changes.policy = apply` at the start of a run: what a target needs to hold its sources' rows.

Nothing says what became of a column that a source has lost, so nothing is ever dropped, renamed or narrowed.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.discovery import column_named
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.sink_types import require_chosen_types
from qanat.data.table import Column, Table
from qanat.data.types import Kind
from qanat.data.widening import holds
from qanat.model.errors import JobError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Amendment:
    sql: str
    is_needed: bool
    """If not, the rows may well fit without it, and any that does not is refused."""
    added_column: str | None = None


def amended(
    catalog: Catalog[Any], options: JdbcSinkOptions, tables: Sequence[Table], target: Table
) -> tuple[Table, list[Amendment]]:
    """The target with the columns that it will gain, and the statements. Changes nothing."""
    sources = [[replace(c, name=options.field_ide.apply(c.name)) for c in table.columns] for table in tables]
    grown, new_types = target, {}
    for table, columns in zip(tables, sources, strict=True):
        for column in columns:
            found = column_named(grown, column.name)
            if found and not _may_be_too_narrow(found, column):
                continue
            require_chosen_types(replace(table, columns=(column,)), catalog.has_type)
            sql_type = catalog.declared_type(column, table)
            new = catalog.column_of_type((found or column).name, sql_type)
            if not found or _is_widening(found, new, target):
                new_types[new.name] = sql_type
                grown = replace(grown, columns=(*(each for each in grown.columns if each is not found), new))
    added = tuple(column for column in grown.columns if column.name not in target.names)
    amendments = [Amendment(catalog.addition(target.path, c.name, new_types[c.name]), True, c.name) for c in added]
    lost = set(_lost(catalog, sources, target))
    for column in (column for column in target.columns if column.name in new_types or column.name in lost):
        statements = catalog.widening(target, column, new_types.get(column.name), column.name in lost)
        amendments += [Amendment(sql, False) for sql in statements]
    return replace(target, columns=target.columns + added), amendments


def apply(session: Session, amendment: Amendment) -> None:
    try:
        session.execute(amendment.sql)
    except JobError as error:  # A view or a foreign key may hang on the column.
        if amendment.is_needed:
            raise
        log.warning("%s was refused, so the column will refuse what it cannot hold: %s", amendment.sql, error.cause)
    else:
        log.info("%s", amendment.sql)


def _may_be_too_narrow(found: Column, source: Column) -> bool:
    """A file's text has no known length, which is no reason to take away a target's."""
    is_unknown = source.type.kind in (Kind.STRING, Kind.BYTES) and not (source.native or source.length)
    return not (found.generated or source.sink_type or is_unknown or holds(found, source))


def _is_widening(found: Column, new: Column, target: Table) -> bool:
    is_in_key = any(found.name in key.columns for key in target.keys)
    if target.catalog == "MySQL" and is_in_key and found.length and not new.length:  # Its keys need a length.
        return False
    return holds(new, found) and not holds(found, new)


def _lost(catalog: Catalog[Any], sources: Sequence[Sequence[Column]], target: Table) -> Iterator[str]:
    """The columns that need a value, and that some source does not give."""
    given = set.intersection(*({column.name.lower() for column in columns} for columns in sources))
    key = target.primary_key.columns if target.primary_key else ()
    for column in target.columns:
        is_left_out = not (column.nullable or column.generated or column.name in key or column.name.lower() in given)
        if is_left_out and not catalog.has_default(target.path, column.name):
            yield column.name
