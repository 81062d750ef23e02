"""Which tables a source's options name, and what their columns are."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC
from itertools import filterfalse
from typing import Any

from qanat.connectors.failed_tables import FailedTables
from qanat.connectors.jdbc.bookkeeping import is_ours_by_columns, users_paths
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.endpoint import naming
from qanat.connectors.jdbc.patterns import matching_paths
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.source_options import JdbcSourceOptions, TableOptions
from qanat.connectors.jdbc.sql_text import name_parts, sole_statement, unquoted
from qanat.data.table import Column, Key, KeyKind, Table, TablePath
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError
from qanat.model.suggestions import nearest, suggest

log = logging.getLogger(__name__)


def discover(
    catalog: Catalog[Any], options: JdbcSourceOptions, failed: FailedTables
) -> list[tuple[Table, TableOptions]]:
    """A table that is both named and matched by a pattern is read once, as it is named."""
    found: dict[str, tuple[Table, TableOptions]] = {}
    for entry in filterfalse(options.is_pattern, options.entries()):
        with failed.guarding(entry.table_path or "of the query"):
            table = _as_read(_named(catalog, options, entry), options)
            if table.id in found:
                raise JobError(f"two entries of table_list are both {table.id}", fix="give each its own table_path")
            found[table.id] = (table, entry)
    patterns = list(filter(options.is_pattern, options.entries()))
    paths = users_paths(catalog.paths()) if patterns else []
    for entry in patterns:
        for path in (path for path in _matching(catalog, paths, entry.table_path or "") if str(path) not in found):
            with failed.guarding(str(path)):
                if not is_ours_by_columns(table := existing_table(catalog, path)):
                    found[table.id] = (_as_read(table, options), entry)
    if not (found or failed.errors):
        raise JobError("the patterns match only Qanat's own tables", fix="name such a table, if you mean to copy it")
    session, server = catalog.session, catalog.server()
    zone = session.zone or ("UTC" if session.server_zone() is UTC else None)
    placed = [(replace(table, zone=zone, server=server), entry) for table, entry in found.values()]
    return [(replace(table, origins=table.read_from) if entry.query else table, entry) for table, entry in placed]


def with_keys_that_hold(session: Session, table: Table, source: str) -> Table:
    """A join repeats the key of the table that it starts from. An upsert on that key would merge its rows."""

    def checked(key: Key) -> Key:
        names = session.quote_all(key.columns)
        present = " AND ".join(f"{session.quote(name)} IS NOT NULL" for name in key.columns)
        repeated = f"SELECT 1 FROM {source} WHERE {present} GROUP BY {names} HAVING COUNT(*) > 1"
        if not session.query(session.limited(repeated, 1)):
            return key
        log.warning("the query of %s repeats values of (%s), so that is no key", table.id, ", ".join(key.columns))
        return replace(key, kind=KeyKind.INDEX)

    return replace(table, keys=tuple(checked(key) if key in table.unique_keys else key for key in table.keys))


def existing_table(catalog: Catalog[Any], path: TablePath) -> Table:
    if table := catalog.table(path):
        return table
    others = {other.name: other for other in catalog.paths()}
    meant = nearest(path.name, others)
    hint = f"did you mean {others[meant]}?" if meant else "check its name, and the account's privileges"
    raise JobError(f"the table {path} does not exist, or this account cannot see it", fix=hint, code="API-05")


def column_named(table: Table, name: str) -> Column | None:
    """In another letter case too, if only one fits."""
    if name in table.names:
        return table.column(name)
    alike = [column for column in table.columns if column.name.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else None


def required_column(table: Table, name: str, option: str) -> Column:
    if (column := column_named(table, name)) is None:
        raise JobError(f"{option} names {name!r}, which is no column of the source", fix=suggest(name, table.names))
    return column


def _named(catalog: Catalog[Any], options: JdbcSourceOptions, entry: TableOptions) -> Table:
    path = catalog.path_of([unquoted(part) for part in name_parts(entry.table_path)]) if entry.table_path else None
    if not entry.query:
        assert path is not None
        return existing_table(catalog, path)
    with naming(path or "of the query"):
        result = catalog.result_of(sole_statement(entry.query, options.address().product))
    if twice := [name for name, count in Counter(result.names).items() if count > 1]:
        raise JobError(f"the query gives several columns named {twice[0]!r}", fix="give each a name with AS")
    if path is None:
        return result
    table = catalog.table(path)
    return replace(result, path=path) if table is None else _described_by(result, table)


def _described_by(result: Table, table: Table) -> Table:
    """The query's columns, with what the table adds to those that it shares with it."""

    def described(column: Column) -> Column:
        own = table.column(column.name) if column.name in table.names else None
        if own is None or own.native != column.native:
            return column
        return replace(own, nullable=True)  # An outer join can make any column NULL.

    keys = tuple(key for key in table.keys if set(key.columns) <= set(result.names))
    return replace(table, columns=tuple(map(described, result.columns)), keys=keys)


def _as_read(table: Table, options: JdbcSourceOptions) -> Table:
    def as_read(column: Column) -> Column:
        is_flag = options.int_type_narrowing and column.native == "tinyint(1)"
        return replace(column, generated=False, type=DataType(Kind.BOOLEAN) if is_flag else column.type)

    if not table.columns:
        raise JobError(f"{table.id} has no columns that this account can read", fix="grant SELECT on it")
    return replace(table, columns=tuple(map(as_read, table.columns)))


def _matching(catalog: Catalog[Any], paths: Sequence[TablePath], pattern: str) -> list[TablePath]:
    if matched := matching_paths(pattern, paths, catalog.path_of):
        return matched
    raise JobError(f"no table matches {pattern!r}", fix="check the pattern, and the account's privileges")
