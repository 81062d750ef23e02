"""Time listings, status calls and coordinator passes on a store of 100 jobs, and on one with a long history and queue.

Starts its own PostgreSQL on loopback, with its default settings for memory and durability, and without autovacuum,
so that the planner's statistics are the ones that each table of results names. Exits with 1 if a goal is missed.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.measure import BenchmarkFailed, ending_without_traceback
from benchmarks.report import say
from benchmarks.stage import RUNNING, Stage
from tests.support.databases import Database, create_database
from tests.support.postgres_server import PostgresServer

GOAL_RATIO = 2
SMALL_JOBS = 100
SMALL_QUEUED = 20
SMALL_ENDED = SMALL_JOBS - SMALL_QUEUED - RUNNING
PAGE_ROWS = 10
WARM_UP_REPEATS = 30
"""Enough for PostgreSQL to prepare each query and settle on a plan, as it has in a server that has run for a while."""


@dataclass(frozen=True)
class Operation:
    name: str
    timed: Callable[[Stage], object]
    around: Callable[[Stage], AbstractContextManager[None]] = lambda stage: nullcontext()


def get_page(stage: Stage, path: str) -> None:
    page = stage.api.get(path, page=1, rows=PAGE_ROWS).ok()
    if len(page["data"]) != PAGE_ROWS or page["total"] <= PAGE_ROWS:
        raise BenchmarkFailed(f"{path} gave {len(page['data'])} jobs of {page['total']}")


def get_status(stage: Stage, job_id: int, expected: str) -> None:
    if (state := stage.api.state(job_id)) != expected:
        raise BenchmarkFailed(f"job {job_id} is {state}, not {expected}")


OPERATIONS = [
    Operation("/finished-jobs", lambda stage: get_page(stage, "/finished-jobs")),
    Operation("/finished-jobs/FINISHED", lambda stage: get_page(stage, "/finished-jobs/FINISHED")),
    Operation("/running-jobs", lambda stage: get_page(stage, "/running-jobs")),
    Operation("/job-info, ended", lambda stage: get_status(stage, stage.ended_job_id, "FINISHED")),
    Operation("/job-info, queued", lambda stage: get_status(stage, stage.queued_job_id, "PENDING")),
    Operation("/overview", lambda stage: stage.api.get("/overview").ok()),
    Operation("pass, idle", lambda stage: stage.coordinator.run_pass(), lambda stage: stage.launching(0)),
    Operation("pass, ends and admits", lambda stage: stage.coordinator.run_pass(), Stage.turning_over),
]


@dataclass(frozen=True)
class Bench:
    options: argparse.Namespace
    shop: Database

    def on_sqlite(self) -> Iterator[bool]:
        with self._stages([None, None]) as stages:
            self._grow(stages)
            yield self._compare("SQLite", stages)

    def on_postgres(self) -> Iterator[bool]:
        for was_analysed in (False, True):
            stores = [create_database(self.shop.server) for _ in range(2)]
            with self._stages([store.store_url for store in stores]) as stages:
                if was_analysed:
                    _analyse(stores)
                self._grow(stages)
                when = f"analysed at {SMALL_JOBS} jobs" if was_analysed else "never analysed"
                yield self._compare(f"PostgreSQL, {when}", stages)
                if was_analysed:
                    _analyse(stores)
                    yield self._compare("PostgreSQL, analysed afresh", stages)

    @contextmanager
    def _stages(self, store_urls: list[str | None]) -> Iterator[list[Stage]]:
        with ExitStack() as cleanup:
            stages = []
            for url in store_urls:
                folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="qanat-benchmark-")))
                stages.append(cleanup.enter_context(Stage.set_up(folder, url, self.shop)))
                stages[-1].grow(SMALL_ENDED, SMALL_QUEUED)
            yield stages

    def _grow(self, stages: list[Stage]) -> None:
        """Under a server that is already at work, as in a burst."""
        for operation in OPERATIONS:
            median_seconds(operation, stages, WARM_UP_REPEATS)
        say(f"Storing {self.options.ended:,} ended and {self.options.queued:,} queued jobs")
        stages[1].grow(self.options.ended, self.options.queued)

    def _compare(self, title: str, stages: list[Stage]) -> bool:
        print(f"\n{title:<34}{'small, ms':>12}{'large, ms':>12}{'ratio':>8}")
        ratios = []
        for operation in OPERATIONS:
            small, large = median_seconds(operation, stages, self.options.repeats)
            ratios.append(large / small)
            print(f"{operation.name:<34}{small * 1000:12.2f}{large * 1000:12.2f}{ratios[-1]:8.2f}")
        stages[0].check(SMALL_ENDED, SMALL_QUEUED)
        stages[1].check(self.options.ended, self.options.queued)
        is_met = max(ratios) <= GOAL_RATIO
        print(f"Worst ratio: {max(ratios):.2f} (goal: at most {GOAL_RATIO}; {'met' if is_met else 'MISSED'})")
        return is_met


def median_seconds(operation: Operation, stages: list[Stage], repeats: int) -> list[float]:
    """The stores take turns, and turns at going first, so that a change in the machine's load falls on both."""
    seconds: dict[Stage, list[float]] = {stage: [] for stage in stages}
    for repeat in range(repeats):
        for stage in stages[:: -1 if repeat % 2 else 1]:
            with operation.around(stage):
                started = time.perf_counter()
                operation.timed(stage)
                seconds[stage].append(time.perf_counter() - started)
    return list(map(median, seconds.values()))


def _analyse(stores: list[Database]) -> None:
    for store in stores:
        store.execute("ANALYZE")


def main() -> None:
    options = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    print(
        f"Small: {SMALL_ENDED} ended and {SMALL_QUEUED} queued. Large: {options.ended:,} and {options.queued:,}. "
        f"{RUNNING} running in both. Medians of {options.repeats}, pages of {PAGE_ROWS}, {os.cpu_count()} cores."
    )
    with ending_without_traceback(), PostgresServer(durable=True, tls=False) as postgres:
        bench = Bench(options, create_shop(postgres))
        kinds = {"sqlite": bench.on_sqlite, "postgres": bench.on_postgres}
        are_met = [is_met for kind in ([options.only] if options.only else kinds) for is_met in kinds[kind]()]
    sys.exit(0 if all(are_met) else 1)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.control_plane", description=__doc__)
    parser.add_argument("--ended", type=int, default=100_000, help="in the large store (default: %(default)s)")
    parser.add_argument("--queued", type=int, default=10_000, help="in the large store (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=100, help="of each operation (default: %(default)s)")
    parser.add_argument("--only", choices=("sqlite", "postgres"), help="measure this kind of store alone")
    options = parser.parse_args()
    if options.ended < SMALL_ENDED or options.queued < SMALL_QUEUED or options.repeats < 1:
        parser.error(f"the least are --ended {SMALL_ENDED}, --queued {SMALL_QUEUED} and --repeats 1")
    return options


def create_shop(postgres: PostgresServer) -> Database:
    shop = create_database(postgres, "shop")
    shop.execute("ALTER SYSTEM SET autovacuum = off")
    shop.execute("SELECT pg_reload_conf()")
    shop.execute("CREATE TABLE orders (id int PRIMARY KEY, note text); CREATE TABLE copies (id int, note text)")
    shop.insert("orders", [(number, f"order {number}") for number in range(100)])
    return shop


if __name__ == "__main__":
    main()
