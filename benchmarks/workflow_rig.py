"""Real servers on a fresh store. Workflows go in as a user's do, and their times are read from the store."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from benchmarks.graphs import Document
from benchmarks.measure import DEADLINE_SECONDS, BenchmarkFailed
from qanat.model.home import Home
from qanat.model.records import RunState
from qanat.store.opening import Store
from tests.support.api import Api
from tests.support.cli import Qanat
from tests.support.databases import create_database
from tests.support.postgres_server import PostgresServer
from tests.support.waiting import wait_until

SLOTS = 8
_POLL_SECONDS = 0.1
"""Seldom enough to leave the cores to the servers."""


class WorkflowRig:
    def __init__(self, qanat: Qanat, store: Store) -> None:
        self.qanat = qanat
        self.store = store
        self.servers: list[Api] = []
        """The first one leads."""

    @classmethod
    @contextmanager
    def set_up(cls, postgres: PostgresServer | None, servers: int) -> Iterator["WorkflowRig"]:
        """Without `postgres`, the store is SQLite."""
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="qanat-benchmark-")))
            qanat = cleanup.enter_context(closing(Qanat(folder)))
            url = create_database(postgres).store_url if postgres else None
            qanat.env |= {"QANAT_STORE": url} if url else {}
            rig = cls(qanat, cleanup.enter_context(closing(Store.of(Home(qanat.home, url)))))
            for _ in range(servers):
                rig.add_server()
            yield rig
            for server in rig.servers:
                server.check_log()

    def add_server(self) -> None:
        self.servers.append(Api.start(self.qanat, "--slots", SLOTS))
        wait_until(self.servers[0].leads, "the first server to lead")

    def command(self, *args: object) -> float:
        """The seconds that `qanat workflow ARGS` takes as a whole process."""
        started = time.perf_counter()
        if (result := self.qanat("workflow", *args, timeout=DEADLINE_SECONDS)).code:
            raise BenchmarkFailed(f"qanat workflow {args[0]} gave {result}")
        return time.perf_counter() - started

    def apply(self, documents: Sequence[Document]) -> None:
        folder = Path(tempfile.mkdtemp(dir=self.qanat.folder))
        for number, document in enumerate(documents):
            (folder / f"{number}.yaml").write_text(json.dumps(document))
        self.command("apply", folder)

    def post(self, path: str, body: Document) -> Any:
        if (reply := self.servers[0].post(path, body)).status != HTTPStatus.OK:
            raise BenchmarkFailed(f"{path} gave {reply.status}: {reply.text}")
        return reply.json

    def run(self, name: str, *, is_dry: bool = False) -> float:
        """The seconds from the request to the run's end."""
        asked_at = time.time()
        job_id = int(self.post(f"/api/workflows/{name}/runs", {"dry_run": is_dry})["id"])
        self.wait(lambda: self.store.runs.find_any(job_id).ended_at, f"{name} to end")
        run = self.store.runs.find_any(job_id)
        if run.state is not RunState.FINISHED:
            raise BenchmarkFailed(f"{name} ended as {run.state}: {run.error}")
        return run.ended_at - asked_at

    def row(self, query: sa.Select[Any]) -> tuple[Any, ...]:
        with self.store.database.reading() as connection:
            return tuple(connection.execute(query).one())

    def wait(self, condition: Callable[[], object], what: str, every_seconds: float = _POLL_SECONDS) -> None:
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not condition():
            if time.monotonic() > deadline or not any(server.process.is_running() for server in self.servers):
                raise BenchmarkFailed(f"gave up waiting for {what}")
            time.sleep(every_seconds)
