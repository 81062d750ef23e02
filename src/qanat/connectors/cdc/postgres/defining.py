"""Definitions from PostgreSQL's catalog. Its log has no DDL, so changes are found there and in relation messages."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.postgres.numbering import numbers_of
from qanat.connectors.jdbc.postgres.catalog import PostgresCatalog
from qanat.connectors.jdbc.postgres.session import PostgresSession
from qanat.data import text
from qanat.data.table import Column, TablePath
from qanat.data.types import Kind

log = logging.getLogger(__name__)

Field = tuple[str, int, int]
"""A column's name, and its type's oid and modifier."""

_STATE = """
    SELECT c.oid::bigint, n.nspname, c.relname, c.relfilenode::bigint,
        ARRAY(SELECT xmin::text::bigint FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
        (SELECT coalesce(sum(indexrelid::bigint), 0) FROM pg_index WHERE indrelid = c.oid AND indisunique)::bigint,
        CASE WHEN c.relkind = 'p' THEN ARRAY(
            SELECT pg_relation_filenode(relid)::bigint FROM pg_partition_tree(c.oid) WHERE isleaf ORDER BY 1
        ) ELSE '{}' END,
        (SELECT r.oid::bigint FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
            WHERE pubname = %s AND prrelid = c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p')"""
_ATTRIBUTES = """
    SELECT attnum, CASE WHEN NOT attisdropped THEN attname END, atttypid::bigint, atttypmod, NOT attnotnull,
        attgenerated <> '', (attmissingval::text::text[])[1]
    FROM pg_attribute WHERE attrelid = %s AND attnum > 0 ORDER BY attnum"""


class State(NamedTuple):
    """Enough of a table's catalog to tell that it has changed."""

    oid: int
    schema: str
    name: str
    file: int
    """Changes when the table is rewritten. 0 for a partitioned one."""
    attributes: list[int]
    """For each column, the transaction that last changed it."""
    indexes: int
    partitions: list[int | None]
    """Their files."""
    membership: int | None
    """Changes when the table is taken out of the publication, even if it is put back."""


class _Attribute(NamedTuple):
    number: int
    name: str | None
    type: int
    modifier: int
    nullable: bool
    is_generated: bool
    fill: str | None


@dataclass(frozen=True)
class Redefinition:
    definition: Definition
    is_stale: bool


class Definer:
    """A definition's ids are its columns' numbers. `define` shows its notes."""

    def __init__(self, session: PostgresSession, publication: str) -> None:
        self._publication = publication
        self._session = session
        self._catalog = PostgresCatalog(session)

    def states(self, oids: Sequence[int]) -> dict[int, State]:
        rows = self._session.query(f"{_STATE} AND c.oid = ANY(%s::oid[])", [self._publication, oids])
        return {row[0]: State(*row) for row in rows}

    def state(self, path: TablePath) -> State | None:
        named = f"{_STATE} AND n.nspname = %s AND c.relname = %s"
        rows = self._session.query(named, [self._publication, path.schema, path.name])
        return State(*rows[0]) if rows else None

    def define(self, path: TablePath) -> Definition | None:
        """Reads again if the table changes between the queries."""
        [(lsn,)] = self._session.query("SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint")
        while state := self.state(path):
            table, attributes = self._catalog.table(path), self._attributes(state.oid)
            if table and self.state(path) == state:
                logged = _logged(attributes)
                table = replace(table, columns=tuple(column for column in table.columns if not column.generated))
                notes = {"state": list(state), "read_at": lsn, "last": len(attributes), "fields": _fields(logged)}
                return Definition.of(table, tuple(each.number for each in logged), notes)
        return None

    def is_current(self, definition: Definition) -> bool:
        """A column that may now hold NULL is a change too, since its target would refuse that."""
        state = self.state(definition.table.path)
        if state is None or state.oid != oid_of(definition):
            return False
        logged = _logged(self._attributes(state.oid))
        is_alike = (tuple(each.number for each in logged), _fields(logged)) == (
            definition.ids,
            definition.notes["fields"],
        )
        return is_alike and all(
            c.nullable or not a.nullable for c, a in zip(definition.table.columns, logged, strict=True)
        )

    def as_in_message(self, earlier: Definition, fields: Sequence[Field]) -> Redefinition | None:
        """None if nothing tells which columns these are."""
        attributes = {each.number: each for each in self._attributes(oid_of(earlier))}
        names = dict(zip(earlier.ids, earlier.table.names, strict=True))
        now = {number: each.name for number, each in attributes.items() if not each.is_generated}
        if not attributes:  # The table has been dropped since.
            return Redefinition(earlier, False) if list(map(list, fields)) == earlier.notes["fields"] else None
        if (numbers := numbers_of([name for name, _, _ in fields], names, earlier.notes["last"], now)) is None:
            return None
        is_unchanged = (numbers, list(map(list, fields))) == (earlier.ids, earlier.notes["fields"])
        columns = earlier.table.columns if is_unchanged else self._catalog.columns_of(fields)
        notes = earlier.notes | {"fields": list(map(list, fields)), "last": max((earlier.notes["last"], *numbers))}
        return _following(earlier, dict(zip(numbers, columns, strict=True)), attributes, notes, earlier.key)

    def as_in_catalog(self, earlier: Definition) -> Redefinition | str:
        """For a reader that has every change made so far. Or why the table cannot be followed any further."""
        now = self.define(earlier.table.path)
        if now is None or oid_of(now) != oid_of(earlier):
            return "it was dropped"
        attributes = {each.number: each for each in self._attributes(oid_of(now))}
        unique = {
            tuple(now.ids[now.table.names.index(n)] for n in key.columns if n in now.table.names)
            for key in now.table.unique_keys
        }
        key = earlier.key if earlier.key in unique else now.key
        found = _following(earlier, now.columns, attributes, now.notes | {"read_at": earlier.notes["read_at"]}, key)
        was, state = State(*earlier.notes["state"]), State(*now.notes["state"])
        if not set(was.partitions) <= set(state.partitions):
            cause = "a partition was dropped, detached, truncated or rewritten, and the log shows no rows for that"
            log.warning("table %s: %s; its target keeps them until a new snapshot", now.table.id, cause)
        # A rewrite that came with a change to a column may have given every row a new value.
        is_rewritten = was.file != state.file and was.attributes != state.attributes
        is_key_altered = any(was.attributes[n - 1 : n] != state.attributes[n - 1 : n] for n in earlier.key)
        if is_rewritten and is_key_altered:
            return "its key was rewritten, so its rows may have other keys now"
        return replace(found, is_stale=found.is_stale or is_rewritten)

    def _attributes(self, oid: int) -> list[_Attribute]:
        return [_Attribute(*row) for row in self._session.query(_ATTRIBUTES, [oid])]


def oid_of(definition: Definition) -> int:
    return int(definition.notes["state"][0])


def _logged(attributes: Sequence[_Attribute]) -> list[_Attribute]:
    return [each for each in attributes if each.name is not None and not each.is_generated]


def _fields(attributes: Sequence[_Attribute]) -> list[list[object]]:
    return [[each.name, each.type, each.modifier] for each in attributes]


def _following(
    earlier: Definition,
    columns: dict[int, Column],
    attributes: dict[int, _Attribute],
    notes: dict[str, object],
    key: tuple[int, ...],
) -> Redefinition:
    """A column stays free to hold NULL once it has been, since the catalog's word on that is of a later time."""
    old, fills, is_stale = earlier.columns, {}, False
    for number, column in columns.items():
        attribute, was = attributes.get(number), old.get(number)
        may_be_null = (
            was is None or was.nullable or (attribute is not None and attribute.nullable and number not in key)
        )
        columns[number] = replace(column, nullable=may_be_null, comment=was.comment if was else None)
        is_stale |= was is None and number <= earlier.notes["last"]  # It has been a generated column.
        if was is None and attribute and attribute.fill is not None:
            fills[number] = attribute.fill
            is_stale |= not _is_plain(attribute.fill, column)
    is_partitioned = State(*earlier.notes["state"]).file == 0  # Each partition has its own file and fills.
    is_stale |= is_partitioned and any(n not in old or old[n].native != c.native for n, c in columns.items())
    fills = {number: fill for number, fill in fills.items() if _is_plain(fill, columns[number])}
    table = replace(earlier.table, columns=tuple(columns.values()))
    key = key if set(key) <= set(columns) else ()
    return Redefinition(Definition(table, tuple(columns), key, fills, notes), is_stale)


def _is_plain(value: str, column: Column) -> bool:
    if column.type.kind in (Kind.BYTES, Kind.ARRAY) or column.native == "money":
        return False
    return column.type.kind is Kind.STRING or not text.is_text(text.parse(pa.array([value]), column.type))
