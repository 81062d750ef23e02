"""Chooses which of a worker's reports to store next, and has them written."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from qanat.model.progress import Report
from qanat.model.records import AttemptId

_A_TURN = 16
_TURNS = 4
"""More reports than those are spread over this many turns, since a turn holds up its attempts' checkpoints."""


class Reporting:
    def __init__(self, write: Callable[[Mapping[AttemptId, Report]], Iterable[AttemptId]]) -> None:
        """`write` returns those that it has stored."""
        self._write = write
        self._stored: dict[AttemptId, Report | None] = {}
        """The stalest first."""

    def turn(self, reports: Mapping[AttemptId, Report]) -> None:
        known = {attempt: report for attempt, report in self._stored.items() if attempt in reports}
        self._stored = stored = dict.fromkeys(reports.keys() - known.keys()) | known
        due = [attempt for attempt, report in stored.items() if report != reports[attempt]]
        del due[max(_A_TURN, math.ceil(len(due) / _TURNS)) :]
        for attempt in self._write({attempt: _news(reports[attempt], stored[attempt]) for attempt in due}):
            del stored[attempt]
            stored[attempt] = reports[attempt]


def _news(report: Report, stored: Report | None) -> Report:
    return replace(report, last_lines=None) if stored and stored.last_lines == report.last_lines else report
