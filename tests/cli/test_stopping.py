"""Ctrl-C, SIGTERM and kill -9: no traceback, nothing left running, and a job that can be resumed."""

import json
import signal
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.cli.helpers import (
    QUIET,
    STREAMING,
    assert_leaves_no_process,
    fake,
    ids,
    into,
    one_to,
    out_of,
    start_stream,
    status,
    wait_for_status,
)
from tests.support.waiting import wait_until


def stop(running, number):
    if number == signal.SIGINT:
        running.interrupt()
    else:
        running.send_signal(number)
    result = running.wait()
    assert_leaves_no_process(running)
    return result


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_under_a_rate_limit_counts_exactly_and_can_be_resumed(qanat, sqlite, number):
    slow = qanat.job(fake(5000), into(sqlite), {"read_limit.rows_per_second": 20, "checkpoint.interval": 200})
    running = qanat.start("run", slow, "--job-id", 7)
    wait_for_status(qanat, running, lambda found: found["rows"], "a checkpoint")

    result = stop(running, number)

    assert result.code == 128 + number
    assert "--resume 7" in result.err
    found = status(qanat)
    assert (found["state"], found["unsettled"]) == ("CANCELED", False)
    assert ids(sqlite) == one_to(found["rows"])
    assert qanat("run", qanat.job(fake(5000), into(sqlite)), "--resume", 7).code == 0
    assert ids(sqlite) == one_to(5000)


@pytest.mark.cold_start
@pytest.mark.parametrize("moment", ["loading", "forking", "opening the store"])
def test_ctrl_c_during_start_up_leaves_nothing_running(qanat, moment):
    running = qanat.start("run", qanat.job(fake(3), QUIET, STREAMING), "--job-id", 7)
    has_come = {
        "loading": lambda: "pydantic" in Path(f"/proc/{running.pid}/maps").read_text(),
        "forking": psutil.Process(running.pid).children,
        "opening the store": qanat.home.exists,
    }[moment]
    wait_until(has_come, moment)

    result = stop(running, signal.SIGINT)

    assert result.code in (-signal.SIGINT, 128 + signal.SIGINT)
    assert [job["state"] for job in json.loads(qanat("jobs", "--json").out)] in ([], ["CANCELED"])


def blocked_queries(database):
    if database.kind == "postgres":
        return database.rows("SELECT pid FROM pg_locks WHERE NOT granted")
    return database.rows("SELECT id FROM information_schema.processlist WHERE state LIKE '%lock'")


@pytest.mark.parametrize(
    ("kind", "side", "lock", "query"),
    [
        ("postgres", "source", "SELECT pg_advisory_lock(1)", "SELECT id FROM t, pg_advisory_lock(1)"),
        ("mariadb", "source", "LOCK TABLES t WRITE", "SELECT id FROM t"),
        ("postgres", "sink", "BEGIN; LOCK TABLE t IN SHARE MODE", None),
    ],
)
def test_a_stop_ends_a_blocked_query_on_its_server(qanat, new_database, sqlite, kind, side, lock, query):
    database = new_database(kind)
    database.execute("CREATE TABLE t (id bigint); INSERT INTO t VALUES (1)")
    blocks = (out_of(database, query), into(sqlite, "t")) if side == "source" else (fake(2, 2), into(database, "t"))
    job = qanat.job(*blocks)
    with closing(database.connect()) as holder:
        holder.cursor().execute(lock)
        running = qanat.start("run", job, "--job-id", 7)
        wait_until(lambda: blocked_queries(database), "the query to block")

        result = stop(running, signal.SIGTERM)

        assert result.code == 128 + signal.SIGTERM
        assert "unsettled" not in result.out
        wait_until(lambda: not blocked_queries(database), "the query to end")

    assert qanat("run", job, "--resume", 7).code == 0
    target, rows = (sqlite, 1) if side == "source" else (database, 3)
    assert ids(target, "t") == one_to(rows)


def test_after_kill_9_no_process_remains_and_the_job_shows_as_failed(qanat):
    _, running = start_stream(qanat, parallelism=2)
    running.processes()[0].children()[0].children()[0].suspend()  # Even one that cannot notice.

    stop(running, signal.SIGKILL)

    assert [job["state"] for job in json.loads(qanat("jobs", "--json").out)] == ["FAILED"]
    shown = qanat("status", 7).out
    assert f"process {running.pid} on " in shown
    assert "--resume 7" in shown
    assert list((qanat.home / "locks").iterdir()) == []


@pytest.mark.cold_start  # What is resumed must not depend on the hash seed.
def test_a_stream_runs_until_stopped_and_resumes_all_its_shares_under_a_lower_parallelism(qanat, sqlite):
    _, running = start_stream(qanat, into(sqlite), parallelism=3)
    assert "CANCELED: 9 rows" in stop(running, signal.SIGHUP).out

    running = qanat.start("run", qanat.job(fake(3), into(sqlite), STREAMING), "--resume", 7)

    def all_run_again(found):
        return [(task["state"], task["attempts"]) for task in found["tasks"][1:]] == [("RUNNING", 2)] * 3

    wait_for_status(qanat, running, all_run_again, "every share to run")
    assert "CANCELED: 9 rows" in stop(running, signal.SIGINT).out
    assert ids(sqlite) == one_to(9)
