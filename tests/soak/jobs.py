"""The jobs of a soak, and the check of what they left in the target."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from tests.support.api import job
from tests.support.databases import Database

ROWS = 100
_GOOD_JOBS_FOR_EACH_ODD_ONE = 50


class Kind(StrEnum):
    PLAIN = "plain"
    PARALLEL = "parallel"
    """It goes through all three phases, in four tasks."""
    REPEATED = "repeated"
    """Submitted again after its reply, as if that had been lost."""
    FAILING = "failing"
    REFUSED = "refused"
    CANCELLED = "cancelled"
    PACED = "paced"
    """Only in a burst. It reads and writes no database."""

    @property
    def is_good(self) -> bool:
        return self in (Kind.PLAIN, Kind.PARALLEL, Kind.REPEATED)


@dataclass(frozen=True)
class Job:
    number: int
    kind: Kind

    def __str__(self) -> str:
        return f"soak job {self.number} ({self.kind})"

    def file(self, source: Database, target: Database, **env: Any) -> dict[str, Any]:
        table = "missing" if self.kind is Kind.FAILING else "orders"
        reading = source.options(plugin_name="Jdbc", query=f"SELECT {self.number} AS job, id, note FROM {table}")
        if self.kind is Kind.PARALLEL:
            reading |= {"parallelism": 2, "partition_column": "id", "partition_num": 2, "split.size": ROWS // 2}
        plugin = "Jbdc" if self.kind is Kind.REFUSED else "Jdbc"
        writing = target.options(plugin_name=plugin, generate_sink_sql=True, database=target.name, table="arrivals")
        return job(reading, writing, job__name=str(self), **env)


def mix(good_count: int, chance: random.Random) -> list[Job]:
    odd = [kind for kind in Kind if kind not in (Kind.PLAIN, Kind.PACED)] * (good_count // _GOOD_JOBS_FOR_EACH_ODD_ONE)
    kinds = odd + [Kind.PLAIN] * (good_count - sum(kind.is_good for kind in odd))
    chance.shuffle(kinds)
    return [Job(number, kind) for number, kind in enumerate(kinds, 1)]


def create_source(source: Database) -> None:
    source.execute("CREATE TABLE orders (id int PRIMARY KEY, note varchar(40))")
    source.insert("orders", [(number, f"order {number}") for number in range(1, ROWS + 1)])


def create_target(target: Database) -> None:
    """It has no key, so that a doubled row stays doubled."""
    target.execute("CREATE TABLE arrivals (job bigint, id int, note text)")


def wrong_rows(target: Database, expected: Mapping[int, range]) -> list[str]:
    """`expected` says how many rows each job may have left, by its number. Any other job must have left none."""
    is_right = f"id BETWEEN 1 AND {ROWS} AND note = 'order ' || id"
    query = f"SELECT job, count(*), count(DISTINCT id) FILTER (WHERE {is_right}) FROM arrivals GROUP BY job"
    found = dict.fromkeys(expected, (0, 0)) | {number: (rows, right) for number, rows, right in target.rows(query)}
    faults = []
    for number, (rows, right) in found.items():
        allowed = expected.get(number, exactly(0))
        if rows != right:
            faults.append(f"soak job {number} left {rows} rows, of which {rows - right} are doubled or damaged")
        elif rows not in allowed:
            faults.append(f"soak job {number} left {rows} rows, not {allowed[-1]}")
    return faults


def exactly(rows: int) -> range:
    return range(rows, rows + 1)
