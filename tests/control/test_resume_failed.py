from dataclasses import replace

import pytest

from qanat.model.cursors import CursorSet
from qanat.model.errors import WrongState
from qanat.model.needs import Policy
from qanat.model.progress import Checkpoint
from qanat.plan.model import Overlap
from qanat.service import starting
from qanat.service.starting import Submission
from tests.control.story import FATAL, plan_of
from tests.control.workflows.theatre import ON_POSTGRES_IN_THE_SOAK


@pytest.fixture
def stage(stage):
    stage.join("worker", 4)
    return stage


def submit(stage, job_id=None, rows=1, key=None, has_client=False, cursor_name=None, **settings):
    """Jobs of different `rows` cannot continue each other."""
    plan = plan_of(**{"name": "nightly", "resumes_failed_run": True} | settings)
    source = replace(plan.pipelines[0].sources[0], options={"row.num": rows}, cursor_name=cursor_name)
    plan = replace(plan, pipelines=(replace(plan.pipelines[0], sources=(source,)),))
    stage.now += 0.001
    run = starting.submit(stage.store, Submission(plan, job_id, False, key, has_client), Policy(), stage.now)
    stage.run()
    return run


def fail_midway(stage, run):
    (attempt,) = stage.holds(run.job_id)
    stage.store.attempts.save_prepared(attempt.id, {}, 1)
    stage.store.attempts.save_checkpoint(attempt.id, Checkpoint(1), stage.now)
    stage.end(run.job_id, FATAL)
    stage.run()
    return run


@ON_POSTGRES_IN_THE_SOAK
@pytest.mark.parametrize("job_id", [None, 7])
def test_a_failed_run_is_continued_under_its_id_until_it_has_finished(stage, job_id):
    failed = fail_midway(stage, submit(stage, job_id, overlap=Overlap.REFUSE))

    again = submit(stage, job_id, key="retry", overlap=Overlap.REFUSE)

    assert (again.id, again.job_id) == (failed.id, failed.job_id)
    assert f"job {failed.job_id}, which ended as FAILED" in again.notice
    assert submit(stage, job_id, key="retry", overlap=Overlap.REFUSE).id == failed.id
    stage.end(again.job_id)
    assert submit(stage, job_id).id != failed.id


@ON_POSTGRES_IN_THE_SOAK
def test_under_another_id_the_run_goes_on_and_the_old_id_still_shows_the_failure(stage):
    failed = fail_midway(stage, submit(stage, 7, key="first"))

    again = submit(stage, 8)

    assert (again.id, again.job_id, stage.running()) == (failed.id, 8, [8])
    assert (stage.job(7).state, stage.job(7).error) == ("FAILED", "bad value")
    assert submit(stage, 7, key="first") == stage.job(7)
    with pytest.raises(WrongState, match="job 8 went on"):
        starting.revive(stage.store, stage.job(7), Submission(plan_of()), "", stage.now)


@ON_POSTGRES_IN_THE_SOAK
@pytest.mark.parametrize("job_id", [None, 7])
def test_another_variant_starts_afresh_with_a_warning_and_a_retry_still_finds_its_own_run(stage, job_id):
    monday = fail_midway(stage, submit(stage, job_id, rows=1))

    tuesday = submit(stage, job_id, rows=2)
    stage.end(tuesday.job_id)
    retry = submit(stage, job_id, rows=1)

    assert tuesday.id != monday.id
    assert "starts afresh" in tuesday.notice
    assert retry.id == monday.id == stage.job(monday.job_id).id


@ON_POSTGRES_IN_THE_SOAK
def test_a_run_that_had_not_prepared_is_not_continued(stage):
    early = submit(stage)
    stage.end(early.job_id, FATAL)

    assert submit(stage).id != early.id


@ON_POSTGRES_IN_THE_SOAK
def test_a_run_is_continued_only_while_it_has_its_cursors(stage):
    failed = fail_midway(stage, submit(stage, cursor_name="orders"))
    stage.store.cursors.put(CursorSet("orders", run_id=failed.id, is_held=True), stage.now)
    assert fail_midway(stage, submit(stage, cursor_name="orders")).id == failed.id

    stage.store.cursors.remove(stage.store.cursors.get("orders"))

    assert "have been reset" in submit(stage, cursor_name="orders").notice


def test_waiters_take_over_the_run_that_fails_before_them_and_each_client_follows_its_own_job(stage):
    given = {job_id: submit(stage, job_id, has_client=True, overlap=Overlap.WAIT) for job_id in (1, 2, 3, 4)}
    stage.ask_to_stop(3)

    fail_midway(stage, given[1])
    fail_midway(stage, given[2])

    assert [attempt.id.run_id for attempt in stage.holds()] == [given[1].id]
    seen = [stage.store.runs.followed(job_id, run.id).run for job_id, run in given.items()]
    assert [(run.job_id, run.state) for run in seen] == [(1, "FAILED"), (2, "FAILED"), (3, "CANCELED"), (4, "RUNNING")]
    stage.store.history.expire(stage.now + 1, 0, 100)
    stage.store.clients.renew(given[4].id, 5000)
    assert stage.store.clients.heard_at() == {given[1].id: 5000}
    stage.end(4)
    assert stage.job(4).state == "FINISHED"
    stage.store.history.expire(stage.now + 1, 0, 100)
    stage.store.history.expire(stage.now + 1, 0, 100)
    assert stage.store.history.tally().total() == 0


@pytest.mark.parametrize("is_outdone", [True, False])
def test_expiry_changes_nothing_about_whether_a_failed_run_is_continued(stage, is_outdone):
    failed = fail_midway(stage, submit(stage))
    later = submit(stage, resumes_failed_run=False) if is_outdone else submit(stage, rows=2)
    stage.end(later.job_id)

    assert stage.store.history.expire(stage.now + 1, 0, 100) == 1

    assert (submit(stage).id != failed.id) == is_outdone
