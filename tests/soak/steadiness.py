"""What must hold throughout any soak: few connections to the store, and no node or lead lost without a fault."""

import math
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import psutil
import sqlalchemy as sa

from qanat.store.database import StoreUnavailable
from tests.soak.cluster import Cluster

CONNECTION_LIMIT = 50
_SAMPLE_SECONDS = 0.2
NODES_CONNECTIONS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE application_name LIKE 'qanat%' AND application_name <> current_setting('application_name')
"""
"""To be asked through the soak's own connections, which it leaves out."""
_RUNNING_TASKS = "SELECT count(*) FROM attempts WHERE ended_at IS NULL AND state = 'RUNNING'"
_OLDEST_HEARTBEAT = "SELECT coalesce(extract(epoch FROM clock_timestamp()) - min(heard_at), 0) FROM workers"
_SAMPLE = sa.text(f"SELECT ({NODES_CONNECTIONS}), ({_RUNNING_TASKS}), ({_OLDEST_HEARTBEAT})")


@dataclass
class Steadiness:
    most_connections: int = 0
    most_tasks: int = 0
    longest_silence: float = 0
    least_free_mb: float = math.inf
    given_up: Counter[str] = field(default_factory=Counter)
    struck: Counter[str] = field(default_factory=Counter)
    """Both by the node's name. Each kill or freeze is a reason to give it up once."""
    unprompted_terms: int = 0

    def keep_sampling(self, cluster: Cluster, is_over: threading.Event) -> None:
        while not is_over.wait(_SAMPLE_SECONDS):
            with suppress(StoreUnavailable), cluster.store.database.reading() as connection:
                connections, tasks, silence = connection.execute(_SAMPLE).one()
                self.most_connections = max(self.most_connections, connections)
                self.most_tasks = max(self.most_tasks, tasks)
                self.longest_silence = max(self.longest_silence, silence)
            self.least_free_mb = min(self.least_free_mb, psutil.virtual_memory().available / 2**20)

    def violations(self) -> Iterator[str]:
        if self.most_connections >= CONNECTION_LIMIT:
            yield f"the store had {self.most_connections} connections, and must have fewer than {CONNECTION_LIMIT}"
        if not self.most_connections:
            yield "no connection to the store was ever counted"
        for name, times in (self.given_up - self.struck).items():
            yield f"{name} was given up without a fault ({times} times)"
        if self.unprompted_terms:
            yield f"the lead changed hands without a fault ({self.unprompted_terms} times)"

    def lines(self) -> Iterator[str]:
        yield f"Most connections to the store: {self.most_connections}"
        yield f"Most tasks running at once: {self.most_tasks}"
        yield f"Least free memory: {self.least_free_mb:,.0f} MiB"
        yield f"Longest silence of a node: {self.longest_silence:.1f} s"
        yield f"Nodes given up: {self.given_up.total()}, of which {(self.given_up - self.struck).total()} wrongly"
        yield f"Changes of the lead without a fault: {self.unprompted_terms}"
