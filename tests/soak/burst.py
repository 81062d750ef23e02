"""The production shape: every job is queued before the first worker joins, and nothing is killed."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field

import sqlalchemy as sa

from qanat.model.records import AttemptState, RunState
from qanat.store.history import Among
from qanat.store.tables import attempts
from tests.soak import jobs, paced, resources
from tests.soak.client import HANG_SECONDS, Client
from tests.soak.cluster import Cluster, Shape
from tests.soak.crew import Crew
from tests.soak.jobs import ROWS, Job, Kind, exactly
from tests.soak.steadiness import Steadiness
from tests.soak.wording import listed, paragraphs, verdict

PRODUCTION = Shape(workers=8, slots=96, history_seconds=86_400, min_free_mb=5 * 1024)
_JOBS_FOR_EACH_COPY = 10
"""Copies between the databases are over at once, and are held to the cap on connections, so they fill few slots."""
_SUBMITTERS = 4
_POLL_SECONDS = 1
_PROGRESS_SECONDS = 15


@dataclass(frozen=True)
class Burst:
    jobs: int = 2000
    rows_a_second: int = 1
    """A paced job must outlast the time in which the slots fill."""

    def __str__(self) -> str:
        return f"{self.jobs:,} jobs queued at once"


@dataclass
class BurstFindings:
    states: Counter[str] = field(default_factory=Counter)
    attempts: Counter[str] = field(default_factory=Counter)
    retries: Counter[str] = field(default_factory=Counter)
    polls: Counter[str] = field(default_factory=Counter)
    queueing_seconds: float = 0
    running_seconds: float = 0
    steadiness: Steadiness = field(default_factory=Steadiness)
    violations: list[str] = field(default_factory=list)

    def as_text(self) -> str:
        return paragraphs(self._jobs(), self.steadiness.lines(), verdict(self.violations))

    def _jobs(self) -> Iterator[str]:
        yield f"Jobs: {listed(self.states)}"
        yield f"Attempts: {listed(self.attempts)}"
        yield f"Requests repeated: {listed(self.retries)}"
        yield f"Polls answered: {listed(self.polls)}"
        yield f"Queued in {self.queueing_seconds:.0f} s, and all ended {self.running_seconds:.0f} s after that"


def run_burst(burst: Burst, cluster: Cluster, say: Callable[[str], None]) -> BurstFindings:
    """The cluster's workers must not have started."""
    return _BurstRun(burst, cluster, say).run()


class _BurstRun:
    def __init__(self, burst: Burst, cluster: Cluster, say: Callable[[str], None]) -> None:
        self._burst = burst
        self._cluster = cluster
        self._say = say
        self._files = cluster.folder / "files"
        self._jobs = [Job(n, Kind.PACED if n % _JOBS_FOR_EACH_COPY else Kind.PLAIN) for n in range(1, burst.jobs + 1)]
        self._findings = findings = BurstFindings()
        self._crew = Crew(findings.violations)
        self._client = client = Client(cluster, random.Random(0), self._crew.is_over)
        findings.retries, findings.polls = client.retries, client.polls

    def run(self) -> BurstFindings:
        cluster, crew, findings = self._cluster, self._crew, self._findings
        steadiness, first_term = findings.steadiness, cluster.term()
        with crew.at_work() as in_background:
            in_background(steadiness.keep_sampling, cluster, crew.is_over)
            in_background(self._client.monitor, min(_POLL_SECONDS, self._job_seconds / 20))
            crew.do(self._queue, in_background)
            if not findings.violations:
                crew.do(self._work_the_queue_off)
        findings.states, findings.attempts = self._states(), self._attempts()
        if not findings.violations:  # Otherwise it was cut short, and jobs are still in flight.
            self._check_the_end()
        steadiness.given_up, steadiness.unprompted_terms = cluster.given_up(), cluster.term() - first_term
        findings.violations += [*steadiness.violations(), *cluster.alarms()]
        return findings

    @property
    def _job_seconds(self) -> float:
        return ROWS / self._burst.rows_a_second

    def _queue(self, in_background: Callable[..., Future[None]]) -> None:
        began_at = time.monotonic()
        wait([in_background(self._submit, self._jobs[first::_SUBMITTERS]) for first in range(_SUBMITTERS)])
        self._findings.queueing_seconds = time.monotonic() - began_at
        states = self._states()
        assert states == {RunState.PENDING: len(self._jobs)}, f"before any worker joined, jobs were {listed(states)}"
        self._say(f"{len(self._jobs):,} jobs are queued, and the workers start")

    def _submit(self, share: Sequence[Job]) -> None:
        for job in share:
            if job.kind is Kind.PACED:
                its_file = paced.file_of(job, self._files, self._burst.rows_a_second)
            else:
                its_file = job.file(self._cluster.source, self._cluster.target)
            self._client.submit(job, its_file).ok()

    def _work_the_queue_off(self) -> None:
        began_at = told_at = time.monotonic()
        self._cluster.start_workers()
        left = len(self._jobs)

        def has_one_ended() -> bool:
            nonlocal told_at
            self._cluster.require_alive()
            if time.monotonic() - told_at >= _PROGRESS_SECONDS:
                told_at = time.monotonic()
                self._say(f"After {told_at - began_at:.0f} s: {listed(self._states())}")
            return self._count_live() < left

        while left := self._count_live():
            self._client.persist(has_one_ended, self._explain_hang, self._job_seconds + HANG_SECONDS)
            self._findings.running_seconds = time.monotonic() - began_at

    def _explain_hang(self) -> str:
        [run] = self._cluster.ask_store(lambda store: store.history.page(Among.LIVE, 1))
        return f"jobs have ceased to end: {self._client.explain_hang(run.job_id)}"

    def _check_the_end(self) -> None:
        cluster, findings = self._cluster, self._findings
        ended = (run for page in cluster.store.history.pages(Among.ALL, 500) for run in page)
        findings.violations += [
            f"{run.name} ended as {run.state}: {run.error}" for run in ended if run.state is not RunState.FINISHED
        ]
        if set(findings.attempts) != {AttemptState.SUCCEEDED}:
            findings.violations.append(f"without a fault, attempts ended as {listed(findings.attempts)}")
        copies = {job.number: exactly(ROWS) for job in self._jobs if job.kind is Kind.PLAIN}
        findings.violations += jobs.wrong_rows(cluster.target, copies)
        findings.violations += paced.wrong_files(self._files, (job for job in self._jobs if job.kind is Kind.PACED))
        findings.violations += self._client.unanswered_polls()
        self._crew.do(cluster.require_idle)
        self._crew.do(resources.wait_until_databases_are_let_go, cluster)

    def _count_live(self) -> int:
        return self._cluster.ask_store(lambda store: store.history.count(Among.LIVE))

    def _states(self) -> Counter[str]:
        return +self._cluster.ask_store(lambda store: store.history.tally())

    def _attempts(self) -> Counter[str]:
        with self._cluster.store.database.reading() as connection:
            return Counter(connection.scalars(sa.select(attempts.c.state)))
