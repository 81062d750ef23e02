"""Cursors, by name. Each write names the version that it was decided from."""

from __future__ import annotations

from dataclasses import asdict, replace

import sqlalchemy as sa

from qanat.model.cursors import Cursor, CursorSet
from qanat.model.json import require_format
from qanat.store.cursor_table import cursors
from qanat.store.database import Database


class CursorStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, name: str) -> CursorSet:
        with self._database.reading() as connection:
            return read_cursors(connection, name)

    def all(self) -> list[CursorSet]:
        with self._database.reading() as connection:
            return sorted(map(_set_of, connection.execute(sa.select(cursors))), key=lambda each: each.name)

    def put(self, changed: CursorSet, now: float) -> bool:
        try:
            with self._database.writing() as connection:
                return write_cursors(connection, changed, now)
        except sa.exc.IntegrityError:
            return False

    def remove(self, stored: CursorSet) -> bool:
        with self._database.writing() as connection:
            return bool(
                connection.execute(cursors.delete().filter_by(name=stored.name, version=stored.version)).rowcount
            )


def read_cursors(connection: sa.Connection, name: str) -> CursorSet:
    row = connection.execute(sa.select(cursors).filter_by(name=name)).first()
    return _set_of(row) if row else CursorSet(name)


def write_cursors(connection: sa.Connection, changed: CursorSet, now: float) -> bool:
    """False if they are no longer at its version. Raises `IntegrityError` if someone else has just made them."""
    values = {
        "version": changed.version + 1,
        "tables": {
            "format": 1,
            "run_id": changed.run_id,
            "pipeline": changed.pipeline,
            "cursors": {table: asdict(cursor) for table, cursor in changed.tables.items()},
        },
        "run_id": changed.run_id if changed.is_held else None,
        "changed_at": now,
    }
    if not changed.version:
        connection.execute(cursors.insert(), values | {"name": changed.name})
        return True
    unchanged = cursors.update().filter_by(name=changed.name, version=changed.version)
    return bool(connection.execute(unchanged, values).rowcount)


def _set_of(row: sa.Row[tuple[object, ...]]) -> CursorSet:
    stored = row.tables
    require_format(stored, 1, "cursor")
    tables = {table: replace(Cursor(**each), owed=tuple(each["owed"])) for table, each in stored["cursors"].items()}
    return CursorSet(
        row.name, tables, row.version, stored["run_id"], stored["pipeline"], row.run_id is not None, row.changed_at
    )
