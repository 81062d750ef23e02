"""One soak from start to end: two thirds of the jobs under faults, a calm third, and the final checks."""

import random
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass

from qanat.store.history import Among
from tests.soak import faults, jobs, resources
from tests.soak.client import Client
from tests.soak.cluster import HISTORY_SECONDS, Cluster
from tests.soak.crew import Abandoned, Crew
from tests.soak.faults import Fault, Victim
from tests.soak.findings import Findings, Strike
from tests.soak.load import Load
from tests.support.waiting import wait_until

FULL_JOBS = 10_000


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
        self._chance = chance = random.Random(settings.seed)
        self._settings = settings
        self._cluster = cluster
        self._say = say
        self._has_workers = bool(cluster.workers)
        violations: list[str] = []
        self._crew = Crew(violations)
        self._client = client = Client(cluster, random.Random(settings.seed), self._crew.is_over)
        self._load = load = Load(cluster, client, jobs.mix(settings.good_jobs, chance), random.Random(settings.seed))
        self._stormy_jobs = len(load.jobs) * 2 // 3
        self._faults = faults.schedule(self._stormy_jobs, chance, settings.only_faults, has_workers=self._has_workers)
        self._findings = Findings(load.jobs, load.endings, client.retries, client.polls, violations=violations)
        self._roles = cluster.wait_until_whole()
        self._term = cluster.term()

    def run(self) -> Findings:
        cluster, crew, findings = self._cluster, self._crew, self._findings
        with crew.at_work() as in_background:
            in_background(self._client.monitor)
            in_background(resources.keep_sampling, cluster, findings.samples, crew.is_over)
            in_background(findings.steadiness.keep_sampling, cluster, crew.is_over)
            clients = [in_background(self._load.submit_in_turn) for _ in range(self._settings.in_flight)]
            crew.do(self._direct)
            wait(clients)
        if not findings.violations:  # Otherwise it was cut short, and jobs are still in flight.
            self._check_the_end()
        findings.steadiness.given_up = cluster.given_up()
        findings.violations += filter(None, (ending.violation for ending in findings.endings))
        findings.violations += [*findings.steadiness.violations(), *cluster.alarms()]
        if self._settings.good_jobs >= FULL_JOBS and not (findings.levels or findings.violations):
            findings.violations.append("a full soak must show that resources level off, and this one was too short")
        return findings

    def _direct(self) -> None:
        limits = [*(fault.after_jobs for fault in self._faults), self._stormy_jobs][1:]
        for fault, limit in zip(self._faults, limits, strict=True):
            self._load.allow(limit)
            self._wait_for_jobs(fault.after_jobs + self._settings.in_flight // 2, limit)
            self._strike(fault)
        self._load.allow(len(self._load.jobs))
        self._wait_for_jobs(self._stormy_jobs, self._stormy_jobs)
        self._say(f"After {self._stormy_jobs:,} jobs: the calm third begins")
        self._findings.calm_since = time.time()

    def _strike(self, fault: Fault) -> None:
        cluster, findings = self._cluster, self._findings
        leader, standby = self._roles
        if fault.victim is Victim.WORKER:
            victim = self._chance.choice(cluster.workers)
        else:
            victim = leader if fault.victim is Victim.LEADER else standby
        self._note_term(is_prompted=False)
        findings.steadiness.struck[victim.name] += fault.silences_its_victim
        given_up = cluster.given_up()[victim.name]
        faults.wait_for_an_attempt(cluster, victim)
        began_at = time.time()
        fault.strike(cluster, victim)
        self._roles = cluster.wait_until_whole()
        strike = Strike(fault.name, time.time() - began_at, faults.lost_attempts(cluster, began_at))
        self._note_term(is_prompted=fault.may_move_the_lead)
        findings.strikes.append(strike)
        self._say(f"After {fault.after_jobs:,} jobs: {strike.name}, healed in {strike.seconds:.1f} s")
        if fault.must_cost_its_victim_the_lease:  # Which also shows that the logs are still read rightly.
            wait_until(lambda: cluster.given_up()[victim.name] > given_up, f"a leader to give up {victim.name}")
        is_excused = fault.may_lose_tasks(has_workers=self._has_workers)
        assert is_excused or not strike.lost_attempts, f"{strike.lost_attempts} tasks were lost to: {fault.name}"

    def _note_term(self, *, is_prompted: bool) -> None:
        before, self._term = self._term, self._cluster.term()
        if not is_prompted:
            self._findings.steadiness.unprompted_terms += self._term - before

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
            self._crew.do(self._check_that_the_history_empties)
        self._note_term(is_prompted=False)

    def _check_that_the_history_empties(self) -> None:
        """But for jobs that were stopped with rows moved, which stay for a week so that they can be resumed."""
        cluster = self._cluster
        may_stay = {ending.run.id for ending in self._findings.endings if ending.may_be_resumed}

        def has_emptied() -> bool:
            time.sleep(0.5)
            stored = {run.id for page in cluster.store.history.pages(Among.ALL, 500) for run in page}
            is_tally_true = cluster.store.history.count(Among.ALL) == len(stored)
            return is_tally_true and stored <= may_stay and set(resources.logged_runs(cluster)) <= stored

        wait_until(has_emptied, "ended jobs and their logs to expire", 4 * HISTORY_SECONDS)
        self._findings.kept_for_resume = cluster.store.history.count(Among.ALL)
