"""Copies that are held to a rate, so that slots decide how long a batch of them takes, and the cores do not."""

from benchmarks.measure import BenchmarkFailed
from benchmarks.nodes import SLOTS, Job, Nodes
from tests.support.api import job
from tests.support.databases import Database

ROWS_A_SECOND = 500
_UNLIMITED = 10**9


class LimitedCopies:
    def __init__(self, shop: Database, count: int, seconds_each: int) -> None:
        self.rows_each = seconds_each * ROWS_A_SECOND
        self._shop = shop
        self._seconds_each = seconds_each
        self._targets = [f"copy_{number}" for number in range(count)]
        shop.execute("CREATE TABLE orders (id int PRIMARY KEY, note text)")
        shop.execute("INSERT INTO orders SELECT n, md5(n::text) FROM generate_series(1, %s) n", [self.rows_each])
        # No key, so that a row which arrives twice stays to be found.
        shop.execute(";".join(f"CREATE TABLE {target} (id int, note text)" for target in self._targets))

    def warm_up(self, nodes: Nodes) -> None:
        self._run(nodes, _UNLIMITED)

    def run(self, nodes: Nodes) -> float:
        """The seconds from the first request to the last copy's end."""
        seconds = self._run(nodes, ROWS_A_SECOND)
        if seconds < self.least_seconds(nodes):
            raise BenchmarkFailed(f"the copies took {seconds:.1f} s, which their rate and the slots do not allow")
        return seconds

    def least_seconds(self, nodes: Nodes) -> float:
        return len(self._targets) * self._seconds_each / (len(nodes.workers) * SLOTS)

    def _run(self, nodes: Nodes, rows_a_second: int) -> float:
        self._shop.execute(f"TRUNCATE {', '.join(self._targets)}")
        seconds = nodes.run_together([self._copy(target, rows_a_second) for target in self._targets])
        expected = self._shop.rows("SELECT * FROM orders ORDER BY id")
        for target in self._targets:
            if (found := self._shop.rows(f"SELECT * FROM {target} ORDER BY id")) != expected:
                raise BenchmarkFailed(f"the {len(found):,} rows of {target} are not the source's {len(expected):,}")
        return seconds

    def _copy(self, target: str, rows_a_second: int) -> Job:
        shop = self._shop
        source = shop.options(plugin_name="Jdbc", table_path=shop.table_path("orders"))
        sink = shop.options(plugin_name="Jdbc", generate_sink_sql=True, database=shop.name, table=target)
        return job(source, sink, parallelism=1, read_limit__rows_per_second=rows_a_second)
