"""Large parallel copies, one at a time, and the check of the rows and the indexes that each left."""

import random
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, product

from qanat.model.records import Run, RunState
from tests.soak.client import Client
from tests.soak.cluster import Cluster
from tests.soak.findings import Strike
from tests.soak.mixed.outages import PATIENCE, patiently
from tests.soak.wording import ranked, row
from tests.support.api import job
from tests.support.databases import Database

ROWS = 100_000
PARALLELISM = 3
_COLUMNS = "id bigint NOT NULL, code varchar(20) NOT NULL, weight int, price decimal(12,2), note varchar(80)"
_VALUES = "id, concat('p-', id), nullif(id % 1000, 7), id * 0.01, concat('é ', repeat('x', 40), id)"
_NUMBERS = {
    "postgres": "generate_series(1, {rows}) AS id",
    "mysql": "(WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < {rows}) TABLE n) AS n",
}
_INDEXES = """
    SELECT concat(
        CASE WHEN NOT indisvalid THEN 'invalid' WHEN indisprimary THEN 'primary' WHEN indisunique THEN 'unique'
        ELSE 'plain' END, ' ', substring(pg_get_indexdef(indexrelid) FROM '\\(.*\\)'))
    FROM pg_index WHERE indrelid = 'parcels'::regclass
"""
_INDEXES_OF_THE_SOURCE = ["plain (weight)", "primary (id)", "unique (code)"]
_INDEXES_OF_A_READY_TARGET = ["plain (id)"]


@dataclass(frozen=True)
class Copy:
    number: int
    source: Database
    creates_its_table: bool

    def __str__(self) -> str:
        return f"soak copy {self.number} ({self.kind})"

    @property
    def kind(self) -> str:
        return f"{self.source.kind}, {'new' if self.creates_its_table else 'ready'} table"


def create_source(source: Database, rows: int = ROWS) -> None:
    source.execute(f"CREATE TABLE parcels ({_COLUMNS}, PRIMARY KEY (id), UNIQUE (code))")
    unbounded = f"SET cte_max_recursion_depth = {rows + 1};" if source.kind == "mysql" else ""
    source.execute(f"{unbounded} INSERT INTO parcels SELECT {_VALUES} FROM {_NUMBERS[source.kind].format(rows=rows)}")
    source.execute("CREATE INDEX parcels_by_weight ON parcels (weight)")


def faults_of(target: Database, *, is_new: bool, rows: int = ROWS) -> list[str]:
    is_right = f"id BETWEEN 1 AND {rows} AND (id, code, weight, price, note) IS NOT DISTINCT FROM ({_VALUES})"
    [(found, right)] = target.rows(f"SELECT count(*), count(DISTINCT id) FILTER (WHERE {is_right}) FROM parcels")
    indexes = sorted(index for (index,) in target.rows(_INDEXES))
    due = _INDEXES_OF_THE_SOURCE if is_new else _INDEXES_OF_A_READY_TARGET
    faults = []
    if not found == right == rows:
        faults.append(f"{found - right} rows doubled or damaged, and {rows - right} missing")
    if indexes != due:
        faults.append(f"the indexes {indexes}, not {due}")
    return faults


class Copies:
    """All go to a table of one name, made anew each time, so that nothing remembered of the last one may be used."""

    def __init__(self, cluster: Cluster, client: Client, sources: Sequence[Database], violations: list[str]) -> None:
        self.ended: list[tuple[Copy, Run]] = []
        self._cluster = cluster
        self._client = client
        self._sources = sources
        self._violations = violations
        self._is_wanted = threading.Event()
        for source in sources:
            create_source(source)

    def keep_copying(self, pause_seconds: float, chance: random.Random, is_time_up: threading.Event) -> None:
        kinds, numbers = list(product(self._sources, (True, False))), count(1)
        while True:
            for kind in chance.sample(kinds, len(kinds)):
                self._see_through(Copy(next(numbers), *kind))
                self._is_wanted.clear()
                if not is_time_up.is_set():
                    self._is_wanted.wait(pause_seconds)
                if is_time_up.is_set():
                    return

    def hurry(self) -> float:
        """Starts the next one now, and says how long the quickest has taken."""
        self._is_wanted.set()
        return min((run.ended_at - run.created_at for _, run in self.ended), default=0)

    def lines(self, strikes: Sequence[Strike]) -> Iterator[str]:
        for kind in sorted({copy.kind for copy, _ in self.ended}):
            runs = [run for copy, run in self.ended if copy.kind == kind]
            struck = sum(any(strike.meets(run.created_at, run.ended_at) for strike in strikes) for run in runs)
            yield row(f"copy: {kind}", len(runs), struck, *ranked(run.ended_at - run.created_at for run in runs))

    def _see_through(self, copy: Copy) -> None:
        source, target = copy.source, self._cluster.target
        # A ready table has no key, so that a doubled row stays doubled.
        ready = "" if copy.creates_its_table else f"CREATE TABLE parcels ({_COLUMNS}); CREATE INDEX ON parcels (id)"
        patiently(target.execute, f"SET lock_timeout = '30s'; DROP TABLE IF EXISTS parcels; {ready}")
        reading = source.options(plugin_name="Jdbc", table_path=source.table_path("parcels"), partition_num=12)
        writing = target.options(plugin_name="Jdbc", generate_sink_sql=True, database=target.name, table="parcels")
        its_file = job(reading, writing, job__name=str(copy), parallelism=PARALLELISM, **PATIENCE)
        run, info = self._client.wait_for_end(copy, self._client.submit(copy, its_file).ok()["jobId"])
        self.ended.append((copy, run))
        if run.state is RunState.FINISHED:
            faults = patiently(lambda: faults_of(target, is_new=copy.creates_its_table))
            if (committed := int(info["metrics"]["SinkCommittedCount"])) != ROWS:
                faults.append(f"a count of {committed} rows")
        else:
            faults = [f"the error: {run.error}"]
        if faults:
            self._cluster.keep_logs(run.id)
            self._violations.append(f"{copy}, run {run.id}, ended as {run.state} with {'; '.join(faults)}")
