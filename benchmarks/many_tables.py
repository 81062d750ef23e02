"""Copy whole databases of small tables into PostgreSQL with `qanat copy`, and compare what each table costs.

Starts its own servers on loopback, with their default settings for memory and durability.
"""

import argparse
import compileall
import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

import qanat
from benchmarks.commands import qanat_copy
from benchmarks.measure import BenchmarkFailed, Usage, ending_without_traceback, measure
from benchmarks.orders import SOURCE_KINDS
from benchmarks.report import row, say, verdict
from benchmarks.small_tables import SmallTables
from tests.support.databases import create_database
from tests.support.mysql_server import MySqlServer
from tests.support.postgres_server import PostgresServer

GOAL_RATIO = 1.5
START_UP = 1
"""The size of the database whose time is taken for start-up."""


@dataclass(frozen=True)
class Scaling:
    title: str
    runs: dict[int, list[Usage]]
    """By the number of tables."""

    def seconds(self, tables: int) -> float:
        return median(run.wall_seconds for run in self.runs[tables])

    def each(self, tables: int) -> float:
        return self.seconds(tables) / tables

    def each_further(self, tables: int) -> float:
        """Start-up is a large part of a small copy, and would hide growth."""
        return (self.seconds(tables) - self.seconds(START_UP)) / (tables - START_UP)

    def as_text(self) -> str:
        sizes = sorted(self.runs.keys() - {START_UP})
        few, many = sizes[0], sizes[-1]
        ratio, further = self.each(many) / self.each(few), self.each_further(many) / self.each_further(few)
        return "\n".join(
            [
                self.title,
                row("tables", "median s", "client CPU s", "peak RSS MB", "ms a table", "past start-up"),
                *map(self._row, sorted(self.runs)),
                f"One of {many:,} tables costs {ratio:.2f} times one of {few:,} {verdict(ratio, GOAL_RATIO)}",
                f"Past start-up, it costs {further:.2f} times as much",
            ]
        )

    def _row(self, tables: int) -> str:
        runs = self.runs[tables]
        costs = () if tables == START_UP else (self.each(tables), self.each_further(tables))
        return row(
            f"{tables:,}",
            f"{self.seconds(tables):.2f}",
            f"{median(run.cpu_seconds for run in runs):.2f}",
            f"{max(run.peak_rss_mb for run in runs):.0f}",
            *(f"{seconds * 1000:.1f}" for seconds in costs),
        )


def main() -> None:
    options = parse_arguments()
    compileall.compile_dir(Path(qanat.__file__).parent, quiet=1)
    scalings = []
    with ending_without_traceback(), PostgresServer(durable=True) as postgres:
        for kind in [options.only] if options.only else SOURCE_KINDS:
            scalings += measure_route(kind, postgres, options)
    if options.json:
        conditions = {"rows": options.rows, "repeats": options.repeats, "cores": os.cpu_count()}
        print(json.dumps(conditions | {"copies": list(map(asdict, scalings))}, indent=2))
        return
    print(f"\n{options.rows:,} rows a table, {options.repeats} runs each, {os.cpu_count()} cores")
    for scaling in scalings:
        print(f"\n{scaling.as_text()}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.many_tables", description=__doc__)
    parser.add_argument(
        "--tables", type=int, nargs=2, default=[100, 1000], metavar=("FEW", "MANY"), help="default: 100 1000"
    )
    parser.add_argument("--rows", type=int, default=100, help="rows in each table (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each copy (default: %(default)s)")
    parser.add_argument("--only", choices=SOURCE_KINDS, help="copy from this source alone")
    parser.add_argument("--json", action="store_true", help="print every run as JSON")
    options = parser.parse_args()
    if not START_UP < options.tables[0] < options.tables[1] or options.repeats < 1 or options.rows <= options.repeats:
        parser.error("needs 1 < FEW < MANY, and more rows than repeats")
    return options


def measure_route(kind: str, postgres: PostgresServer, options: argparse.Namespace) -> list[Scaling]:
    """The sizes take turns, so that a change in the machine's load falls on all of them."""
    runs: dict[str, dict[int, list[Usage]]] = defaultdict(lambda: defaultdict(list))
    with ExitStack() as cleanup:
        server = postgres if kind == "postgres" else cleanup.enter_context(MySqlServer(durable=True))
        say(f"Creating the tables in {kind}")
        sources = [SmallTables(create_database(server), size, options.rows) for size in (START_UP, *options.tables)]
        for repeat in range(1, options.repeats + 1):
            for source in sources:
                for name, usage in copies(source, postgres):
                    title = f"{kind} to postgres, {name}"
                    say(f"{title}, {repeat} of {options.repeats}: {source.count:,} in {usage.wall_seconds:.2f} s")
                    runs[title][source.count].append(usage)
    return [Scaling(title, dict(by_size)) for title, by_size in runs.items()]


def copies(source: SmallTables, postgres: PostgresServer) -> Iterator[tuple[str, Usage]]:
    """A new target's life. The source changes before each later copy, so one that did nothing would be caught."""
    target = create_database(postgres)
    with tempfile.TemporaryDirectory(prefix="qanat-benchmark-") as home:

        def copy(*flags: str) -> Usage:
            target.execute("CHECKPOINT")
            usage = measure(qanat_copy(source.database, target, Path(home), *flags))
            if unequal := source.unlike_in(target):
                raise BenchmarkFailed(f"qanat copy {' '.join(flags)} left {len(unequal)} wrong, such as {unequal[0]}")
            return usage

        yield "first copy", copy()
        yield "first --incremental", copy("--incremental", "updated_at")
        source.update_a_row_of_each()
        yield "second --incremental", copy("--incremental", "updated_at")
        source.delete_a_row_of_each()
        yield "--replace", copy("--replace")
    target.drop()


if __name__ == "__main__":
    main()
