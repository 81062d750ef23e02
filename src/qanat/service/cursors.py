"""Shows, sets and resets the cursors of incremental copies."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from qanat.connectors.jdbc.incremental import values
from qanat.connectors.jdbc.incremental.options import MAX_NAME_CHARACTERS
from qanat.model.cursors import Cursor, CursorSet, set_by_hand
from qanat.model.errors import ConfigError, UnknownName, WrongState
from qanat.model.suggestions import did_you_mean
from qanat.service.access import callers
from qanat.service.access.callers import Note
from qanat.service.owners import end_abandoned_runs
from qanat.service.shapes import CursorEntry, time_text
from qanat.store.opening import Store


def listing(store: Store, name: str | None) -> list[CursorEntry]:
    sets = store.cursors.all() if name is None else [_existing(store, name)]
    return [entry for each in sets for entry in _entries(store, each, each.tables)]


def set_to(
    store: Store, name: str, table: str, value: str, creates: bool, now: float, note: Note = callers.note
) -> list[CursorEntry]:
    """The next run reads from this value on. With `creates`, `table` is an id that no run need have met."""
    if not (values.is_number(value) or values.time_of(value)):
        fix = "write a number, or a time such as '2026-01-31 23:59:59'"
        raise ConfigError(f"{value[:80]!r} cannot be a cursor's value", fix=fix)
    if creates and not all(0 < len(each) <= MAX_NAME_CHARACTERS for each in (name, table)):
        raise ConfigError(f"a name has 1 to {MAX_NAME_CHARACTERS:,} characters")
    stored = _idle(store, store.cursors.get(name) if creates else _existing(store, name))
    chosen = {table: stored.tables.get(table, Cursor())} if creates else _matching(stored, table)
    # A pattern passes over the tables that are copied whole.
    if not (chosen := {each: cursor for each, cursor in chosen.items() if cursor.column or cursor.state is None}):
        raise ConfigError(f"{table} has no cursor column, and is copied whole in every run")
    for each, cursor in chosen.items():
        if cursor.value is not None and values.is_number(cursor.value) != values.is_number(value):
            raise ConfigError(f"{value!r} is not of the kind of its value, {cursor.value!r}", at=f"table {each}")
    edited = {each: set_by_hand(cursor, value) for each, cursor in chosen.items()}
    _require_written(store.cursors.put(replace(stored, tables={**stored.tables, **edited}), now), stored)
    note("set", f"the cursors {name}, of {table}, to {value}")
    return _entries(store, replace(stored, changed_at=now), edited)


def reset(store: Store, name: str, table: str | None, now: float, note: Note = callers.note) -> list[CursorEntry]:
    """The next run copies these tables whole. Returns what they were."""
    stored = _idle(store, _existing(store, name))
    if table is None:
        _require_written(store.cursors.remove(stored), stored)
        note("reset", f"the cursors {name}")
        return _entries(store, stored, stored.tables)
    chosen = _matching(stored, table)
    edited = {each: Cursor(cursor.column, is_edited=True) for each, cursor in chosen.items()}
    _require_written(store.cursors.put(replace(stored, tables={**stored.tables, **edited}), now), stored)
    note("reset", f"the cursors {name}, of {table}")
    return _entries(store, stored, chosen)


def _existing(store: Store, name: str) -> CursorSet:
    if (stored := store.cursors.get(name)).version:
        return stored
    hint = did_you_mean(name, (each.name for each in store.cursors.all()))
    raise UnknownName(f"there are no cursors named {name!r}", fix=hint or "`qanat cursor show` lists them")


def _idle(store: Store, stored: CursorSet) -> CursorSet:
    end_abandoned_runs(store)
    if stored.is_held and (run := store.runs.get(stored.run_id or "")) and run.state.is_live:
        raise WrongState(f"job {run.job_id} is using the cursors {stored.name!r}", fix="let it end, or stop it")
    return stored


def _matching(stored: CursorSet, pattern: str) -> dict[str, Cursor]:
    """A glob on a table's whole path, or on its last parts."""
    if pattern in stored.tables:
        return {pattern: stored.tables[pattern]}
    if found := {table: each for table, each in stored.tables.items() if fnmatchcase(f".{table}", f"*.{pattern}")}:
        return found
    fix = did_you_mean(pattern, stored.tables) or "`qanat cursor show` lists them, and `set --create` makes one"
    raise UnknownName(f"the cursors {stored.name!r} have no table {pattern!r}", fix=fix)


def _require_written(is_written: bool, stored: CursorSet) -> None:
    if not is_written:
        raise WrongState(f"the cursors {stored.name!r} have just been changed", fix="look at them, and try again")


def _entries(store: Store, stored: CursorSet, tables: Mapping[str, Cursor]) -> list[CursorEntry]:
    holder = store.runs.get(stored.run_id or "") if stored.is_held else None
    return [
        CursorEntry(
            name=stored.name,
            table=table,
            column=cursor.column,
            value=cursor.value,
            changed_at=time_text(stored.changed_at),
            unfinished_job=str(holder.job_id) if holder else None,
        )
        for table, cursor in sorted(tables.items())
    ]
