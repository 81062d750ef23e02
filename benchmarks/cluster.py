"""Time a cluster: a failover, a tiny job against a plain server, 4 workers against 1, and the cost of jobs and nodes.

Starts its own PostgreSQL on loopback, with its default settings for memory and durability. Exits with 1 if a goal is
missed.
"""

import argparse
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from statistics import median, quantiles

from benchmarks.costs import LEADER, STORE, Cost, Meter
from benchmarks.failover import JOBS_A_SECOND, fail_over
from benchmarks.limited_copies import ROWS_A_SECOND, LimitedCopies
from benchmarks.measure import ending_without_traceback
from benchmarks.nodes import CLIENTS, SLOTS, TINY_JOB, Nodes
from benchmarks.report import say, verdict
from benchmarks.statement_log import STATEMENTS, TRANSACTIONS, WRITING_COMMITS
from tests.support.databases import create_database
from tests.support.postgres_server import PostgresServer

GOAL_RESUMED_SECONDS = 20
GOAL_ADDED_MS = 30
GOAL_SPEED_UP = 3.5
MANY_WORKERS = 4
COPIES = 2 * MANY_WORKERS * SLOTS
JOBS_A_ROUND = 10
WARM_UP_JOBS = 20
PARTS = ("failover", "latency", "scaling", "costs")
COUNTED = (WRITING_COMMITS, TRANSACTIONS, STATEMENTS)
SIZES = {
    "kills": (4, "of the leader"),
    "freezes": (2, "of the leader"),
    "rounds": (15, f"of {JOBS_A_ROUND} tiny jobs on each contestant"),
    "batches": (3, f"of {COPIES} copies on each number of workers"),
    "copy-seconds": (4, "that its rate allows each copy"),
    "burst": (200, "tiny jobs at once; a quarter as many run one at a time"),
    "idle-seconds": (10, "over which the nodes at rest are measured"),
}


