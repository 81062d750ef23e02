"""Lanes of many small jobs: through a real server, and in a bare loop. Their figures are for one job."""

import http.client
import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg

from benchmarks import orders
from benchmarks.commands import command, jdbc_sink, jdbc_source
from benchmarks.measure import MEGABYTE, BenchmarkFailed, Sampler, Usage
from benchmarks.orders import Fingerprint
from benchmarks.race.cases import SMALL_ROWS
from benchmarks.race.lanes import Lane
from benchmarks.race.results import BARE_LOOP, QANAT
from benchmarks.race.targets import compare
from benchmarks.race.venue import Venue
from qanat.model.home import Home
from qanat.model.records import RunState
from qanat.store.tables import runs
from tests.support.api import Api
from tests.support.cli import Qanat
from tests.support.databases import ServerDatabase, create_database
from tests.support.waiting import wait_until

IN_FLIGHT = 4
_WARM_UP = [f"warm_up_{number}" for number in range(2 * IN_FLIGHT)]
_TIMED = [f"orders_{number}" for number in range(100)]
_POLL_SECONDS = 0.001
_BARE_LOOP_PROGRAM = Path(__file__).with_name("programs") / "bare_loop.py"


@dataclass(frozen=True)
class Work:
    """Each job copies the source into an empty table of its own."""

    source: ServerDatabase
    expected: Fingerprint
    target: ServerDatabase

    def prepare(self) -> None:
        tables = [*_WARM_UP, *_TIMED]
        creations = "; ".join(orders.definition(self.target, table=table) for table in tables)
        self.target.execute(f"DROP TABLE IF EXISTS {', '.join(tables)}; {creations}")
        self.target.execute("CHECKPOINT")

    def check(self) -> None:
        for table in _TIMED:
            compare(orders.fingerprint(self.target, table=table), self.expected)

    def job(self, table: str) -> str:
        return json.dumps({"env": {}, "source": [jdbc_source(self.source)], "sink": [jdbc_sink(self.target, table)]})


@dataclass(frozen=True)
class BareLoopLane:
    work: Work

    def run(self, cap_seconds: float) -> tuple[Usage, None]:
        self.work.prepare()
        program = [sys.executable, _BARE_LOOP_PROGRAM]
        done = subprocess.run(program, input=self._plan(), capture_output=True, text=True, check=False)
        if done.returncode:
            raise BenchmarkFailed(done.stderr)
        self.work.check()
        return _for_one_job(*json.loads(done.stdout)), None

    def hand_over(self) -> str:
        return f"# See {_BARE_LOOP_PROGRAM}"

    def _plan(self) -> str:
        def login(database: ServerDatabase) -> dict[str, object]:
            server = database.server
            return {"host": server.host, "port": server.port, "user": database.user, "password": database.password}

        source, target = self.work.source, self.work.target
        ends = {"source": login(source) | {"database": source.name}, "target": login(target) | {"dbname": target.name}}
        return json.dumps(ends | {"warm_up": _WARM_UP, "timed": _TIMED})


@dataclass(frozen=True)
class ServerLane:
    """The next job is submitted as soon as fewer than `in_flight` are left.

    The server has no route that waits for an end, and asking it often would slow it. So the store is watched instead.
    """

    work: Work
    server: Api
    store: sqlite3.Connection | psycopg.Connection
    """Straight through the driver, so that a look costs next to nothing."""
    in_flight: int

    def run(self, cap_seconds: float) -> tuple[Usage, None]:
        self.work.prepare()
        deadline = time.monotonic() + cap_seconds
        self._run_jobs(_WARM_UP, deadline)
        sampler = Sampler(self.server.process.pid)
        cpu_before = self._cpu_seconds()
        sampler.start()
        try:
            seconds = self._run_jobs(_TIMED, deadline)
        finally:
            sampler.finish()
        cpu_seconds = self._cpu_seconds() - cpu_before
        self.work.check()
        return _for_one_job(seconds, cpu_seconds, sampler.peak_rss_bytes, sampler.pss_at_peak_bytes), None

    def hand_over(self) -> str:
        self.work.prepare()
        submit = ["curl", "--data-binary", self.work.job(_TIMED[0]), f"{self.server.url}/submit-job"]
        return f"{command(submit)}\n# The server's process is {self.server.process.pid}. Tables go up to {_TIMED[-1]}."

    def _run_jobs(self, tables: Sequence[str], deadline: float) -> float:
        jobs = [self.work.job(table) for table in tables]
        live: set[int] = set()

        def wait_for_fewer_than(count: int) -> None:
            while len(live) >= count:
                if time.monotonic() > deadline:
                    raise BenchmarkFailed("its jobs did not end within the time cap")
                time.sleep(_POLL_SECONDS)
                live.difference_update(self._finished_among(live))

        address = urlsplit(self.server.url)
        with closing(http.client.HTTPConnection(address.hostname, address.port)) as client:
            started = time.perf_counter()
            for job in jobs:
                wait_for_fewer_than(self.in_flight)
                live.add(_submit(client, job))
            wait_for_fewer_than(1)
            return time.perf_counter() - started

    def _finished_among(self, job_ids: set[int]) -> list[int]:
        ended = f"SELECT job_id, state, error FROM {runs.name} WHERE ended_at IS NOT NULL"
        rows = self.store.execute(f"{ended} AND job_id IN ({', '.join(map(str, job_ids))})").fetchall()
        for _, state, error in rows:
            if state != RunState.FINISHED:
                raise BenchmarkFailed(f"a job ended as {state}: {error}")
        return [job_id for job_id, *_ in rows]

    def _cpu_seconds(self) -> float:
        """Of the server's processes, and of those that they have waited for."""
        seconds = 0.0
        for process in self.server.process.processes():
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                seconds += times.user + times.system + times.children_user + times.children_system
        return seconds


def small_job_lanes(entrants: list[str], venue: Venue, cleanup: ExitStack) -> Iterator[tuple[str, Lane]]:
    """The bare loop always runs, since the other figures mean little without it."""
    postgres = venue.server("postgres")
    work = Work(*venue.source("mysql", SMALL_ROWS), create_database(postgres))
    yield BARE_LOOP, BareLoopLane(work)
    if QANAT not in entrants:
        return
    for kind, url in (("SQLite", None), ("PostgreSQL", create_database(postgres).store_url)):
        qanat = cleanup.enter_context(closing(Qanat(Path(tempfile.mkdtemp(dir=venue.folder)))))
        qanat.env |= {"QANAT_STORE": url} if url else {}
        server = Api.start(qanat)
        wait_until(server.leads, "the server to lead")
        store = psycopg.connect(url, autocommit=True) if url else sqlite3.connect(Home(qanat.home).store_path)
        cleanup.callback(store.close)
        yield f"{QANAT}, {kind}, one at a time", ServerLane(work, server, store, 1)
        yield f"{QANAT}, {kind}, {IN_FLIGHT} in flight", ServerLane(work, server, store, IN_FLIGHT)


def _submit(client: http.client.HTTPConnection, job: str) -> int:
    client.request("POST", "/submit-job", job.encode())
    reply = client.getresponse()
    text = reply.read().decode()
    if reply.status != HTTPStatus.OK:
        raise BenchmarkFailed(f"/submit-job gave {reply.status}: {text}")
    return int(json.loads(text)["jobId"])


def _for_one_job(seconds: float, cpu_seconds: float, rss_bytes: int, pss_bytes: int) -> Usage:
    return Usage(seconds / len(_TIMED), cpu_seconds / len(_TIMED), rss_bytes / MEGABYTE, pss_bytes / MEGABYTE)
