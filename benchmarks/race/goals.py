"""The goals, and whether a case's result meets them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from benchmarks.race.results import (
    BARE_LOOP,
    DLT,
    HELP,
    INDEXES_FIRST,
    PEERS,
    PIPES,
    QANAT,
    TENTH,
    WITH_FILTER,
    Entry,
    Result,
    family,
)
from benchmarks.report import GOAL_MEMORY_MB

MET, MISSED, UNKNOWN = "met", "MISSED", "not measured"

_Figure = Callable[[Entry], float]
_SECONDS: _Figure = attrgetter("seconds")
_MEGABYTES: _Figure = attrgetter("megabytes")


@dataclass(frozen=True)
class Verdict:
    goal: str
    outcome: str
    evidence: str


def verdicts(result: Result) -> Iterator[Verdict]:
    match result.case:
        case "mysql-pg" | "pg-pg":
            yield _compare(result, "at most 0.85 of the native pipe's time", QANAT, PIPES, 0.85)
            yield _ahead_of_peers(result)
            yield _memory(result)
        case "tenfold" | "parquet-tenfold":
            yield _compare(result, "at most 11 times the time", QANAT, [TENTH], 11)
            yield _compare(result, "at most 1.3 times the memory", QANAT, [TENTH], 1.3, _MEGABYTES)
            yield _memory(result)
        case "indexes":
            yield _compare(result, "faster than with the indexes there first", QANAT, [INDEXES_FIRST], 1)
        case "server":
            for name in result.entries:
                if family(name) == QANAT:
                    yield _compare(result, f"at most 3 times the bare loop's time ({name})", name, [BARE_LOOP], 3)
        case "first-run" | "later-run":
            yield _compare(result, "at most half of dlt's time", QANAT, [DLT], 1 / 2)
            yield _compare(result, "--help in at most a third of the run's time", HELP, [QANAT], 1 / 3)
        case "csv-filter" | "pg-filter":
            yield _compare(result, "at most 15% more for the filter", WITH_FILTER.format(QANAT), [QANAT], 1.15)
        case _:
            yield _ahead_of_peers(result)
            yield _memory(result)


def _ahead_of_peers(result: Result) -> Verdict:
    goal = "ahead of every peer"
    verdict = _compare(result, goal, QANAT, [name for name in result.entries if family(name) in PEERS], 1)
    if verdict.outcome == MET and (absent := [peer for peer in PEERS if peer not in result.entries]):
        return Verdict(goal, UNKNOWN, f"{verdict.evidence}; {', '.join(absent)} did not run")
    return verdict


def _compare(
    result: Result, goal: str, ours: str, rivals: Sequence[str], limit: float, figure: _Figure = _SECONDS
) -> Verdict:
    """Against the best of the `rivals` that finished."""
    if unfinished := _unfinished(result, goal, ours):
        return unfinished
    figures = {name: figure(entry) for name, entry in result.finishers.items()}
    failed = [name for name in rivals if name in result.entries and name not in figures]
    if not (finished := [name for name in rivals if name in figures]):
        return Verdict(goal, UNKNOWN, f"{', '.join(failed)} failed" if failed else "nothing to compare with")
    best = min(finished, key=figures.__getitem__)
    ratio = figures[ours] / figures[best]
    evidence = f"{ratio:.2f} times `{best}`" + (f"; {', '.join(failed)} failed" if failed else "")
    return Verdict(goal, MET if ratio <= limit else MISSED, evidence)


def _memory(result: Result) -> Verdict:
    goal = f"under {GOAL_MEMORY_MB} MB in all"
    if unfinished := _unfinished(result, goal, QANAT):
        return unfinished
    most = max(run.peak_rss_mb for name, entry in result.entries.items() if family(name) == QANAT for run in entry.runs)
    return Verdict(goal, MET if most < GOAL_MEMORY_MB else MISSED, f"{most:.0f} MB at most")


def _unfinished(result: Result, goal: str, ours: str) -> Verdict | None:
    if ours not in result.entries:
        return Verdict(goal, UNKNOWN, f"`{ours}` did not run")
    return Verdict(goal, MISSED, f"`{ours}` failed") if result.entries[ours].failure else None
