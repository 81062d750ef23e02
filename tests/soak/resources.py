"""What the nodes hold, sampled from outside."""

import threading
import time
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import dataclass

import psutil
import psycopg
import pymysql
import sqlalchemy as sa

from qanat.model.home import Home
from qanat.model.records import RunKind
from qanat.store.database import StoreUnavailable
from qanat.store.history import Among
from qanat.store.tables import metadata, runs
from tests.soak.cluster import HISTORY_SECONDS, Cluster
from tests.soak.levelling import Allowance
from tests.soak.steadiness import NODES_CONNECTIONS
from tests.support.waiting import wait_until

CONNECTION_ERRORS = (psycopg.OperationalError, pymysql.OperationalError, pymysql.InterfaceError, pymysql.InternalError)
_MEGABYTE = 1_000_000
_ALL_ROWS = "SELECT " + " + ".join(f"(SELECT count(*) FROM {name})" for name in metadata.tables)
_POSTGRES_SESSIONS = (
    "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND application_name LIKE 'qanat%'"
)
_MYSQL_SESSIONS = "SELECT count(*) FROM information_schema.processlist WHERE user = 'qanat' AND id <> connection_id()"


@dataclass(frozen=True)
class Scene:
    cluster: Cluster
    nodes: list[psutil.Process]
    children: list[psutil.Process]

    @classmethod
    def of(cls, cluster: Cluster) -> "Scene":
        nodes = [psutil.Process(process.pid) for member in cluster.members if (process := member.process)]
        return cls(cluster, nodes, [child for node in nodes for child in node.children(recursive=True)])


@dataclass(frozen=True)
class Gauge:
    name: str
    read: Callable[[Scene], float]
    allowance: Allowance


@dataclass(frozen=True)
class Sample:
    at: float
    values: dict[str, float]


def _total(processes: list[psutil.Process], read: Callable[[psutil.Process], float]) -> float:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):  # Either, for one that is just ending.
            total += read(process)
    return total


def _megabytes(process: psutil.Process) -> float:
    """Pages that forks share are counted once."""
    return process.memory_full_info().pss / _MEGABYTE


def _store_connections(cluster: Cluster) -> int:
    with cluster.store.database.reading() as connection:
        return connection.scalar(sa.text(NODES_CONNECTIONS))


def source_connections(cluster: Cluster) -> int:
    return cluster.source.value(_MYSQL_SESSIONS)


def target_connections(cluster: Cluster) -> int:
    return cluster.target.value(_POSTGRES_SESSIONS)


def wait_until_databases_are_let_go(cluster: Cluster) -> None:
    wait_until(lambda: not source_connections(cluster), "the connections to the source to close")
    wait_until(lambda: not target_connections(cluster), "the connections to the target to close")


def wait_until_the_history_empties(cluster: Cluster, may_stay: Set[str]) -> None:
    """Jobs that were stopped with rows moved stay so that they can be resumed, and workflows' runs stay for months."""
    history = cluster.store.history

    def has_emptied() -> bool:
        time.sleep(0.5)
        stored = {run.id for page in history.pages(Among.ALL, 500) for run in page}
        with cluster.store.database.reading() as connection:
            others = dict(connection.execute(sa.select(runs.c.id, runs.c.kind).where(runs.c.kind != RunKind.JOB)).all())
        return (
            history.count(Among.ALL) == len(stored)
            and stored <= may_stay
            and set(others.values()) <= {RunKind.WORKFLOW}
            and set(logged_runs(cluster)) <= stored | others.keys()
        )

    wait_until(has_emptied, "ended jobs, steps and their logs to expire", 4 * HISTORY_SECONDS)


def logged_runs(cluster: Cluster) -> list[str]:
    return [path.stem for member in cluster.members for path in Home(member.qanat.home).logs_path.glob("*")]


GAUGES = [
    Gauge("nodes: RSS, MB", lambda s: _total(s.nodes, lambda p: p.memory_info().rss / _MEGABYTE), Allowance(8)),
    Gauge("nodes: handles", lambda s: _total(s.nodes, psutil.Process.num_fds), Allowance(10)),
    Gauge("nodes: threads", lambda s: _total(s.nodes, psutil.Process.num_threads), Allowance(6)),
    Gauge("children: processes", lambda s: len(s.children), Allowance(3)),
    Gauge("children: PSS, MB", lambda s: _total(s.children, _megabytes), Allowance(0, 0.2)),
    Gauge("children: handles", lambda s: _total(s.children, psutil.Process.num_fds), Allowance(20)),
    Gauge("children: threads", lambda s: _total(s.children, psutil.Process.num_threads), Allowance(10, 0.2)),
    Gauge("connections: store", lambda s: _store_connections(s.cluster), Allowance(4)),
    Gauge("connections: source", lambda s: source_connections(s.cluster), Allowance(4)),
    Gauge("connections: target", lambda s: target_connections(s.cluster), Allowance(4)),
    # These two follow the rate of jobs. What never expires is caught at the end, when the history must empty.
    Gauge("store: rows", lambda s: s.cluster.store_database.value(_ALL_ROWS), Allowance(0, 0.5)),
    Gauge("log files", lambda s: len(logged_runs(s.cluster)), Allowance(0, 0.5)),
]


def keep_sampling(cluster: Cluster, samples: list[Sample], is_over: threading.Event, seconds: float = 1) -> None:
    while not is_over.wait(seconds):
        with suppress(psutil.NoSuchProcess, StoreUnavailable, *CONNECTION_ERRORS):  # A fault is under way.
            scene = Scene.of(cluster)
            samples.append(Sample(time.time(), {gauge.name: gauge.read(scene) for gauge in GAUGES}))
