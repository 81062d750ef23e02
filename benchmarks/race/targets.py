"""Where a contestant writes: made ready before each run, checked after it, and then removed."""

import shlex
import shutil
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path

import psycopg
import pymysql

from benchmarks import orders
from benchmarks.commands import mysql, psql
from benchmarks.measure import BenchmarkFailed
from benchmarks.orders import Fingerprint, Spelling
from benchmarks.race.cases import Case, Form, Start
from benchmarks.race.parquet import ExpectedRows
from tests.support.databases import ServerDatabase, create_database

_EMPTYING = {Start.EMPTY: "TRUNCATE orders", Start.STALE: "VACUUM orders", Start.MISSING: "DROP TABLE orders"}
_THIS_DATABASE = {"mysql": "database()", "postgres": "current_schema()"}
_HERE = "table_name = 'orders' AND table_schema = {}"
_COLUMNS = (
    "SELECT column_name, data_type, character_maximum_length, numeric_precision, numeric_scale, datetime_precision "
    f"FROM information_schema.columns WHERE {_HERE}"
)
_INDEXES = "SELECT 1 FROM pg_index WHERE indrelid = 'orders'::regclass AND indisvalid AND NOT indisprimary"
_KEYS = f"SELECT 1 FROM information_schema.table_constraints WHERE constraint_type = 'PRIMARY KEY' AND {_HERE}"


class Target(ABC):
    place: ServerDatabase | Path

    @abstractmethod
    def prepare(self) -> None: ...

    @abstractmethod
    def check(self) -> str | None:
        """Raises `BenchmarkFailed` unless it holds the source's rows. Gives anything else that a reader should know."""

    @abstractmethod
    def clear(self) -> None: ...

    @abstractmethod
    def emptying_command(self) -> str:
        """For runs by hand."""


class Table(Target):
    def __init__(self, place: ServerDatabase, case: Case, rows: int, expected: Fingerprint) -> None:
        self.place = place
        self._case = case
        self._rows = rows
        self._expected = expected
        self._columns: set[tuple] = set()
        self._has_database = False

    def prepare(self) -> None:
        if not self._has_database:
            create_database(self.place.server, self.place.name)
            self._has_database = True
        if self._case.start is Start.STALE:
            stale = [
                replace(column, spelling=Spelling(column.spelling.type, "-1")) if column.name == "amount" else column
                for column in self._case.columns
            ]
            orders.create_filled(self.place, self._rows, stale)
        elif self._case.start is Start.EMPTY:
            orders.create_empty(self.place, self._case.columns)
        self._columns = set(self._ask(_COLUMNS))
        if self.place.kind == "postgres":
            self.place.execute("CHECKPOINT")

    def check(self) -> str | None:
        try:
            compare(orders.fingerprint(self.place, self._case.columns), self._expected)
        except (psycopg.Error, pymysql.Error) as error:
            raise BenchmarkFailed(f"its table cannot be read as the source is: {error}") from None
        if (wanted := sum(column.is_indexed for column in self._case.columns)) and len(self._ask(_INDEXES)) != wanted:
            raise BenchmarkFailed(f"its table does not have the source's {wanted} indexes")
        changes = [] if self._ask(_KEYS) else ["left the table without a primary key"]
        if self._columns and (changed := {name for name, *_ in self._columns ^ set(self._ask(_COLUMNS))}):
            changes.append(f"added or altered {len(changed)} of the table's columns, such as {min(changed)}")
        return ", and ".join(changes) or None

    def clear(self) -> None:
        """Dropping the database also removes a contestant's own tables, and ends the server's work on the rows."""
        if self._case.form is not Form.LATER_RUN:
            self.place.drop()
            self._has_database = False

    def emptying_command(self) -> str:
        client = mysql if self.place.kind == "mysql" else psql
        return client(self.place, _EMPTYING[self._case.start])

    def _ask(self, query: str) -> list[tuple]:
        return self.place.rows(query.format(_THIS_DATABASE[self.place.kind]))


class Folder(Target):
    def __init__(self, place: Path, expected: ExpectedRows) -> None:
        self.place = place
        self._expected = expected

    def prepare(self) -> None:
        self.place.mkdir()

    def check(self) -> None:
        compare(self._expected.found_in(self.place), self._expected.fingerprint)

    def clear(self) -> None:
        shutil.rmtree(self.place)

    def emptying_command(self) -> str:
        return f"find {shlex.quote(str(self.place))} -mindepth 1 -delete"


def compare(found: Fingerprint, expected: Fingerprint) -> None:
    if found.rows != expected.rows:
        raise BenchmarkFailed(f"it left {found.rows:,} rows, not {expected.rows:,}")
    if found != expected:
        raise BenchmarkFailed("it changed values: the checksum is not the source's")
