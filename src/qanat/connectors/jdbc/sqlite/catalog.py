"""Tables' definitions in SQLite."""

from __future__ import annotations

import hashlib
import logging
import re
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.keys import IndexPart, keys_of
from qanat.connectors.jdbc.sink_types import chosen_type
from qanat.connectors.jdbc.sqlite import types
from qanat.connectors.jdbc.sqlite.session import SqliteSession
from qanat.connectors.jdbc.sqlite.swapping import SqliteSwapper
from qanat.data.table import DEFAULT_PATH, Column, Key, KeyKind, Table, TablePath
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

_COLUMNS = "SELECT name, type, `notnull`, pk, hidden FROM pragma_table_xinfo(%s) WHERE hidden <> 1"
_INDEX_PARTS = """
    SELECT i.name, FALSE, i.`unique`, c.name, c.desc FROM pragma_index_list(%s) i, pragma_index_xinfo(i.name) c
    WHERE c.key AND NOT i.partial AND i.origin <> 'pk' ORDER BY i.seq DESC, c.seqno"""
_PLAIN_DECLARATION = re.compile(r"(?:[A-Za-z_][\w ]*)?(\(\s*\d+\s*(,\s*\d+\s*)?\))?")


class SqliteCatalog(Catalog[SqliteSession]):
    def path_of(self, parts: Sequence[str]) -> TablePath:
        if len(parts) == 1 or (len(parts) == 2 and parts[0] == "main"):
            return TablePath(None, None, parts[-1])
        raise JobError(f"{'.'.join(parts)!r} is not the name of a table", fix="a SQLite table's path is its name alone")

    def paths(self) -> list[TablePath]:
        rows = self.session.query("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")
        return [TablePath(None, None, name) for (name,) in rows if not name.startswith("sqlite_")]

    def table(self, path: TablePath) -> Table | None:
        if not (rows := self.session.query(_COLUMNS, [path.name])):
            return None
        # In a STRICT table, ANY is what no type is elsewhere.
        is_strict = any(declared.upper() == "ANY" for _, declared, *_ in rows) and self._is_strict(path)
        primary = tuple(name for _, name in sorted((place, name) for name, _, _, place, _ in rows if place))
        columns = tuple(
            replace(
                types.column_of(name, "" if is_strict and types.is_untyped(declared) else declared),
                # Apart from an integer one, a primary key may hold NULLs.
                nullable=not (is_required or (primary == (name,) and declared.upper() == "INTEGER")),
                generated=bool(hidden),
            )
            for name, declared, is_required, _, hidden in rows
        )
        keys = keys_of(IndexPart(*row) for row in self.session.query(_INDEX_PARTS, [path.name]))
        return Table(
            path, columns, (Key(KeyKind.PRIMARY, None, primary), *keys) if primary else keys, None, types.CATALOG
        )

    def _is_strict(self, path: TablePath) -> bool:
        has_strict_tables = sqlite3.sqlite_version_info >= (3, 37)
        return has_strict_tables and (1,) in self.session.query("SELECT strict FROM pragma_table_list(%s)", [path.name])

    def result_of(self, query: str) -> Table:
        self.session.execute(f"CREATE TEMPORARY VIEW _qanat_query AS {query}")
        rows = self.session.query(_COLUMNS, ["_qanat_query"])
        self.session.execute("DROP VIEW temp._qanat_query")
        columns = tuple(types.column_of(name, declared) for name, declared, *_ in rows)
        return Table(DEFAULT_PATH, columns, catalog=types.CATALOG)

    def as_found(self, table: Table, source: str) -> Table:
        """A column with no type takes the one that all its values share. A length that they exceed is dropped."""
        unsure = [c for c in table.columns if c.type.kind in (Kind.NULL, Kind.BYTES) or c.length]
        if not unsure:
            return table
        probes = (
            f"max(length({name}))" if column.length else f"group_concat(DISTINCT typeof({name}))"
            for column, name in ((column, self.session.quote(column.name)) for column in unsure)
        )
        [answers] = self.session.query(f"SELECT {', '.join(probes)} FROM {source}")
        found = {column.name: _as_found(column, answer) for column, answer in zip(unsure, answers, strict=True)}
        return replace(table, columns=tuple(found.get(column.name, column) for column in table.columns))

    def row_bytes(self, path: TablePath) -> tuple[int | None, int | None]:
        return None, None

    def can_split_on(self, column: Column) -> bool:
        kinds = {types.Affinity.INTEGER: Kind.BIGINT, types.Affinity.TEXT: Kind.STRING}
        return kinds.get(types.affinity(column.native)) is column.type.kind

    def creation(self, table: Table) -> list[str]:
        session, name = self.session, self.session.name_of(table.path)
        primary = table.primary_key
        parts = [
            f"{session.quote(column.name)} {self.declared_type(column, table)}{'' if column.nullable else ' NOT NULL'}"
            for column in table.columns
        ]
        parts += [
            f"{'PRIMARY KEY' if key is primary else 'UNIQUE'} ({session.quote_all(key.columns)})"
            for key in table.unique_keys
        ]
        indexes = [
            f"CREATE INDEX IF NOT EXISTS {session.quote(_index_name(table, key))} "
            f"ON {name} ({self.sorted_columns(key)})"
            for key in table.keys
            if key.kind is KeyKind.INDEX
        ]
        return [f"CREATE TABLE {name} ({', '.join(parts)})", *indexes]

    def declared_type(self, column: Column, table: Table) -> str:
        return chosen_type(column) or (_declaration if table.catalog == types.CATALOG else types.type_sql)(column)

    def column_of_type(self, name: str, sql_type: str) -> Column:
        return types.column_of(name, sql_type)

    def has_default(self, path: TablePath, name: str) -> bool:
        sql = "SELECT 1 FROM pragma_table_info(%s) WHERE name = %s AND dflt_value IS NOT NULL"
        return bool(self.session.query(sql, [path.name, name]))

    def widening(self, table: Table, column: Column, new_type: str | None, allows_null: bool) -> list[str]:
        log.warning("table %s: SQLite cannot alter %s, which will refuse what it cannot hold", table.id, column.name)
        return []

    def before_dropping(self, table: Table, column: Column) -> list[str]:
        indexes = (key for key in table.keys if key.kind is KeyKind.INDEX and column.name in key.columns)
        return [f"DROP INDEX {self.session.quote(key.name or '')}" for key in indexes]

    def has_type(self, sql_type: str) -> bool:
        try:
            self.session.query(f"SELECT CAST(NULL AS {sql_type})")
        except JobError:
            return False
        return True

    def create_database(self, name: str) -> None:
        self.session.confinement.require_path(Path(name).absolute())
        try:
            Path(name).touch()
        except OSError as error:
            raise JobError(f"cannot create the file {name}: {error.strerror}", fix="check its folder") from None

    def server(self) -> str:
        file = Path(self.session.query("SELECT file FROM pragma_database_list WHERE name = 'main'")[0][0]).stat()
        return f"{file.st_dev} {file.st_ino}"

    def empty(self, paths: Sequence[TablePath]) -> None:
        for path in paths:
            self.session.execute(f"DELETE FROM {self.session.name_of(path)}")

    def swapper(self) -> SqliteSwapper:
        return SqliteSwapper(self.session)

    def create_key_table(self, path: TablePath, columns: Sequence[Column], name: str) -> TablePath:
        self.session.execute(f"CREATE TEMPORARY TABLE {self.session.quote(name)} AS {self.no_rows_of(path, columns)}")
        return replace(path, name=name)

    def unlisted(self, path: TablePath, keys: Table) -> str:
        """IN builds an index in the target's collation. NOT IN would scan all of that for each row that it lacks."""
        session, names = self.session, self.session.quote_all(keys.names)
        is_listed = f"({names}) IN (SELECT {names} FROM {session.name_of(keys.path)})"
        return f"CASE WHEN {is_listed} THEN 0 ELSE 1 END"


