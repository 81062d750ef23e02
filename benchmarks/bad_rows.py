"""Copy one large table into PostgreSQL with a few rows that the target refuses, and without, and compare the times.

Starts its own servers on loopback, with their default settings for memory and durability.
"""

import argparse
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import orders
from benchmarks.commands import PARALLELISM, qanat_copy
from benchmarks.measure import BenchmarkFailed, ending_without_traceback, measure
from benchmarks.report import row, say, verdict
from benchmarks.routes import set_up
from tests.support.databases import ServerDatabase

GOAL_RATIO = 1.25
PLAIN, WATCHFUL, SPOILED = "no --rejects", "no bad row", "bad rows"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bad_rows", description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="rows in the table (default: %(default)s)")
    parser.add_argument("--bad", type=int, default=10, help="bad rows, evenly spread (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each copy (default: %(default)s)")
    parser.add_argument("--only", choices=orders.SOURCE_KINDS, help="copy from this source alone")
    options = parser.parse_args()
    if not 1 <= options.bad <= min(options.rows, 1000) or options.repeats < 1:
        parser.error("--bad must be from 1 to 1000 and at most --rows, and --repeats at least 1")

    with ending_without_traceback(), ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="qanat-benchmark-")))
        routes = set_up(options, cleanup)
        print(f"{options.rows:,} rows, {options.bad} bad, {options.repeats} runs each, {os.cpu_count()} cores")
        for route in routes:
            report(route.name, race(route.source, route.target, home, options))


def race(
    source: ServerDatabase, target: ServerDatabase, home: Path, options: argparse.Namespace
) -> dict[str, list[float]]:
    """Every target has the same kind of constraint, so that checking it costs all three alike."""
    step = options.rows // options.bad
    bad_ids = [step * number + (step + 1) // 2 for number in range(options.bad)]
    copy = ("--table", "orders", "--parallelism", str(PARALLELISM))
    cases = {
        PLAIN: (copy, []),
        WATCHFUL: ((*copy, "--rejects", "bad"), []),
        SPOILED: ((*copy, "--rejects", "bad"), bad_ids),
    }
    expected = orders.fingerprint(source)
    seconds: dict[str, list[float]] = {name: [] for name in cases}
    for repeat in range(1, options.repeats + 1):
        for name, (flags, refused) in cases.items():
            orders.create_empty(target)
            forbidden = ", ".join(map(str, refused or [-each for each in bad_ids]))
            target.execute("DROP TABLE IF EXISTS bad")
            target.execute(f"ALTER TABLE orders ADD CONSTRAINT picky CHECK (id NOT IN ({forbidden}))")
            target.execute("CHECKPOINT")
            seconds[name].append(measure(qanat_copy(source, target, home, *flags)).wall_seconds)
            if refused:
                put_rejects_back(target, len(refused))
            if (found := orders.fingerprint(target)) != expected:
                raise BenchmarkFailed(f"{name} left {found}, but the source has {expected}")
            say(f"{source.kind}, {repeat} of {options.repeats}: {name} took {seconds[name][-1]:.2f} s")
    return seconds


def put_rejects_back(target: ServerDatabase, count: int) -> None:
    """Together with the rows that loaded, they must be the source."""
    if (found := target.value("SELECT count(*) FROM bad")) != count:
        raise BenchmarkFailed(f"{found} rows were set aside, not {count}")
    target.execute("ALTER TABLE orders DROP CONSTRAINT picky")
    target.execute("INSERT INTO orders SELECT (json_populate_record(NULL::orders, row_data::json)).* FROM bad")


def report(route: str, seconds: dict[str, list[float]]) -> None:
    print(f"\n{row(route, 'median s', 'min s', 'max s')}")
    for name, runs in seconds.items():
        print(row(name, *(f"{value:.2f}" for value in (median(runs), min(runs), max(runs)))))
    ratio = median(seconds[SPOILED]) / median(seconds[PLAIN])
    print(f"Time: {ratio:.2f} times a plain copy {verdict(ratio, GOAL_RATIO)}", flush=True)


if __name__ == "__main__":
    main()
