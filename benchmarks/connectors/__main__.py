"""Race each connector's source and sink against a plain loop over its client's bulk call.

Also compares Qanat's memory with that for a quarter of the rows. Exits with 1 if a goal is missed.
"""

import argparse
import compileall
import importlib
import inspect
import json
import os
import pkgutil
import shlex
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import qanat
from benchmarks.connectors.trial import Trial
from benchmarks.measure import BenchmarkFailed, Usage, ending_without_traceback, measure
from benchmarks.report import row, say

GOAL_RATE = 0.8
GOAL_MEMORY_RATIO = 1.3
_NAME_WIDTH = 32
CONNECTORS = [
    it.name for it in pkgutil.iter_modules([str(Path(__file__).parent)]) if it.name not in ("__main__", "trial")
]


@dataclass
class Race:
    rows: int
    ours: list[Usage] = field(default_factory=list)
    plain: list[Usage] = field(default_factory=list)

    @property
    def rate(self) -> float:
        """The median of the pairs, as a share of the plain loop's rate."""
        return median(plain.wall_seconds / ours.wall_seconds for ours, plain in zip(self.ours, self.plain, strict=True))

    @property
    def megabytes(self) -> float:
        return max(run.peak_rss_mb for run in self.ours)


def main() -> None:
    options = parse_arguments()
    compileall.compile_dir(Path(qanat.__file__).parent, quiet=1)
    lines, is_met = [], True
    with ending_without_traceback():
        for connector in options.connectors or CONNECTORS:
            rows = options.rows or importlib.import_module(f"{__package__}.{connector}").ROWS
            small = {} if options.no_memory else dict(races(connector, rows // 4, 1, with_plain_loop=False))
            for name, race in races(connector, rows, options.repeats, with_plain_loop=True):
                growth = race.megabytes / small[name].megabytes if small else 1
                is_met &= race.rate >= GOAL_RATE and growth <= GOAL_MEMORY_RATIO
                lines.append(line_of(name, race, f"{growth:.2f}" if small else ""))
                say(lines[-1])
    print(f"\n{options.repeats} pairs of runs, {os.cpu_count()} cores")
    print(
        row("".ljust(_NAME_WIDTH), "rows", "qanat s", "loop s", "rate", "CPU ratio", "peak MB", "growth"),
        *lines,
        sep="\n",
    )
    print(f"Goals: a rate of at least {GOAL_RATE}; growth of at most {GOAL_MEMORY_RATIO} for four times the rows")
    sys.exit(0 if is_met else 1)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.connectors", description=__doc__)
    parser.add_argument("connectors", nargs="*", metavar="CONNECTOR", help=f"of {', '.join(CONNECTORS)} (default: all)")
    parser.add_argument("--rows", type=int, help="rows to move (default: `ROWS` of each connector's module)")
    parser.add_argument("--repeats", type=int, default=3, help="pairs of runs (default: %(default)s)")
    parser.add_argument("--no-memory", action="store_true", help="leave out the run with a quarter of the rows")
    options = parser.parse_args()
    if unknown := set(options.connectors) - set(CONNECTORS):
        parser.error(f"there is no benchmark for {', '.join(sorted(unknown))}")
    if (options.rows or 4) < 4 or options.repeats < 1:
        parser.error("--rows must be at least 4, and --repeats at least 1")
    return options


def races(connector: str, rows: int, repeats: int, *, with_plain_loop: bool) -> Iterator[tuple[str, Race]]:
    module = importlib.import_module(f"{__package__}.{connector}")
    say(f"{connector}: {rows:,} rows")
    with tempfile.TemporaryDirectory(prefix="qanat-benchmark-") as name, module.trials(rows, Path(name)) as trials:
        for trial in trials:
            race = Race(rows)
            for _ in range(repeats):
                race.ours.append(checked(trial, job_command(trial, Path(name)), rows))
                if with_plain_loop:
                    race.plain.append(checked(trial, loop_command(trial), rows))
            yield trial.name, race


def job_command(trial: Trial, folder: Path) -> str:
    job = {"env": {"parallelism": trial.parallelism}, "source": [trial.source], "sink": [trial.sink]}
    (file := folder / "job.json").write_text(json.dumps(job, default=os.fspath))
    return shlex.join(["env", f"QANAT_HOME={folder / 'home'}", sys.executable, "-m", "qanat", "run", str(file)])


def loop_command(trial: Trial) -> str:
    arguments = json.loads(json.dumps(trial.arguments, default=os.fspath))
    function = textwrap.dedent(inspect.getsource(trial.plain_loop))
    program = f"from __future__ import annotations\n{function}\n{trial.plain_loop.__name__}(**{arguments!r})"
    return shlex.join([sys.executable, "-c", program])


def checked(trial: Trial, command: str, rows: int) -> Usage:
    trial.empty_target()
    usage = measure(command)
    if (found := trial.count_target()) != rows:
        raise BenchmarkFailed(f"{trial.name}: {found:,} rows of {rows:,} arrived from: {command[:200]}")
    return usage


def line_of(name: str, race: Race, growth: str) -> str:
    seconds = (f"{median(run.wall_seconds for run in runs):.2f}" for runs in (race.ours, race.plain))
    ours, plain = (median(run.cpu_seconds for run in runs) for runs in (race.ours, race.plain))
    return row(
        name.ljust(_NAME_WIDTH),
        f"{race.rows:,}",
        *seconds,
        f"{race.rate:.2f}",
        f"{ours / plain:.2f}",
        f"{race.megabytes:.0f}",
        growth,
    )


if __name__ == "__main__":
    main()
