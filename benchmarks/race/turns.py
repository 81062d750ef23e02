"""The contestants take turns, so that a change in the machine's speed falls on all of them."""

import re
from collections.abc import Mapping

from benchmarks.measure import BenchmarkFailed, CommandFailed
from benchmarks.race.cases import Case, Form
from benchmarks.race.lanes import Lane
from benchmarks.race.results import Entry
from benchmarks.report import say

_SHORT_RUNS_A_REPEAT = 3
_REASON_CHARACTERS = 300


def take_turns(case: Case, lanes: Mapping[str, Lane], repeats: int, cap_seconds: float) -> dict[str, Entry]:
    """A contestant that fails drops out, and the others go on."""
    entries = {name: Entry() for name in lanes}
    # Runs of under a second are repeated more, after an untimed round 0 that brings the programs into the cache.
    is_short = case.form in {Form.FIRST_RUN, Form.LATER_RUN}
    rounds = range(repeats * _SHORT_RUNS_A_REPEAT + 1) if is_short else range(1, repeats + 1)
    for number in rounds:
        for name, entry in entries.items():
            if entry.failure:
                continue
            try:
                usage, entry.note = lanes[name].run(cap_seconds)
            except BenchmarkFailed as error:
                entry.failure = _reason(error)
                say(f"{case.name}: {name} failed: {entry.failure}")
                continue
            if number:
                entry.runs.append(usage)
                say(f"{case.name}, {number} of {rounds[-1]}: {name} took {usage.wall_seconds:.3f} s")
    return entries


def _reason(error: BenchmarkFailed) -> str:
    """In one line."""
    words = str(error)
    if isinstance(error, CommandFailed):
        lines = error.output.strip().splitlines()
        complaints = [line for line in lines if re.search(r"(error|exception)\b.*: ", line, re.IGNORECASE)]
        words = ": ".join([error.reason, *(complaints or lines)[-1:]])
    return " ".join(words.split())[:_REASON_CHARACTERS]
