"""Faults of the databases that jobs read and write, and how the soak's own statements outlast them."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

import pymysql

from tests.soak.client import HANG_SECONDS
from tests.soak.cluster import Cluster
from tests.soak.faults import Fault, Victim, crash
from tests.soak.resources import CONNECTION_ERRORS

T = TypeVar("T")

PATIENCE = {"job__retry__times": 60, "job__retry__interval__seconds": 2}
"""For a job's `env`. The default retries outlast only 9 seconds without a server."""
_END_POSTGRES_SESSIONS = """
    SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
    WHERE application_name LIKE 'qanat%' OR backend_type = 'walsender'
"""
_OTHER_MYSQL_SESSIONS = "SELECT id FROM information_schema.processlist WHERE user = %s AND id <> connection_id()"


def crash_mysql(cluster: Cluster, *_: object) -> None:
    crash(cluster.source.server)


def crash_postgres(cluster: Cluster, *_: object) -> None:
    """The server of every target and of PostgreSQL's sources. The store has another."""
    crash(cluster.target.server)


def cut_connections(cluster: Cluster, *_: object) -> None:
    cluster.target.execute(_END_POSTGRES_SESSIONS)
    with closing(cluster.source.connect()) as connection, connection.cursor() as cursor:
        cursor.execute(_OTHER_MYSQL_SESSIONS, [cluster.source.user])
        for (session,) in cursor.fetchall():
            with suppress(pymysql.OperationalError):  # It has just ended by itself.
                cursor.execute(f"KILL {session}")


FAULTS = [Fault(strike, Victim.NO_NODE) for strike in (crash_mysql, crash_postgres, cut_connections)]


def patiently(work: Callable[..., T], *arguments: object) -> T:
    """`work` must bear being repeated."""
    deadline = time.monotonic() + HANG_SECONDS
    while True:
        try:
            return work(*arguments)
        except CONNECTION_ERRORS:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
