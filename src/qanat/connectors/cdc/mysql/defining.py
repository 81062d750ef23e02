"""A table's definition, from the catalog."""

from __future__ import annotations

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.mysql.notes import Notes, noted
from qanat.connectors.cdc.mysql.server import charset_of
from qanat.connectors.jdbc.mysql import types
from qanat.connectors.jdbc.mysql.catalog import MySqlCatalog
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.connectors.jdbc.mysql.settings import ZeroDates
from qanat.data.table import Column, Table, TablePath

OF_TABLE = "WHERE table_schema = %s AND table_name = %s"
_TABLE = f"SELECT table_collation, table_type = 'SYSTEM VERSIONED' FROM information_schema.tables {OF_TABLE}"
_ROLES = f"""
    SELECT column_name, extra LIKE '%%auto_increment%%', generation_expression = 'ROW END'
    FROM information_schema.columns {OF_TABLE}"""
_HASHES = f"SELECT 1 FROM information_schema.statistics {OF_TABLE} AND index_type = 'HASH' AND NOT non_unique"


def define(session: MySqlSession, path: TablePath) -> Definition | None:
    names = [path.database, path.name]
    if not (table := MySqlCatalog(session).table(path)) or not (found := session.query(_TABLE, names)):
        return None
    [(collation, is_versioned)], roles = found, session.query(_ROLES, names)
    ids = {name: number for number, name in enumerate(table.names, start=1)}
    row_end = next((ids.get(name) for name, _, is_row_end in roles if is_row_end), None)
    notes = Notes(
        collation or "binary",
        next_id=len(ids) + 1,
        members={str(ids[c.name]): _true_members(session, path, c) for c in table.columns if _may_be_garbled(c)},
        counter=next((ids.get(name) for name, is_counter, _ in roles if is_counter), None),
        may_have_hashes=session.is_mariadb and bool(session.query(_HASHES, names)),
        has_hidden_period=bool(is_versioned) and row_end is None,
        row_end=row_end,
    )
    return noted(Definition.of(table, tuple(ids.values())), notes, session.settings.zero_dates is not ZeroDates.NULL)


def has_same_columns(first: Table, second: Table) -> bool:
    """In all that decides how their rows are read."""

    def outline(table: Table) -> list[tuple[str, str | None, str]]:
        return [(column.name, column.native, charset_of(column.collation)) for column in table.columns]

    return outline(first) == outline(second)


def has_members(column: Column) -> bool:
    return types.base_name(column.native) in ("enum", "set")


def _may_be_garbled(column: Column) -> bool:
    return has_members(column) and "?" in (column.native or "") and charset_of(column.collation) != "binary"


def _true_members(session: MySqlSession, path: TablePath, column: Column) -> list[str]:
    is_set = types.base_name(column.native) == "set"
    return [
        _member(session, path, column, 1 << place if is_set else place + 1) if "?" in member else member
        for place, member in enumerate(types.members_of(column.native or ""))
    ]


def _member(session: MySqlSession, path: TablePath, column: Column, number: int) -> str:
    """Puts the number in something that has the column's type: a variable, or a recursive query's column."""
    table, name = session.name_of(path), session.quote(column.name)
    if session.is_mariadb:
        sql = f"BEGIN NOT ATOMIC DECLARE v TYPE OF {table}.{name}; SET v = {number}; SELECT v; END"
    else:
        sql = (
            f"WITH RECURSIVE m (step, v) AS (SELECT 0, t.{name} FROM (SELECT 1) one LEFT JOIN {table} t ON FALSE "
            f"UNION ALL SELECT 1, {number} FROM m WHERE step = 0) SELECT v FROM m WHERE step = 1"
        )
    return str(session.query(sql)[0][0])
