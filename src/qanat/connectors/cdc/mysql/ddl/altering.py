"""A table's definition after an ALTER TABLE.

As in the server, clauses do not run in turn. Old columns are dropped, changed and renamed all at once; then
columns are added and moved in the order of their clauses, and AFTER speaks of the new names.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.mysql.ddl import column_types, fills
from qanat.connectors.cdc.mysql.ddl.clauses import Change, Clauses
from qanat.connectors.cdc.mysql.ddl.columns import ColumnSpec
from qanat.connectors.cdc.mysql.ddl.statement import Statement, Unfollowable
from qanat.connectors.cdc.mysql.notes import Notes, as_declared, noted
from qanat.connectors.cdc.mysql.server import charset_of
from qanat.connectors.jdbc.mysql import types
from qanat.data.table import Column, Key, KeyKind


@dataclass(eq=False)
class _Field:
    id: int
    column: Column
    old: Column | None = None
    spec: ColumnSpec | None = None

    @property
    def name(self) -> str:
        return self.column.name.lower()


def altered(definition: Definition, clauses: Clauses, statement: Statement) -> tuple[Definition, bool]:
    """And whether its rows may now hold values that the log does not show."""
    before, notes = as_declared(definition), Notes.of(definition)
    collation = statement.collation(clauses.charset, clauses.collation, notes.collation)
    fields = _fields(before, clauses, statement, collation, count(notes.next_id))
    keys = _keys(before, clauses, fields)
    for field in fields:
        if clauses.converts and field.column.collation:
            field.column = _converted(field, statement, collation)
        if any(key.kind is KeyKind.PRIMARY and field.column.name in key.columns for key in keys):
            field.column = replace(field.column, nullable=False)
    filled = {
        field.id: None if field.name in clauses.new_defaults else fills.fill_of(field.spec, field.column)
        for field in fields
        if field.spec and not field.old and not _stays_null(field.spec, field, clauses)
    }
    table = replace(before.table, columns=tuple(field.column for field in fields), keys=keys)
    after = Definition.of(table, tuple(field.id for field in fields))
    if before.key != Definition.of(before.table, before.ids).key and set(before.key) <= set(after.ids):
        after = replace(after, key=before.key)  # The user's own.
    after = replace(after, fills={number: fill for number, fill in filled.items() if fill is not None})
    may_hash = clauses.says_unique or any(key.kind is KeyKind.UNIQUE for key in keys)
    new_notes = replace(
        _notes(notes, fields),
        collation=collation,
        may_have_hashes=notes.may_have_hashes or (statement.server.is_mariadb and may_hash),
    )
    is_stale = None in filled.values() or any(_is_rewritten(field, notes) for field in fields)
    return noted(after, new_notes, statement.keeps_zero_dates), is_stale


def _stays_null(spec: ColumnSpec, field: _Field, clauses: Clauses) -> bool:
    return field.column.nullable and not (spec.default or spec.is_generated or field.name in clauses.new_defaults)


def _fields(
    before: Definition, clauses: Clauses, statement: Statement, collation: str, new_ids: Iterator[int]
) -> list[_Field]:
    old = {column.name.lower(): _Field(number, column, column) for number, column in before.columns.items()}
    needed = [name for name, is_optional in clauses.drops.items() if not is_optional]
    needed += [name for name, (_, is_optional) in clauses.renames.items() if not is_optional]
    needed += [change.old_name for change in clauses.changes if change.old_name and not change.is_optional]
    if missing := [name for name in needed if name not in old]:
        raise Unfollowable(f"a statement altered its column {missing[0]}, which it was not known to have")
    fields = [field for name, field in old.items() if name not in clauses.drops]
    changes = list(_applicable(clauses.changes, set(old)))
    for name, (new_name, _) in clauses.renames.items():
        if name in old:
            old[name].column = replace(old[name].column, name=new_name)
    for spec, old_name, _ in changes:
        if old_name:
            old[old_name].column, old[old_name].spec = _column(spec, statement, collation), spec
    for spec, old_name, _ in changes:
        field = old[old_name] if old_name else _Field(next(new_ids), _column(spec, statement, collation), None, spec)
        if not old_name:
            fields.append(field)
        elif field not in fields:
            raise Unfollowable(f"one statement dropped and changed its column {old_name}")
        _move(fields, field, spec)
    if len({field.name for field in fields}) < len(fields):
        raise Unfollowable("a statement added a column that it was known to have")
    return fields


def _applicable(changes: list[Change], old_names: set[str]) -> Iterator[Change]:
    given = set[str]()
    for change in changes:
        name = change.spec.name.lower()
        if change.old_name in old_names or not (change.old_name or (change.is_optional and name in old_names | given)):
            yield change
        given.add(name)


def _move(fields: list[_Field], field: _Field, spec: ColumnSpec) -> None:
    if spec.is_first or spec.after:
        fields.remove(field)
        names = [other.name for other in fields] if spec.after else []
        if spec.after and spec.after.lower() not in names:
            raise Unfollowable(f"a column was put after {spec.after}, which it was not known to have")
        fields.insert(names.index(spec.after.lower()) + 1 if spec.after else 0, field)


def _column(spec: ColumnSpec, statement: Statement, table_collation: str) -> Column:
    native, collation = column_types.spelled(spec.type, statement, table_collation)
    if any("\ud800" <= character <= "\udfff" for character in spec.name + native + (spec.comment or "")):
        raise Unfollowable("it was altered by a statement that is not valid in its character set")
    return replace(
        types.column_of(spec.name, native),
        nullable=spec.nullable is not False,
        comment=spec.comment,
        collation=collation,
        generated=spec.is_generated,
    )


def _converted(field: _Field, statement: Statement, collation: str) -> Column:
    column = field.column
    if field.spec or "binary" in (collation, column.collation):
        raise Unfollowable("it was converted to another character set in a way that Qanat cannot follow")
    old_bytes, new_bytes = statement.character_bytes(column.collation), statement.character_bytes(collation)
    return replace(
        column, native=column_types.converted(column.native or "", old_bytes, new_bytes), collation=collation
    )


def _keys(before: Definition, clauses: Clauses, fields: list[_Field]) -> tuple[Key, ...]:
    """Of new keys, only a primary one is noted."""
    names = {field.name: field.column.name for field in fields}
    added = {field.name: field.column.name for field in fields if not field.old}
    # A key stays on a column that is dropped and added again.
    renamed = {name: added[name.lower()] for name in before.table.names if name.lower() in added}
    renamed |= {field.old.name: field.column.name for field in fields if field.old}
    keys = [
        Key(
            key.kind,
            clauses.renamed_keys.get((key.name or "").lower(), key.name),
            tuple(renamed[name] for name in key.columns if name in renamed),
            tuple(renamed[name] for name in key.descending if name in renamed),
        )
        for key in before.table.keys
        if (key.name or "").lower() not in clauses.dropped_keys and renamed.keys() & key.columns
    ]
    primary = clauses.primary_key or [field.name for field in fields if field.spec and field.spec.is_primary]
    if not names.keys() >= set(primary):
        raise Unfollowable("it was given a primary key on a column that it was not known to have")
    if primary and not any(key.kind is KeyKind.PRIMARY for key in keys):
        keys.insert(0, Key(KeyKind.PRIMARY, "PRIMARY", tuple(names[name] for name in primary)))
    return tuple(keys)


def _notes(notes: Notes, fields: list[_Field]) -> Notes:
    members, counter = {}, None
    for field in fields:
        own = list(field.spec.type.members) if field.spec else notes.members.get(str(field.id))
        if own and own != types.members_of(field.column.native or ""):
            members[str(field.id)] = own
        if field.spec.is_counter if field.spec else field.id == notes.counter:
            counter = field.id
    next_id = max(notes.next_id, *(field.id + 1 for field in fields))
    return replace(notes, members=members, counter=counter, next_id=next_id)


def _is_rewritten(field: _Field, notes: Notes) -> bool:
    """In a way that comparing the two columns' types would not show."""
    old, new, spec = field.old, field.column, field.spec
    if not old:
        return False
    may_lose_characters = charset_of(new.collation) not in (charset_of(old.collation), "utf8mb4")
    if (old.nullable and not new.nullable) or (old.collation and new.collation and may_lose_characters):
        return True
    if not spec:
        return False
    old_members = notes.members_of(field.id, old) if spec.type.members else []
    loses_members = not set(old_members) <= set(spec.type.members)
    is_renumbered = spec.is_counter and field.id != notes.counter
    return spec.is_generated or loses_members or is_renumbered or _is_reshaped(old, new)


def _is_reshaped(old: Column, new: Column) -> bool:
    """Some types pad, trim, round or print anew a value that fits them."""
    base = types.base_name(new.native)
    if base in ("binary", "bit"):
        return (types.base_name(old.native), old.length) != (base, new.length)
    if base in ("float", "double"):
        return new.scale is not None and (old.scale is None or new.scale < old.scale)
    return base in ("char", "enum", "set", "json", "uuid", "inet4", "inet6") and base != types.base_name(old.native)
