"""Every job ends, whatever becomes of the messages and the store around it (C1, C9)."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.exactly_once.rig import create_target
from tests.support.api import fake_job, stream_job
from tests.support.waiting import wait_until


@pytest.mark.parametrize("fault", ["drop", "repeat late"])
def test_a_job_that_has_read_its_last_row_finishes_whatever_becomes_of_the_messages(shared, target, fault):
    leader, other = shared.start_leader("--slots", 2), shared.start("--slots", 2)
    for server in (leader, other):
        shared.sabotage(server, "messages", fault)
    job = shared.job(target, {"parallelism": 4})
    del job["env"]["checkpoint.interval"]

    job_id = other.submit(job)

    shared.assert_copied_once(leader, job_id, target)
    assert shared.epochs(job_id) == [1] * 6
    assert len({attempt.worker for attempt in shared.view(job_id).attempts.values()}) == 2


@contextmanager
def flooded(server):
    is_over = threading.Event()

    def poll(path):
        statuses = set()
        while not (is_over.is_set() and statuses):
            statuses.add(server.get(path).status)
        return statuses

    with ThreadPoolExecutor(16) as threads:
        polls = [
            threads.submit(poll, path) for path in ["/metrics", "/running-jobs", "/overview", "/finished-jobs"] * 4
        ]
        try:
            yield
        finally:
            is_over.set()
    assert {status for each in polls for status in each.result()} == {200}


def test_a_flood_of_metrics_and_listings_holds_up_no_heartbeat_no_cancel_and_no_ending(shared, target):
    leader, standby = shared.start_leader(), shared.start()
    term = leader.health()["term"]
    stream = leader.submit(stream_job(parallelism=2))

    with flooded(leader):
        job_id = leader.submit(shared.job(target))
        shared.assert_copied_once(standby, job_id, target)
        leader.stop(stream)
        standby.wait_for(stream, "CANCELED")

    assert (leader.health()["term"], shared.epochs(stream)) == (term, [1, 1, 1])


def test_a_stalled_reports_loop_holds_up_no_job(cluster, target):
    server = cluster.start_leader()
    cluster.sabotage(server, "reports", "stall")

    cluster.assert_copied_once(server, server.submit(cluster.job(target)), target)


@pytest.mark.parametrize("step", ["after the commit", "after finish"])
def test_an_outage_of_the_store_gives_503_delays_a_job_and_fails_none(cluster, postgres, mariadb, step):
    cluster.share(postgres)
    server, target = cluster.start_leader(), create_target(mariadb)
    job_id, _, pause = cluster.hold(server, cluster.job(target, {"job.retry.times": 0}), step)

    postgres.server.kill()
    pause.release()
    log = next(cluster.qanat.folder.glob("home-*/logs/*.log"))
    wait_until(lambda: "waiting for the store" in log.read_text(), "the attempt to meet the outage")
    replies = [server.get(f"/job-info/{job_id}"), server.get("/running-jobs"), server.post("/submit-job", fake_job())]
    assert [(reply.status, reply.json["status"]) for reply in replies] == [(503, "fail")] * 3
    assert ((page := server.get("/")).status, page.headers["Refresh"]) == (503, "5")
    wait_until(lambda: server.get("/health").status == 503, "the health route to show it")
    postgres.server.start()

    cluster.assert_copied_once(server, job_id, target)
    assert cluster.epochs(job_id) == [1]
    assert server.get("/overview").ok()["finishedJobs"] == "1"
    wait_until(lambda: server.health()["healthy"], "the server to recover")


@contextmanager
def frozen(server):
    def signal_all(number):
        postmaster = psutil.Process(server.pid)
        postmaster.send_signal(number)
        for backend in postmaster.children():
            with suppress(psutil.NoSuchProcess):
                backend.send_signal(number)

    signal_all(signal.SIGSTOP)
    try:
        yield
    finally:
        signal_all(signal.SIGCONT)


def test_a_frozen_store_gives_503_too_and_costs_no_worker_its_tasks(cluster, postgres):
    cluster.share(postgres)
    leader, other = cluster.start_leader("--slots", 1), cluster.start("--slots", 1)
    stream = leader.submit(stream_job(parallelism=2))
    wait_until(lambda: cluster.epochs(stream) == [1, 1, 1], "the stream to run on both servers")

    with frozen(postgres.server):
        assert other.post("/submit-job", fake_job(), jobId=7).status == 503

    other.stop(stream)
    other.wait_for(stream, "CANCELED")
    assert cluster.epochs(stream) == [1, 1, 1]
    assert other.state(7) is None, "a submission that was refused has been stored"


def test_a_blocked_job_names_its_blocker_and_fails_at_the_stall_timeout_with_a_fix(cluster, target):
    server = cluster.start_leader()
    with target.connect(autocommit=False) as blocker:
        blocker.execute("LOCK TABLE copied")
        blocked = server.submit(cluster.job(target))
        stalling = server.submit(cluster.job(target, {"job.stall.timeout": "2s"}))

        assert "no progress for 2 s" in server.wait_for(stalling, "FAILED")["errorMsg"]

        why = wait_until(lambda: "a lock" in (text := cluster.why(blocked)) and text, "the blocker to be named")
        assert "copied" in why
        assert str(blocker.info.backend_pid) in why
        assert "without progress it is killed" in why

    assert "raise job.stall.timeout" in cluster.why(stalling)
    cluster.assert_copied_once(server, blocked, target)
