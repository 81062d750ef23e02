"""The command line of `python -m benchmarks`."""

import argparse
from pathlib import Path

from benchmarks.race.cases import CASES, DEFAULT_ROWS
from benchmarks.race.results import PEERS, PIPE, QANAT

ENTRANTS = [QANAT, PIPE, *PEERS]
_DESCRIPTION = """\
Race Qanat against the servers' own clients in a pipe, and against dlt, DuckDB and ingestr.
Starts its own servers, with their default settings for memory and durability, in a network with nothing but loopback.
Exits with 1 if a goal is missed."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=_DESCRIPTION,
        epilog=_list_of_cases(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    several = {"nargs": "+", "action": "extend"}
    add("--case", **several, choices=CASES, metavar="CASE", help="run these cases alone")
    add("--only", **several, choices=ENTRANTS, metavar="NAME", help=f"any of {', '.join(ENTRANTS)} (default: all)")
    add("--rows", type=int, default=DEFAULT_ROWS, help="rows of mysql-pg; the others scale (default: %(default)s)")
    add("--repeats", type=int, default=3, help="runs of each contestant (default: %(default)s)")
    add("--cap", type=float, default=600, metavar="SECONDS", help="a longer run fails (default: %(default)s)")
    add("--tls", action="store_true", help="encrypt the connections to the databases; leaves out the case `server`")
    add(
        "--load", **several, type=Path, default=[], metavar="FILE", help="saved results; only --case then runs anything"
    )
    add("--json", type=Path, metavar="FILE", help="save every run, after each case")
    add("--chart", type=Path, metavar="FILE", help="draw the median times, as SVG")
    add(
        "--keep",
        action="store_true",
        help="then print the commands and keep the servers; --repeats 0 goes straight there",
    )
    options = parser.parse_args()

    if options.rows < 10 or options.cap <= 0 or options.repeats < (0 if options.keep else 1):
        parser.error("--rows must be at least 10, --cap more than 0, and --repeats at least 1")
    if options.tls and "server" in (options.case or ()):
        parser.error("the goal of the case `server` is without TLS: leave out one of the two")
    for file in filter(None, (options.json, options.chart)):
        if file.is_dir() or not file.parent.is_dir():
            parser.error(f"cannot write {file}: name a file in a folder that exists")
    if not options.case:
        usual = [name for name, case in CASES.items() if case.is_default and not (options.tls and name == "server")]
        options.case = [] if options.load else usual
    options.only = options.only or ENTRANTS
    return options


def _list_of_cases() -> str:
    lines = [
        f"  {name:<17}{case.title}: {case.rows(DEFAULT_ROWS):,} rows{'' if case.is_default else ' (only if named)'}"
        for name, case in CASES.items()
    ]
    return "\n".join(["cases:", *lines])
