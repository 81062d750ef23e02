"""Checksums of files, for the cases that end in Parquet."""

from pathlib import Path

import duckdb

from benchmarks import orders
from benchmarks.measure import BenchmarkFailed
from benchmarks.orders import Fingerprint

OFFLINE = {"autoinstall_known_extensions": "false"}


class ExpectedRows:
    """The rows of a query, which a folder of Parquet files is to hold."""

    def __init__(self, query: str) -> None:
        # Widths are the writer's choice. The wide decimal lets no wrong digit round away.
        self._values = ", ".join(
            f"{name}::{'DECIMAL(38,18)' if kind.startswith('DECIMAL') else kind}"
            for name, kind, *_ in _rows(f"DESCRIBE {query}")
        )
        self.fingerprint = self._fingerprint(f"({query})")

    def found_in(self, folder: Path) -> Fingerprint:
        try:
            return self._fingerprint(f"read_parquet('{folder}/**/*.parquet')")
        except duckdb.Error as error:
            raise BenchmarkFailed(f"its files cannot be read: {error}") from None

    def _fingerprint(self, relation: str) -> Fingerprint:
        [(rows, checksum)] = _rows(f"SELECT count(*), coalesce(sum(hash({self._values})), 0) FROM {relation}")
        return Fingerprint(rows, checksum)


def read_csv(file: Path) -> str:
    return f"read_csv('{file}', header = true, auto_detect = false, columns = {orders.FIELDS})"


def _rows(query: str) -> list[tuple]:
    with duckdb.connect(config=OFFLINE) as connection:
        return connection.execute(f"SET TimeZone = 'UTC'; {query}").fetchall()
