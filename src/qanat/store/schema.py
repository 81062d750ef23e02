"""The store's version, and the way from an earlier one to that of this release."""

from __future__ import annotations

from pathlib import Path

import sqlalchemy as sa

from qanat.model.errors import ConfigError
from qanat.store.database import Database

VERSION = 7
"""The newest migration. Kept here so that opening a current store need not import Alembic."""
VERSION_TABLE = "qanat_version"
NEW_EMBEDDED_STORE = Path(__file__).with_name("migrations") / "embedded.sql"
"""What the migrations make. A container starts with no store, and Alembic takes longer to load than a small job."""
_HEARTBEATS = "SELECT host, pid, heard_at FROM workers"
"""Every version has these columns."""


def prepare(database: Database) -> None:
    """A shared store is never upgraded unasked, since that would lock out every node of the earlier release."""
    version = version_of(database)
    if version == 0 and database.is_embedded:
        _create_embedded(database)
    elif version == 0 or (version < VERSION and database.is_embedded):
        migrate(database)
    else:
        _require_current(version, database)


def require_current(database: Database) -> None:
    """For a store that has been opened."""
    with database.reading() as connection:
        _require_current(_stored_version(connection), database)


def version_of(database: Database) -> int:
    """0 for a new store. A later one than this release knows is refused."""
    with database.reading() as connection:
        return _version(connection, database)


def heartbeats(database: Database) -> set[tuple[str, int, float]]:
    with database.reading() as connection:
        return {(host, pid, heard_at) for host, pid, heard_at in connection.exec_driver_sql(_HEARTBEATS)}


def migrate(database: Database, version: int = VERSION) -> None:
    """All or nothing."""
    from alembic import command
    from alembic.config import Config

    with database.writing() as connection:
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('qanat store migration'))")
        if _version(connection, database) == version:  # Another process was first.
            return
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "qanat.store:migrations")
        command.upgrade(config, str(version))


def _create_embedded(database: Database) -> None:
    with database.writing() as connection:
        if _version(connection, database) == 0:  # Or another process was first.
            for statement in NEW_EMBEDDED_STORE.read_text().split("\n\n")[1:]:
                connection.exec_driver_sql(statement)
    prepare(database)


def _version(connection: sa.Connection, database: Database) -> int:
    version = _stored_version(connection) if sa.inspect(connection).has_table(VERSION_TABLE) else 0
    if version > VERSION:
        _require_current(version, database)
    return version


def _stored_version(connection: sa.Connection) -> int:
    return int(connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar() or 0)


def _require_current(version: int, database: Database) -> None:
    if version > VERSION:
        raise ConfigError(
            f"the store has version {version}, and this Qanat knows versions up to {VERSION}",
            at=database.place,
            fix="use the release of Qanat that upgraded it, or a later one",
        )
    if version < VERSION:
        raise ConfigError(
            f"the store has version {version}, and this Qanat needs version {VERSION}",
            at=database.place,
            fix="stop the nodes of the earlier release, back the store up, and run: qanat store upgrade",
        )
