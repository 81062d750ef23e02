"""Looks at a sink's targets, and then applies its save modes. Whatever can be refused is refused first."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from qanat.connectors.jdbc.commit_table import ensure_exists
from qanat.connectors.jdbc.dialect import Catalog
from qanat.connectors.jdbc.endpoint import naming
from qanat.connectors.jdbc.mapping import TableMapping, map_table, table_to_create, target_name
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.sink_types import require_chosen_types
from qanat.connectors.jdbc.sql_text import statements
from qanat.connectors.jdbc.statement import bind_statement
from qanat.connectors.placeholders import fill
from qanat.connectors.save_modes import DataSaveMode, SchemaSaveMode
from qanat.data.table import Table, TablePath
from qanat.data.types import Kind
from qanat.model.errors import JobError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Target:
    table: Table
    """As it is, or as it will be created."""
    exists: bool
    is_created: bool
    absorbs_replays: bool


def survey(catalog: Catalog[Any], options: JdbcSinkOptions, tables: Sequence[Table]) -> list[Target]:
    """Each target once, though several tables may go to it. Changes nothing."""
    targets: dict[TablePath, Target] = {}
    upserted: dict[TablePath, list[str]] = {}
    for table in tables:
        if options.query:
            statement = bind_statement(catalog, options, table)
            if written := statement.target:
                targets[written.path] = Target(written, exists=True, is_created=False, absorbs_replays=False)
            mapping = statement.mapping
        else:
            path = catalog.path_of(target_name(options, table))
            with naming(path):
                known = targets.get(path) or _look_at(catalog, options, table, path)
                mapping = map_table(options, table, known.table)
            targets[path] = replace(known, absorbs_replays=known.absorbs_replays and mapping.absorbs_replays)
            upserted.setdefault(path, []).extend([table.id] if mapping.upserts else [])
        if mapping:
            log.info("%s goes to %s", table.id, mapping.destination.table.path)
            _warn(catalog, table, mapping)
    for path, sources in upserted.items():
        if len(sources) > 1:
            merged = ", ".join(sources[:3]) + (f" and {len(sources) - 3} more" if len(sources) > 3 else "")
            log.warning("table %s: rows of %s that share a key replace each other", path, merged)
    _refuse_to_empty_a_source(catalog, options, tables, targets.keys())
    return list(targets.values())


def _refuse_to_empty_a_source(
    catalog: Catalog[Any], options: JdbcSinkOptions, tables: Sequence[Table], targets: Collection[TablePath]
) -> None:
    if not options.empties_tables:
        return
    # Some servers ignore the letter case of names.
    names, server = {str(path).lower() for path in targets}, catalog.server()
    for its_server, table_id in (origin for table in tables for origin in table.read_from):
        if its_server == server and table_id.lower() in names:
            raise JobError(
                "it is both source and target, so the save mode would destroy the rows that are to be read",
                at=f"table {table_id}",
                fix="name another target with database or table",
            )


def _look_at(catalog: Catalog[Any], options: JdbcSinkOptions, table: Table, path: TablePath) -> Target:
    mode, existing = options.schema_save_mode, catalog.table(path)
    if existing and mode is not SchemaSaveMode.RECREATE_SCHEMA:
        if options.data_save_mode is DataSaveMode.ERROR_WHEN_DATA_EXISTS and _has_rows(catalog, path):
            raise JobError(
                "it has rows, and data_save_mode is ERROR_WHEN_DATA_EXISTS",
                fix="empty it, or choose another mode",
                code="API-10",
            )
        return Target(existing, exists=True, is_created=False, absorbs_replays=True)
    is_left_to_custom_sql = mode is SchemaSaveMode.IGNORE and options.data_save_mode is DataSaveMode.CUSTOM_PROCESSING
    if mode in (SchemaSaveMode.ERROR_WHEN_SCHEMA_NOT_EXIST, SchemaSaveMode.IGNORE) and not is_left_to_custom_sql:
        raise JobError(
            f"it does not exist, and schema_save_mode is {mode}", fix="create it, or choose another mode", code="API-11"
        )
    new = replace(table_to_create(options, table), path=path)
    require_chosen_types(new, catalog.has_type)
    catalog.creation(new)  # Raises for a name or type that this database cannot have.
    return Target(new, exists=existing is not None, is_created=not is_left_to_custom_sql, absorbs_replays=True)


def _has_rows(catalog: Catalog[Any], path: TablePath) -> bool:
    return bool(catalog.session.query(f"SELECT 1 FROM {catalog.session.name_of(path)} LIMIT 1"))


def _warn(catalog: Catalog[Any], table: Table, mapping: TableMapping) -> None:
    path = mapping.destination.table.path
    if mapping.warning:
        log.warning("table %s: %s", path, mapping.warning)
    zoneless = [
        column.name
        for source, column in zip(mapping.sources, mapping.destination.columns, strict=True)
        if source.type.kind is Kind.TIMESTAMP_TZ and column.type.kind is Kind.TIMESTAMP
    ]
    if zoneless and not (catalog.session.zone or table.zone):
        log.warning(
            "table %s: instants go into the zoneless %s as UTC; serverTimezone in the URL chooses the zone",
            path,
            ", ".join(zoneless),
        )


def apply_to_tables(
    catalog: Catalog[Any], options: JdbcSinkOptions, targets: Sequence[Target], hold_fence: Callable[[], None]
) -> None:
    """Repeatable. One transaction for each table, since PostgreSQL's locks run out after a few thousand."""
    session = catalog.session
    for target in targets:
        with naming(target.table.path):
            if target.is_created and target.exists:
                with session.transaction():
                    hold_fence()
                    session.execute(f"DROP TABLE IF EXISTS {session.name_of(target.table.path)}")
            if target.is_created and ensure_exists(catalog, target.table):
                log.info("created %s", target.table.path)
    if options.data_save_mode is DataSaveMode.DROP_DATA:
        with session.transaction():
            hold_fence()
            catalog.empty([target.table.path for target in targets if not target.is_created])


def custom_statements(options: JdbcSinkOptions, tables: Sequence[Table]) -> list[str]:
    if options.data_save_mode is not DataSaveMode.CUSTOM_PROCESSING:
        return []
    scripts = dict.fromkeys(fill(options.custom_sql or "", table, is_sql=True) for table in tables)
    return [statement for script in scripts for statement in statements(script, options.address().product)]
