"""Two `qanat server`s and any workers, their store, and the two databases that jobs copy between."""

import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import psutil
import yaml

from qanat.model.home import Home
from qanat.model.records import SERVERS
from qanat.store.database import StoreUnavailable
from qanat.store.history import Among
from qanat.store.opening import Store
from tests.soak import jobs
from tests.soak.members import Member
from tests.support.api import Api
from tests.support.cli import Qanat
from tests.support.databases import ServerDatabase, create_database
from tests.support.mysql_server import MySqlServer
from tests.support.postgres_server import PostgresServer
from tests.support.waiting import wait_until

T = TypeVar("T")

HISTORY_SECONDS = 30
"""An Idempotency-Key expires with its job, so this must outlast a freeze, which holds requests back."""


@dataclass(frozen=True)
class Shape:
    workers: int = 0
    """With none, the two servers run the tasks. Otherwise they are masters."""
    slots: int = 4
    """Of each node that runs tasks."""
    history_seconds: float = HISTORY_SECONDS
    min_free_mb: int = 256

    def __str__(self) -> str:
        return f"{f'2 masters and {self.workers} workers' if self.workers else '2 servers'} of {self.slots} slots"

    @property
    def all_slots(self) -> int:
        return (self.workers or 2) * self.slots

    def as_yaml(self) -> str:
        engine = {"history-job-expire-minutes": self.history_seconds / 60, "telemetry": {"metric": {"enabled": True}}}
        return yaml.safe_dump({"seatunnel": {"engine": engine, "qanat": {"min-free-memory-mb": self.min_free_mb}}})


class Cluster:
    def __init__(self, shape: Shape, folder: Path, cleanup: ExitStack) -> None:
        self.shape = shape
        self.folder = folder
        self.source = create_database(cleanup.enter_context(MySqlServer(tls=False)), "shop")
        self.target = create_database(cleanup.enter_context(PostgresServer(tls=False)), "warehouse")
        self.store_database: ServerDatabase = create_database(
            cleanup.enter_context(PostgresServer(durable=True, tls=False)), "store"
        )
        url = self.store_database.store_url
        self.store = cleanup.enter_context(closing(Store.of(Home(folder / "own", url))))
        config = folder / "seatunnel.yaml"
        config.write_text(shape.as_yaml())

        def member(name: str, *command: object) -> Member:
            (folder / name).mkdir()
            qanat = cleanup.enter_context(closing(Qanat(folder / name)))
            qanat.env["QANAT_STORE"] = url
            return Member(name, qanat, (*command, "--config", config))

        slots = ("--slots", shape.slots)
        role = ("--cluster",) if shape.workers else slots
        self.servers = [member(f"server-{letter}", "server", "--port", 0, *role) for letter in "ab"]
        self.workers = [member(f"worker-{number}", "worker", *slots) for number in range(1, shape.workers + 1)]
        self.members = [*self.servers, *self.workers]
        self.runners = self.workers or self.servers

    @classmethod
    @contextmanager
    def running(cls, shape: Shape, folder: Path) -> Iterator["Cluster"]:
        """Its workers wait for `start_workers`."""
        with ExitStack() as cleanup:
            cluster = cls(shape, folder, cleanup)
            for server in cluster.servers:
                server.start()
            jobs.create_source(cluster.source)
            jobs.create_target(cluster.target)
            cluster.wait_until_whole()
            yield cluster

    def start_workers(self) -> None:
        for worker in self.workers:
            if not worker.process:
                worker.start()

    def apis(self) -> list[Api]:
        return [api for server in self.servers if (api := server.api)]

    def wait_until_whole(self) -> tuple[Member, Member]:
        """The leader and the standby."""
        for server in self.servers:
            server.wait_until_listening()
        wait_until(self._has_just_its_members, "every node to be ready, and no dead one to be listed")
        roles = wait_until(self._roles, "both servers to be healthy, and one to lead")
        wait_until(self._have_workers_joined_dask, "every worker to connect to the leader's scheduler")
        return roles

    def require_alive(self) -> None:
        for member in self.members:
            assert not member.process or member.process.is_running(), f"{member.name} has ended by itself"

    def _has_just_its_members(self) -> bool:
        self.require_alive()
        reply = self.servers[0].api.get("/api/workers")
        ready = {member.process.pid: "ready" for member in self.members if member.process}
        return reply.status != 503 and {node["pid"]: node["state"] for node in reply.ok()["workers"]} == ready

    def _roles(self) -> tuple[Member, Member] | None:
        self.require_alive()
        healths = [server.api.health() for server in self.servers]
        if not all(health["healthy"] for health in healths) or sum(health["leader"] for health in healths) != 1:
            return None
        return tuple(self.servers[:: 1 if healths[0]["leader"] else -1])

    def _have_workers_joined_dask(self) -> bool:
        """One that has not still finds its orders in the store, so no job would show it."""
        port = urlsplit(self.ask_store(lambda store: store.leader.read().scheduler) or "").port

        def has_joined(pid: int) -> bool:
            links = psutil.Process(pid).net_connections("tcp")
            return any(link.status == psutil.CONN_ESTABLISHED and link.raddr.port == port for link in links)

        return all(has_joined(worker.process.pid) for worker in self.workers if worker.process)

    def require_idle(self) -> None:
        self.wait_until_whole()
        live = self.store.history.page(Among.LIVE, 10)
        assert not live, f"jobs that no client knows of have not ended: {[run.name for run in live]}"
        holds = self.store.queue.survey(SERVERS, time.time(), 0).holds
        assert not holds, f"slots are still held by {holds}"
        for api in self.apis():
            overview = api.get("/overview").ok()
            slots = {overview["unassignedSlot"], overview["totalSlot"]}
            assert slots == {str(self.shape.all_slots)}, f"/overview shows {overview}"

    def term(self) -> int:
        return self.ask_store(lambda store: store.leader.read().term)

    def given_up(self) -> Counter[str]:
        return Counter(name for server in self.servers for name in server.given_up())

    def alarms(self) -> list[str]:
        return [alarm for member in self.members for alarm in member.alarms()]

    def keep_logs(self, run_id: str) -> None:
        """Beside each home, where they do not expire."""
        for member in self.members:
            with suppress(FileNotFoundError):
                shutil.copy(Home(member.qanat.home).log_path(run_id), member.qanat.folder)

    def ask_store(self, question: Callable[[Store], T]) -> T:
        """Waits out a restart."""
        deadline = time.monotonic() + 120
        while True:
            try:
                return question(self.store)
            except StoreUnavailable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
