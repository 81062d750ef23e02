"""Write one large table as Parquet, from CSV and from PostgreSQL, with Qanat and with DuckDB alone.

Also times a filter with three computed columns, and compares Qanat's memory with that for a tenth of the rows.
Starts its own PostgreSQL on loopback. Exits with 1 if a goal is missed.
"""

import argparse
import compileall
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import qanat
from benchmarks import orders, parquet_routes
from benchmarks.copy_table import say
from benchmarks.measure import BenchmarkFailed, Usage, ending_without_traceback, measure
from benchmarks.parquet_routes import DUCKDB, DUCKDB_FILTERED, FILTERED, QANAT, Contestant
from tests.support.databases import create_database
from tests.support.postgres_server import PostgresServer

GOAL_RATIO = 1.25
GOAL_FILTER_RATIO = 1.15
GOAL_MEMORY_RATIO = 1.3
SMALL = "qanat, a tenth of the rows"

Runs = dict[str, list[Usage]]


def main() -> None:
    options = parse_arguments()
    with ending_without_traceback(), ExitStack() as cleanup:
        results = {route: race(route, rivals, options.repeats) for route, rivals in set_up(options, cleanup)}
    print(f"\n{options.rows:,} rows, {options.repeats} runs each, {os.cpu_count()} cores")
    sys.exit(0 if all([report(route, runs) for route, runs in results.items()]) else 1)  # noqa: C419


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.to_parquet", description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="rows in the table (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each contestant (default: %(default)s)")
    parser.add_argument("--only", choices=("csv", "postgres"), help="read from this source alone")
    options = parser.parse_args()
    if options.rows < 10 or options.repeats < 1:
        parser.error("--rows must be at least 10, and --repeats at least 1")
    return options


def set_up(options: argparse.Namespace, cleanup: ExitStack) -> Iterator[tuple[str, dict[str, Contestant]]]:
    compileall.compile_dir(Path(qanat.__file__).parent, quiet=1)
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="qanat-benchmark-")))
    server = cleanup.enter_context(PostgresServer(durable=True, tls=False))
    sizes = []
    for name, rows in (("large", options.rows), ("small", options.rows // 10)):
        say(f"Creating {rows:,} rows")
        database = create_database(server, name)
        orders.create_filled(database, rows)
        sizes.append(parquet_routes.Orders(database, folder / name))
    os.sync()
    large, small = sizes
    if options.only != "postgres":
        yield "CSV to Parquet", large.from_csv() | {SMALL: small.from_csv()[QANAT]}
    if options.only != "csv":
        yield "PostgreSQL to Parquet", large.from_postgres() | {SMALL: small.from_postgres()[QANAT]}


def race(route: str, contestants: dict[str, Contestant], repeats: int) -> Runs:
    """The contestants take turns, so that a change in the machine's load falls on all of them."""
    runs: Runs = {name: [] for name in contestants}
    for repeat in range(1, repeats + 1):
        for name, contestant in contestants.items():
            contestant.output.mkdir()
            runs[name].append(measure(contestant.command))
            if (found := parquet_routes.fingerprint_of(contestant.output)) != contestant.expected:
                raise BenchmarkFailed(f"{route}: {name} left {found}, and the source has {contestant.expected}")
            shutil.rmtree(contestant.output)
            say(f"{route}, {repeat} of {repeats}: {name} took {runs[name][-1].wall_seconds:.2f} s")
    return runs


def report(route: str, runs: Runs) -> bool:
    """Whether every goal is met."""
    seconds = {name: median(run.wall_seconds for run in its) for name, its in runs.items()}
    memory = {name: max(run.peak_rss_mb for run in its) for name, its in runs.items()}
    print(f"\n{route:<28}{'median s':>10}{'min s':>10}{'max s':>10}{'CPU s':>10}{'peak RSS MB':>13}")
    for name, its in runs.items():
        walls, cpu = [run.wall_seconds for run in its], median(run.cpu_seconds for run in its)
        print(
            f"{name:<28}{seconds[name]:>10.2f}{min(walls):>10.2f}{max(walls):>10.2f}{cpu:>10.2f}{memory[name]:>13.0f}"
        )
    goals = [
        ("Time against DuckDB", seconds[QANAT] / seconds[DUCKDB], GOAL_RATIO),
        ("Time with the filter", seconds[FILTERED] / seconds[QANAT], GOAL_FILTER_RATIO),
        ("Memory at ten times the rows", memory[QANAT] / memory[SMALL], GOAL_MEMORY_RATIO),
    ]
    for title, ratio, goal in goals:
        print(f"{title}: {ratio:.2f} (goal: at most {goal}; {'met' if ratio <= goal else 'MISSED'})")
    print(f"DuckDB's own time with the filter: {seconds[DUCKDB_FILTERED] / seconds[DUCKDB]:.2f}")
    return all(ratio <= goal for _, ratio, goal in goals)


if __name__ == "__main__":
    main()
