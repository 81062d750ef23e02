"""Change data capture into PostgreSQL: catching up against a bare reader of the log, memory, and lag.

Starts its own servers on loopback, with their default settings for memory and durability.
"""

import argparse
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks import orders
from benchmarks.change_logs import ChangeLog, Workload
from benchmarks.measure import BenchmarkFailed, Usage, ending_without_traceback, measure
from benchmarks.stream_lag import CHANGES_A_SECOND, lags
from tests.support.databases import create_database
from tests.support.mysql_server import MySqlServer
from tests.support.postgres_server import PostgresServer

GOALS = {"mysql": 0.8, "postgres": 0.2}
WORKLOADS = {
    "mixed": Workload("transactions of 100 rows", 500_000, 400_000, 100_000, 100),
    "single": Workload("transactions of one row", 50_000, 40_000, 10_000, 1),
    "huge": Workload("one transaction", 1_000_000, 0, 0, 1_000_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.streams", description=__doc__)
    parser.add_argument("--only", choices=GOALS, help="capture from this source alone")
    parser.add_argument("--part", choices=[*WORKLOADS, "lag"], help="measure this alone")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each contestant (default: %(default)s)")
    parser.add_argument("--seconds", type=int, default=60, help="of the steady flow (default: %(default)s)")
    options = parser.parse_args()
    for kind in [options.only] if options.only else GOALS:
        with ending_without_traceback(), ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="qanat-benchmark-")))
            # A server of its own, or the target's writes would lengthen the log that is being read.
            target = cleanup.enter_context(PostgresServer(durable=True, tls=False))
            product = PostgresServer if kind == "postgres" else MySqlServer
            source = cleanup.enter_context(product(durable=True, tls=False, logs_changes=True))
            log = ChangeLog(create_database(source, "shop"), create_database(target, "warehouse"), folder)
            for part, workload in WORKLOADS.items():
                if options.part in (None, part):
                    catch_up(log, workload, options.repeats)
            if options.part in (None, "lag"):
                report_lag(log, options.seconds)


def catch_up(log: ChangeLog, workload: Workload, repeats: int) -> None:
    log.write(workload)
    expected = orders.fingerprint(log.source)
    runs: dict[str, list[Usage]] = {}
    for _ in range(repeats):
        for name, command in log.commands().items():
            log.rewind()
            runs.setdefault(name, []).append(measure(command))
        if (found := orders.fingerprint(log.target)) != expected:
            raise BenchmarkFailed(f"the target has {found}, and the source {expected}")
    log.forget()

    print(f"\n{log.source.kind}: {workload.changes:,} changes in {workload.name}")
    medians = {}
    for name, usages in runs.items():
        times = [usage.wall_seconds for usage in usages]
        medians[name], memory = statistics.median(times), max(usage.peak_rss_mb for usage in usages)
        rate, spread = workload.changes / medians[name], f"({min(times):.1f} to {max(times):.1f})"
        print(f"  {name:18} {medians[name]:6.1f} s {spread} {rate:9,.0f} a second {memory:5.0f} MB")
    ratio = medians[log.bare_reader] / medians["qanat"]
    print(f"  Qanat's rate is {ratio:.2f} of the bare reader's (goal: at least {GOALS[log.source.kind]})", flush=True)


def report_lag(log: ChangeLog, seconds: int) -> None:
    found = lags(log, seconds)
    cuts = statistics.quantiles(found, n=100)
    print(f"\n{log.source.kind}: {CHANGES_A_SECOND:,} changes a second for {seconds} s, with a checkpoint each second")
    print(
        f"  lag: p50 {cuts[49]:.2f} s, p99 {cuts[98]:.2f} s, longest {max(found):.2f} s (goal: p99 under 2)", flush=True
    )


if __name__ == "__main__":
    main()
