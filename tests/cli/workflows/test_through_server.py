"""`qanat workflow` with QANAT_SERVER."""

import json

import pytest

from tests.cli.helpers import fake, ids, into, one_to
from tests.support.waiting import wait_until
from tests.support.workflows import apply, document, id_in, pids_in, send, shell, start, succeeds, wait_for


@pytest.fixture
def api(qanat, serve):
    started = serve()
    qanat.env |= {"QANAT_SERVER": started.url, "QANAT_HOME": str(qanat.folder / "elsewhere")}
    return started


def test_a_job_file_is_given_a_schedule_in_one_command(qanat, api, sqlite):
    job = qanat.job(fake(3), into(sqlite, data_save_mode="DROP_DATA"))

    succeeds(qanat("workflow", "schedule", job, "--cron", "* * * * * ?", "--name", "every/second"))

    def runs():
        return api.get("/api/workflow-runs", workflow="every/second").ok()["runs"]

    wait_until(lambda: len(runs()) >= 2, "two ticks")
    assert "offline" in succeeds(qanat("workflow", "offline", "every/second")).out
    for run in runs():
        wait_for(api, run["id"], "FINISHED")
    assert ids(sqlite) == one_to(3)
    assert "SERIAL_WAIT" in succeeds(qanat("workflow", "show", "every/second")).out
    succeeds(qanat("workflow", "delete", "every/second"))
    assert json.loads(qanat("workflow", "runs", "--json").out) == []


def test_a_projects_runs_are_listed_however_many_newer_ones_others_have(qanat, api):
    send(api, document(name="older", project="ours"), document(name="newer", project="theirs"))
    ours = start(api, "older", dry_run=True)
    start(api, "newer", dry_run=True)

    listed = succeeds(qanat("workflow", "runs", "--project", "ours", "--limit", 1, "--json"))

    assert [run["id"] for run in json.loads(listed.out)] == [ours]


def test_an_interrupted_wait_leaves_the_run_to_the_server(qanat, api):
    pids = qanat.folder / "pids"
    succeeds(qanat("pool", "set", "db", "--size", 1))
    apply(qanat, document(shell("a", f"[ -e {pids} ] || {{ echo $$ > {pids}; sleep 600; }}", pool="db")))
    running = qanat.start("workflow", "run", "w", "--wait")
    pids_in(pids, 1)

    running.interrupt()

    result = running.wait()
    run = id_in(result.out)
    assert (result.code, f"Run {run} goes on" in result.err) == (130, True)
    assert "size: 1  held: 1  waiting: 0" in qanat("pool", "list").out
    assert "Step a: it is working on" in qanat("why", run).out
    succeeds(qanat("stop", run))
    wait_for(api, run, "CANCELED")
    assert "FINISHED" in succeeds(qanat("workflow", "resume", run, "--wait")).out
    assert "[step a]" in qanat("logs", run).out
