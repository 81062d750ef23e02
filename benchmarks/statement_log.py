"""Counts what each node asks of the store, from PostgreSQL's log of statements.

`pg_stat_database` lags by up to ten seconds, and tells neither the nodes apart, nor reads from writes.
"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from tests.support.postgres_server import PostgresServer

WRITING_COMMITS = "writing commits"
TRANSACTIONS = "transactions"
"""A read outside BEGIN and COMMIT is one too."""
STATEMENTS = "statements"
"""With BEGIN and COMMIT, so each is a round trip."""

_SETTINGS = {"log_line_prefix": "%a|%v|%x|", "log_parameter_max_length": "0", "log_statement": "all"}
_LINE = re.compile(
    r"^qanat store (?P<node>\w+)\|(?P<transaction>[\d/]+)\|(?P<xid>\d+)\|"
    r"LOG:  (?:statement|execute [^:]+): (?P<sql>.*)",
    re.MULTILINE,
)
_RELOAD_SECONDS = 0.2


class StatementLog:
    def __init__(self, postgres: PostgresServer) -> None:
        self._postgres = postgres

    @contextmanager
    def switched_on(self) -> Iterator[None]:
        """Logging slows the store, so nothing is timed meanwhile."""
        self._configure([f"SET {name} = '{value}'" for name, value in _SETTINGS.items()])
        yield
        self._configure([f"RESET {name}" for name in _SETTINGS])

    def position(self) -> int:
        return self._postgres.log_file.stat().st_size

    def counts_since(self, position: int) -> dict[str, Counter[str]]:
        """By the node's id."""
        with self._postgres.log_file.open("rb") as log:
            log.seek(position)
            text = log.read().decode(errors="replace")
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        seen = set()
        for line in _LINE.finditer(text):
            count = counts[line["node"]]
            count[STATEMENTS] += 1
            count[TRANSACTIONS] += line["transaction"] not in seen
            # A transaction gets an xid when it first changes or locks a row.
            count[WRITING_COMMITS] += line["sql"] == "COMMIT" and line["xid"] != "0"
            seen.add(line["transaction"])
        return counts

    def _configure(self, changes: list[str]) -> None:
        with self._postgres.connect() as connection:
            for change in changes:
                connection.execute(f"ALTER SYSTEM {change}")
            connection.execute("SELECT pg_reload_conf()")
        time.sleep(_RELOAD_SECONDS)
