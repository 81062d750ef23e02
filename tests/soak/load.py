"""A closed loop of submitters."""

import random
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qanat.model.records import Run, RunState
from tests.soak.client import PAUSE_SECONDS, Client
from tests.soak.cluster import Cluster
from tests.soak.jobs import ROWS, Job, Kind, exactly
from tests.support.api import Response

_COUNTS = ("SourceReceivedCount", "SinkWriteCount", "SinkCommittedCount")


@dataclass(frozen=True)
class Ending:
    """Noted as soon as the job ends, since its rows in the store soon expire."""

    job: Job
    run: Run
    counts: dict[str, int]

    @property
    def rows_due(self) -> range:
        if self.run.state is RunState.FINISHED:
            return exactly(ROWS)
        return range(ROWS + 1) if self.run.is_unsettled else exactly(self.counts["SinkCommittedCount"])

    @property
    def may_be_resumed(self) -> bool:
        return self.run.state is not RunState.FINISHED and (self.run.is_unsettled or self.job.kind is Kind.CANCELLED)

    @property
    def violation(self) -> str | None:
        state, kind = self.run.state, self.job.kind
        if kind is Kind.FAILING:
            is_right = state is RunState.FAILED and "missing" in self.run.error
        else:
            is_right = state is RunState.FINISHED or (kind is Kind.CANCELLED and state is RunState.CANCELED)
        if not is_right:
            return f"{self.job} ended as {state}: {self.run.error}"
        if state is RunState.FINISHED and set(self.counts.values()) != {ROWS}:
            return f"{self.job} finished with the counts {self.counts}"
        return None


class Load:
    """A check that fails raises AssertionError."""

    def __init__(
        self, cluster: Cluster, client: Client, jobs: Sequence[Job], chance: random.Random, **env: Any
    ) -> None:
        self.jobs = jobs
        self.begun = 0
        self.endings: list[Ending] = []
        self._client = client
        self._cluster = cluster
        self._chance = chance
        self._env = env
        self._allowed = 0
        self._turn = threading.Condition()

    def allow(self, count: int) -> None:
        """No more than this many jobs begin, so that they cannot run ahead of the faults."""
        with self._turn:
            self._allowed = count
            self._turn.notify_all()

    def close(self) -> None:
        """The jobs that have not begun are dropped."""
        with self._turn:
            self.jobs = self.jobs[: self.begun]

    def submit_in_turn(self) -> None:
        """One client: it has one job in flight at a time."""
        while job := self._next_job():
            self._see_through(job)

    def _next_job(self) -> Job | None:
        with self._turn:
            while self.begun < len(self.jobs) and not self._client.is_over.is_set():
                if self.begun < self._allowed:
                    self.begun += 1
                    return self.jobs[self.begun - 1]
                self._turn.wait(PAUSE_SECONDS)
        return None

    def _see_through(self, job: Job) -> None:
        if job.kind is Kind.REFUSED:
            reply = self._submit(job, jobId=job.number)
            assert "Jbdc" in reply.json.get("message", ""), f"{job} got {reply.status}: {reply.text}"
            left = self._client.ask("GET", f"/job-info/{job.number}").ok()
            assert "jobStatus" not in left, f"{job} was stored all the same"
            return
        job_id = self._submit(job).ok()["jobId"]
        if job.kind is Kind.REPEATED:
            assert self._submit(job).ok()["jobId"] == job_id, f"{job} was accepted twice under one Idempotency-Key"
        if job.kind is Kind.CANCELLED:
            time.sleep(self._chance.uniform(0, 0.3))  # So that stops meet jobs at every stage.
            self._client.ask("POST", "/stop-job", {"jobId": job_id}).ok()
        run, info = self._client.wait_for_end(job, job_id)
        self.endings.append(ending := Ending(job, run, {name: int(info["metrics"][name]) for name in _COUNTS}))
        if ending.violation:
            self._cluster.keep_logs(run.id)

    def _submit(self, job: Job, **query: object) -> Response:
        return self._client.submit(job, job.file(self._cluster.source, self._cluster.target, **self._env), **query)
