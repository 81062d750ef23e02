import re
import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from qanat.store import schema
from qanat.store.columns import metadata
from qanat.store.database import Database


def test_the_migrations_produce_exactly_the_declared_tables(store):
    with store.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, metadata) == []

        # Alembic compares neither primary keys nor the conditions of indexes.
        inspector = sa.inspect(connection)
        for table in metadata.tables.values():
            assert inspector.get_pk_constraint(table.name)["constrained_columns"] == table.primary_key.columns.keys()
            found = {index["name"]: condition_of(index, connection) for index in inspector.get_indexes(table.name)}
            assert found == {index.name: index.info.get("where") for index in table.indexes}


def condition_of(index, connection):
    condition = index.get("dialect_options", {}).get(f"{connection.dialect.name}_where")
    return None if condition is None else re.sub("[()]|::text", "", str(condition))


def test_the_known_version_is_the_newest_migration():
    assert ScriptDirectory(str(Path(schema.__file__).with_name("migrations"))).get_heads() == [str(schema.VERSION)]


def test_a_new_embedded_store_is_just_what_the_migrations_make(tmp_path):
    def made_by(make):
        with closing(Database.embedded(path := tmp_path / f"{make.__name__}.db")) as database:
            make(database)
        with closing(sqlite3.connect(path)) as connection:
            return sorted(" ".join(statement.split()) for statement in connection.iterdump())

    assert made_by(schema.prepare) == made_by(schema.migrate), "run scripts/embedded_schema.py"
