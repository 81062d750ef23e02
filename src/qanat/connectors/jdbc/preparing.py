"""Looks at a sink's targets, and then applies its save modes. Whatever can be refused is refused first."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from qanat.connectors.contract import Standing
from qanat.connectors.jdbc import amending, late_indexes
from qanat.connectors.jdbc.amending import Amendment
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.commit_table import CommitTable, ensure_exists
from qanat.connectors.jdbc.endpoint import naming
from qanat.connectors.jdbc.mapping import TableMapping, left_out, map_table, table_to_create, target_name
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.sink_types import require_chosen_types
from qanat.connectors.jdbc.sql_text import statements
from qanat.connectors.jdbc.statement import bind_statement
from qanat.connectors.jdbc.swapper import linked
from qanat.connectors.placeholders import fill
from qanat.connectors.save_modes import DataSaveMode, SchemaPolicy, SchemaSaveMode, target_has_data, target_is_missing
from qanat.data.table import Table, TablePath
from qanat.data.types import Kind
from qanat.model.errors import JobError, concerning

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Target:
    table: Table
    """As it is, or as it will be once it is created or has gained columns."""
    exists: bool
    is_created: bool
    is_replaced: bool = False
    amendments: Sequence[Amendment] = ()
    mappings: Mapping[str, TableMapping] = field(default_factory=dict)
    """By the id of each table that goes to it."""

    @property
    def path(self) -> TablePath:
        return self.table.path

    @property
    def absorbs_replays(self) -> bool:
        return bool(self.mappings) and all(mapping.absorbs_replays for mapping in self.mappings.values())

    @property
    def written(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for each in self.mappings.values() for name in each.destination.names))

    @property
    def always_written(self) -> set[str]:
        return set.intersection(*(set(mapping.destination.names) for mapping in self.mappings.values()))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        with _blaming(self.path, next(iter(self.mappings)) if len(self.mappings) == 1 else None):
            yield


@contextmanager
def _blaming(path: TablePath, table_id: str | None) -> Iterator[None]:
    """No table is given up alone where that would leave its target with only the rows of the others."""
    with concerning(table_id) if table_id else nullcontext(), naming(path):
        yield


def survey(catalog: Catalog[Any], options: JdbcSinkOptions, tables: Sequence[Table]) -> list[Target]:
    """Each target once, though several tables may go to it. Changes nothing."""
    if options.query:
        return _written_by_query(catalog, options, tables)
    sharers = _by_target(catalog, options, tables)
    targets = [_target_of(catalog, options, path, its) for path, its in sharers.items()]
    _refuse_to_empty_a_source(catalog, tables, [t.path for t in targets if options.empties_tables or t.is_replaced])
    _refuse_to_copy_onto_itself(catalog, sharers)
    return targets


def references_among(catalog: Catalog[Any], options: JdbcSinkOptions, tables: Sequence[Table]) -> list[tuple[str, str]]:
    """See `Sink.references`."""
    sharers = _by_target(catalog, options, tables)
    joined = catalog.swapper().references_among(sharers.keys())
    return [(own.id, its.id) for child, parent in joined for own in sharers[child] for its in sharers[parent]]


def _by_target(
    catalog: Catalog[Any], options: JdbcSinkOptions, tables: Sequence[Table]
) -> dict[TablePath, list[Table]]:
    sharers: dict[TablePath, list[Table]] = defaultdict(list)
    for table in tables:
        with concerning(table.id):
            sharers[catalog.path_of(target_name(options, table))].append(table)
    return sharers


def _written_by_query(catalog: Catalog[Any], options: JdbcSinkOptions, tables: Sequence[Table]) -> list[Target]:
    written: dict[TablePath, Table] = {}
    mappings: dict[TablePath, dict[str, TableMapping]] = defaultdict(dict)
    for table in tables:
        with concerning(table.id):
            statement = bind_statement(catalog, options, table)
        if target := statement.target:
            written[target.path] = target
            mappings[target.path] |= {table.id: statement.mapping} if statement.mapping else {}
    return [Target(table, exists=True, is_created=False, mappings=mappings[path]) for path, table in written.items()]


def _target_of(catalog: Catalog[Any], options: JdbcSinkOptions, path: TablePath, tables: Sequence[Table]) -> Target:
    is_replaced = options.replaces_rows or any(table.replaces_target for table in tables)
    stand_or_fall_together = len(tables) > 1 and (is_replaced or options.empties_tables)
    with _blaming(path, None if stand_or_fall_together else tables[0].id):
        if is_replaced and not options.replaces_rows and (kept := [t.id for t in tables if not t.replaces_target]):
            raise JobError(
                f"its rows must be replaced, and that would lose those of {kept[0]}",
                fix="give each table a target of its own, or give the target a key",
            )
        target = _look_at(catalog, options, tables[0], path, is_replaced)
        if options.schema_policy is SchemaPolicy.APPLY and target.exists and not target.is_created:
            grown, amendments = amending.amended(catalog, options, tables, target.table)
            target = replace(target, table=grown, amendments=amendments)
    mappings = {}
    for table in tables:
        with _blaming(path, None if stand_or_fall_together else table.id):
            mappings[table.id] = map_table(options, table, target.table)
    target = replace(target, is_replaced=is_replaced, mappings=mappings)
    if options.data_save_mode is DataSaveMode.MERGE_DATA:
        _require_mergeable(catalog, target)
    return target


def _require_mergeable(catalog: Catalog[Any], target: Target) -> None:
    if target.is_created or target.is_replaced or target.absorbs_replays:
        return
    with target.blamed():
        if _has_rows(catalog, target.path):
            raise JobError(
                "it has rows, and no key to merge by, so they could be doubled",
                fix="use --replace, empty it, or give it a key. In a job file: REPLACE_DATA, or APPEND_DATA to add",
            )


def _refuse_to_empty_a_source(catalog: Catalog[Any], tables: Sequence[Table], emptied: Sequence[TablePath]) -> None:
    if not emptied:
        return
    # Some servers ignore the letter case of names.
    names, server = {str(path).lower() for path in emptied}, catalog.server()
    for its_server, table_id in (origin for table in tables for origin in table.read_from):
        if its_server == server and table_id.lower() in names:
            raise JobError(
                "it is both source and target, so the save mode would destroy the rows that are to be read",
                at=f"table {table_id}",
                fix="name another target with database or table",
            )


def _refuse_to_copy_onto_itself(catalog: Catalog[Any], sharers: Mapping[TablePath, Sequence[Table]]) -> None:
    """A query or a transform may mean to change a table in place. Without one, its rows stay or are doubled."""
    namesakes = [t for path, its in sharers.items() for t in its if t.path == path and t.server and not t.origins]
    server = catalog.server() if namesakes else None
    if same := next((table for table in namesakes if table.server == server), None):
        cause = "it is both source and target, so it would be copied onto itself"
        raise JobError(cause, at=f"table {same.id}", fix="name another target with database or table")


def _look_at(
    catalog: Catalog[Any], options: JdbcSinkOptions, table: Table, path: TablePath, is_replaced: bool
) -> Target:
    mode, existing = options.schema_save_mode, catalog.table(path)
    if existing and mode is not SchemaSaveMode.RECREATE_SCHEMA:
        must_be_empty = options.data_save_mode is DataSaveMode.ERROR_WHEN_DATA_EXISTS and not is_replaced
        if must_be_empty and _has_rows(catalog, path):
            raise target_has_data("it has rows, and data_save_mode is ERROR_WHEN_DATA_EXISTS", at="")
        return Target(existing, exists=True, is_created=False)
    is_left_to_custom_sql = mode is SchemaSaveMode.IGNORE and options.data_save_mode is DataSaveMode.CUSTOM_PROCESSING
    if mode in (SchemaSaveMode.ERROR_WHEN_SCHEMA_NOT_EXIST, SchemaSaveMode.IGNORE) and not is_left_to_custom_sql:
        raise target_is_missing(f"it does not exist, and schema_save_mode is {mode}", at="")
    new = replace(table_to_create(options, table), path=path)
    require_chosen_types(new, catalog.has_type)
    catalog.creation(new)  # Raises for a name or type that this database cannot have.
    return Target(new, exists=existing is not None, is_created=not is_left_to_custom_sql)


def _has_rows(catalog: Catalog[Any], path: TablePath) -> bool:
    session = catalog.session
    return bool(session.query(session.limited(f"SELECT 1 FROM {session.name_of(path)}", 1)))


def standing_of(catalog: Catalog[Any], options: JdbcSinkOptions, target: Target) -> Standing:
    with target.blamed():
        has_rows = target.exists and _has_rows(catalog, target.path)
    return Standing(
        absorbs_repeats=target.absorbs_replays,
        starts_afresh=not target.exists or options.empties_tables or options.replaces_rows,
        is_replaced=options.replaces_rows,
        has_rows=has_rows,
        place=str(target.path),
        written=target.written,
        gained=tuple(each.added_column for each in target.amendments if each.added_column),
    )


def report(catalog: Catalog[Any], options: JdbcSinkOptions, tables: Sequence[Table], targets: Sequence[Target]) -> None:
    by_id = {table.id: table for table in tables}
    for target in targets:
        for table_id, mapping in target.mappings.items():
            log.info("%s goes to %s", table_id, target.path)
            _warn(catalog, by_id[table_id], mapping)
            if not options.query and (ignored := left_out(options, by_id[table_id], target.table)):
                log.warning(
                    "table %s: it lacks %s, which schema-changes.policy ignores", target.path, ", ".join(ignored)
                )
        if len(sources := [table_id for table_id, mapping in target.mappings.items() if mapping.upserts]) > 1:
            merged = ", ".join(sources[:3]) + (f" and {len(sources) - 3} more" if len(sources) > 3 else "")
            log.warning("table %s: rows of %s that share a key replace each other", target.path, merged)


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


def definitions(catalog: Catalog[Any], target: Target) -> list[str]:
    """What `define_tables` would run."""
    if not target.is_created:
        return [amendment.sql for amendment in target.amendments]
    return [*([catalog.dropping(target.path)] if target.exists else []), *catalog.creation(target.table)]


def define_tables(
    catalog: Catalog[Any], targets: Sequence[Target], hold_fence: Callable[[], None], debts: CommitTable | None = None
) -> None:
    """Repeatable. One transaction for each table, since PostgreSQL's locks run out after a few thousand.

    Given a place for `debts`, it leaves the indexes for later.
    """
    session = catalog.session
    for target in targets:
        with target.blamed():
            if target.is_created and target.exists:
                with session.transaction():
                    hold_fence()
                    session.execute(catalog.dropping(target.path))
            if target.is_created and _create(catalog, target, debts):
                log.info("created %s", target.path)
            for amendment in target.amendments:
                amending.apply(session, amendment)


def _create(catalog: Catalog[Any], target: Target, debts: CommitTable | None) -> bool:
    if debts:
        return late_indexes.create_without_them(catalog, target.table, debts)
    return ensure_exists(catalog, target.table)


def empty_tables(
    catalog: Catalog[Any], options: JdbcSinkOptions, targets: Sequence[Target], hold_fence: Callable[[], None]
) -> None:
    if options.data_save_mode is DataSaveMode.DROP_DATA:
        paths = [target.path for target in targets if not (target.is_created or target.is_replaced)]
        for portion in _portions(catalog, paths):
            with catalog.session.transaction():
                hold_fence()
                catalog.empty(portion)


def _portions(catalog: Catalog[Any], paths: list[TablePath]) -> list[list[TablePath]]:
    """Each fits one transaction, unless foreign keys join more tables than that."""
    if len(paths) <= catalog.tables_a_transaction:
        return [paths]
    portions: list[list[TablePath]] = [[]]
    for group, _ in linked(paths, catalog.swapper().references(paths)):
        if len(portions[-1]) >= catalog.tables_a_transaction:
            portions.append([])
        portions[-1] += group
    return portions


def custom_statements(options: JdbcSinkOptions, tables: Sequence[Table]) -> list[str]:
    if options.data_save_mode is not DataSaveMode.CUSTOM_PROCESSING:
        return []
    scripts = dict.fromkeys(fill(options.custom_sql or "", table, is_sql=True) for table in tables)
    return [statement for script in scripts for statement in statements(script, options.address().product)]
