"""Looking at a store as someone would who has its rows and no key."""

import sqlalchemy as sa

from qanat.store.database import Database


def text_of_store(database: Database) -> str:
    with database.reading() as connection:
        tables = sa.inspect(connection).get_table_names()
        return "\n".join(
            repr(tuple(row)) for name in tables for row in connection.exec_driver_sql(f"SELECT * FROM {name}")
        )
