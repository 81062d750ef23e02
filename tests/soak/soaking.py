"""One soak from start to end: two thirds of the jobs under faults, a calm third, and the final checks."""

import random
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass

from qanat.store.history import Among
from tests.soak import faults, jobs, resources
from tests.soak.client import Client
from tests.soak.cluster import Cluster
from tests.soak.crew import Abandoned, Crew
from tests.soak.findings import Findings
from tests.soak.load import Load
from tests.soak.storm import Storm

FULL_JOBS = 10_000
_JOBS_A_ROUND = 1500


@dataclass(frozen=True)
class Settings:
    good_jobs: int
    seed: int
    in_flight: int = 8
    only_faults: frozenset[str] | None = None
    """By their names. None for all of them."""

    def __str__(self) -> str:
        return f"{self.good_jobs:,} good jobs, {self.in_flight} in flight, seed {self.seed}"


def soak(settings: Settings, cluster: Cluster, say: Callable[[str], None]) -> Findings:
    cluster.start_workers()
    return _Soak(settings, cluster, say).run()


class _Soak:
    def __init__(self, settings: Settings, cluster: Cluster, say: Callable[[str], None]) -> None:
        chance = random.Random(settings.seed)
        self._settings = settings
        self._cluster = cluster
        self._say = say
        violations: list[str] = []
        self._crew = Crew(violations)
        self._client = client = Client(cluster, random.Random(settings.seed), self._crew.is_over)
        self._load = load = Load(cluster, client, jobs.mix(settings.good_jobs, chance), random.Random(settings.seed))
        self._stormy_jobs = len(load.jobs) * 2 // 3
        kinds = faults.in_rounds(self._stormy_jobs // _JOBS_A_ROUND, chance, has_workers=bool(cluster.workers))
        kinds = [fault for fault in kinds if settings.only_faults is None or fault.name in settings.only_faults]
        self._faults = faults.spread(kinds, self._stormy_jobs, chance)
        self._findings = Findings(load.jobs, load.endings, client.retries, client.polls, violations=violations)
        self._storm = Storm(cluster, self._findings, chance)

    def run(self) -> Findings:
        cluster, crew, findings = self._cluster, self._crew, self._findings
        with crew.at_work() as in_background:
            in_background(self._client.monitor)
            in_background(resources.keep_sampling, cluster, findings.samples, crew.is_over)
            in_background(findings.steadiness.keep_sampling, cluster, crew.is_over)
            clients = [in_background(self._load.submit_in_turn) for _ in range(self._settings.in_flight)]
            crew.do(self._direct)
            wait(clients)
        if not crew.has_failed:  # Otherwise jobs are still in flight.
            self._check_the_end()
        findings.steadiness.given_up = cluster.given_up()
        findings.violations += filter(None, (ending.violation for ending in findings.endings))
        findings.violations += [*findings.steadiness.violations(), *cluster.alarms()]
        if self._settings.good_jobs >= FULL_JOBS and not (findings.levels or findings.violations):
            findings.violations.append("a full soak must show that resources level off, and this one was too short")
        return findings

    def _direct(self) -> None:
        limits = [*(after_jobs for after_jobs, _ in self._faults), self._stormy_jobs][1:]
        for (after_jobs, fault), limit in zip(self._faults, limits, strict=True):
            self._load.allow(limit)
            self._wait_for_jobs(after_jobs + self._settings.in_flight // 2, limit)
            self._say(f"After {after_jobs:,} jobs: {self._storm.strike(fault)}")
        self._load.allow(len(self._load.jobs))
        self._wait_for_jobs(self._stormy_jobs, self._stormy_jobs)
        self._say(f"After {self._stormy_jobs:,} jobs: the calm third begins")
        self._findings.calm_since = time.time()

    def _wait_for_jobs(self, count: int, limit: int) -> None:
        """It needs no deadline, since each job has one."""
        while self._load.begun < min(count, limit):
            if self._crew.is_over.wait(0.01):
                raise Abandoned

    def _check_the_end(self) -> None:
        findings = self._findings
        findings.violations += jobs.wrong_rows(
            self._cluster.target, {ending.job.number: ending.rows_due for ending in findings.endings}
        )
        findings.violations += [*self._client.unanswered_polls(), *findings.leaks()]
        self._crew.do(self._cluster.require_idle)
        self._crew.do(resources.wait_until_databases_are_let_go, self._cluster)
        if findings.levels:
            self._say("Waiting for the history to expire")
            may_stay = {ending.run.id for ending in findings.endings if ending.may_be_resumed}
            self._crew.do(resources.wait_until_the_history_empties, self._cluster, may_stay)
            findings.kept_for_resume = self._cluster.store.history.count(Among.ALL)
        self._storm.note_term()
