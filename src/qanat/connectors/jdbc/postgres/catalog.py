"""Tables' definitions in PostgreSQL."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from psycopg.pq.abc import PGresult

from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.errors import Denied, KeyConflict
from qanat.connectors.jdbc.keys import IndexPart, keys_of
from qanat.connectors.jdbc.postgres import types
from qanat.connectors.jdbc.postgres.session import PostgresSession
from qanat.connectors.jdbc.postgres.swapping import PostgresSwapper
from qanat.connectors.jdbc.sink_types import chosen_type
from qanat.data.table import DEFAULT_PATH, Column, Key, KeyKind, Table, TablePath
from qanat.model.errors import JobError

_MAX_NAME_BYTES = 63
_BTREE_OID = 403
_FIRST_USERS_OID = 16384
_MYSQL_KEY_CHARACTERS = 768
_UNWRITABLE_TYPES = {
    *("anyarray", "cstring", "cstring[]", "gtsvector", "record", "record[]", "unknown", "void"),
    *("pg_dependencies", "pg_mcv_list", "pg_ndistinct", "pg_node_tree"),
}
_RELATIONS = (
    "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')"
)
_RELATION = f"{_RELATIONS} AND n.nspname = %s AND c.relname = %s"
_BASE_TYPES = """
    SELECT (
        WITH RECURSIVE chain(oid, modifier, depth) AS (
            SELECT type, given, 0
            UNION ALL
            SELECT t.typbasetype, t.typtypmod, depth + 1 FROM chain JOIN pg_type t USING (oid) WHERE t.typtype = 'd'
        ) SELECT format_type(oid, modifier) FROM chain ORDER BY depth DESC LIMIT 1)
    FROM unnest(%s::oid[], %s::int[]) WITH ORDINALITY AS field(type, given, n) ORDER BY n"""
# It runs several times for each table of a job, and joins would take longer to plan than all of it takes to run.
_DEFINITION = f"""
    SELECT
        (SELECT json_object_agg(objsubid, description) FROM pg_description
            WHERE objoid = c.oid AND classoid = c.tableoid),
        (SELECT json_agg(json_build_array(attnum, attname, atttypid::int8, atttypmod, attnotnull, {{is_generated}})
                ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
        (SELECT json_agg(json_build_array(
                    (SELECT relname FROM pg_class WHERE oid = indexrelid AND relam = {_BTREE_OID}),
                    indisprimary, indisunique, indkey::int2[], indoption::int2[])
                ORDER BY indexrelid)
            FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indpred IS NULL)
    {_RELATION}"""
_HAS_DEFAULT = """
    SELECT 1 FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = to_regclass(%s) AND attname = %s AND (atthasdef OR attidentity <> '' OR typdefault IS NOT NULL)"""
_FAMILY = """
    WITH RECURSIVE family(oid) AS (
        SELECT c.oid {} UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid
    )"""
_ANY_RELATION = f"{_RELATIONS} AND (n.nspname, c.relname) IN (SELECT * FROM unnest(%s::name[], %s::name[]))"
_UNLOGGED = f"""{_FAMILY.format(_ANY_RELATION)}
    SELECT 1 FROM family JOIN pg_class USING (oid) WHERE relpersistence = 'u' LIMIT 1"""
_SIZE = f"""{_FAMILY.format(_RELATION)}
    SELECT sum(pg_relation_size(oid)), sum(pg_relation_size(reltoastrelid)),
        sum(relpages) FILTER (WHERE reltuples > 0),
        sum(reltuples) FILTER (WHERE reltuples > 0 AND relpages > 0), current_setting('block_size')::int
    FROM family JOIN pg_class USING (oid) WHERE relkind <> 'p'"""


class PostgresCatalog(Catalog[PostgresSession]):
    tables_a_transaction = 100
    _missing_database: str | None = None

    @cached_property
    def _home(self) -> tuple[str, str]:
        [(database, schema)] = self.session.query("SELECT current_database(), current_schema()")
        # The server passes over a schema that does not exist yet, and the rows would go to another.
        if self._missing_database:
            database, schema = self._missing_database, None
        return database, schema or self.session.named_schema or "public"

    def look_into_missing(self, database: str) -> None:
        self._missing_database = database

    def path_of(self, parts: Sequence[str]) -> TablePath:
        database, schema = self._home
        match parts:
            case [name]:
                return TablePath(database, schema, name)
            case [space, name]:
                is_database = space == database and not self._has_schema(space)
                return TablePath(database, schema if is_database else space, name)
            case [named, space, name] if named in (database, ""):
                return TablePath(database, space or schema, name)
            case [named, _, _]:
                raise JobError(
                    f"{'.'.join(parts)} is in the database {named}, and the URL connects to {database}",
                    fix="name the same database in both",
                )
        raise JobError(f"{'.'.join(parts)!r} is not a table's path", fix="write database.schema.table")

    def paths(self) -> list[TablePath]:
        rows = self.session.query(
            "SELECT n.nspname, c.relname " + _RELATIONS + " AND c.relkind IN ('r', 'p') AND NOT c.relispartition "
            "AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' ORDER BY 1, 2"
        )
        return [TablePath(self._home[0], schema, name) for schema, name in rows]

    def table(self, path: TablePath) -> Table | None:
        _require_short(path.schema or "", path.name)
        is_generated = "attgenerated <> ''" if self.session.connection.info.server_version >= 120000 else "FALSE"
        found = self.session.query(_DEFINITION.format(is_generated=is_generated), _key(path))
        if not found or self._missing_database:
            return None
        comments, attributes, indexes = found[0][0] or {}, found[0][1] or [], found[0][2] or []
        typed = self.columns_of([(name, oid, modifier) for _, name, oid, modifier, *_ in attributes])
        columns = {
            number: replace(column, nullable=not is_required, comment=comments.get(str(number)), generated=generated)
            for column, (number, *_, is_required, generated) in zip(typed, attributes, strict=True)
        }
        keys = keys_of(
            IndexPart(name, is_primary, is_unique, columns[number].name if number > 0 else None, bool(flags & 1))
            for name, is_primary, is_unique, numbers, options in indexes
            if name
            for number, flags in zip(numbers, options, strict=False)  # Columns that are only included have no flags.
        )
        return Table(path, tuple(columns.values()), keys, comments.get("0"), types.CATALOG)

    def has_table(self, path: TablePath) -> bool:
        return bool(self.session.query(f"SELECT 1 {_RELATION}", _key(path)))

    def result_of(self, query: str) -> Table:
        result = self._describe(query)
        origin = self.session.query(
            f"SELECT n.nspname, c.relname {_RELATIONS} AND c.oid = %s", [result.ftable(0) if result.nfields else 0]
        )
        path = TablePath(self._home[0], *origin[0]) if origin else DEFAULT_PATH
        return Table(path, self._columns_of(result), catalog=types.CATALOG)

    def result_columns(self, query: str) -> tuple[Column, ...]:
        return self._columns_of(self._describe(query))

    def _describe(self, query: str) -> PGresult:
        libpq = self.session.connection.pgconn
        self.session.call(partial(libpq.send_prepare, b"", query.encode()))
        return self.session.call(partial(libpq.send_describe_prepared, b""))[0]

    def _columns_of(self, result: PGresult) -> tuple[Column, ...]:
        fields = range(result.nfields)
        return self.columns_of([((result.fname(n) or b"").decode(), result.ftype(n), result.fmod(n)) for n in fields])

    def columns_of(self, fields: Sequence[tuple[str, int, int]]) -> tuple[Column, ...]:
        """Each is a name, and its type's oid and modifier."""
        built_in, natives = self.session.built_in_types, {}
        if asked := list({field[1:] for field in fields} - built_in.keys()):
            rows = self.session.query(_BASE_TYPES, [[oid for oid, _ in asked], [modifier for _, modifier in asked]])
            natives = {each: native for each, (native,) in zip(asked, rows, strict=True)}
            built_in |= {each: native for each, native in natives.items() if each[0] < _FIRST_USERS_OID}
        return tuple(types.column_of(field[0], natives.get(field[1:]) or built_in[field[1:]]) for field in fields)

    def row_bytes(self, path: TablePath) -> tuple[int | None, int | None]:
        [(heap, toast, pages, rows, page_bytes)] = self.session.query(_SIZE, _key(path))
        if not (heap and pages and rows):
            return None, None
        # Like the planner: the density at the last ANALYZE, over the pages that there are now.
        estimate = max(1, round(rows / pages * int(heap) / page_bytes))
        return estimate, max(1, int(heap + (toast or 0)) // estimate)

    def can_split_on(self, column: Column) -> bool:
        is_unordered = types.base_name(column.native) in ("json", "xml", "point", "money")
        return not (is_unordered or column.type.children)

    def creation(self, table: Table) -> list[str]:
        session, name = self.session, self.session.name_of(table.path)
        _require_short(table.path.schema or "", table.path.name, *table.names)
        own_types = self._own_types(table)
        parts = [
            f"{session.quote(c.name)} {_declared_type(c, own_types)}{'' if c.nullable else ' NOT NULL'}"
            for c in table.columns
        ]
        for key in table.unique_keys:
            parts.append(
                f"{'PRIMARY KEY' if key.kind is KeyKind.PRIMARY else 'UNIQUE'} ({session.quote_all(key.columns)})"
            )
        comments = [(f"TABLE {name}", table.comment)]
        comments += [(f"COLUMN {name}.{session.quote(column.name)}", column.comment) for column in table.columns]
        return [
            f"CREATE TABLE {name} ({', '.join(parts)})",
            *(self.index_creation(table.path, key) for key in _plain_indexes(table)),
            *(f"COMMENT ON {what} IS {session.literal(comment)}" for what, comment in comments if comment),
        ]

    def indexes_to_build_late(self, table: Table) -> list[Key]:
        return [] if self._limits_statements else _plain_indexes(table)

    @cached_property
    def _limits_statements(self) -> bool:
        """A limit that every batch of rows keeps may cut off the one statement that sorts them all, at each retry."""
        return bool(self.session.connection.socket_seconds) or self.session.query("SHOW statement_timeout") != [("0",)]

    def index_creation(self, path: TablePath, key: Key) -> str:
        return f"CREATE INDEX ON {self.session.name_of(path)} ({self.sorted_columns(key)})"

    def identity(self, path: TablePath) -> str:
        return "".join(oid for (oid,) in self.session.query(f"SELECT c.oid::text {_RELATION}", _key(path)))

    def declared_type(self, column: Column, table: Table) -> str:
        _require_short(column.name)
        return _declared_type(column, self._own_types(table))

    def column_of_type(self, name: str, sql_type: str) -> Column:
        return replace(self.result_columns(f"SELECT CAST(NULL AS {sql_type})")[0], name=name)

    def has_default(self, path: TablePath, name: str) -> bool:
        return bool(self.session.query(_HAS_DEFAULT, [self.session.name_of(path), name]))

    def default_of(self, column: Column, value: str) -> str | None:
        return self.session.literal(value)

    def widening(self, table: Table, column: Column, new_type: str | None, allows_null: bool) -> list[str]:
        start = f"ALTER TABLE {self.session.name_of(table.path)} ALTER COLUMN {self.session.quote(column.name)}"
        changes = (new_type and f"TYPE {new_type}", allows_null and "DROP NOT NULL")
        return [f"{start} {change}" for change in changes if change]

    def _own_types(self, table: Table) -> set[str]:
        """Of a PostgreSQL source's types, those that exist here. An enum that does not becomes text."""
        if table.catalog != types.CATALOG:
            return set()
        natives = [column.native for column in table.columns]
        rows = self.session.query("SELECT t FROM unnest(%s::text[]) t WHERE to_regtype(t) IS NOT NULL", [natives])
        return {native for (native,) in rows} - _UNWRITABLE_TYPES

    def has_type(self, sql_type: str) -> bool:
        try:
            [(name,)] = self.session.query("SELECT to_regtype(%s)::text", [sql_type])
        except Denied:
            raise
        except JobError:  # For bad syntax or a size out of range.
            return False
        return name is not None and name not in _UNWRITABLE_TYPES

    def create_database(self, name: str) -> None:
        _require_short(name)
        self.session.query("SELECT pg_advisory_lock(hashtext('qanat creates databases'))")
        if not self.session.query("SELECT 1 FROM pg_database WHERE datname = %s", [name]):
            with suppress(KeyConflict):
                self.session.execute(f"CREATE DATABASE {self.session.quote(name)}")

    def create_namespace(self, path: TablePath) -> None:
        self.session.query("SELECT pg_advisory_xact_lock(hashtext('qanat creates tables'))")
        if not self._has_schema(path.schema or ""):
            self.session.execute(f"CREATE SCHEMA {self.session.quote(path.schema or '')}")

    def _has_schema(self, name: str) -> bool:
        return bool(self.session.query("SELECT 1 FROM pg_namespace WHERE nspname = %s", [name]))

    def may_write(self, path: TablePath, exists: bool) -> bool:
        if exists:
            checks = " AND ".join(f"has_table_privilege(c.oid, '{need}')" for need in ("SELECT", "INSERT", "UPDATE"))
            rows = self.session.query(
                f"SELECT has_schema_privilege(n.oid, 'USAGE') AND {checks} {_RELATION}", _key(path)
            )
        elif self._has_schema(path.schema or ""):
            rows = self.session.query("SELECT has_schema_privilege(%s, 'CREATE')", [path.schema])
        else:
            rows = self.session.query("SELECT has_database_privilege(current_database(), 'CREATE')")
        return bool(rows[0][0])

    def server(self) -> str:
        return str(self.session.query("SELECT extract(epoch FROM pg_postmaster_start_time())")[0][0])

    def is_any_emptied_by_crash(self, paths: Sequence[TablePath]) -> bool:
        return bool(self.session.query(_UNLOGGED, [[path.schema for path in paths], [path.name for path in paths]]))

    def let_crash_empty(self, path: TablePath) -> None:
        self.session.execute(f"ALTER TABLE {self.session.name_of(path)} SET UNLOGGED")

    def empty(self, paths: Sequence[TablePath]) -> None:
        if paths:  # Together, so that they may refer to each other.
            self.session.execute(f"TRUNCATE TABLE {', '.join(map(self.session.name_of, paths))}")

    def swapper(self) -> PostgresSwapper:
        return PostgresSwapper(self.session)

    def create_key_table(self, path: TablePath, columns: Sequence[Column], name: str) -> TablePath:
        self.session.execute(f"CREATE TEMPORARY TABLE {self.session.quote(name)} AS {self.no_rows_of(path, columns)}")
        return TablePath(path.database, "pg_temp", name)

    def unlisted(self, path: TablePath, keys: Table) -> str:
        session, table, listed = self.session, self.session.name_of(path), self.session.name_of(keys.path)
        is_same = " AND ".join(f"{table}.{name} = k.{name}" for name in map(session.quote, keys.names))
        session.execute(f"ANALYZE {listed}")
        return f"NOT EXISTS (SELECT FROM {listed} k WHERE {is_same})"

    def takes_copy(self, path: TablePath) -> bool:
        """COPY passes over rules, and refuses views and row security."""
        rows = self.session.query(f"SELECT c.relhasrules OR row_security_active(c.oid) {_RELATION}", _key(path))
        return (True,) not in rows


def _declared_type(column: Column, own_types: set[str]) -> str:
    own = column.native if column.native in own_types else None
    return chosen_type(column) or own or types.type_sql(column)


def _plain_indexes(table: Table) -> list[Key]:
    # An entry of a B-tree must fit a page, which other databases' indexes on a prefix never had to.
    return [
        key
        for key in table.keys
        if key.kind is KeyKind.INDEX
        and not (table.catalog == "MySQL" and any(map(_is_indexed_by_prefix, map(table.column, key.columns))))
    ]


def _is_indexed_by_prefix(column: Column) -> bool:
    is_long = (column.native or "").startswith("var") and (column.length or 0) > _MYSQL_KEY_CHARACTERS
    return is_long or bool(re.fullmatch(r"(tiny|medium|long)?(text|blob)", column.native or ""))


def _key(path: TablePath) -> list[str | None]:
    return [path.schema, path.name]


def _require_short(*names: str) -> None:
    for name in names:
        if len(name.encode()) > _MAX_NAME_BYTES:
            raise JobError(
                f"the name {name!r} is longer than PostgreSQL's {_MAX_NAME_BYTES} bytes, and would be cut",
                fix="give it a shorter name, with the table option or with AS in the source's query",
            )
