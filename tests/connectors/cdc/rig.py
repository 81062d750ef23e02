"""A capture job between two test databases, run as a user runs it."""

import json
import signal
from contextlib import closing
from decimal import Decimal

import psycopg
import pymysql

from tests.support.waiting import wait_until

JOB_ID = 7
STREAMING = {"job.mode": "STREAMING", "checkpoint.interval": 100}


def source_options(database, *tables, **more):
    """In `more`, `a__b` stands for `a.b`, and `a___b` for `a-b`."""
    options = {"url": database.url, "username": database.user, "password": database.password}
    if database.kind == "postgres":
        options |= {"plugin_name": "Postgres-CDC", "slot.name": database.name}
    else:
        options |= {"plugin_name": "MySQL-CDC"}
    if tables:
        options["table-names"] = [database.table_path(table) for table in tables]
    return options | {name.replace("___", "-").replace("__", "."): value for name, value in more.items()}


def create(database, table, columns):
    database.execute(f"CREATE TABLE {table} ({columns})")
    if database.kind == "postgres":
        database.execute(f"ALTER TABLE {table} REPLICA IDENTITY FULL")


def contents(database, table):
    """Its rows by their columns' names, in no order. None while it does not exist."""
    with closing(database.connect()) as connection:
        cursor = connection.cursor()
        try:
            cursor.execute(f"SELECT * FROM {table}")
        except (psycopg.errors.UndefinedTable, pymysql.ProgrammingError):
            return None
        names = [column[0] for column in cursor.description]
        rows = [sorted(zip(names, map(_plain, row), strict=True)) for row in cursor.fetchall()]
    return sorted(names), sorted(rows, key=repr)


def _plain(value):
    return value.normalize() if isinstance(value, Decimal) else value


def purge_the_log(database):
    def is_purged():
        database.execute("FLUSH BINARY LOGS")
        database.execute(f"PURGE BINARY LOGS TO '{database.rows('SHOW BINARY LOGS')[-1][0]}'")
        return newest not in [name for name, *_ in database.rows("SHOW BINARY LOGS")]

    newest = database.rows("SHOW BINARY LOGS")[-1][0]
    wait_until(is_purged, "the server to let go of the log")


class Capture:
    def __init__(self, qanat, source, target):
        self.qanat, self.source, self.target = qanat, source, target
        self.running = None
        self._has_started = False

    def create(self, table="t", columns="id int PRIMARY KEY, name varchar(20)", rows=()):
        create(self.source, table, columns)
        self.source.insert(table, rows)

    def write_job(self, *tables, sink=None, env=None, transforms=(), **source):
        sink = sink or {}
        if "plugin_name" not in sink:
            sink = self.target.options(plugin_name="Jdbc", generate_sink_sql=True, **sink)
        tables = tables or (() if "table___pattern" in source else ("t",))
        self.job = self.qanat.job(source_options(self.source, *tables, **source), sink, STREAMING | (env or {}))
        if transforms:
            self.job.write_text(json.dumps(json.loads(self.job.read_text()) | {"transform": list(transforms)}))
        return self.job

    def start(self, *flags):
        which, self._has_started = "--resume" if self._has_started else "--job-id", True
        self.running = self.qanat.start("run", self.job, which, JOB_ID, *flags)
        return self.running

    def follow(self, *tables, **options):
        """Starts a job, and waits until it has copied what there is and reads the log."""
        self.write_job(*tables, **options)
        self.start()
        self.wait(lambda: "following the log" in self.log, "the log to be followed")

    @property
    def log(self):
        return "".join(path.read_text() for path in self.qanat.home.glob("logs/*"))

    def wait(self, condition, what):
        def holds():
            assert self.running.is_running(), self.running.wait()
            return condition()

        return wait_until(holds, what)

    def catch_up(self, *tables):
        for table in tables or ("t",):
            expected = contents(self.source, table)
            try:
                self.wait(lambda: contents(self.target, table) == expected, f"{table} to be equal")  # noqa: B023
            except AssertionError:
                print(self.log)
                assert not self.running.is_running() or contents(self.target, table) == expected
                raise

    def stop(self):
        self.running.send_signal(signal.SIGTERM)
        result = self.running.wait()
        assert "CANCELED" in result.out, result
        return result

    def failure(self):
        result = self.running.wait()
        assert result.code == 1, result
        return result.err

    def status(self):
        return json.loads(self.qanat("status", JOB_ID, "--json").out)