@dataclass(frozen=True)
class Bench:
    options: argparse.Namespace
    postgres: PostgresServer

    def failover(self) -> Iterator[bool]:
        faults = {"killed": (signal.SIGKILL, self.options.kills), "frozen": (signal.SIGSTOP, self.options.freezes)}
        print(f"\n2 masters and 2 workers, under {JOBS_A_SECOND} tiny jobs a second")
        print_row("Seconds after the leader is", "standby leads", "new job ends", "backlog ends")
        with Nodes.cluster(self.postgres, masters=2, workers=2) as nodes:
            nodes.run_together([TINY_JOB] * WARM_UP_JOBS)
            for name, (fault, repeats) in faults.items():
                seconds = []
                for _ in range(repeats):
                    failover = fail_over(nodes, fault)
                    seconds.append(failover.resumed_seconds)
                    print_row(name, *astuple(failover))
                print(
                    f"Work resumes after a {name} leader: median {median(seconds):.1f} s, "
                    f"worst {max(seconds):.1f} s {verdict(max(seconds), GOAL_RESUMED_SECONDS)}"
                )
                yield max(seconds) <= GOAL_RESUMED_SECONDS

    def latency(self) -> Iterator[bool]:
        with (
            Nodes.plain_server(None) as embedded,
            Nodes.plain_server(self.postgres) as plain,
            Nodes.cluster(self.postgres, masters=1, workers=1) as cluster,
        ):
            contestants = {
                "plain server, SQLite": embedded,
                "plain server, PostgreSQL": plain,
                "master and worker": cluster,
            }
            milliseconds: dict[Nodes, list[float]] = {nodes: [] for nodes in contestants.values()}
            for nodes in milliseconds:
                one_at_a_time(nodes, WARM_UP_JOBS)
            for nodes in taking_turns(list(milliseconds), self.options.rounds):
                milliseconds[nodes] += [seconds * 1000 for seconds in one_at_a_time(nodes, JOBS_A_ROUND)]
        print(f"\n{len(milliseconds[cluster])} tiny jobs on each, one at a time")
        print_row("Request to FINISHED, ms", "median", "p95", "longest")
        for name, nodes in contestants.items():
            print_row(name, median(milliseconds[nodes]), p95(milliseconds[nodes]), max(milliseconds[nodes]))

        def added_ms(figure: Callable[[list[float]], float], baseline: Nodes) -> float:
            return figure(milliseconds[cluster]) - figure(milliseconds[baseline])

        print(
            f"The cluster adds to a plain server on PostgreSQL: {added_ms(p95, plain):.1f} ms at p95, "
            f"{added_ms(median, plain):.1f} ms at the median {verdict(added_ms(median, plain), GOAL_ADDED_MS)}\n"
            f"To one on SQLite: {added_ms(p95, embedded):.1f} ms at p95, "
            f"{added_ms(median, embedded):.1f} ms at the median"
        )
        yield added_ms(median, plain) <= GOAL_ADDED_MS

    def scaling(self) -> Iterator[bool]:
        copies = LimitedCopies(create_database(self.postgres), COPIES, self.options.copy_seconds)
        print(f"\n{COPIES} copies of {copies.rows_each:,} rows, each held to {ROWS_A_SECOND} rows a second")
        with (
            Nodes.cluster(self.postgres, masters=1, workers=1) as one,
            Nodes.cluster(self.postgres, masters=1, workers=MANY_WORKERS) as many,
        ):
            seconds: dict[Nodes, list[float]] = {one: [], many: []}
            for nodes in seconds:
                copies.warm_up(nodes)
            for nodes in taking_turns(list(seconds), self.options.batches):
                seconds[nodes].append(copies.run(nodes))
        print_row("Seconds for all, by workers", "median", "min", "max", "the rate allows")
        for nodes, its in seconds.items():
            print_row(str(len(nodes.workers)), median(its), min(its), max(its), copies.least_seconds(nodes))
        speed_up = median(seconds[one]) / median(seconds[many])
        is_met = speed_up >= GOAL_SPEED_UP
        print(
            f"Every row arrived once. {MANY_WORKERS} workers are {speed_up:.2f} times as fast as 1 "
            f"(goal: at least {GOAL_SPEED_UP}; {'met' if is_met else 'MISSED'})"
        )
        yield is_met

    def costs(self) -> Iterator[bool]:
        """These figures have no goal."""
        burst, singles = [TINY_JOB] * self.options.burst, max(self.options.burst // 4, 1)
        with Nodes.cluster(self.postgres, masters=2, workers=2) as nodes:
            for server in nodes.servers:
                nodes.run_together([TINY_JOB] * WARM_UP_JOBS, server)
            meter, (leader, standby) = Meter(nodes, self.postgres), nodes.servers
            idle = meter.cost_of(partial(time.sleep, self.options.idle_seconds))
            print_idle(idle)
            print(f"\nAll nodes together, less their cost at rest. A burst comes from {CLIENTS} clients")
            print_row("For each tiny job", *COUNTED, "leader CPU ms", "store CPU ms", "jobs a second")
            for title, jobs, work in (
                (f"{singles} one at a time, to the leader", singles, partial(one_at_a_time, nodes, singles)),
                (f"{len(burst)} at once, to the leader", len(burst), partial(nodes.run_together, burst, leader)),
                (f"{len(burst)} at once, to the standby", len(burst), partial(nodes.run_together, burst, standby)),
            ):
                cost = meter.cost_of(work)
                counts = (cost.count_beyond(idle, what) / jobs for what in COUNTED)
                cpu_ms = (cost.cpu_seconds_beyond(idle, who) / jobs * 1000 for who in (LEADER, STORE))
                print_row(title, *counts, *cpu_ms, jobs / cost.timed_seconds)
        yield from ()


def one_at_a_time(nodes: Nodes, count: int) -> list[float]:
    return [nodes.run_alone(TINY_JOB) for _ in range(count)]


def taking_turns(contestants: Sequence[Nodes], rounds: int) -> Iterator[Nodes]:
    """And turns at going first, so that a change in the machine's load falls on all."""
    for number in range(rounds):
        first = number % len(contestants)
        yield from (*contestants[first:], *contestants[:first])


def p95(values: list[float]) -> float:
    return quantiles(values, n=20, method="inclusive")[-1]


def print_idle(idle: Cost) -> None:
    print("\n2 masters and 2 workers")
    print_row("At rest, each second", *COUNTED, "CPU ms")
    for who, cpu_seconds in idle.cpu_seconds.items():
        counts = idle.counts.values() if who == STORE else [idle.counts[who]]
        rates = (sum(count[what] for count in counts) / idle.counted_seconds for what in COUNTED)
        print_row(who, *rates, cpu_seconds / idle.timed_seconds * 1000)


def print_row(label: str, *cells: str | float) -> None:
    print(f"{label:<34}" + "".join(f"{cell:>16}" if isinstance(cell, str) else f"{cell:16.1f}" for cell in cells))


def main() -> None:
    options = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"{SLOTS} slots a worker, {os.cpu_count()} cores. A tiny job sends 5 rows from FakeSource to Console.")
    are_met: list[bool] = []
    with ending_without_traceback(), PostgresServer(durable=True, tls=False) as postgres:
        for part in options.part or PARTS:
            started = time.monotonic()
            are_met += getattr(Bench(options, postgres), part)()
            say(f"({part} took {time.monotonic() - started:.0f} s)")
    sys.exit(0 if all(are_met) else 1)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster", description=__doc__)
    parser.add_argument("--part", choices=PARTS, action="append", help="measure this alone; may be repeated")
    for name, (default, meaning) in SIZES.items():
        parser.add_argument(f"--{name}", type=int, default=default, metavar="N", help=f"{meaning} (default: {default})")
    options = parser.parse_args()
    for name in SIZES:
        if getattr(options, name.replace("-", "_")) < 1:
            parser.error(f"the least is --{name} 1")
    return options


if __name__ == "__main__":
    main()
