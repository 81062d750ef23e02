"""Jobs through one shared server, where a run costs a few hundredths of a second."""

import secrets
from collections import Counter

from tests.support.api import job
from tests.support.waiting import wait_until


class Jobs:
    """All of one test's jobs have one name."""

    def __init__(self, api):
        self.api = api
        self.name = f"sync-{secrets.token_hex(4)}"

    def start(self, source, sink, transform=(), resume=None, **env):
        body = job(source, sink, **{"job__name": self.name, "job__retry__times": 0, **env}) | {
            "transform": list(transform)
        }
        return self.api.submit(body, **({"jobId": resume, "isStartWithSavePoint": "true"} if resume else {}))

    def report(self, job_id):
        return self.api.get(f"/api/jobs/{job_id}").ok()

    def ended(self, job_id):
        return wait_until(lambda: (report := self.report(job_id))["ended_at"] and report, "the job to end")

    def run(self, *blocks, **env):
        report = self.ended(self.start(*blocks, **env))
        assert report["state"] == "FINISHED", report["error"]
        return report

    def fail(self, *blocks, **env):
        report = self.ended(self.start(*blocks, **env))
        assert report["state"] == "FAILED", report
        return report

    def log(self, report):
        return self.api.get(f"/api/jobs/{report['id']}/log").text

    def cursors(self):
        """By the last part of each table's path."""
        entries = self.api.get("/api/cursors", name=self.name).ok()["cursors"]
        return {entry["table"].rpartition(".")[2]: entry["value"] for entry in entries}


def every_table(database, **options):
    pattern = ".*" if database.kind == "sqlite" else database.table_path("\\.*")
    return database.options(plugin_name="Jdbc", table_path=pattern, use_regex=True) | options


def by_cursor(database, column="at", **options):
    return every_table(database, **{"incremental.column": column}) | options


def into(database, **options):
    return database.options(plugin_name="Jdbc", generate_sink_sql=True) | options


def rows_of(database, table, columns="id, note"):
    return Counter(database.rows(f"SELECT {columns} FROM {table}"))


def assert_equal(source, target, *tables):
    for table in tables:
        assert rows_of(target, table) == rows_of(source, table), table
