"""Small jobs, large copies, streams and workflows together: two thirds of the time under faults, then a calm third."""

import math
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace

import psutil

from qanat.model.records import RunState
from qanat.store.history import Among
from tests.soak import faults, jobs, resources
from tests.soak.client import Client
from tests.soak.cluster import Cluster
from tests.soak.crew import Abandoned, Crew
from tests.soak.findings import CALM_SECONDS, Findings
from tests.soak.jobs import Job, Kind
from tests.soak.levelling import Allowance
from tests.soak.load import Ending, Load
from tests.soak.mixed import outages, setbacks
from tests.soak.mixed.copies import Copies
from tests.soak.mixed.streams import Stream
from tests.soak.mixed.workflows import Workflows
from tests.soak.resources import GAUGES, Gauge
from tests.soak.storm import Storm
from tests.soak.wording import listed, row
from tests.support.databases import create_database

LEAST_SLOTS = 4
"""The streams hold two for good."""
_IN_FLIGHT = 8
_SECONDS_A_ROUND = 400
_LEAST_SECONDS_BETWEEN_FAULTS = 3
_MOST_SECONDS_OF_FAULTS = 1800
"""Beyond their share of the time. It only bounds how many small jobs are drawn."""
_SAMPLE_SECONDS = 2
_POLL_SECONDS = 0.5

# At a rate of 1.
_JOB_SECONDS = 0.14
_COPY_SECONDS = 7
_TRANSACTION_SECONDS = 0.04
_BY_HAND_SECONDS = 15

_SHARES = {"nodes: RSS, MB": 0.01, "connections: source": 0.25, "connections: target": 0.25}

Spawn = Callable[..., Future[None]]


@dataclass(frozen=True)
class Mix:
    seed: int
    minutes: float = 30
    rate: float = 1
    has_faults: bool = True

    def __str__(self) -> str:
        return f"A mixed load for {self.minutes:g} minutes at rate {self.rate:g}, seed {self.seed}"


def run_mix(mix: Mix, cluster: Cluster, say: Callable[[str], None]) -> Findings:
    cluster.start_workers()
    return _MixedRun(mix, cluster, say).run()


def _for_unlike_tasks(gauge: Gauge) -> Gauge:
    """Here the pools of processes swell and shrink, and with them all that their processes hold."""
    share = _SHARES.get(gauge.name, 0.2 if gauge.name.startswith("children") else 0.1)
    return replace(gauge, allowance=Allowance(gauge.allowance.amount, max(gauge.allowance.share, share)))


