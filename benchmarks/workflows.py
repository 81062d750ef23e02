"""Time workflows on real servers: a burst of schedules through a failover, a chain of steps, and large graphs.

Starts its own PostgreSQL on loopback, with its default settings for memory and durability. Exits with 1 if a goal is
missed.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import mean, median

from benchmarks.burst import run_burst
from benchmarks.graphs import SHAPES, Graph
from benchmarks.measure import ending_without_traceback
from benchmarks.report import say, verdict
from benchmarks.workflow_rig import SLOTS, WorkflowRig
from tests.support.postgres_server import PostgresServer

GOAL_ADDED_MS = 50
GOAL_RATIO = 1.5
CHAIN_STEPS = 40
GROWTH = 10
PARTS = ("burst", "chain", "graph")
STORES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}


@dataclass(frozen=True)
class Bench:
    options: argparse.Namespace
    postgres: PostgresServer | None
    store_name: str

    def burst(self) -> Iterator[bool]:
        if not self.postgres:  # Only PostgreSQL is shared by servers.
            return
        count = self.options.schedules
        say(f"Applying {count:,} schedules, and waiting for their tick")
        with WorkflowRig.set_up(self.postgres, servers=2) as rig:
            burst = run_burst(rig, count)
        print(f"\n{f'{count:,} schedules, {self.store_name}':<46}{'s after the tick':>18}")
        for what, seconds in (
            (f"the leader is killed, at {burst.made_at_kill:,} runs", burst.killed_seconds),
            ("the standby leads", burst.takeover_seconds),
            ("all runs are made", burst.made_seconds),
            ("all runs have ended", burst.ended_seconds),
        ):
            print(f"{what:<46}{seconds:18.1f}")
        print(f"Exactly {count:,} runs, all finished (goal met). Commands that ran twice: {burst.repeated_commands}")
        yield True

    def chain(self) -> Iterator[bool]:
        print(
            f"\n{f'Chain of {CHAIN_STEPS}, {self.store_name}':<34}{'loop, s':>12}{'Qanat, s':>12}{'ms a step more':>18}"
        )
        with WorkflowRig.set_up(self.postgres, servers=0) as rig:
            graph, single = (Graph("chain", size, rig.qanat.folder) for size in (CHAIN_STEPS, 1))
            rig.apply([graph.document, single.document])
            for title, each in (("run --wait, no server", graph), ("the same, of one step", single)):
                self._against_a_loop(title, each, partial(rig.command, "run", each.name, "--wait"))
            rig.add_server()
            added_ms = self._against_a_loop("on a server", graph, partial(rig.run, graph.name))
        print(f"On a server: {added_ms:.1f} ms a step more {verdict(added_ms, GOAL_ADDED_MS)}")
        yield added_ms <= GOAL_ADDED_MS

    def graph(self) -> Iterator[bool]:
        if not (
            self.postgres or self.options.only or self.options.dry_run
        ):  # The longest part, so one store by default.
            return
        sizes = (self.options.steps // GROWTH, self.options.steps)
        title = f"{'Dry runs' if self.options.dry_run else 'Graphs'}, {self.store_name}"
        headings = "".join(f"{f'ms a step of {size:,}':>22}" for size in sizes)
        print(f"\n{title:<24}{headings}{'ratio':>8}")
        for shape in self.options.shape or ["layers"]:
            small_ms, large_ms = self._ms_a_step(shape, sizes)
            ratio = large_ms / small_ms
            print(f"{shape:<24}{small_ms:22.2f}{large_ms:22.2f}{ratio:8.2f} {verdict(ratio, GOAL_RATIO)}")
            yield ratio <= GOAL_RATIO

    def _against_a_loop(self, title: str, graph: Graph, run: Callable[[], float]) -> float:
        """The two take turns, so that a change in the machine's load falls on both. The first turn only warms up."""
        loops, runs = [], []
        for _ in range(self.options.repeats + 1):
            for seconds, contestant in ((loops, partial(plain_loop, graph)), (runs, run)):
                seconds.append(contestant())
                graph.check_trace()
        loop_seconds, run_seconds = median(loops[1:]), median(runs[1:])
        added_ms = (run_seconds - loop_seconds) / graph.size * 1000
        print(f"{title:<34}{loop_seconds:12.3f}{run_seconds:12.3f}{added_ms:18.1f}")
        return added_ms

    def _ms_a_step(self, shape: str, sizes: tuple[int, int]) -> tuple[float, float]:
        """The small graph has a store of its own, lest the large one's rows slow it too. It runs before and after."""
        with WorkflowRig.set_up(self.postgres, servers=1) as one, WorkflowRig.set_up(self.postgres, servers=1) as other:
            small = _ready(one, shape, sizes[0], self.options.dry_run)
            large = _ready(other, shape, sizes[1], self.options.dry_run)
            before, during, after = small(), large(), small()
        return mean((before, after)), during


def _ready(rig: WorkflowRig, shape: str, size: int, is_dry: bool) -> Callable[[], float]:
    """Gives a function that runs the graph on the warmed server, and tells the milliseconds of a step."""
    graph, warming = Graph(shape, size, rig.qanat.folder), Graph("fan", 2 * SLOTS, rig.qanat.folder)
    rig.apply([graph.document, warming.document])
    rig.run(warming.name, is_dry=is_dry)

    def run() -> float:
        seconds = rig.run(graph.name, is_dry=is_dry)
        if not is_dry:
            graph.check_trace()
        return seconds / size * 1000

    return run


def plain_loop(graph: Graph) -> float:
    """Each command has a shell of its own, as a step has."""
    loop = ["bash", "-c", 'for command; do bash -c "$command" || exit; done', "loop", *graph.commands]
    started = time.perf_counter()
    subprocess.run(loop, check=True)
    return time.perf_counter() - started


def main() -> None:
    options = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"{SLOTS} slots a server, medians of {options.repeats} for the chain, {os.cpu_count()} cores.")
    with ending_without_traceback(), PostgresServer(durable=True, tls=False) as postgres:
        kinds = [options.only] if options.only else STORES
        benches = [Bench(options, postgres if kind == "postgres" else None, STORES[kind]) for kind in kinds]
        are_met = [is_met for part in options.part or PARTS for bench in benches for is_met in getattr(bench, part)()]
    sys.exit(0 if all(are_met) else 1)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workflows", description=__doc__)
    parser.add_argument("--part", choices=PARTS, action="append", help="measure this alone; may be repeated")
    parser.add_argument("--only", choices=STORES, help="this kind of store alone; the graphs use SQLite only if asked")
    parser.add_argument("--schedules", type=int, default=4000, help="in the burst (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=5, help="of the chain (default: %(default)s)")
    parser.add_argument("--steps", type=int, default=10_000, help="in the large graph (default: %(default)s)")
    parser.add_argument("--shape", choices=SHAPES, action="append", help="of the graphs (default: layers)")
    parser.add_argument("--dry-run", action="store_true", help="walk the graphs only, which times the coordinator")
    options = parser.parse_args()
    if options.schedules < 1000 or options.steps < 1000 or options.repeats < 1:
        parser.error("the least are --schedules 1000, --steps 1000 and --repeats 1")
    return options


if __name__ == "__main__":
    main()
