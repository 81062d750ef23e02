"""Copy one large table into PostgreSQL, verify the copy, and compare the times of the two.

Starts its own servers on loopback, with their default settings for memory and durability.
"""

import argparse
import json
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import orders
from benchmarks.commands import PARALLELISM, jdbc_sink, jdbc_source, qanat_command
from benchmarks.measure import Usage, ending_without_traceback, measure
from benchmarks.report import GOAL_MEMORY_MB, row, say, verdict
from benchmarks.routes import Route, set_up

GOAL_RATIO = 1
DAMAGE = (
    "UPDATE orders SET amount = amount + 0.01 WHERE id = 1; UPDATE orders SET id = 0 WHERE id = 2",
    "1 missing, 1 extra, 1 changed",
)


def main() -> None:
    options = parse_arguments()
    with ending_without_traceback(), ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="qanat-benchmark-")))
        results = {route.name: race(route, home, options.repeats, options.rows) for route in set_up(options, cleanup)}
    print(f"\n{options.rows:,} rows, {options.repeats} runs each, {os.cpu_count()} cores")
    for name, runs in results.items():
        print(f"\n{as_text(name, runs)}", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.verifying", description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="rows in the table (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each command (default: %(default)s)")
    parser.add_argument("--only", choices=orders.SOURCE_KINDS, help="copy from this source alone")
    options = parser.parse_args()
    if options.rows < 2 or options.repeats < 1:
        parser.error("--rows must be at least 2, and --repeats at least 1")
    return options


def race(route: Route, home: Path, repeats: int, rows: int) -> dict[str, list[Usage]]:
    """Each verify follows its own copy at once, so it is the first to read the new rows."""
    orders.fingerprint(route.source)  # Brings the source into the cache.
    job = {
        "env": {"parallelism": PARALLELISM},
        "source": [jdbc_source(route.source)],
        "sink": [jdbc_sink(route.target)],
    }
    (job_file := home / f"{route.source.kind}.json").write_text(json.dumps(job))
    copy, verify = (qanat_command(home, verb, job_file) for verb in ("run", "verify"))
    damage, finding = DAMAGE
    runs: dict[str, list[Usage]] = {"copy": [], "verify": [], "verify, 3 rows wrong": []}
    for repeat in range(1, repeats + 1):
        orders.create_empty(route.target)
        route.target.execute("CHECKPOINT")
        runs["copy"].append(measure(copy))
        runs["verify"].append(measure(saying(verify, f"equal, {rows:,} rows")))
        route.target.execute(damage)
        runs["verify, 3 rows wrong"].append(measure(saying(verify, finding)))
        times = ", ".join(f"{name} {its[-1].wall_seconds:.2f} s" for name, its in runs.items())
        say(f"{route.name}, {repeat} of {repeats}: {times}")
    return runs


def saying(command: str, words: str) -> str:
    """A command that fails unless this one prints those words."""
    return f"{{ {command} || true; }} | grep --fixed-strings '{words}'"


def as_text(route: str, runs: dict[str, list[Usage]]) -> str:
    lines = [row(route, "median s", "min s", "max s", "client CPU s", "peak RSS MB")]
    seconds, megabytes = {}, {}
    for name, its in runs.items():
        walls = [run.wall_seconds for run in its]
        seconds[name], megabytes[name] = median(walls), max(run.peak_rss_mb for run in its)
        times = [seconds[name], min(walls), max(walls), median(run.cpu_seconds for run in its)]
        lines.append(row(name, *(f"{value:.2f}" for value in times), f"{megabytes[name]:.0f}"))
    ratio, memory = seconds["verify"] / seconds["copy"], max(megabytes[name] for name in runs if name != "copy")
    lines.append(f"Time:   verify takes {ratio:.2f} times the copy {verdict(ratio, GOAL_RATIO)}")
    lines.append(f"Memory: {memory:.0f} MB {verdict(memory, GOAL_MEMORY_MB)}")
    return "\n".join(lines)


if __name__ == "__main__":
    main()
