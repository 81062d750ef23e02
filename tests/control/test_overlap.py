import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from qanat.model.errors import ConfigError, IdInUse
from qanat.model.needs import Policy, Strategy
from qanat.model.records import StopKind, Worker
from qanat.plan.model import Overlap
from qanat.service import starting
from qanat.service.starting import Submission
from qanat.store.database import LEASE_SECONDS
from tests.control.story import FATAL, plan_of
from tests.control.workflows.test_children import JOB
from tests.control.workflows.theatre import MINUTE, ON_POSTGRES_IN_THE_SOAK, Theatre, step

WAIT = {"name": "nightly", "overlap": Overlap.WAIT}
REFUSE = {"name": "nightly", "overlap": Overlap.REFUSE}


@pytest.fixture
def stage(stage):
    stage.join("worker", 4)
    return stage


def resume(stage, job_id, **settings):
    return starting.submit(stage.store, Submission(plan_of(**settings), job_id, True), Policy(), stage.now)


def test_waiters_start_one_by_one_in_order_of_submission_whatever_their_priorities_and_clocks(stage):
    stage.submit(1, name="nightly")
    stage.submit(2, **WAIT)
    stage.now -= 5
    stage.submit(3, priority=9, **WAIT)
    stage.submit(4, **WAIT)
    stage.submit(5, name="other")
    stage.run()

    assert stage.running() == [1, 5]
    assert [wait.blocking_job_ids for wait in stage.why(3).waits] == [(1,)]
    stage.end(1, FATAL)
    stage.run()
    assert stage.running() == [2, 5]
    stage.ask_to_stop(2, StopKind.FORCE)
    stage.run()
    assert stage.running() == [3, 5]
    assert stage.ask_to_stop(4).state == "CANCELED"


def test_a_refusal_names_the_live_job_and_stores_nothing(stage):
    long = "".join(map(chr, range(0x20000, 0x20000 + 1000)))
    stage.submit(1, name=long)

    with pytest.raises(IdInUse, match=r"job 1 .* has not ended"):
        stage.submit(2, **REFUSE | {"name": long})

    assert stage.job(2) is None
    stage.ask_to_stop(1)
    assert stage.submit(2, **REFUSE | {"name": long}).id == stage.submit(2, **REFUSE | {"name": long}).id


@pytest.mark.parametrize(("settings", "stored"), [(WAIT, 4), (REFUSE, 1)], ids=["wait", "refuse"])
def test_of_submissions_at_one_instant_only_one_runs(stage, settings, stored):
    together = threading.Barrier(4)

    def submit(job_id, name):
        together.wait()
        starting.submit(stage.store, Submission(plan_of(**settings | {"name": name}), job_id), Policy(), stage.now)

    with ThreadPoolExecutor(4) as threads:
        for name in "123":
            errors = [each.exception() for each in [threads.submit(submit, int(name + n), name) for n in "1234"]]
            assert [type(error).__name__ for error in errors if error] == ["NameInUse"] * (4 - stored)
    stage.run()

    assert [job_id // 10 for job_id in stage.running()] == [1, 2, 3]
    assert stage.store.history.tally().total() == 3 * stored


@ON_POSTGRES_IN_THE_SOAK
def test_a_waiter_is_not_rejected_while_the_job_before_it_holds_the_slots(stage):
    stage.lead(strategy=Strategy.REJECT)
    for job_id in range(1, 5):
        stage.submit(job_id, name="nightly")
    stage.submit(5, **WAIT)
    stage.run(2)

    for job_id in range(1, 5):
        stage.end(job_id)
    stage.run()

    assert stage.running() == [5]


def test_a_resume_is_refused_or_goes_to_the_end_of_the_line(stage):
    stage.submit(1, **WAIT)
    stage.run()
    stage.end(1, FATAL)
    stage.submit(2, **WAIT)
    stage.submit(3, **WAIT)

    with pytest.raises(IdInUse, match="job 2"):
        resume(stage, 1, **REFUSE)
    assert stage.job(1).state == "FAILED"
    resume(stage, 1, **WAIT)

    for job_id in (2, 3, 1):
        stage.run()
        assert stage.running() == [job_id]
        stage.end(job_id)


@ON_POSTGRES_IN_THE_SOAK
def test_a_command_on_another_machine_loses_the_name_with_its_lease(stage):
    command = Worker("command", "elsewhere", 7, 1, serves="command")
    stage.store.workers.renew(command)
    starting.start(stage.store, Submission(plan_of(name="nightly"), 1), command.id, stage.now)
    stage.submit(2, **WAIT)
    for _ in range(LEASE_SECONDS + 2):
        stage.store.workers.renew(replace(command, heard_at=stage.now))
        stage.run(1)
    assert stage.running() == []

    stage.run(LEASE_SECONDS + 1)

    assert "process 7 on elsewhere stopped answering" in stage.job(1).error
    assert stage.running() == [2]


@ON_POSTGRES_IN_THE_SOAK
def test_the_default_name_is_refused(stage):
    for settings in ({"overlap": Overlap.WAIT}, {"resumes_failed_run": True}):
        with pytest.raises(ConfigError, match="a name of its own"):
            stage.submit(1, **settings)


@ON_POSTGRES_IN_THE_SOAK
def test_a_step_waits_for_its_namesake_or_fails_and_is_tried_again(store):
    theatre = Theatre(store)
    theatre.submit(1, name="nightly")
    for overlap in ("wait", "refuse"):
        config = JOB + f"env {{ job.name = nightly, job.overlap = {overlap}, job.resume_failed = true }}"
        theatre.apply(step(overlap, "SeaTunnel", config=config, fail_retry_times=1), name=overlap)
    waiting, refusing = theatre.start("wait"), theatre.start("refuse")
    theatre.run(1)

    assert "it waits for job 1" in theatre.waits(waiting)
    assert "job 1 (nightly) has not ended" in theatre.waits(refusing)
    theatre.end(1)
    theatre.run()
    assert theatre.succeed_all() == [(waiting, "wait")]
    theatre.skip(MINUTE)
    assert theatre.succeed_all() == [(refusing, "refuse")]
