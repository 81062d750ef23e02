"""How an incoming table maps onto its target: names, columns and the key. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from qanat.connectors.jdbc.address import Address, Product
from qanat.connectors.jdbc.discovery import column_named, required_column
from qanat.connectors.jdbc.loader import Destination
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.sql_text import name_parts, unquoted
from qanat.connectors.placeholders import fill, fill_list
from qanat.connectors.save_modes import DataSaveMode, SchemaPolicy
from qanat.data.table import Column, Key, KeyKind, Table
from qanat.model.errors import JobError
from qanat.model.suggestions import did_you_mean


@dataclass(frozen=True)
class TableMapping:
    sources: tuple[Column, ...]
    """For each column of `destination`."""
    destination: Destination
    upserts: bool = False
    """An insert replaces the row that has its key. Otherwise the key serves only updates and deletes."""
    warning: str | None = None

    @property
    def source_key(self) -> tuple[str, ...]:
        pairs = zip(self.sources, self.destination.names, strict=True)
        return tuple(source.name for source, name in pairs if name in self.destination.key)

    @property
    def absorbs_replays(self) -> bool:
        """A key with a NULL in it matches no row, not even its own."""
        pairs = zip(self.sources, self.destination.columns, strict=True)
        key = [(source, target) for source, target in pairs if target.name in self.destination.key]
        return self.upserts and not any(source.nullable and target.nullable for source, target in key)


def address_for(options: JdbcSinkOptions, table: Table) -> Address:
    address = options.model_copy(update={"url": fill(options.url, table)}).address()
    if address.product.is_file:
        return address
    return replace(address, user=address.user and fill(address.user, table))


def database_for(options: JdbcSinkOptions, table: Table) -> str | None:
    address = address_for(options, table)
    is_chosen = options.database and not options.query and not address.product.is_file
    return (fill(options.database or "", table) if is_chosen else None) or address.database


def space_and_name(options: JdbcSinkOptions, table: Table) -> tuple[str, str]:
    """The option is split before it is filled, so a dot in a source's name stays in it."""
    *spaces, name = [fill(unquoted(part), table) for part in name_parts(options.table)] or [""]
    if not name:
        raise JobError("the table option gives an empty name", fix="name the table, or use ${table_name}")
    return spaces[-1] if spaces else "", options.field_ide.apply(f"{options.table_prefix}{name}{options.table_suffix}")


def target_name(options: JdbcSinkOptions, table: Table) -> list[str]:
    """For `Catalog.path_of`."""
    space, name = space_and_name(options, table)
    match options.address().product:
        case Product.POSTGRES:
            schema = fill(options.schema_name or "", table) or space
            return [database_for(options, table) or "", schema, name]
        case Product.MYSQL:
            database = database_for(options, table) if options.database or not space else space
            return [database, name] if database else [name]
        case Product.SQLITE:
            return [name]
        case Product.DUCKDB:
            return [fill(options.schema_name or "", table) or space, name]
        case Product.GENERIC:
            return [fill(options.database or "", table), fill(options.schema_name or "", table) or space, name]


def wanted_key(options: JdbcSinkOptions, table: Table) -> tuple[str, ...]:
    """In the source's names."""
    if not (chosen := fill_list(options.primary_keys, table)):
        return table.unique_keys[0].columns if table.unique_keys else ()
    return tuple(required_column(table, name, "primary_keys").name for name in chosen)


def _is_key_chosen(options: JdbcSinkOptions, table: Table) -> bool:
    return bool(fill_list(options.primary_keys, table))


def table_to_create(options: JdbcSinkOptions, table: Table) -> Table:
    keys = [key for key in table.keys if key.kind in (KeyKind.PRIMARY, KeyKind.UNIQUE, KeyKind.INDEX)]
    wanted = wanted_key(options, table)
    is_declared = table.primary_key is not None and table.primary_key.columns == wanted
    # A unique key that may hold NULLs cannot be promoted, unless the user says so.
    if (
        wanted
        and not is_declared
        and (_is_key_chosen(options, table) or not any(table.column(n).nullable for n in wanted))
    ):
        others = [key for key in keys if key.kind is not KeyKind.PRIMARY and key.columns != wanted]
        keys = [Key(KeyKind.PRIMARY, None, wanted), *others]
    required = next((key.columns for key in keys if key.kind is KeyKind.PRIMARY), ())

    def renamed(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(options.field_ide.apply, names))

    return replace(
        table,
        columns=tuple(
            replace(column, name=name, nullable=column.nullable and column.name not in required)
            for column, name in zip(table.columns, renamed(table.names), strict=True)
        ),
        keys=tuple(Key(k.kind, None, renamed(k.columns), renamed(k.descending)) for k in keys if options.create_index),
    )


