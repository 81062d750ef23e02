"""Time each page of the console on 100 ended jobs and on many, and jobs with and without open consoles.

Starts its own PostgreSQL on loopback, with its default settings for memory and durability. Exits with 1 if a goal is
missed.
"""

import argparse
import os
import sys
from collections.abc import Iterator

from benchmarks import orders
from benchmarks.console_load import Load
from benchmarks.console_pages import SMALL_ENDED, compare_pages
from benchmarks.control_plane import create_shop
from benchmarks.measure import ending_without_traceback
from benchmarks.workflow_rig import WorkflowRig
from tests.support.databases import create_database
from tests.support.postgres_server import PostgresServer

TITLES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}


def pages(postgres: PostgresServer, kinds: list[str], options: argparse.Namespace) -> Iterator[bool]:
    shop = create_shop(postgres)
    print(f"\nSmall: {SMALL_ENDED} ended jobs. Large: {options.ended:,}. Medians of {options.repeats}.")
    for kind in kinds:
        stores = [create_database(postgres) if kind == "postgres" else None for _ in range(2)]
        yield compare_pages(TITLES[kind], stores, shop, options.ended, options.repeats)


def load(postgres: PostgresServer, kinds: list[str], options: argparse.Namespace) -> Iterator[bool]:
    orders.create_filled(shop := create_database(postgres), options.rows)
    print(f"\nWatched by {options.consoles} consoles. Medians of {options.pairs} pairs.")
    for kind in kinds:
        with WorkflowRig.set_up(postgres if kind == "postgres" else None, servers=1) as rig:
            yield Load(rig, shop, options.consoles).compare(TITLES[kind], options.jobs, options.rows, options.pairs)


def main() -> None:
    options = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"{os.cpu_count()} cores.")
    kinds = [options.only] if options.only else list(TITLES)
    parts = [part for part in (pages, load) if options.part in (None, part.__name__)]
    are_met = []
    with ending_without_traceback():
        for part in parts:
            with PostgresServer(durable=True, tls=False) as postgres:
                are_met += part(postgres, kinds, options)
    sys.exit(0 if all(are_met) else 1)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.console", description=__doc__)
    parser.add_argument("--part", choices=("pages", "load"), help="measure this alone")
    parser.add_argument("--only", choices=TITLES, help="measure this kind of store alone")
    parser.add_argument("--ended", type=int, default=100_000, help="in the large store (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=15, help="of each page (default: %(default)s)")
    parser.add_argument("--consoles", type=int, default=20, help="that are open (default: %(default)s)")
    parser.add_argument("--jobs", type=int, default=100, help="in a burst (default: %(default)s)")
    parser.add_argument("--rows", type=int, default=2_000_000, help="of the large copy (default: %(default)s)")
    parser.add_argument("--pairs", type=int, default=3, help="of runs with and without them (default: %(default)s)")
    options = parser.parse_args()
    if (
        options.ended < SMALL_ENDED
        or min(options.repeats, options.consoles, options.jobs, options.rows, options.pairs) < 1
    ):
        parser.error(f"the least are --ended {SMALL_ENDED}, and 1 for the others")
    return options


if __name__ == "__main__":
    main()
