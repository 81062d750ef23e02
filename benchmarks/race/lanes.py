"""A lane is one contestant's part in a case: a run that can be repeated, checked each time."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from benchmarks.commands import qanat_command
from benchmarks.measure import Usage, measure
from benchmarks.race.cases import Case, Form, Start
from benchmarks.race.contestants import CONTESTANTS
from benchmarks.race.parquet import ExpectedRows, read_csv
from benchmarks.race.results import DUCKDB, HELP, INDEXES_FIRST, QANAT, TENTH, TWO_TASKS, WITH_FILTER, family
from benchmarks.race.targets import Folder, Table, Target
from benchmarks.race.task import Task
from benchmarks.race.venue import Venue
from tests.support.databases import MySqlDatabase, PostgresDatabase


class Lane(Protocol):
    def run(self, cap_seconds: float) -> tuple[Usage, str | None]:
        """What the run took, and a note on its result. Raises `BenchmarkFailed`."""

    def hand_over(self) -> str:
        """Gets ready for a run by hand, and tells how to start it."""


@dataclass(frozen=True)
class CopyLane:
    task: Task
    target: Target
    command: str

    def run(self, cap_seconds: float) -> tuple[Usage, str | None]:
        self._prepare()
        try:
            return measure(self.command, cap_seconds), self.target.check()
        finally:
            self.target.clear()

    def hand_over(self) -> str:
        self._prepare()
        return f"{self.command}\n# To run it again, first:\n# {self.target.emptying_command()}"

    def _prepare(self) -> None:
        if self.task.case.form is not Form.LATER_RUN:
            shutil.rmtree(self.task.state)
            self.task.state.mkdir()
        self.target.prepare()
        os.sync()


@dataclass(frozen=True)
class HelpLane:
    command: str

    def run(self, cap_seconds: float) -> tuple[Usage, None]:
        return measure(self.command, cap_seconds), None

    def hand_over(self) -> str:
        return self.command


class _Entrant(NamedTuple):
    name: str
    contestant: str
    case: Case
    rows: int
    is_filtered: bool = False


def command_lanes(case: Case, rows: int, entrants: list[str], venue: Venue) -> Iterator[tuple[str, Lane]]:
    for entrant in _line_up(case, rows):
        if family(entrant.name) in entrants:
            task, target = _task_and_target(entrant.case, entrant.rows, entrant.is_filtered, venue)
            if command := CONTESTANTS[entrant.contestant](task):
                yield entrant.name, CopyLane(task, target, command)
    if case.is_small and QANAT in entrants:
        yield HELP, HelpLane(qanat_command(venue.folder / "unused", "--help"))


def _line_up(case: Case, rows: int) -> list[_Entrant]:
    ours = _Entrant(QANAT, QANAT, case, rows)
    match case.form:
        case Form.TENFOLD:
            return [ours, ours._replace(name=TENTH, rows=rows // 10)]
        case Form.INDEXES:
            return [ours, ours._replace(name=INDEXES_FIRST, case=replace(case, start=Start.EMPTY))]
        case Form.FILTER:
            return [
                _Entrant(WITH_FILTER.format(name) if is_filtered else name, name, case, rows, is_filtered)
                for name in (QANAT, DUCKDB)
                for is_filtered in (False, True)
            ]
        case _:
            with_two = [ours._replace(name=TWO_TASKS, case=replace(case, tasks=2))] if case.tasks == 1 else []
            return [ours, *with_two, *(_Entrant(name, name, case, rows) for name in CONTESTANTS if name != QANAT)]


def _task_and_target(case: Case, rows: int, is_filtered: bool, venue: Venue) -> tuple[Task, Target]:
    """Each lane has places of its own, so that nothing that one leaves can touch another."""
    folder = Path(tempfile.mkdtemp(prefix="lane_", dir=venue.folder))
    (folder / "state").mkdir()
    database, fingerprint = venue.source("postgres" if case.source == "csv" else case.source, rows, case.columns)
    source = venue.csv(rows) if case.source == "csv" else database
    task = Task(
        case=case, rows=rows, source=source, target=folder / "output", state=folder / "state", is_filtered=is_filtered
    )
    if case.sink == "parquet":
        return task, Folder(folder / "output", ExpectedRows(task.query(read_csv(venue.csv(rows)))))
    kind = MySqlDatabase if case.sink == "mysql" else PostgresDatabase
    place = kind(venue.server(case.sink), f"warehouse_{secrets.token_hex(4)}")
    return replace(task, target=place), Table(place, case, rows, fingerprint)
