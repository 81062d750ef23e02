"""Tables' definitions in MySQL and MariaDB."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.comparing import column_by_column
from qanat.connectors.jdbc.errors import Denied
from qanat.connectors.jdbc.keys import IndexPart, keys_of
from qanat.connectors.jdbc.mysql import creation, errors, types, wire
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.connectors.jdbc.mysql.settings import ZeroDates
from qanat.connectors.jdbc.mysql.swapping import MySqlSwapper
from qanat.data.table import DEFAULT_PATH, Column, Table, TablePath
from qanat.data.types import INTEGERS, Kind
from qanat.model.errors import JobError

_OF_TABLE = "WHERE table_schema = %s AND table_name = %s"
_COLUMNS = f"""
    SELECT column_name, column_type, is_nullable = 'YES', column_comment, collation_name, extra
    FROM information_schema.columns {_OF_TABLE} ORDER BY ordinal_position"""
_HAS_DEFAULT = f"""
    SELECT 1 FROM information_schema.columns {_OF_TABLE} AND column_name = %s
    AND (column_default IS NOT NULL OR INSTR(extra, 'auto_increment'))"""
_INDEX_PARTS = f"""
    SELECT index_name, index_name = 'PRIMARY', NOT non_unique, column_name, collation = 'D'
    FROM information_schema.statistics {_OF_TABLE} AND index_type IN ('BTREE', 'HASH')
    ORDER BY index_name, seq_in_index"""
_COLLATIONS = """
    SELECT collation_name, maxlen
    FROM information_schema.collations LEFT JOIN information_schema.character_sets USING (character_set_name)"""
_COLUMNS_THAT_SURELY_FIT = 150
_LONGEST_DEFAULT = 4000
"""A longer column may be declared as a text, which takes no plain default."""
_SYSTEM_DATABASES = "'information_schema', 'mysql', 'performance_schema', 'sys'"


class MySqlCatalog(Catalog[MySqlSession]):
    def path_of(self, parts: Sequence[str]) -> TablePath:
        match parts:
            case [name] if self.session.database:
                return TablePath(self.session.database, None, name)
            case [database, name]:
                return TablePath(database, None, name)
        raise JobError(f"{'.'.join(parts)!r} does not say which database and table", fix="write database.table")

    def paths(self) -> list[TablePath]:
        rows = self.session.query(
            "SELECT table_schema, table_name FROM information_schema.tables "
            f"WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND table_schema NOT IN ({_SYSTEM_DATABASES}) "
            "ORDER BY 1, 2"
        )
        return [TablePath(database, None, name) for database, name in rows]

    def table(self, path: TablePath) -> Table | None:
        if max(map(ord, str(path)), default=0) > 0xFFFF:  # The catalog cannot even be asked for such a name.
            return None
        found = self._about(path, "IF(table_type = 'VIEW', '', table_comment)")
        if not found:
            return None
        columns = tuple(
            replace(
                types.column_of(name, _text(native)),
                nullable=bool(nullable),
                comment=_text(comment) or None,
                collation=collation,
                generated=bool(re.search("(VIRTUAL|STORED) GENERATED", extra or "")),
            )
            for name, native, nullable, comment, collation, extra in self.session.query(_COLUMNS, _key(path))
        )
        keys = keys_of(IndexPart(*row) for row in self.session.query(_INDEX_PARTS, _key(path)))
        return Table(path, columns, keys, _text(found[0]) or None, types.CATALOG)

    def has_table(self, path: TablePath) -> bool:
        return bool(self._about(path, "1"))

    def _about(self, path: TablePath, expressions: str) -> tuple[object, ...]:
        rows = self.session.query(f"SELECT {expressions} FROM information_schema.tables {_OF_TABLE}", _key(path))
        return rows[0] if rows else ()

    def result_of(self, query: str) -> Table:
        with self.session.translating():
            fields = wire.describe(self.session.connection, query)
        origins = [TablePath(_text(f.db), None, f.org_table) if f.db and f.org_table else None for f in fields]
        tables = {path: self.table(path) for path in set(origins) if path}
        columns = tuple(
            _result_column(f, tables[path] if path else None) for f, path in zip(fields, origins, strict=True)
        )
        return Table((origins and origins[0]) or DEFAULT_PATH, columns, catalog=types.CATALOG)

    def row_bytes(self, path: TablePath) -> tuple[int | None, int | None]:
        if not self.session.is_mariadb:
            with suppress(JobError):  # Before 8.0 there is no such cache.
                self.session.execute("SET information_schema_stats_expiry = 0")
        match self._about(path, "table_rows, avg_row_length"):
            case int(rows), int(size) if rows:
                return rows, size or None
        return None, None

    def can_split_on(self, column: Column) -> bool:
        # An enum sorts by position and compares as text. A TIMESTAMP compares in a zone that repeats an hour.
        base = types.base_name(column.native)
        is_unordered = base in ("enum", "set", "json", "bit", "vector") or types.GEOMETRIES.fullmatch(base)
        return not is_unordered and column.type.kind is not Kind.TIMESTAMP_TZ

    def is_null(self, name: str) -> str:
        return f"{self.session.quote(name)} <=> NULL"  # IS NULL also takes a zero date.

    def compare(self, names: Sequence[str], operator: str, literals: Sequence[str]) -> str:
        """Spelled out, since MySQL scans the whole table for a comparison of rows."""
        return column_by_column([self.session.quote(name) for name in names], operator, literals)

    @cached_property
    def _server(self) -> creation.Server:
        session = self.session
        # MariaDB lists its newer collations once for all character sets.
        collations = {name if size else f"utf8mb4_{name}": size or 4 for name, size in session.query(_COLLATIONS)}
        return creation.Server(session.is_mariadb, collations, session.quote, session.literal)

    def creation(self, table: Table) -> list[str]:
        if len(table.columns) > _COLUMNS_THAT_SURELY_FIT:
            # InnoDB refuses a table if its worst possible row would not fit. This way it refuses only such a row.
            with suppress(Denied):
                self.session.execute("SET innodb_strict_mode = 0")
        return [creation.create_table(self.session.name_of(table.path), table, self._server)]

    def declared_type(self, column: Column, table: Table) -> str:
        declared = creation.declared_type(column, table, self._server)
        return declared if column.type.kind is not Kind.TIMESTAMP_TZ else f"{declared} NULL"

    def column_of_type(self, name: str, sql_type: str) -> Column:
        column = types.column_of(name, _bare(sql_type))
        return replace(column, collation="utf8mb4_bin") if column.type.kind is Kind.STRING else column

    def has_default(self, path: TablePath, name: str) -> bool:
        return bool(self.session.query(_HAS_DEFAULT, [*_key(path), name]))

    def default_of(self, column: Column, value: str) -> str | None:
        kind = column.type.kind
        if kind in (*INTEGERS, Kind.DECIMAL) and re.fullmatch(r"-?\d{1,35}(\.\d{1,30})?", value):
            return value
        is_short_text = kind is Kind.STRING and 0 < (column.length or 0) <= _LONGEST_DEFAULT and value.isascii()
        return self.session.literal(value) if is_short_text or kind in (Kind.DATE, Kind.TIMESTAMP) else None

    def widening(self, table: Table, column: Column, new_type: str | None, allows_null: bool) -> list[str]:
        """MODIFY replaces the whole definition, so it is given the server's own with those parts changed."""
        name, start = self.session.name_of(table.path), f"{self.session.quote(column.name)} {column.native}"
        lines = (line.strip() for line in self.session.query(f"SHOW CREATE TABLE {name}")[0][1].split("\n"))
        rest = next((line.removeprefix(start).rstrip(",") for line in lines if line.startswith(start)), None)
        if rest is None:
            raise JobError("its definition cannot be read", at=f"column {column.name}", fix="alter it, and resume")
        if allows_null:
            rest = rest.replace(" NOT NULL", " NULL", 1)
        sql_type = _bare(new_type) if new_type else column.native
        return [f"ALTER TABLE {name} MODIFY {self.session.quote(column.name)} {sql_type}{rest}"]

    def has_type(self, sql_type: str) -> bool:
        """Preparing a statement reads it and creates nothing. Its table's name is looked at after its types."""
        try:
            self.session.execute("PREPARE qanat_type FROM %s", [f"CREATE TABLE qanat.qanat (c {sql_type})"])
            self.session.execute("DEALLOCATE PREPARE qanat_type")
        except JobError as error:
            return not isinstance(error, errors.BadDefinition)
        return True

    def create_database(self, name: str) -> None:
        self.session.execute(f"CREATE DATABASE IF NOT EXISTS {self.session.quote(name)} CHARSET utf8mb4")

    def create_namespace(self, path: TablePath) -> None:
        if not self.session.query("SELECT 1 FROM information_schema.schemata WHERE schema_name = %s", [path.database]):
            self.create_database(path.database or "")

    def may_write(self, path: TablePath, exists: bool) -> bool:
        name = self.session.name_of(path)
        uses = (f"SELECT epoch FROM {name}", f"UPDATE {name} SET epoch = epoch", f"INSERT INTO {name} () VALUES ()")
        try:
            # Preparing a statement checks its privileges, and runs nothing.
            for statement in uses if exists else (f"CREATE TABLE {name} (epoch int)", *uses):
                self._check_privileges(statement, is_table_there=exists)
        except Denied:
            return False
        return True

    def _check_privileges(self, statement: str, is_table_there: bool) -> None:
        try:
            with self.session.translating():
                wire.describe(self.session.connection, statement)
        except JobError as error:
            if is_table_there or isinstance(error, Denied):
                raise

    def server(self) -> str | None:
        # MariaDB has no server_uuid. The high bits of UUID_SHORT are its server's id and time of start.
        own = "UUID_SHORT() >> 24" if self.session.is_mariadb else "@@server_uuid"
        with suppress(JobError):  # Not every server that speaks this protocol has them.
            return str(self.session.query(f"SELECT CONCAT_WS(' ', @@hostname, @@port, {own})")[0][0])
        return None

    def as_found(self, table: Table, source: str) -> Table:
        if self.session.settings.zero_dates is not ZeroDates.NULL:
            return table
        columns = (replace(c, nullable=True) if c.type.kind in types.DATED else c for c in table.columns)
        return replace(table, columns=tuple(columns))

    def can_roll_back(self, path: TablePath) -> bool:
        engine = "(SELECT transactions FROM information_schema.engines e WHERE e.engine = tables.engine)"
        return self._about(path, engine) != ("NO",)

    def swapper(self) -> MySqlSwapper:
        return MySqlSwapper(self.session)

    def create_key_table(self, path: TablePath, columns: Sequence[Column], name: str) -> TablePath:
        session, keys = self.session, replace(path, name=name)
        index = ", ".join(session.quote(column.name) + creation.index_prefix(column) for column in columns)
        session.execute(
            f"CREATE TEMPORARY TABLE {session.name_of(keys)} (KEY ({index})) ENGINE = InnoDB "
            + self.no_rows_of(path, columns)
        )
        return keys

    def unlisted(self, path: TablePath, keys: Table) -> str:
        session, table = self.session, self.session.name_of(path)  # An alias would need a default database.
        is_same = " AND ".join(f"{table}.{name} = k.{name}" for name in map(session.quote, keys.names))
        return f"NOT EXISTS (SELECT 1 FROM {session.name_of(keys.path)} k WHERE {is_same})"


def _bare(declared_type: str) -> str:
    return re.sub(r"( COLLATE \w+| NULL)$", "", declared_type)


def _result_column(field: wire.Field, origin: Table | None) -> Column:
    """A result's description is rough. A column that comes straight from a table has that table's exact one."""
    rough = types.column_of(field.name, types.native_of(field))
    if origin and field.org_name in origin.names and (own := origin.column(field.org_name)).type == rough.type:
        return replace(own, name=field.name, nullable=True)
    return rough


def _key(path: TablePath) -> list[str | None]:
    return [path.database, path.name]


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value or "")
