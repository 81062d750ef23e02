"""Tables' definitions in DuckDB."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.duckdb import types
from qanat.connectors.jdbc.duckdb.constraints import MAIN, constraints_of, listed
from qanat.connectors.jdbc.duckdb.session import DuckDbSession, create_file
from qanat.connectors.jdbc.duckdb.swapping import DuckDbSwapper
from qanat.connectors.jdbc.sink_types import chosen_type
from qanat.connectors.jdbc.sql_text import unquoted
from qanat.connectors.ordering import parents_first
from qanat.data.table import DEFAULT_PATH, Column, Key, KeyKind, Table, TablePath
from qanat.data.types import FLOATS, INTEGERS, Kind
from qanat.model.errors import JobError

_KEY_KINDS = {"PRIMARY KEY": KeyKind.PRIMARY, "UNIQUE": KeyKind.UNIQUE}
_COLUMN_FACTS = "column_index, column_name, data_type, is_nullable, is_generated, comment"
_GROUP_ROWS = 122_880
_FEW_GROUPS = 4


class DuckDbCatalog(Catalog[DuckDbSession]):
    bytes_a_transaction = 128 << 20

    def path_of(self, parts: Sequence[str]) -> TablePath:
        *spaces, name = parts
        is_this_database = len(spaces) == 2 and spaces[0].lower() in ("default", self.session.database.lower())
        if len(spaces) > 1 and not is_this_database:
            raise JobError(f"{'.'.join(parts)!r} is not a table of this file", fix="write table, or schema.table")
        return TablePath(None, (spaces[-1] if spaces else "") or MAIN, name)

    def paths(self) -> list[TablePath]:
        return sorted((path for path, _ in listed(self.session, "duckdb_tables", "1", None)), key=str)

    def table(self, path: TablePath) -> Table | None:
        if not (rows := listed(self.session, "duckdb_columns", _COLUMN_FACTS, path)):
            return None
        columns = tuple(
            replace(types.column_of(name, native), nullable=is_nullable, generated=is_generated, comment=comment)
            for name, native, is_nullable, is_generated, comment in (
                row[2:] for row in sorted(rows, key=lambda r: r[1])
            )
        )
        comment = next((each for _, each in listed(self.session, "duckdb_tables", "comment", path)), None)
        return Table(path, columns, tuple(self._keys(path, columns)), comment, types.CATALOG)

    def _keys(self, path: TablePath, columns: Sequence[Column]) -> Iterator[Key]:
        for each in constraints_of(self.session, path):
            if each.kind in _KEY_KINDS:
                yield Key(_KEY_KINDS[each.kind], each.name, each.columns)
        known = {column.name.lower(): column.name for column in columns}
        for _, name, is_unique, sql in listed(self.session, "duckdb_indexes", "index_name, is_unique, sql", path):
            parts = [unquoted(part).lower() for part in types.arguments_of(sql)]
            if known.keys() >= set(parts):  # An index on an expression is no key of ours.
                yield Key(KeyKind.UNIQUE if is_unique else KeyKind.INDEX, name, tuple(known[part] for part in parts))

    def result_of(self, query: str) -> Table:
        columns = tuple(types.column_of(name, native) for name, native, *_ in self.session.query(f"DESCRIBE {query}"))
        if twice := [name for name, count in Counter(c.name.encode().lower() for c in columns).items() if count > 1]:
            raise JobError(f"the query gives several columns named {twice[0].decode()!r}", fix="name each with AS")
        return Table(DEFAULT_PATH, columns, catalog=types.CATALOG)

    def as_found(self, table: Table, source: str) -> Table:
        for column in table.columns:
            if not types.is_supported(column):
                cause = f"its type {column.native} cannot be read"
                raise JobError(cause, at=f"column {column.name}", fix="CAST it in a query, to JSON or VARCHAR")
        return table

    def row_bytes(self, path: TablePath) -> tuple[int | None, int | None]:
        return next((rows for _, rows in listed(self.session, "duckdb_tables", "estimated_size", path)), None), None

    def can_split_on(self, column: Column) -> bool:
        """Not where a bound would be compared as text, or as a float."""
        is_plain = types.has_twin(column) and column.type.kind not in (*FLOATS, Kind.BOOLEAN)
        is_timestamp = column.type.kind is Kind.TIMESTAMP
        return is_plain or is_timestamp or column.type.kind in INTEGERS or column.native in ("UBIGINT", "UUID")

    def finds_ranges_quickly(self, table: Table, column: Column) -> bool:
        """Its indexes do not serve ranges. It skips a group of rows by its least and greatest value."""
        if (rows := self.row_bytes(table.path)[0]) is None or not super().finds_ranges_quickly(table, column):
            return False
        if rows <= _FEW_GROUPS * _GROUP_ROWS:
            return True
        if "rowid" in map(str.lower, table.names):
            return False
        name, path = self.session.quote(column.name), self.session.name_of(table.path)
        groups = f"SELECT min({name}) low, max({name}) high FROM {path} GROUP BY rowid // {_GROUP_ROWS}"
        overlaps = f"SELECT low < lag(high, {_FEW_GROUPS}) OVER (ORDER BY low) does FROM ({groups})"
        return bool(self.session.query(f"SELECT coalesce(avg(does::INT), 0) < 0.5 FROM ({overlaps})")[0][0])

    def compare(self, names: Sequence[str], operator: str, literals: Sequence[str]) -> str:
        name, literal = self.session.quote(names[0]), literals[0]
        if len(names) == 1:
            return f"{name} {operator} {literal}"
        sign, rest = operator[0], self.compare(names[1:], operator, literals[1:])
        return f"({name} {sign}= {literal} AND ({name} {sign} {literal} OR {rest}))"

    def creation(self, table: Table) -> list[str]:
        """With no plain indexes: they cost memory, serve few queries, and keep the table from being altered."""
        session, name = self.session, self.session.name_of(table.path)
        parts = [
            f"{session.quote(column.name)} {self.declared_type(column, table)}{'' if column.nullable else ' NOT NULL'}"
            for column in table.columns
        ]
        parts += [
            f"{'PRIMARY KEY' if key is table.primary_key else 'UNIQUE'} ({session.quote_all(key.columns)})"
            for key in table.unique_keys
        ]
        comments = {f"TABLE {name}": table.comment}
        comments |= {f"COLUMN {name}.{session.quote(column.name)}": column.comment for column in table.columns}
        notes = ((what, comment.replace("\0", "")) for what, comment in comments.items() if comment)
        return [
            f"CREATE TABLE {name} ({', '.join(parts)})",
            *(f"COMMENT ON {what} IS {session.literal(comment)}" for what, comment in notes),
        ]

    def declared_type(self, column: Column, table: Table) -> str:
        own = types.own_type(column) if table.catalog == types.CATALOG else None
        return chosen_type(column) or own or types.type_sql(column)

    def column_of_type(self, name: str, sql_type: str) -> Column:
        return types.column_of(name, self.session.query(f"SELECT typeof(CAST(NULL AS {sql_type}))")[0][0])

    def has_type(self, sql_type: str) -> bool:
        try:
            self.column_of_type("", sql_type)
        except JobError:
            return False
        return True

    def has_default(self, path: TablePath, name: str) -> bool:
        columns = listed(self.session, "duckdb_columns", "column_name, column_default", path)
        return any(own == name and default is not None for _, own, default in columns)

    def widening(self, table: Table, column: Column, new_type: str | None, allows_null: bool) -> list[str]:
        start = f"ALTER TABLE {self.session.name_of(table.path)} ALTER COLUMN {self.session.quote(column.name)}"
        changes = (new_type and f"TYPE {new_type}", allows_null and "DROP NOT NULL")
        return [f"{start} {change}" for change in changes if change]

    def before_dropping(self, table: Table, column: Column) -> list[str]:
        indexes = (key for key in table.keys if key.kind is KeyKind.INDEX and column.name in key.columns)
        return [f"DROP INDEX {self.session.name_of(replace(table.path, name=key.name or ''))}" for key in indexes]

    def create_database(self, name: str) -> None:
        create_file(replace(self.session.address, database=name))

    def create_namespace(self, path: TablePath) -> None:
        if path.schema and path.schema != MAIN:
            self.session.execute(f"CREATE SCHEMA IF NOT EXISTS {self.session.name_of_schema(path.schema)}")

    def server(self) -> str | None:
        file = self.session.access.path and self.session.access.path.stat()
        return f"{file.st_dev} {file.st_ino}" if file else None

    def empty(self, paths: Sequence[TablePath]) -> None:
        """A parent can go only once its children's going has been committed. The file is held all the while."""
        references = self.swapper().references_among(paths)
        parents = {parent for _, parent in references}
        for path in reversed(list(chain.from_iterable(parents_first(paths, references)))):
            if path in parents and self.session.is_in_transaction:
                self.session.commit()
                self.session.begin()
            self.session.execute(f"DELETE FROM {self.session.name_of(path)}")

    def swapper(self) -> DuckDbSwapper:
        return DuckDbSwapper(self.session)

    def create_key_table(self, path: TablePath, columns: Sequence[Column], name: str) -> TablePath:
        self.session.execute(f"CREATE TEMPORARY TABLE {self.session.quote(name)} AS {self.no_rows_of(path, columns)}")
        return TablePath(None, None, name)

    def unlisted(self, path: TablePath, keys: Table) -> str:
        session = self.session
        is_same = types.same_key(keys.columns, "qanat_key", session.name_of(path))
        return f"NOT EXISTS (SELECT 1 FROM {session.name_of(keys.path)} qanat_key WHERE {is_same})"
