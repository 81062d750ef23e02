"""`submit`, `stop`, `resume` and `why`, each through the store and through a server."""

import json
from datetime import datetime

import pytest

from tests.cli.helpers import CONSOLE, QUIET, STREAMING, fake, ids, into, one_to, start_stream, status
from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until


@pytest.fixture(params=["store", "server"])
def api(request, qanat, serve):
    """A server of two slots. Commands that go through it have a home in which nothing may appear."""
    started = serve("--slots", 2)
    elsewhere = qanat.folder / "elsewhere"
    if request.param == "server":
        qanat.env |= {"QANAT_SERVER": started.url, "QANAT_HOME": str(elsewhere)}
    yield started
    assert not elsewhere.exists()


def report_once(api, job_id, condition):
    def look():
        found = api.get(f"/api/jobs/{job_id}")
        return found.status == 200 and condition(found.json) and found.json

    return wait_until(look, f"job {job_id}")


def test_a_job_is_planned_as_the_client_read_it_and_waited_for(qanat, api):
    (qanat.folder / "sinks.conf").write_text("sink {\n  Console { bogus = 1 }\n}\n")
    (qanat.folder / "job.conf").write_text("""
        source { FakeSource {
          schema { fields { a = string, b = string } }
          rows = [{ fields = [${FROM_ENVIRONMENT}, "${given}"] }]
        } }
        include "sinks.conf"
    """)
    qanat.env["FROM_ENVIRONMENT"] = "${HOME} 数据"

    result = qanat("submit", "job.conf", "-i", "given=x", "--job-id", 7, "--name", "mine", "--wait")

    assert result.code == 0, result
    assert "warning: sinks.conf:2:13: " in result.err
    assert "Job 7 (mine) FINISHED: 1 row in" in result.out
    assert "${HOME} 数据, x" in qanat("logs", 7).out
    [listed], found = json.loads(qanat("jobs", "--json").out), status(qanat)
    assert found | listed == found
    assert found["committed"] == found["moved"] == found["tasks"][0]["committed"]
    assert (found["committed"]["rows_read"], found["committed"]["rows_written"]) == (1, 1)


def test_a_bad_job_is_bad_usage_and_leaves_nothing(qanat, api):
    (qanat.folder / "bad.conf").write_text("source { FakeSource {} }\nsink {\n  Consol {}\n}\n")
    refused = {
        "bad.conf:3:3: there is no sink named 'Consol'": ("submit", "bad.conf"),
        "job.priority": ("submit", qanat.job(fake(1), QUIET), "--priority", 10**30),
        "there is no job 8": ("resume", 8),
        "leave one out": ("stop", 8, "--force", "--savepoint"),
    }

    results = {words: qanat(*arguments) for words, arguments in refused.items()}

    assert [(result.code, words in result.err) for words, result in results.items()] == [(2, True)] * 4, results
    assert api.get("/api/jobs").ok() == {"jobs": []}


def test_a_failed_job_has_a_cause_and_a_fix_and_resumes_once_mended(qanat, api, sqlite):
    sqlite.execute("CREATE TABLE copied (id bigint CHECK (id < 0))")

    failed, why = qanat("submit", qanat.job(fake(5), into(sqlite)), "--job-id", 7, "--wait"), qanat("why", 7)
    sqlite.execute("DROP TABLE copied")
    sqlite.execute("CREATE TABLE copied (id bigint)")
    resumed = qanat("resume", 7, "--wait")

    assert (failed.code, why.code, resumed.code) == (1, 0, 0)
    assert "CHECK constraint" in failed.err
    assert "CHECK constraint" in why.out.partition("  cause: ")[2].partition("  fix: ")[0]
    assert "  fix: " in why.out
    assert ids(sqlite) == one_to(5)


