"""Runs the soak's workflows, by their schedules and by hand, and gathers what they left for the audits."""

import threading
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import count
from typing import Any

from qanat.service.workflows.shapes import MOST_LISTED
from tests.soak import jobs
from tests.soak.client import Client
from tests.soak.cluster import Cluster
from tests.soak.findings import Strike
from tests.soak.mixed import audits, definitions
from tests.soak.mixed.audits import Mark, WorkflowRun
from tests.soak.mixed.definitions import CONNECTION, FAN, PIPELINE, POOL, POOL_SIZE, SCHEDULED, SERIAL
from tests.soak.wording import ranked, row
from tests.support.api import ENDED
from tests.support.databases import create_database

_BY_HAND = (SERIAL, SERIAL, SERIAL, FAN, PIPELINE)
"""Started together, so that runs contend for their turn and steps for the pool."""
_NOW = "float8 DEFAULT extract(epoch FROM clock_timestamp())"
_TABLES = f"""
    ALTER TABLE arrivals ADD at {_NOW};
    CREATE INDEX ON arrivals (job);
    CREATE TABLE counts (job bigint, seen int, at {_NOW})
"""
_MARKS = f"""
    SELECT job, 'copy', min(at), max(at) FROM arrivals GROUP BY job
    UNION ALL SELECT job, CASE seen WHEN {jobs.ROWS} THEN 'count' ELSE 'a count of ' || seen END, at, at FROM counts
"""


