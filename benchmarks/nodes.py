"""Real nodes on a fresh store, each with its own home. Jobs go in over REST, and their ends are read from the store."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar

import psutil
import sqlalchemy as sa

from benchmarks.measure import BenchmarkFailed
from qanat.model.home import Home
from qanat.model.records import SERVERS, RunState, Worker
from qanat.store.opening import Store
from qanat.store.tables import runs
from tests.support.api import UNEXPECTED, Api, fake_job
from tests.support.cli import TRACEBACK, Qanat, Running
from tests.support.databases import create_database
from tests.support.postgres_server import PostgresServer

T = TypeVar("T")
Job = dict[str, Any]

SLOTS = 2
TINY_JOB = fake_job()
CLIENTS = 4
"""In a burst, so that one client's round trips do not set the pace."""
_POLL_SECONDS = 0.1
"""Seldom enough to leave the cores to the nodes. The times are the store's, so it blurs none."""
_ONE_JOB_POLL_SECONDS = 0.02
_PATIENCE_SECONDS = 300


class Nodes:
    def __init__(self, cleanup: ExitStack, postgres: PostgresServer | None) -> None:
        self._cleanup = cleanup
        self._folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="qanat-benchmark-")))
        self._store_url = create_database(postgres).store_url if postgres else None
        self._started: list[Running] = []
        # An embedded store is in the home of the first node.
        self.store = cleanup.enter_context(closing(Store.of(Home(self._qanat(0).home, self._store_url))))
        self.servers: list[Api] = []
        """The first one leads."""
        self.workers: list[Running] = []

    @classmethod
    @contextmanager
    def plain_server(cls, postgres: PostgresServer | None) -> Iterator["Nodes"]:
        """Without `postgres`, the store is SQLite."""
        with ExitStack() as cleanup:
            nodes = cls(cleanup, postgres)
            nodes._add_server("--slots", SLOTS)
            yield nodes
            nodes._check_logs()

    @classmethod
    @contextmanager
    def cluster(cls, postgres: PostgresServer, masters: int, workers: int) -> Iterator["Nodes"]:
        with ExitStack() as cleanup:
            nodes = cls(cleanup, postgres)
            nodes.workers = [nodes._start("worker", "--slots", SLOTS) for _ in range(workers)]
            for _ in range(masters):
                nodes.add_master()
            nodes.wait_for_dask()
            yield nodes
            nodes._check_logs()

    def add_master(self) -> None:
        self._add_server("--cluster")

    def wait_for_dask(self) -> None:
        """A worker that has not reached the scheduler gets its tasks too, but by polling, which is not to be timed."""

        def have_joined() -> bool:
            scheduler = self.store.leader.read().scheduler
            return bool(scheduler) and all(_is_connected(worker, scheduler) for worker in self.workers)

        self.wait(have_joined, "the workers to reach the leader's scheduler")

    def record_of(self, process: Running) -> Worker:
        return next(node for node in self.store.workers.serving(SERVERS) if node.pid == process.pid)

    def run_alone(self, job: Job) -> float:
        """The seconds from the request to the job's end."""
        asked_at = time.time()
        return self.finished_at([submit(self.servers[0], job)], _ONE_JOB_POLL_SECONDS) - asked_at

    def run_together(self, jobs: Sequence[Job], through: Api | None = None) -> float:
        """The seconds from the first request to the last job's end."""
        asked_at = time.time()
        with ThreadPoolExecutor(CLIENTS) as clients:
            job_ids = list(clients.map(lambda job: submit(through or self.servers[0], job), jobs))
        return self.finished_at(job_ids) - asked_at

    def finished_at(self, job_ids: Sequence[int], every_seconds: float = _POLL_SECONDS) -> float:
        """Waits for them all, and tells when the last one finished."""
        theirs = sa.select(runs.c.state, runs.c.error, runs.c.ended_at).where(runs.c.job_id.in_(job_ids))
        live = sa.select(runs.c.job_id).where(runs.c.ended_at.is_(None))
        awaited = set(job_ids)
        self.wait(lambda: awaited.isdisjoint(job_id for (job_id,) in self.rows(live)), "jobs to end", every_seconds)
        ended = self.rows(theirs)
        if len(ended) != len(job_ids):
            raise BenchmarkFailed(f"{len(job_ids)} jobs have {len(ended)} runs")
        for run in ended:
            if run.state != RunState.FINISHED:
                raise BenchmarkFailed(f"a job ended as {run.state}: {run.error}")
        return max(run.ended_at for run in ended)

    def rows(self, query: sa.Select[Any]) -> Sequence[sa.Row[Any]]:
        with self.store.database.reading() as connection:
            return connection.execute(query).all()

    def wait(self, condition: Callable[[], T], what: str, every_seconds: float = _POLL_SECONDS) -> T:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (result := condition()):
            for process in (*self.workers, *(server.process for server in self.servers)):
                if not process.is_running():
                    raise BenchmarkFailed(f"a node has ended:\n{process.err}")
            if time.monotonic() > deadline:
                raise BenchmarkFailed(f"gave up after {_PATIENCE_SECONDS} s of waiting for {what}")
            time.sleep(every_seconds)
        return result

    def _add_server(self, *args: object) -> None:
        self.servers.append(Api(self._start("server", "--port", 0, *args)))
        self.wait(self.servers[0].leads, "the first server to lead")

    def _start(self, *args: object) -> Running:
        qanat = self._cleanup.enter_context(closing(self._qanat(len(self._started))))
        self._started.append(qanat.start(*args))
        return self._started[-1]

    def _qanat(self, number: int) -> Qanat:
        qanat = Qanat(self._folder / f"node-{number}")
        qanat.folder.mkdir(exist_ok=True)
        qanat.env |= {"QANAT_STORE": self._store_url} if self._store_url else {}
        return qanat

    def _check_logs(self) -> None:
        for process in self._started:
            if TRACEBACK in (log := process.err) or UNEXPECTED.search(log):
                raise BenchmarkFailed(f"a node logged a fault:\n{log}")


def submit(server: Api, job: Job) -> int:
    if (reply := server.post("/submit-job", job)).status != HTTPStatus.OK:
        raise BenchmarkFailed(f"/submit-job gave {reply.status}: {reply.text}")
    return int(reply.json["jobId"])


def _is_connected(worker: Running, address: str) -> bool:
    port = int(address.rpartition(":")[2])
    return worker.is_running() and any(
        each.status == psutil.CONN_ESTABLISHED and each.raddr.port == port
        for each in psutil.Process(worker.pid).net_connections("tcp")
    )
