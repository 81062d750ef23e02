"""Replaces rows in MySQL and MariaDB. RENAME TABLE would leave triggers and foreign keys with the old table."""

from __future__ import annotations

from collections.abc import Collection

from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.connectors.jdbc.swapper import Reference, Shadow, Swapper, references_of
from qanat.data.table import Table, TablePath

_REFERENCES = """
    SELECT constraint_name, table_schema, table_name, referenced_table_schema, referenced_table_name,
        column_name, referenced_column_name
    FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL
    ORDER BY table_schema, table_name, constraint_name, ordinal_position"""
_KIND = "SELECT table_type FROM information_schema.tables WHERE table_schema = %s AND table_name = %s"


class MySqlSwapper(Swapper[MySqlSession]):
    holding_rows = "LOCK IN SHARE MODE"

    def is_plain_table(self, path: TablePath) -> bool:
        return ("VIEW",) not in self.session.query(_KIND, [path.database, path.name])

    def references(self, paths: Collection[TablePath]) -> list[Reference]:
        [(ignores_case,)] = self.session.query("SELECT @@lower_case_table_names")
        given = {str(path).lower() if ignores_case else path: path for path in paths}

        def path_of(database: str, name: str) -> TablePath:
            path = TablePath(database, None, name)
            return given.get(str(path).lower() if ignores_case else path, path)

        found = references_of(
            (key, path_of(database, name), path_of(its_database, its_name), own, its, False)
            for key, database, name, its_database, its_name, own, its in self.session.query(_REFERENCES)
        )
        return [reference for reference in found if reference.child in paths or reference.parent in paths]

    def create(self, shadow: Shadow, target: Table, always_written: Collection[str]) -> None:
        self.session.execute(
            f"CREATE TABLE {self.session.name_of(shadow.path)} LIKE {self.session.name_of(target.path)}"
        )

    def set_up(self) -> None:
        # The server checks and cascades row by row, so the caller checks the result instead. Gap locks keep that true.
        self.session.execute("SET foreign_key_checks = 0")
        self.session.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