class _MixedRun:
    def __init__(self, mix: Mix, cluster: Cluster, say: Callable[[str], None]) -> None:
        self._mix = mix
        self._cluster = cluster
        self._say = say
        self._chance = random.Random(mix.seed)
        violations: list[str] = []
        self._crew = Crew(violations)
        self._client = client = Client(cluster, self._own_chance(), self._crew.is_over)
        most_jobs = math.ceil((60 * mix.minutes + _MOST_SECONDS_OF_FAULTS) * mix.rate / _JOB_SECONDS)
        self._load = load = Load(
            cluster, client, jobs.mix(most_jobs, self._own_chance()), self._own_chance(), **outages.PATIENCE
        )
        self._findings = Findings([], load.endings, client.retries, client.polls, violations=violations)
        self._findings.gauges = list(map(_for_unlike_tasks, GAUGES))
        sources = [cluster.source, create_database(cluster.target.server, "ledger")]
        self._copies = Copies(cluster, client, sources, violations)
        self._streams = [Stream(client, source, cluster.target, self._own_chance()) for source in sources]
        self._workflows = Workflows(cluster, client, mix.rate)
        self._storm = Storm(cluster, self._findings, self._own_chance())
        self._setbacks: set[setbacks.Setback] = set()
        self._last_endings: list[Ending] = []
        self._busy_percent: float | None = None
        self._is_time_up = threading.Event()

    def run(self) -> Findings:
        cluster, crew, findings = self._cluster, self._crew, self._findings
        with crew.at_work() as in_background:
            in_background(self._client.monitor, _POLL_SECONDS)
            in_background(findings.steadiness.keep_sampling, cluster, crew.is_over)
            in_background(setbacks.keep_noting, cluster, self._setbacks, crew.is_over)
            crew.do(self._work, in_background)
            if not crew.has_failed:  # Otherwise work is still in flight.
                crew.do(self._check_the_end, in_background)
        findings.jobs, findings.other_work = self._load.jobs, list(self._lines())
        findings.steadiness.given_up = cluster.given_up()
        findings.violations += filter(None, (ending.violation for ending in findings.endings))
        findings.violations += setbacks.unprompted(self._setbacks, findings.calm_since)
        findings.violations += [*findings.steadiness.violations(), *cluster.alarms()]
        if not (findings.levels or findings.violations):
            findings.violations.append("too few samples were taken to show that resources level off")
        return findings

    def _own_chance(self) -> random.Random:
        """One for each thread, so that a seed fixes what each of them draws."""
        return random.Random(self._chance.random())

    def _work(self, in_background: Spawn) -> None:
        rate, is_time_up, workers = self._mix.rate, self._is_time_up, []
        try:
            self._workflows.apply()
            workers += [
                in_background(self._pace_the_jobs),
                *(in_background(self._load.submit_in_turn) for _ in range(_IN_FLIGHT)),
                in_background(self._copies.keep_copying, _COPY_SECONDS / rate, self._own_chance(), is_time_up),
                *(
                    in_background(each.writer.keep_writing, _TRANSACTION_SECONDS / rate, is_time_up)
                    for each in self._streams
                ),
                *(in_background(each.follow, is_time_up) for each in self._streams),
                in_background(self._workflows.keep_starting, _BY_HAND_SECONDS / rate, is_time_up),
                in_background(
                    resources.keep_sampling, self._cluster, self._findings.samples, is_time_up, _SAMPLE_SECONDS
                ),
            ]
            self._direct()
        finally:
            is_time_up.set()
            self._load.close()
            self._copies.hurry()
        wait(workers)

    def _pace_the_jobs(self) -> None:
        """What a fault holds up is not made up for, so the calm third has an even load."""
        while not self._is_time_up.wait(_JOB_SECONDS / self._mix.rate):
            self._load.allow(self._load.begun + 1)

    def _direct(self) -> None:
        crew, began_at, stormy_seconds = self._crew, time.monotonic(), 60 * self._mix.minutes * 2 / 3
        rounds, has_workers = int(stormy_seconds // _SECONDS_A_ROUND), bool(self._cluster.workers)
        kinds = faults.in_rounds(rounds, self._chance, has_workers=has_workers, more=outages.FAULTS)
        for due, fault in faults.spread(kinds if self._mix.has_faults else [], stormy_seconds, self._chance):
            crew.pause(max(began_at + due - time.monotonic(), _LEAST_SECONDS_BETWEEN_FAULTS))
            crew.pause(self._chance.random() * self._copies.hurry())  # So that faults meet copies at every stage.
            self._say(f"{time.strftime('%X')}, after {self._load.begun:,} jobs: {self._storm.strike(fault)}")
        crew.pause(began_at + stormy_seconds - time.monotonic())
        self._say(f"After {time.monotonic() - began_at:.0f} s: the calm third begins")
        self._findings.calm_since = time.time()
        psutil.cpu_percent()
        crew.pause(max(stormy_seconds / 2, CALM_SECONDS + 5 * _SAMPLE_SECONDS))
        self._busy_percent = psutil.cpu_percent()

    def _check_the_end(self, in_background: Spawn) -> None:
        cluster, findings = self._cluster, self._findings
        self._say("The load ends, and the audit begins")
        findings.violations += self._workflows.finish(findings.strikes)
        for stream in self._streams:
            findings.violations += stream.finish()
        self._check_that_cut_connections_fail_no_later_job(in_background)
        endings = [*findings.endings, *self._last_endings]
        findings.violations += jobs.wrong_rows(cluster.target, {each.job.number: each.rows_due for each in endings})
        findings.violations += [*self._client.unanswered_polls(), *findings.leaks()]
        cluster.require_idle()
        self._say("Waiting for the history to expire")
        may_stay = {each.run.id for each in endings if each.may_be_resumed} | {each.run_id for each in self._streams}
        may_stay |= {run.id for _, run in self._copies.ended if run.state is not RunState.FINISHED}
        resources.wait_until_the_history_empties(cluster, may_stay)
        findings.kept_for_resume = cluster.store.history.count(Among.ALL)
        resources.wait_until_databases_are_let_go(cluster)
        self._storm.note_term()

    def _check_that_cut_connections_fail_no_later_job(self, in_background: Spawn) -> None:
        """These jobs have no retry to spend on a connection that died before they began."""
        self._run_without_retries(in_background)
        outages.patiently(outages.cut_connections, self._cluster)
        self._run_without_retries(in_background)
        self._findings.violations += [
            f"with no retries, and idle connections cut: {each.violation}"
            for each in self._last_endings
            if each.violation
        ]

    def _run_without_retries(self, in_background: Spawn) -> None:
        first = self._load.begun + len(self._last_endings) + 1
        its = [Job(number, Kind.PLAIN) for number in range(first, first + 2 * _IN_FLIGHT)]
        load = Load(self._cluster, self._client, its, self._chance, job__retry__times=0)
        load.allow(len(its))
        wait([in_background(load.submit_in_turn) for _ in range(_IN_FLIGHT)])
        if self._crew.has_failed:
            raise Abandoned
        self._last_endings += load.endings

    def _lines(self) -> Iterator[str]:
        strikes = self._findings.strikes
        yield row("Beside the small jobs", "times", "in a fault", "p50, s", "p99, s", "max, s")
        yield from self._copies.lines(strikes)
        yield from (stream.line(strikes) for stream in self._streams)
        yield from self._workflows.lines(strikes)
        yield f"Changes to captured accounts: {listed(sum((each.writer.changes for each in self._streams), Counter()))}"
        yield f"Attempts that were made again: {listed(Counter(each.state for each in self._setbacks))}"
        if self._busy_percent is not None:
            yield f"The machine's processors in the calm third: {self._busy_percent:.0f}% busy"
