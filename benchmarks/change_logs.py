"""A log of changes to `orders`, and the commands that read it: Qanat into PostgreSQL, and a bare reader."""

import json
import shlex
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks import orders
from tests.connectors.cdc.rig import source_options
from tests.support.databases import ServerDatabase

PUBLICATION = "changes"
_BARE_READER = """
import json, sys
from pymysqlreplication import BinLogStreamReader
from pymysqlreplication.row_event import DeleteRowsEvent, UpdateRowsEvent, WriteRowsEvent
account, file, offset, expected = json.loads(sys.argv[1])
kinds = [DeleteRowsEvent, UpdateRowsEvent, WriteRowsEvent]
stream = BinLogStreamReader(account, 99, log_file=file, log_pos=offset, resume_stream=True, only_events=kinds)
sys.exit(sum(len(event.rows) for event in stream) != expected)
"""


@dataclass(frozen=True)
class Workload:
    name: str
    inserts: int
    updates: int
    deletes: int
    rows_a_transaction: int

    @property
    def changes(self) -> int:
        return self.inserts + self.updates + self.deletes


class ChangeLog:
    def __init__(self, source: ServerDatabase, target: ServerDatabase, folder: Path) -> None:
        self.source, self.target, self._folder = source, target, folder
        self._is_postgres = source.kind == "postgres"
        self.bare_reader = "pg_recvlogical" if self._is_postgres else "mysql-replication"

    def write(self, workload: Workload) -> None:
        source = self.source
        orders.create_empty(source)
        if self._is_postgres:
            source.execute(
                f"ALTER TABLE orders REPLICA IDENTITY FULL; CREATE PUBLICATION {PUBLICATION} FOR TABLE orders"
            )
            source.rows("SELECT pg_create_logical_replication_slot('origin', 'pgoutput')")
        else:
            self._start = source.rows("SHOW BINARY LOG STATUS")[0][:2]
        with closing(source.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(
                "SET synchronous_commit = off" if self._is_postgres else f"SET cte_max_recursion_depth = {10**9}"
            )
            for statement in self._statements(workload):
                cursor.execute(statement)
        if self._is_postgres:
            source.execute("VACUUM orders")
            source.execute("CHECKPOINT")
            self._end = source.value("SELECT pg_current_wal_flush_lsn()::text")
        self._changes = workload.changes

    def _statements(self, workload: Workload) -> list[str]:
        """Updates and deletes come after all inserts, so that no batch can reduce any away."""
        values, step = (
            ", ".join(column.on(self.source).value for column in orders.COLUMNS),
            workload.rows_a_transaction,
        )
        insert = (
            f"INSERT INTO orders SELECT {values} FROM generate_series({{0}}, {{1}}::bigint) n"
            if self._is_postgres
            else "INSERT INTO orders WITH RECURSIVE numbers (n) AS "
            f"(SELECT CAST({{0}} AS SIGNED) UNION ALL SELECT n + 1 FROM numbers WHERE n < {{1}}) "
            f"SELECT {values} FROM numbers"
        )
        parts = (
            (insert, 0, workload.inserts),
            ("UPDATE orders SET amount = amount + 1 WHERE id BETWEEN {0} AND {1}", 0, workload.updates),
            ("DELETE FROM orders WHERE id BETWEEN {0} AND {1}", workload.inserts - workload.deletes, workload.inserts),
        )
        return [sql.format(at + 1, at + step) for sql, start, end in parts for at in range(start, end, step)]

    def rewind(self) -> None:
        orders.create_empty(self.target)
        self.target.execute("CHECKPOINT")
        if self._is_postgres:
            self._drop_slots("origin")
            self.source.rows("SELECT pg_copy_logical_replication_slot('origin', %s)", [self.source.name])

    def forget(self) -> None:
        if self._is_postgres:
            self._drop_slots("")
            self.source.execute(f"DROP PUBLICATION {PUBLICATION}")

    def _drop_slots(self, but: str) -> None:
        self.source.rows(
            "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name <> %s", [but]
        )

    def commands(self) -> dict[str, str]:
        return {self.bare_reader: self._bare_command(), "qanat": self._qanat_command()}

    def _bare_command(self) -> str:
        source, server = self.source, self.source.server
        account = {"host": server.host, "port": server.port, "user": source.user, "password": source.password}
        if not self._is_postgres:
            return shlex.join([sys.executable, "-c", _BARE_READER, json.dumps([account, *self._start, self._changes])])
        connection = " ".join(f"{name}={value}" for name, value in (account | {"dbname": source.name}).items())
        file = self._folder / "changes"
        file.unlink(missing_ok=True)
        flags = [
            f"--dbname={connection}",
            f"--slot={source.name}",
            "--start",
            f"--endpos={self._end}",
            f"--file={file}",
        ]
        flags += ["--option=proto_version=1", f"--option=publication_names={PUBLICATION}"]
        return shlex.join([str(server.program("pg_recvlogical")), *flags])

    def _qanat_command(self) -> str:
        if self._is_postgres:
            start = {"startup.mode": "earliest", "debezium": {"publication.name": PUBLICATION}}
        else:
            start = {
                "startup.mode": "specific",
                "startup.specific-offset.file": self._start[0],
                "startup.specific-offset.pos": self._start[1],
            }
        return shlex.join(self.qanat_run(source_options(self.source, "orders", stop__mode="latest") | start))

    def qanat_run(self, source: dict[str, object]) -> list[str]:
        sink = self.target.options(plugin_name="Jdbc", generate_sink_sql=True)
        job = self._folder / "job.json"
        job.write_text(json.dumps({"env": {"job.mode": "STREAMING"}, "source": [source], "sink": [sink]}))
        return ["env", f"QANAT_HOME={self._folder / 'home'}", sys.executable, "-m", "qanat", "run", str(job)]
