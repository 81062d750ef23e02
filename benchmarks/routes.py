"""`orders` on each kind of server, and a PostgreSQL database to copy it into."""

import argparse
from contextlib import ExitStack
from dataclasses import dataclass

from benchmarks import orders
from benchmarks.commands import compile_qanat
from benchmarks.report import say
from tests.support.databases import ServerDatabase, create_database
from tests.support.mysql_server import MySqlServer
from tests.support.postgres_server import PostgresServer


@dataclass(frozen=True)
class Route:
    source: ServerDatabase
    target: ServerDatabase

    @property
    def name(self) -> str:
        return f"{self.source.kind} to {self.target.kind}"


def set_up(options: argparse.Namespace, cleanup: ExitStack) -> list[Route]:
    compile_qanat()
    postgres = cleanup.enter_context(PostgresServer(durable=True, tls=False))
    target = create_database(postgres, "warehouse")
    routes = []
    for kind in [options.only] if options.only else orders.SOURCE_KINDS:
        say(f"Creating {options.rows:,} rows in {kind}")
        server = postgres if kind == "postgres" else cleanup.enter_context(MySqlServer(durable=True, tls=False))
        source = create_database(server, "shop")
        orders.create_filled(source, options.rows)
        routes.append(Route(source, target))
    return routes