def test_why_names_the_job_that_holds_the_slots_and_stopping_that_frees_them(qanat, api, sqlite):
    stream = qanat.job(fake(3), into(sqlite), STREAMING | {"parallelism": 2})
    assert qanat("submit", stream, "--job-id", 1).out == "Job 1 (SeaTunnel_Job) submitted\n"
    report_once(api, 1, lambda found: found["rows"] == 6)
    waiting = qanat.start("submit", qanat.job(fake(1), QUIET), "--job-id", 7, "--wait")
    words = "it needs a slot, and 2 of 2 are held by job 1 (2)"
    wait_until(lambda: f"waiting: {words}" in waiting.out, "the wait to be told")

    [wait] = json.loads(qanat("why", 7, "--json").out)["waits"]
    assert (wait["what"], wait["blocking_jobs"]) == (words, ["1"])
    assert datetime.fromisoformat(wait["since"]).tzinfo
    assert status(qanat)["tasks"][0]["waiting_for"] == words
    assert "Pipeline 1 tasks 1-2: it is working on" in qanat("why", 1).out

    stopped = qanat("stop", 8, 1, "--savepoint")

    assert (stopped.code, "there is no job 8" in stopped.err) == (2, True)
    assert "is stopping" in stopped.out
    assert (waiting.wait().code, waiting.out.count(words)) == (0, 1)
    report_once(api, 1, lambda found: found["state"] == "SAVEPOINT_DONE")

    assert "resumed" in qanat("submit", stream, "--resume", 1).out
    report_once(api, 1, lambda found: [task["attempts"] for task in found["tasks"]] == [1, 2, 2])
    assert qanat("stop", 1, "--force").out == "Job 1 (SeaTunnel_Job) is CANCELED\n"
    assert ids(sqlite) == one_to(6)


def test_ctrl_c_leaves_the_job_in_the_queue_where_its_events_are_its_log(qanat, api):
    job = qanat.job(fake(1), QUIET, {"tag_filter": {"zone": "moon"}})
    waiting = qanat.start("submit", job, "--job-id", 7, "--wait")
    wait_until(lambda: "submitted" in waiting.out, "the submission")

    waiting.interrupt()

    assert (waiting.wait().code, "Job 7 goes on" in waiting.err) == (130, True)
    assert "no worker has the tag zone=moon" in qanat("why", 7).out
    again = qanat("resume", 7)
    assert (again.code, "job 7 is still running" in again.err) == (2, True)
    assert qanat("stop", 7).out.endswith(" is CANCELED\n")
    entries = json.loads(qanat("logs", 7, "--json").out)
    assert [entry["message"] for entry in entries] == ["submitted", "asked to stop", "CANCELED"]


def test_with_no_server_a_submission_says_so_and_runs_by_priority_once_there_is_one(qanat, serve):
    job = qanat.job(fake(1), CONSOLE)
    first = qanat("submit", job, "--job-id", 1)
    urgent = qanat.start("submit", job, "--job-id", 2, "--priority", 5, "--wait")
    wait_until(lambda: "submitted" in urgent.out, "the submission")

    api = serve("--slots", 1)

    assert (first.code, "no server is running" in first.err) == (0, True)
    assert urgent.wait().code == 0
    ended = [report_once(api, job_id, lambda found: found["state"] == "FINISHED") for job_id in (1, 2)]
    assert ended[1]["started_at"] < ended[0]["started_at"]


def test_why_and_stop_reach_a_job_of_qanat_run(qanat):
    _, running = start_stream(qanat)

    assert f"it is working on process {running.pid}" in qanat("why", 7).out
    assert qanat("stop", 7).code == 0

    assert (running.wait().code, "CANCELED" in running.out) == (1, True)


def test_a_warning_is_shown_without_the_password_in_it(qanat, api):
    sink = {"plugin_name": "Jdbc", "url": "jdbc:sqlite:never.db", "query": "INSERT INTO t VALUES (?)"}
    job = qanat.job(fake(1), sink | {"password": PASSWORD, PASSWORD: 1}, {"tag_filter": {"zone": "moon"}})

    assert "has no option '******'" in qanat("submit", job).err