class Workflows:
    def __init__(self, cluster: Cluster, client: Client, rate: float) -> None:
        self._cluster = cluster
        self._client = client
        self._rate = rate
        self._marks_file = cluster.folder / "marks"
        self._marks_file.touch()
        self._target = create_database(cluster.target.server, "workflows")
        jobs.create_target(self._target)
        self._target.execute(_TABLES)
        self._first_ticks: dict[str, int] = {}
        self._by_hand: list[int] = []
        self._runs: list[WorkflowRun] = []
        self._marks: list[Mark] = []
        self._missed_ticks = 0

    def apply(self) -> None:
        ask, target = self._client.ask, self._target
        (password_file := self._cluster.folder / "password").write_text(target.password)
        connection = {"url": target.url, "user": target.user, "password_file": str(password_file)}
        ask("PUT", f"/api/resources/connection/{CONNECTION}", connection).ok()
        ask("PUT", f"/api/resources/pool/{POOL}", {"size": POOL_SIZE}).ok()
        documents = definitions.documents(self._cluster.source, target, self._marks_file, self._rate)
        # Asked only once, since a repeated request would name a later tick as the next.
        applied = self._cluster.apis()[0].post("/api/workflows", {"workflows": documents}).ok()["workflows"]
        self._first_ticks = {each["name"]: int(_seconds(each["next_tick_at"])) for each in applied if each["schedule"]}

    def keep_starting(self, pause_seconds: float, is_time_up: threading.Event) -> None:
        numbers = count(1)
        while not is_time_up.is_set():
            for name in _BY_HAND:
                reply = self._client.post_once(f"start {next(numbers)}", f"/api/workflows/{name}/runs", {})
                self._by_hand.append(int(reply.ok()["id"]))
            for run_id in self._by_hand[-len(_BY_HAND) :]:
                self._wait_for_end(run_id)
            is_time_up.wait(pause_seconds)

    def finish(self, strikes: Sequence[Strike]) -> Iterator[str]:
        """Their violations. Nobody may be starting runs any more."""
        until = time.time()
        for name in SCHEDULED:
            self._switch_off(name, until)
        for listed in self._listing():
            if listed["state"] not in ENDED:
                self._wait_for_end(int(listed["id"]))
        self._runs = runs = list(map(_run_of, self._listing()))
        self._marks = marks = self._read_marks()
        yield from audits.wrong_runs(runs, self._by_hand)
        for name in SCHEDULED:
            due = range(self._first_ticks[name], int(until) + 1, definitions.tick_seconds(name, self._rate))
            fired = [run.tick for run in runs if run.workflow == name and run.tick is not None]
            missed = self._details(name)["missed"]
            self._missed_ticks += sum(each["count"] for each in missed)
            spans = [(_seconds(each["first_at"]), _seconds(each["last_at"])) for each in missed]
            yield from audits.wrong_ticks(name, due, fired, spans)
        yield from audits.wrong_steps(runs, marks, strikes)
        yield from audits.overlaps(runs, marks)
        copied = {run.id: jobs.exactly(jobs.ROWS) for run in runs if run.workflow == PIPELINE}
        yield from (f"in a workflow, {fault}" for fault in jobs.wrong_rows(self._target, copied))
        [pool] = self._client.ask("GET", "/api/resources/pool").ok()["resources"]
        if pool["settings"]["held"] or pool["settings"]["waiting"]:
            yield f"with every run ended, the pool shows {pool['settings']}"

    def lines(self, strikes: Sequence[Strike]) -> Iterator[str]:
        def line(label: str, spans: Sequence[tuple[float, float]]) -> str:
            struck = sum(any(strike.meets(*span) for strike in strikes) for span in spans)
            return row(label, len(spans), struck, *ranked(last - first for first, last in spans))

        if not self._runs:
            return
        for name in (PIPELINE, SERIAL, FAN):
            yield line(f"workflow: {name}", [(r.created_at, r.ended_at) for r in self._runs if r.workflow == name])
        yield line("tick to its run", [(run.tick, run.created_at) for run in self._runs if run.tick is not None])
        repeats = len(self._marks) - len({(mark.run_id, mark.step) for mark in self._marks})
        yield f"Steps: {len(self._marks):,}, of which {repeats} were repeats. Ticks missed: {self._missed_ticks}"
        yield f"Most steps at once in the pool of {POOL_SIZE}: {audits.most_in_the_pool(self._marks)}"

    def _switch_off(self, name: str, until: float) -> None:
        def has_fired_all() -> bool:
            next_tick = self._details(name)["next_tick_at"]
            assert next_tick, f"the schedule of {name} has been switched off"
            return _seconds(next_tick) > until

        self._client.persist(has_fired_all, lambda: f"the schedule of {name} stands still")
        self._client.ask("POST", f"/api/workflows/{name}/offline", schedule="true").ok()

    def _wait_for_end(self, run_id: int) -> None:
        def has_ended() -> bool:
            return self._client.ask("GET", f"/api/workflow-runs/{run_id}", steps="false").ok()["state"] in ENDED

        self._client.persist(has_ended, lambda: self._client.explain_hang(run_id), pause_seconds=1)

    def _details(self, name: str) -> Any:
        return self._client.ask("GET", f"/api/workflows/{name}").ok()

    def _listing(self) -> list[Any]:
        found: list[Any] = []
        while page := self._client.ask("GET", "/api/workflow-runs", limit=MOST_LISTED, offset=len(found)).ok()["runs"]:
            found += page
        return found

    def _read_marks(self) -> list[Mark]:
        found = [*map(str.split, self._marks_file.read_text().splitlines()), *self._target.rows(_MARKS)]
        # A script whose `date` was killed under it goes on for a moment, and leaves a line with no time.
        return [Mark(int(each[0]), each[1], float(each[2]), float(each[3])) for each in found if len(each) == 4]


def _run_of(listed: Any) -> WorkflowRun:
    tick = int(_seconds(listed["logical_time"])) if listed["trigger"] == "schedule" else None
    times = _seconds(listed["created_at"]), _seconds(listed["ended_at"])
    return WorkflowRun(int(listed["id"]), listed["name"], listed["state"], tick, *times, listed["error"])


def _seconds(text: str) -> float:
    """The workflows' clock is UTC."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
