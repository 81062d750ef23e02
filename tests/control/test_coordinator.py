"""Lost messages, lost workers, lost clients and lost terms."""

import pytest

from qanat.control.admission import RELAUNCH_SECONDS
from qanat.control.leases import CLIENT_LEASE_SECONDS, SUSPECT_SECONDS
from qanat.control.loops import STALL_SECONDS
from qanat.model.errors import Fenced
from qanat.model.records import AttemptId, RunState
from qanat.store.database import LEASE_SECONDS
from qanat.store.tables import runs
from tests.control.story import STOPPED, SUCCEEDED


def test_a_lost_launch_is_repeated_until_it_is_claimed_and_polling_alone_ends_the_run(stage):
    stage.join("a", 1)
    launch = ("launch", AttemptId(stage.submit(7).id, 1, 0, 1))
    assert stage.run(RELAUNCH_SECONDS - 1) == [launch]
    stage.lead()
    assert stage.run(1) == [launch]
    stage.claim(7)
    assert stage.run(RELAUNCH_SECONDS) == []

    stage.end(7)

    assert stage.job(7).state is RunState.FINISHED


def test_a_lost_stop_is_repeated(stage):
    stage.join("a", 1)
    stop = ("stop", AttemptId(stage.submit(7).id, 1, 0, 1))
    stage.run()

    stage.ask_to_stop(7)

    assert stage.run() == stage.run() == [stop]


def test_a_pass_over_a_slow_store_ends_long_before_it_would_be_taken_for_stalled(stage, monkeypatch):
    stage.join("a", 40)
    for job_id in range(1, 61):
        stage.submit(job_id)
    stage.run()
    for attempt in stage.holds():
        stage.store.attempts.end(attempt.id, SUCCEEDED, stage.now)
    apply, began_at = stage.store.runs.apply, stage.now

    def slowly(*arguments, **keywords):
        stage.now += 1
        return apply(*arguments, **keywords)

    monkeypatch.setattr(stage.store.runs, "apply", slowly)

    assert stage.coordinator.run_pass()
    assert 0 < stage.now - began_at < STALL_SECONDS / 3
    assert len(stage.holds()) == 1


def test_a_former_leader_changes_nothing(stage):
    stage.join("a", 1)
    stage.submit(7)
    former = stage.coordinator
    stage.lead()

    with pytest.raises(Fenced):
        former.run_pass()

    assert (stage.orders, stage.job(7).state) == ([], RunState.PENDING)


def test_a_silent_worker_first_gets_no_new_tasks_and_then_loses_its_own_without_spending_a_retry(stage):
    stage.join("a", 5)
    stage.submit(1, retry_times=0)
    stage.run()
    stage.claim(1)
    del stage.workers["a"]
    stage.run(SUSPECT_SECONDS)
    stage.submit(2)
    stage.run(LEASE_SECONDS - SUSPECT_SECONDS - 1)
    assert stage.running() == [1]

    stage.join("b", 5)
    stage.run(1)

    assert [(each.worker, each.id.epoch) for each in stage.holds(1)] == [("b", 2)]
    assert [worker.id for worker in stage.store.workers.serving("")] == ["b"]


def test_a_leader_that_stood_still_blames_no_worker_for_that_time(stage):
    stage.join("a", 1)
    stage.submit(1)
    stage.run()
    del stage.workers["a"]

    stage.now += 10 * LEASE_SECONDS
    stage.run()

    assert [each.id.epoch for each in stage.holds(1)] == [1]


def test_only_a_job_whose_client_falls_silent_is_cancelled(stage):
    stage.join("a", 3)
    heard = stage.submit(1, has_client=True)
    stage.submit(2, has_client=True)
    stage.submit(3)

    for _ in range(CLIENT_LEASE_SECONDS + 1):
        stage.store.clients.renew(heard.id, stage.now)
        stage.run(1)

    assert [each.is_stop_asked for job_id in (1, 2, 3) for each in stage.holds(job_id)] == [False, True, False]
    stage.end(2, STOPPED)
    assert stage.job(2).state is RunState.CANCELED
    assert "the client that waited for it was silent" in stage.job(2).error
    assert list(stage.store.clients.heard_at()) == [heard.id]


@pytest.mark.parametrize("damage", [{"needs": {"format": 1, "pipelines": 5}}, {"turn": {"demands": None}}])
def test_one_run_that_cannot_be_read_fails_alone(stage, damage):
    stage.join("a", 2)
    bad = stage.submit(1)
    stage.submit(2)
    with stage.store.database.writing() as connection:
        connection.execute(runs.update().filter_by(id=bad.id), damage)

    stage.run(1)

    assert (stage.job(1).state, stage.running()) == (RunState.FAILED, [2])
    assert "Error in the coordinator" in stage.job(1).error
