"""Tables' definitions, through SQLAlchemy's reflection and its DDL."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import Final, NoReturn

from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.comparing import column_by_column
from qanat.connectors.jdbc.discovery import with_keys_that_hold
from qanat.connectors.jdbc.generic import reflecting
from qanat.connectors.jdbc.generic.products import has_transactions
from qanat.connectors.jdbc.generic.session import GenericSession
from qanat.connectors.jdbc.sink_types import chosen_type
from qanat.connectors.jdbc.swapper import Reference, Shadow, Swapper
from qanat.data.table import DEFAULT_PATH, Column, Key, KeyKind, Table, TablePath
from qanat.data.types import Kind
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

_SIDES: Final = ("constrained_columns", "referred_columns")
_OF_THE_SYSTEM = ("information_schema", "mysql", "performance_schema", "sys", "system")


class GenericCatalog(Catalog[GenericSession]):
    tables_a_transaction = 100

    def __init__(self, session: GenericSession) -> None:
        super().__init__(session)
        self._flavor = session.flavor
        self._statements = session.statements
        self._as_stored = cache(self._path_as_stored)

    @cached_property
    def _home(self) -> TablePath:
        return self._flavor.home(self.session)

    def _schemas(self) -> list[str]:
        with self.session.inspecting() as inspector:
            return list(map(self._statements.stored_name, inspector.get_schema_names()))

    def path_of(self, parts: Sequence[str]) -> TablePath:
        if not 0 < len(parts) <= len(("database", "schema", "table")):
            raise JobError(f"{'.'.join(parts)!r} is not the name of a table", fix="write schema.table")
        database, schema, name = ["", "", *parts][-3:]
        path = self._flavor.path_of(self._home, database, schema, name)
        return self._as_stored(path) if self.session.dialect.requires_name_normalize else path

    def _path_as_stored(self, path: TablePath) -> TablePath:
        """Where names fold to upper case, one means the table that is spelled so, or else what it would unquoted."""
        if path.schema and path.schema != self._home.schema and path.schema not in self._schemas():
            path = replace(path, schema=path.schema.upper())
        spellings = (replace(path, name=name) for name in dict.fromkeys((path.name, path.name.upper())))
        return next(filter(self.has_table, spellings), replace(path, name=self._statements.stored_name(path.name)))

    def paths(self) -> list[TablePath]:
        found = []
        for schema in (schema for schema in self._schemas() if schema.lower() not in _OF_THE_SYSTEM):
            with self.session.inspecting() as inspector:
                names = map(
                    self._statements.stored_name, inspector.get_table_names(self._statements.reflected_name(schema))
                )
            found += [self._flavor.path_of(self._home, "", schema, name) for name in sorted(names)]
        return found

    def table(self, path: TablePath) -> Table | None:
        return reflecting.table_at(self.session, path)

    def has_table(self, path: TablePath) -> bool:
        with self.session.inspecting() as inspector:
            return inspector.has_table(*reflecting.names_to_reflect(self.session, path))

    def result_of(self, query: str) -> Table:
        return Table(DEFAULT_PATH, reflecting.columns_of_query(self.session, query), catalog=self._flavor.catalog)

    def as_found(self, table: Table, source: str) -> Table:
        table = reflecting.with_sampled_types(self.session, table, source)
        # A warehouse may declare a key and not enforce it.
        return table if has_transactions(self.session.address) else with_keys_that_hold(self.session, table, source)

    def row_bytes(self, path: TablePath) -> tuple[int | None, int | None]:
        return None, None

    def can_split_on(self, column: Column) -> bool:
        return self._flavor.can_split_on(column)

    def compare(self, names: Sequence[str], operator: str, literals: Sequence[str]) -> str:
        """Not every database compares rows of values."""
        return column_by_column([self.session.quote(name) for name in names], operator, literals)

    def creation(self, table: Table) -> list[str]:
        schema = self._flavor.schema_to_reflect(table.path)
        return self._statements.creation(
            table,
            schema and self._statements.reflected_name(schema),
            self._keys_to_create(table),
            lambda column: self.declared_type(column, table),
        )

    def _keys_to_create(self, table: Table) -> list[Key]:
        """An index is not worth a limit on its column's length. Oracle refuses two on the same columns."""
        keys: dict[tuple[str, ...], Key] = {}
        for key in (*table.unique_keys, *(key for key in table.keys if key.kind is KeyKind.INDEX)):
            if key.kind is not KeyKind.INDEX or all(self._flavor.can_index(table.column(n)) for n in key.columns):
                keys.setdefault(key.columns, key)
        return list(keys.values())

    def declared_type(self, column: Column, table: Table) -> str:
        is_key = any(column.name in key.columns for key in table.unique_keys)
        return chosen_type(column) or self._flavor.type_sql(column, is_key, self.session.dialect)

    def column_of_type(self, name: str, sql_type: str) -> Column:
        column = self._flavor.column_of(name, sql_type)
        return replace(column, type=replace(column.type, kind=Kind.STRING)) if column.type.kind is Kind.NULL else column

    def addition(self, path: TablePath, name: str, sql_type: str) -> str:
        name = self.session.quote(self._statements.stored_name(name))
        return f"ALTER TABLE {self.session.name_of(path)} ADD {name} {sql_type}"

    def has_default(self, path: TablePath, name: str) -> bool:
        with self.session.inspecting() as inspector:
            columns = inspector.get_columns(*reflecting.names_to_reflect(self.session, path))
        return any(self._statements.stored_name(c["name"]) == name and c["default"] is not None for c in columns)

    def widening(self, table: Table, column: Column, new_type: str | None, allows_null: bool) -> list[str]:
        log.warning(
            "table %s: %s is not altered on this path, and will refuse what it cannot hold", table.id, column.name
        )
        return []

    def has_type(self, sql_type: str) -> bool:
        """Only a type that is known here, since no statement asks every database."""
        return self._flavor.column_of("", sql_type).type.kind is not Kind.NULL

    def dropping(self, path: TablePath) -> str:
        return f"DROP TABLE {self.session.name_of(path)}"

    def empty(self, paths: Sequence[TablePath]) -> None:
        """Not by TRUNCATE, which some lack, and some commit at once."""
        for path in reversed(paths):
            self.session.execute(f"DELETE FROM {self.session.name_of(path)}")

    def create_database(self, name: str) -> None:
        self._flavor.create_database(self.session, name)

    def create_namespace(self, path: TablePath) -> None:
        space = path.schema or path.database
        is_at_home = not path.schema or path.database == self._home.database
        if (
            space
            and self._flavor.creates_schemas
            and is_at_home
            and space.lower() not in map(str.lower, self._schemas())
        ):
            self.session.execute(f"CREATE SCHEMA {self.session.quote(space)}")

    def server(self) -> str | None:
        with suppress(JobError):  # The account may not be allowed to ask.
            return self._flavor.server(self.session)
        return str(self.session.address)

    def can_roll_back(self, path: TablePath) -> bool:
        return has_transactions(self.session.address) and self._flavor.can_roll_back(self.session, path)

    def swapper(self) -> Swapper[GenericSession]:
        return _ForeignKeys(self.session)

    def create_key_table(self, path: TablePath, columns: Sequence[Column], name: str) -> TablePath:
        _lack(self.session, "mirror deletes", "remove incremental.mirror_deletes")

    def unlisted(self, path: TablePath, keys: Table) -> str:
        _lack(self.session, "mirror deletes", "remove incremental.mirror_deletes")


class _ForeignKeys(Swapper[GenericSession]):
    """It only tells which tables come first."""

    def references(self, paths: Collection[TablePath]) -> list[Reference]:
        stored, found = self.session.statements.stored_name, []
        for path in paths:
            with self.session.inspecting() as inspector, suppress(NotImplementedError):
                names = reflecting.names_to_reflect(self.session, path)
                for key in inspector.get_foreign_keys(*names) if inspector.has_table(*names) else ():
                    own, its = (tuple(map(stored, key[side])) for side in _SIDES)
                    found.append(Reference(path, replace(path, name=stored(key["referred_table"])), own, its))
        return found

    def is_plain_table(self, path: TablePath) -> bool:
        _lack(self.session, "replace a table's rows at once", "give it a key, or use DROP_DATA")

    def create(self, shadow: Shadow, target: Table, always_written: Collection[str]) -> None:
        _lack(self.session, "replace a table's rows at once", "give it a key, or use DROP_DATA")


def _lack(session: GenericSession, ability: str, fix: str) -> NoReturn:
    raise JobError(f"through SQLAlchemy ({session.address.dialect}), Jdbc cannot {ability}", fix=fix)
