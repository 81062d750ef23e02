"""A scheduler kills jobs, and starts them again with no word of the earlier one."""

import signal

import pytest

from tests.exactly_once.rig import JOB_ID, ROWS, create_target
from tests.support.waiting import wait_until


@pytest.fixture
def target(new_database):
    return create_target(new_database("sqlite"))


def aim(rig, target, overlap):
    rig.aim_at(target, {"job.name": "nightly", "job.overlap": overlap, "job.resume_failed": True})


def start_waiter(rig):
    waiter = rig.qanat.start("run", rig.job)
    wait_until(lambda: f"it waits for job {JOB_ID}" in waiter.err, "the waiter to name the job before it")
    return waiter


def test_a_job_is_refused_while_its_namesake_lives_and_continues_it_once_that_is_killed(rig, target):
    aim(rig, target, "refuse")
    running, _, _ = rig.hold_at("after the commit", 3)

    refused = rig.qanat("run", rig.job)
    running.kill_all()
    result = rig.assert_finishes(rig.qanat.start("run", rig.job), target)

    assert refused.code == 2
    assert f"job {JOB_ID} (nightly) has not ended" in refused.err
    assert f"Job {JOB_ID} (nightly) resumed" in result.out


def test_a_waiter_can_be_stopped_and_another_continues_the_killed_job_before_it(rig, target):
    aim(rig, target, "wait")
    running, _, _ = rig.hold_at("after the commit", 3)
    stopped, waiter = start_waiter(rig), start_waiter(rig)

    stopped.send_signal(signal.SIGTERM)
    assert stopped.wait().code == 128 + signal.SIGTERM
    running.kill_all()

    assert f"going on from the checkpoints of job {JOB_ID}" in rig.assert_finishes(waiter, target).err
    killed = rig.status()
    assert killed["state"] == "FAILED"
    assert 0 < killed["rows"] < ROWS
