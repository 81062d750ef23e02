"""Copy one large table into PostgreSQL with Qanat and with the servers' own clients, and compare them.

Starts its own servers on loopback, with their default settings for memory and durability.
"""

import argparse
import compileall
import json
import os
import signal
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import qanat
from benchmarks import orders
from benchmarks.contestants import contestants, psql
from benchmarks.measure import BenchmarkFailed, Usage, ending_without_traceback, measure
from benchmarks.report import Report
from tests.support.databases import ServerDatabase, create_database
from tests.support.mysql_server import MySqlServer
from tests.support.postgres_server import PostgresServer

SOURCE_KINDS = ("mysql", "postgres")


@dataclass(frozen=True)
class Route:
    source: ServerDatabase
    target: ServerDatabase
    commands: dict[str, str]

    @property
    def name(self) -> str:
        return f"{self.source.kind} to {self.target.kind}"


def main() -> None:
    options = parse_arguments()
    with ending_without_traceback(), ExitStack() as cleanup:
        routes = set_up(options, cleanup)
        if options.repeats:
            print_reports([race(route, options.repeats) for route in routes], options)
        if options.keep:
            keep(routes)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.copy_table", description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="rows in the table (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each contestant (default: %(default)s)")
    parser.add_argument("--only", choices=SOURCE_KINDS, help="copy from this source alone")
    parser.add_argument("--tls", action="store_true", help="encrypt every contestant's connections")
    parser.add_argument("--json", action="store_true", help="print the results, with every run, as JSON")
    parser.add_argument(
        "--keep",
        action="store_true",
        help="afterwards print the commands and keep the servers, for profiling; --repeats 0 goes straight there",
    )
    options = parser.parse_args()
    if options.rows < 1 or options.repeats < (0 if options.keep else 1):
        parser.error("--rows and --repeats must be at least 1")
    return options


def set_up(options: argparse.Namespace, cleanup: ExitStack) -> list[Route]:
    # Installing a wheel compiles it. A checkout would be compiled anew by every run under PYTHONDONTWRITEBYTECODE.
    compileall.compile_dir(Path(qanat.__file__).parent, quiet=1)
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="qanat-benchmark-")))
    postgres = cleanup.enter_context(PostgresServer(durable=True, tls=options.tls))
    target = create_database(postgres, "warehouse")
    routes = []
    for kind in [options.only] if options.only else SOURCE_KINDS:
        say(f"Creating {options.rows:,} rows in {kind}")
        server = postgres if kind == "postgres" else cleanup.enter_context(MySqlServer(durable=True, tls=options.tls))
        source = create_database(server, "shop")
        orders.create_filled(source, options.rows)
        routes.append(Route(source, target, contestants(source, target, folder)))
    return routes


def race(route: Route, repeats: int) -> Report:
    """The contestants take turns, so that a change in the machine's load falls on all of them."""
    expected = orders.fingerprint(route.source)  # This also brings the source into the cache.
    runs: dict[str, list[Usage]] = {name: [] for name in route.commands}
    for repeat in range(1, repeats + 1):
        for name, command in route.commands.items():
            orders.create_empty(route.target)
            route.target.execute("CHECKPOINT")
            usage = measure(command)
            if (found := orders.fingerprint(route.target)) != expected:
                raise BenchmarkFailed(f"{route.name}: {name} left {found}, but the source has {expected}")
            say(f"{route.name}, {repeat} of {repeats}: {name} took {usage.wall_seconds:.2f} s")
            runs[name].append(usage)
    return Report(route.name, runs)


def print_reports(reports: list[Report], options: argparse.Namespace) -> None:
    if options.json:
        conditions = {"rows": options.rows, "repeats": options.repeats, "tls": options.tls, "cores": os.cpu_count()}
        print(json.dumps(conditions | {"routes": [report.as_json() for report in reports]}, indent=2), flush=True)
        return
    tls = "on" if options.tls else "off"
    print(f"\n{options.rows:,} rows, {options.repeats} runs each, TLS {tls}, {os.cpu_count()} cores")
    for report in reports:
        print(f"\n{report.as_text()}", flush=True)


def keep(routes: list[Route]) -> None:
    target = routes[0].target
    orders.create_empty(target)
    say(f"\n# Before each run\n{psql(target, 'TRUNCATE orders', 'CHECKPOINT')}")
    for route in routes:
        for name, command in route.commands.items():
            say(f"\n# {route.name}: {name}\n{command}")
    say(f"\nStop with Enter or `kill {os.getpid()}`.")
    if not sys.stdin.readline():  # There is no keyboard, as in the background.
        signal.pause()


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
