"""The servers and sources that all contestants share. Each is made when first needed."""

import shlex
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks import orders
from benchmarks.commands import psql
from benchmarks.orders import Columns, Fingerprint
from benchmarks.report import say
from tests.support.databases import ServerDatabase, create_database
from tests.support.mysql_server import MySqlServer
from tests.support.postgres_server import PostgresServer
from tests.support.servers import Server

_SERVERS = {"mysql": MySqlServer, "postgres": PostgresServer}


class Venue:
    def __init__(self, cleanup: ExitStack, *, tls: bool) -> None:
        self.tls = tls
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="qanat-benchmark-")))
        self._cleanup = cleanup
        self._servers: dict[str, Server] = {}
        self._sources: dict[tuple[str, str], tuple[ServerDatabase, Fingerprint]] = {}

    def server(self, kind: str) -> Server:
        if kind not in self._servers:
            self._servers[kind] = self._cleanup.enter_context(_SERVERS[kind](durable=True, tls=self.tls))
        return self._servers[kind]

    def source(self, kind: str, rows: int, columns: Columns = orders.COLUMNS) -> tuple[ServerDatabase, Fingerprint]:
        name = f"shop_{rows}_by_{len(columns)}" + "".join(f"_{column.name}" for column in columns if column.is_indexed)
        key = (kind, name)
        if key not in self._sources:
            say(f"Creating {rows:,} rows of {len(columns)} columns in {kind}")
            database = create_database(self.server(kind), name)
            orders.create_filled(database, rows, columns)
            self._sources[key] = database, orders.fingerprint(database, columns)  # Which also caches the table.
        return self._sources[key]

    def csv(self, rows: int) -> Path:
        """The rows of the PostgreSQL source, with a header."""
        file = self.folder / f"orders-{rows}.csv"
        if not file.exists():
            values = ", ".join(f"{name}::text" if kind == "boolean" else name for name, kind in orders.FIELDS.items())
            database, _ = self.source("postgres", rows)
            dump = psql(database, f"COPY (SELECT {values} FROM orders) TO STDOUT (FORMAT csv, HEADER)")
            subprocess.run(f"{dump} > {shlex.quote(str(file))}", shell=True, check=True)
        return file
