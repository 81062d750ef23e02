"""A database of many small tables, each with a key, an index and a cursor column."""

from collections.abc import Iterable
from contextlib import closing
from datetime import datetime, timedelta

from tests.support.databases import ServerDatabase

_FIRST_DAY = datetime(2020, 1, 1)
_TABLES_A_TRANSACTION = 100


class SmallTables:
    def __init__(self, database: ServerDatabase, count: int, rows: int) -> None:
        self.database = database
        self.count = count
        self._names = [f"t{number:05}" for number in range(count)]
        self._latest = _FIRST_DAY + timedelta(days=rows)
        self._deleted = 0
        time = "timestamp" if database.kind == "postgres" else "datetime(6)"
        values = ", ".join(
            f"({n}, 'customer {n} of {{0}}', {n}.25, 'A note on row {n}', '{_FIRST_DAY + timedelta(days=n)}')"
            for n in range(1, rows + 1)
        )
        self._for_each(
            f"CREATE TABLE {{0}} (id int PRIMARY KEY, name varchar(40) NOT NULL, total decimal(12, 2), note text, "
            f"updated_at {time} NOT NULL); CREATE INDEX {{0}}_updated ON {{0}} (updated_at)"
        )
        self._for_each(f"INSERT INTO {{0}} VALUES {values}")

    def update_a_row_of_each(self) -> None:
        self._latest += timedelta(days=1)
        change = f"total = total + 1, updated_at = '{self._latest}'"
        self._for_each(f"UPDATE {{0}} SET {change} WHERE id = {self._deleted + 1}")

    def delete_a_row_of_each(self) -> None:
        self._deleted += 1
        self._for_each(f"DELETE FROM {{0}} WHERE id = {self._deleted}")

    def unlike_in(self, target: ServerDatabase) -> list[str]:
        pairs = zip(self._names, self._contents(self.database), self._contents(target), strict=True)
        return [name for name, own, copied in pairs if own != copied]

    def _contents(self, database: ServerDatabase) -> Iterable[list[tuple[object, ...]]]:
        with closing(database.connect()) as connection:
            cursor = connection.cursor()
            for name in self._names:
                cursor.execute(f"SELECT * FROM {name} ORDER BY id")
                yield list(cursor.fetchall())

    def _for_each(self, template: str) -> None:
        for start in range(0, self.count, _TABLES_A_TRANSACTION):
            statements = map(template.format, self._names[start : start + _TABLES_A_TRANSACTION])
            self.database.execute(f"BEGIN; {'; '.join(statements)}; COMMIT")