def map_columns(
    sources: Sequence[Column], names: Sequence[str], target: Table, fix_for_new: str = "leave it out with a query"
) -> TableMapping:
    """Each source column goes to the target column of the name beside it."""
    columns = []
    for name in names:
        if (column := column_named(target, name)) is None:
            fix = " ".join(filter(None, (did_you_mean(name, target.names), f"add it, or {fix_for_new}")))
            raise JobError(f"it has no column {name!r}", fix=fix)
        columns.append(column)
    if twice := [name for name, count in Counter(column.name for column in columns).items() if count > 1]:
        raise JobError(f"several source columns would go to its column {twice[0]!r}", fix="rename one in a query")
    written = [(source, column) for source, column in zip(sources, columns, strict=True) if not column.generated]
    if not written:
        raise JobError("the database computes every column that would be written")
    return TableMapping(tuple(s for s, _ in written), Destination(target, tuple(column for _, column in written)))


def left_out(options: JdbcSinkOptions, table: Table, target: Table) -> list[str]:
    """The new columns that the policy ignores. Never one of the key, without which different rows would look alike."""
    if options.schema_policy is not SchemaPolicy.IGNORE:
        return []
    key = wanted_key(options, table)
    new = [name for name in table.names if name not in key and not column_named(target, options.field_ide.apply(name))]
    return new if len(new) < len(table.columns) else []


def map_table(options: JdbcSinkOptions, table: Table, target: Table) -> TableMapping:
    ignored = left_out(options, table, target)
    sources = [column for column in table.columns if column.name not in ignored]
    fix = "set the sink's schema-changes.policy to apply, which adds it; ignore leaves out any that is not in the key"
    mapping = map_columns(sources, [options.field_ide.apply(column.name) for column in sources], target, fix)
    name_in_target = dict(zip((s.name for s in mapping.sources), mapping.destination.names, strict=True))
    wanted = [name_in_target.get(name, name) for name in wanted_key(options, table)]
    offered = [key.columns for key in target.unique_keys if set(key.columns) <= set(mapping.destination.names)]

    def keyed(key: Sequence[str], *, is_unique: bool, upserts: bool, warning: str | None = None) -> TableMapping:
        destination = replace(mapping.destination, key=tuple(key), is_key_unique=is_unique)
        return TableMapping(mapping.sources, destination, upserts and options.upserts, warning)

    # A key with fewer columns than the wanted one would merge different rows, so it is never upserted on.
    if wanted and (covering := sorted((key for key in offered if set(wanted) <= set(key)), key=len)):
        is_wider = len(covering[0]) > len(wanted)
        warning = f"rows are matched by its own key ({', '.join(covering[0])}), not by ({', '.join(wanted)}) alone"
        has_conflict_clause = (options.compatible_mode or "").lower() != "postgreslow"
        return keyed(covering[0], is_unique=has_conflict_clause, upserts=True, warning=warning if is_wider else None)
    is_writable = set(wanted) <= set(mapping.destination.names)
    if wanted and is_writable and _is_key_chosen(options, table) and options.upserts:
        if not options.merges_without_index:
            raise JobError(
                f"it has no unique key on ({', '.join(wanted)}), so rows cannot be upserted by primary_keys",
                fix="add that key; or name its own in primary_keys; or set enable_upsert = false to only insert, "
                "or support_upsert_by_query_primary_key_exist = true to look each key up",
            )
        return keyed(wanted, is_unique=False, upserts=True)
    if wanted and is_writable:
        return keyed(wanted, is_unique=False, upserts=options.support_upsert_by_query_primary_key_exist)
    if offered and options.data_save_mode is DataSaveMode.MERGE_DATA:
        warning = f"rows are matched by its own key ({', '.join(offered[0])}), which the source does not declare"
        return keyed(offered[0], is_unique=True, upserts=True, warning=warning)
    return keyed(offered[0] if offered else (), is_unique=True, upserts=False)
