"""A capture job that must keep up for the whole soak, end equal to its source, and stop cleanly."""

import random
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import psycopg

from qanat.model.records import RunState
from tests.connectors.cdc.rig import source_options
from tests.soak.client import HANG_SECONDS, Client
from tests.soak.findings import Strike
from tests.soak.mixed.outages import PATIENCE, patiently
from tests.soak.mixed.writer import TABLES, Writer
from tests.soak.wording import ranked, row
from tests.support.api import ENDED, job
from tests.support.databases import Database, Row

_LOOK_SECONDS = 2


def difference(source: Iterable[Row], target: Iterable[Row]) -> str | None:
    due, found = Counter(source), Counter(target)
    sides = {"lacks": due - found, "has too many:": found - due}
    told = [f"{verb} {rows.total()} rows, such as {next(iter(rows))}" for verb, rows in sides.items() if rows]
    return ", and ".join(told) or None


class Stream:
    """A check that fails raises AssertionError."""

    def __init__(self, client: Client, source: Database, target: Database, chance: random.Random) -> None:
        self.writer = Writer(source, chance)
        self.run_id = ""
        self._client = client
        self._source = source
        self._target = target
        self._job_id = ""
        self._lags: list[tuple[float, float]] = []
        """When it was looked at, and the age of the newest entry that the target then had."""

    def __str__(self) -> str:
        return f"soak stream from {self._source.kind}"

    def follow(self, is_time_up: threading.Event) -> None:
        table = f"public.{self._source.kind}_${{table_name}}"
        writing = self._target.options(plugin_name="Jdbc", generate_sink_sql=True, table=table)
        env = {"job__name": str(self), "job__mode": "STREAMING", "parallelism": 2, **PATIENCE}
        self._job_id = self._client.submit(self, job(source_options(self._source, *TABLES), writing, **env)).ok()[
            "jobId"
        ]
        began_at = time.time()
        while not is_time_up.wait(_LOOK_SECONDS):
            self._require_live()
            newest = patiently(self._newest_entry)
            lag = time.time() - (newest or began_at)
            assert lag < HANG_SECONDS, f"{self} is {lag:.0f} s behind: {self._client.explain_hang(int(self._job_id))}"
            if newest:
                self._lags.append((time.time(), lag))

    def finish(self) -> Iterator[str]:
        """Its violations. The writer must have ended."""
        deadline = time.monotonic() + HANG_SECONDS
        while any(self._differences()) and time.monotonic() < deadline:
            self._require_live()
            time.sleep(1)
        self._client.ask("POST", "/stop-job", {"jobId": self._job_id, "isStopWithSavePoint": True}).ok()
        run, _ = self._client.wait_for_end(self, self._job_id)
        self.run_id = run.id
        if run.state is not RunState.SAVEPOINT_DONE or run.is_unsettled:
            yield f"{self} stopped as {run.state}{', unsettled' * run.is_unsettled}: {run.error}"
        yield from self._differences()
        if len(+self.writer.changes) < 3:
            yield f"{self} proves little, since its writer made only {self.writer.changes}"

    def line(self, strikes: Sequence[Strike]) -> str:
        struck = sum(any(strike.meets(at - lag, at) for strike in strikes) for at, lag in self._lags)
        return row(f"lag: {self._source.kind} stream", len(self._lags), struck, *ranked(lag for _, lag in self._lags))

    def _require_live(self) -> None:
        info = self._client.info(self, self._job_id)
        assert info["jobStatus"] not in ENDED, f"{self} ended as {info['jobStatus']}: {info.get('errorMsg')}"

    def _newest_entry(self) -> float | None:
        with suppress(psycopg.errors.UndefinedTable):
            return self._target.value(f"SELECT max(written_ms) / 1000::float8 FROM {self._source.kind}_entries")
        return None

    def _differences(self) -> Iterator[str]:
        for table in TABLES:
            mirror = f"{self._source.kind}_{table}"
            due, found = self._source.rows(f"SELECT * FROM {table}"), self._target.rows(f"SELECT * FROM {mirror}")
            if told := difference(due, found):
                yield f"{mirror}, the target of the {self}, {told}"
