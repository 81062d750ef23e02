"""A fresh database for one test, with the same face on every product."""

import re
import secrets
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

import pymysql
from pymysql.constants import CLIENT

from tests.support.servers import PASSWORD, USER, Server

Row = tuple[Any, ...]
Params = Sequence[object] | None

JDBC_SCHEMES = {"postgres": "postgresql", "mysql": "mysql", "mariadb": "mariadb"}
JDBC_DRIVERS = {
    "postgres": "org.postgresql.Driver",
    "mysql": "com.mysql.cj.jdbc.Driver",
    "mariadb": "org.mariadb.jdbc.Driver",
    "sqlite": "org.sqlite.JDBC",
}


class Database(ABC):
    """Each call uses a connection of its own, so it survives a restart and leaves no session behind.

    Parameters are written `%s` on every product.
    """

    kind: str
    name: str
    server: Server | None
    url: str

    @abstractmethod
    def connect(self, **arguments: Any) -> Any:
        """A new connection in autocommit mode. `arguments` go to the driver."""

    @abstractmethod
    def table_path(self, table: str) -> str:
        """The name by which a job knows `table`."""

    def options(self, **extra: object) -> dict[str, Any]:
        """The connection options of a Jdbc source or sink."""
        return {"url": self.url, "driver": JDBC_DRIVERS[self.kind], **extra}

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def execute(self, sql: str, params: Params = None) -> None:
        """Run and commit a statement or, without `params`, several."""
        with closing(self.connect()) as connection:
            self._cursor_after(connection, sql, params)

    def insert(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        """Add rows that give every column, in one transaction."""
        rows = list(rows)
        if not rows:
            return
        sql = f"INSERT INTO {self.quote(table).replace('%', '%%')} VALUES ({', '.join(['%s'] * len(rows[0]))})"
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute("BEGIN")
            cursor.executemany(self._with_driver_markers(sql), rows)
            cursor.execute("COMMIT")

    def rows(self, sql: str, params: Params = None) -> list[Row]:
        with closing(self.connect()) as connection:
            return list(self._cursor_after(connection, sql, params).fetchall())

    def value(self, sql: str, params: Params = None) -> Any:
        """The result of a query that gives one column of one row."""
        [(value,)] = self.rows(sql, params)
        return value

    def _cursor_after(self, connection: Any, sql: str, params: Params) -> Any:
        cursor = connection.cursor()
        if params is None:
            cursor.execute(sql)
        else:
            cursor.execute(self._with_driver_markers(sql), params)
        return cursor

    def _with_driver_markers(self, sql: str) -> str:
        return sql


class SqliteDatabase(Database):
    kind = "sqlite"
    server = None

    def __init__(self, folder: Path) -> None:
        self.name = _unique_name("db")
        self.path = folder / f"{self.name}.db"
        self.path.touch()
        self.url = f"jdbc:sqlite:{self.path}"

    def connect(self, **arguments: Any) -> sqlite3.Connection:
        return sqlite3.connect(self.path, **{"isolation_level": None, "timeout": 30, **arguments})

    def table_path(self, table: str) -> str:
        return table

    def execute(self, sql: str, params: Params = None) -> None:
        if params is not None:
            super().execute(sql, params)
            return
        with closing(self.connect()) as connection:
            connection.executescript(sql)

    def _with_driver_markers(self, sql: str) -> str:
        return re.sub("%[s%]", lambda marker: "?" if marker[0] == "%s" else "%", sql)


@dataclass
class ServerDatabase(Database):
    """A database on a server, as one account sees it."""

    server: Server
    name: str
    user: str = USER
    password: str = field(default=PASSWORD, repr=False)
    _created_users: list[str] = field(default_factory=list, repr=False)

    def __post_init__(self) -> None:
        self.kind = self.server.kind
        self.url = self.url_with()

    @abstractmethod
    def drop(self) -> None:
        """Remove the database and the accounts made for it, ending their sessions."""

    @abstractmethod
    def _create_user_sql(self, user: str, password: str) -> str:
        """The statement that creates an account with no privileges."""

    @abstractmethod
    def _everything_for(self, privilege: str) -> str:
        """What follows `ON` to grant `privilege` throughout the database."""

    def url_with(self, *, host: str | None = None, **parameters: object) -> str:
        """The JDBC URL with parameters. The server's certificate is valid for `host="localhost"` alone."""
        address = f"{host or self.server.host}:{self.server.port}"
        query = "?" + urlencode(parameters, safe="/") if parameters else ""
        return f"jdbc:{JDBC_SCHEMES[self.kind]}://{address}/{self.name}{query}"

    def connect(self, **arguments: Any) -> Any:
        return self.server.connect(self.name, **{"user": self.user, "password": self.password, **arguments})

    def options(self, **extra: object) -> dict[str, Any]:
        return super().options(**{"user": self.user, "password": self.password, **extra})

    def create_user(self, *grants: str, password: str = PASSWORD) -> Self:
        """This database as a new, limited account sees it.

        A grant is a privilege on one thing, such as "SELECT ON orders", or on the whole database,
        such as "INSERT". On PostgreSQL the second form covers only the tables that already exist.
        """
        user = _unique_name("user")
        self.execute(self._create_user_sql(user, password))
        self._created_users.append(user)
        for grant in grants:
            scope = "" if " ON " in grant.upper() else f" ON {self._everything_for(grant.upper())}"
            self.execute(f"GRANT {grant}{scope} TO {user}")
        return replace(self, user=user, password=password)


class PostgresDatabase(ServerDatabase):
    @property
    def store_url(self) -> str:
        """A value for QANAT_STORE."""
        account = f"{self.user}:{quote(self.password, safe='')}"
        return f"postgresql://{account}@{self.server.host}:{self.server.port}/{self.name}"

    def table_path(self, table: str) -> str:
        return f"{self.name}.public.{table}"

    def drop(self) -> None:
        with self.server.connect() as connection:
            # FORCE does not reach a replication slot that is in use.
            readers = "SELECT pg_terminate_backend(active_pid, 10000) FROM pg_replication_slots WHERE database = %s"
            connection.execute(readers, [self.name])
            connection.execute(f"DROP DATABASE IF EXISTS {self.name} WITH (FORCE)")
            for user in self._created_users:
                connection.execute(f"DROP OWNED BY {user}; DROP USER {user}")

    def _create_user_sql(self, user: str, password: str) -> str:
        literal = password.replace("'", "''")
        return f"CREATE USER {user} PASSWORD '{literal}'"

    def _everything_for(self, privilege: str) -> str:
        return "SCHEMA public" if privilege == "CREATE" else "ALL TABLES IN SCHEMA public"


class MySqlDatabase(ServerDatabase):
    """On MySQL or MariaDB."""

    def table_path(self, table: str) -> str:
        return f"{self.name}.{table}"

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def execute(self, sql: str, params: Params = None) -> None:
        with self.connect(client_flag=CLIENT.MULTI_STATEMENTS) as connection:
            cursor = self._cursor_after(connection, sql, params)
            while cursor.nextset():  # A later statement's error is raised only when its result is read.
                pass

    def drop(self) -> None:
        with self.server.connect() as connection, connection.cursor() as cursor:
            cursor.execute("SELECT id FROM information_schema.processlist WHERE db = %s", [self.name])
            for (session,) in cursor.fetchall():
                with suppress(pymysql.OperationalError):  # It has just ended by itself.
                    cursor.execute(f"KILL {session}")
            cursor.execute("SET lock_wait_timeout = 60, foreign_key_checks = 0")
            cursor.execute(f"DROP DATABASE IF EXISTS {self.name}")
            for user in self._created_users:
                cursor.execute(f"DROP USER IF EXISTS {user}")

    def _create_user_sql(self, user: str, password: str) -> str:
        return f"CREATE USER {user} IDENTIFIED BY '{pymysql.converters.escape_string(password)}'"

    def _everything_for(self, privilege: str) -> str:
        return f"{self.name}.*"


def create_database(server: Server, name: str | None = None) -> ServerDatabase:
    name = name or _unique_name("db")
    with server.connect() as connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {name}")
    return (PostgresDatabase if server.kind == "postgres" else MySqlDatabase)(server, name)


def _unique_name(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(4)}"