def _declaration(column: Column) -> str:
    """A SQLite source's own, unless it promises what the values do not keep."""
    if column.native is None or not _PLAIN_DECLARATION.fullmatch(column.native):
        return types.type_sql(column)
    if types.column_of(column.name, column.native).length != column.length:
        return types.type_sql(column)
    return "" if types.is_untyped(column.native) else column.native


def _as_found(column: Column, answer: str | int | None) -> Column:
    if column.length:
        return replace(column, length=None) if isinstance(answer, int) and answer > column.length else column
    storage = frozenset(str(answer or "").split(",")) - {"null", ""}
    if column.type.kind is Kind.BYTES:
        if storage <= {"blob"}:
            return column
        column = replace(column, native="")
    if "text" in storage and len(storage) > 1 and types.is_untyped(column.native):
        column = replace(column, native=None)  # Its numbers are read as text, so a copy is declared as text.
    kinds = {
        ("integer",): Kind.BIGINT,
        ("real",): Kind.DOUBLE,
        ("blob",): Kind.BYTES,
        ("integer", "real"): Kind.DECIMAL,
    }
    return replace(column, type=DataType(kinds.get(tuple(sorted(storage)), Kind.STRING)))


def _index_name(table: Table, key: Key) -> str:
    """Indexes share one namespace with tables, and names joined by underscores could collide."""
    digest = hashlib.sha256(repr((table.path.name, key.columns, key.descending)).encode()).hexdigest()[:8]
    return f"{table.path.name}_{key.columns[0]}_{digest}"
