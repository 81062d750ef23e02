"""`python -m benchmarks`: the race. The other benchmarks of this folder are commands of their own."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack

from benchmarks.commands import compile_qanat
from benchmarks.measure import BenchmarkFailed, ending_without_traceback
from benchmarks.race import isolation, peers
from benchmarks.race.arguments import parse_arguments
from benchmarks.race.cases import CASES, Form
from benchmarks.race.chart import as_svg
from benchmarks.race.goals import MISSED, verdicts
from benchmarks.race.lanes import Lane, command_lanes
from benchmarks.race.results import PEERS, Result, family, load, save
from benchmarks.race.small_jobs import small_job_lanes
from benchmarks.race.tables import as_text
from benchmarks.race.turns import take_turns
from benchmarks.race.venue import Venue
from benchmarks.report import say


def main() -> None:
    options = parse_arguments()
    with ending_without_traceback(), ExitStack() as cleanup:
        results = load(options.load)
        kept: dict[str, Lane] = {}
        if options.case:
            if set(PEERS) & set(options.only):
                peers.install()
            isolation.isolate()
            for result in race(options, cleanup, kept):
                results[result.case] = result
                write_files(results, options)
        if results:
            write_files(results, options)
            print(as_text(in_order(results)), flush=True)
        elif not kept:
            raise BenchmarkFailed("there is nothing to report: these contestants have no part in these cases")
        if kept:
            keep(kept)
    sys.exit(any(map(falls_short, results.values())))


def falls_short(result: Result) -> bool:
    """Only a peer may fail: without its limit, a goal would pass unmeasured."""
    has_failed = any(entry.failure and family(name) not in PEERS for name, entry in result.entries.items())
    return has_failed or any(verdict.outcome == MISSED for verdict in verdicts(result))


def race(options: argparse.Namespace, cleanup: ExitStack, kept: dict[str, Lane]) -> Iterator[Result]:
    compile_qanat()
    venue = Venue(cleanup, tls=options.tls)
    for case in (CASES[name] for name in dict.fromkeys(options.case)):
        rows = case.rows(options.rows)
        with ExitStack() as qanat_servers:
            if case.form is Form.SERVER:
                lanes = dict(small_job_lanes(options.only, venue, cleanup if options.keep else qanat_servers))
            else:
                lanes = dict(command_lanes(case, rows, options.only, venue))
            if options.keep:
                kept |= {f"{case.name}: {name}": lane for name, lane in lanes.items()}
            if lanes and options.repeats:
                versions = [f"{name} {peers.version(name)}" for name in PEERS if name in lanes]
                conditions = ", ".join([f"{os.cpu_count()} cores", f"TLS {'on' if options.tls else 'off'}", *versions])
                entries = take_turns(case, lanes, options.repeats, options.cap)
                yield Result(case.name, case.title, rows, conditions, entries)


def in_order(results: Mapping[str, Result]) -> list[Result]:
    return [results[name] for name in CASES if name in results]


def write_files(results: Mapping[str, Result], options: argparse.Namespace) -> None:
    if options.json:
        save(in_order(results), options.json)
    if options.chart:
        options.chart.write_text(as_svg(in_order(results)))


def keep(lanes: Mapping[str, Lane]) -> None:
    for name, lane in lanes.items():
        say(f"\n# {name}\n{lane.hand_over()}")
    say(f"\n# Run them under: {isolation.joining_command()}\n# Stop with Enter or `kill {os.getpid()}`.")
    if not sys.stdin.readline():  # There is no keyboard, as in the background.
        signal.pause()


if __name__ == "__main__":
    main()
