import pytest
from hypothesis import given
from hypothesis import strategies as st

from qanat.control.tasks import MAX_LOSSES, SETTLE_WAIT_SECONDS
from qanat.model.records import Phase, RunState, StopKind, TaskState
from tests.control.story import FATAL, LOST, STALLED, STOPPED, SUCCEEDED, TRANSIENT, Story, plan_of

FIRST = (1, 0)


@pytest.mark.parametrize("shares", [0, 1])
def test_a_pipeline_with_at_most_one_share_is_one_task(shares):
    story = Story(plan_of())

    story.prepares(1, shares)

    assert (story.run.state, len(story.view.tasks)) == (RunState.FINISHED, 1)


def test_finish_starts_only_when_every_share_has_moved():
    story = Story(plan_of(2))
    story.prepares(1, 2)
    story.ends((1, 2), SUCCEEDED)
    assert story.running == [(1, 1)]

    story.ends((1, 1), SUCCEEDED)
    assert (story.running, story.task(1, 3).phase) == ([(1, 3)], Phase.FINISH)

    story.ends((1, 3), SUCCEEDED)
    assert story.run.state is RunState.FINISHED


def test_a_log_is_followed_only_when_its_snapshot_has_ended_and_then_finished():
    story = Story(plan_of(2))
    story.prepares(1, 3, followers=1)
    story.ends((1, 1), SUCCEEDED)
    assert story.running == [(1, 2)]

    story.ends((1, 2), SUCCEEDED)
    assert (story.running, story.task(1, 3).phase) == ([(1, 3)], Phase.FOLLOW)

    story.ends((1, 3), SUCCEEDED)
    assert (story.running, story.task(1, 4).phase) == ([(1, 4)], Phase.FINISH)


@pytest.mark.parametrize(("has_checkpointed", "state"), [(True, RunState.RUNNING), (False, RunState.FAILED)])
def test_a_streams_retries_start_again_at_each_checkpoint(has_checkpointed, state):
    story = Story(plan_of(endless=[1], retry_times=1, retry_interval_seconds=0))

    for _ in range(2):
        story.ends(FIRST, TRANSIENT, has_checkpointed=has_checkpointed)

    assert story.run.state is state


def test_a_transient_error_is_retried_after_the_interval_and_only_so_often():
    story = Story(plan_of(retry_times=2, retry_interval_seconds=3))
    for _ in range(2):
        story.ends(FIRST, TRANSIENT)
        story.wait(2)
        assert story.running == []
        story.wait(1)

    story.ends(FIRST, TRANSIENT)

    assert (story.run.state, story.run.error, story.task(*FIRST).epoch) == (RunState.FAILED, "connection lost", 3)
    assert story.reasons == [f"pipeline 1 task 0 failed, retry {n} of 2 in 3 s: connection lost" for n in (1, 2)]


def test_an_error_that_cannot_pass_is_not_retried():
    story = Story(plan_of())

    story.ends(FIRST, FATAL)

    assert (story.run.state, story.task(*FIRST).epoch) == (RunState.FAILED, 1)


@pytest.mark.parametrize(("outcome", "second_chances"), [(LOST, MAX_LOSSES), (STALLED, 1)])
def test_losses_and_stalls_spend_no_retry_but_have_their_own_caps(outcome, second_chances):
    story = Story(plan_of(retry_times=0))
    for _ in range(second_chances):
        story.ends(FIRST, outcome)
        assert not story.task(*FIRST).is_settling

    story.ends(FIRST, outcome)
    assert story.task(*FIRST).is_settling
    story.ends(FIRST, SUCCEEDED)

    assert (story.run.state, story.run.error, story.run.is_unsettled) == (RunState.FAILED, outcome.error, False)


def test_a_settle_that_fails_ends_the_run_unsettled_under_its_first_error():
    story = Story(plan_of())
    story.ends(FIRST, LOST)
    story.ends(FIRST, FATAL)

    story.ends(FIRST, TRANSIENT)

    assert (story.run.state, story.run.error, story.run.is_unsettled) == (RunState.FAILED, "bad value", True)


def test_a_failed_task_stops_its_own_pipeline_and_no_other():
    story = Story(plan_of(2, 1))
    story.prepares(1, 2)

    story.ends((1, 1), FATAL)
    assert story.asked_to_stop == [(1, 2)]
    story.ends((1, 2), STOPPED)
    assert story.running == [(2, 0)]
    story.prepares(2, 1)

    assert story.run.state is RunState.FAILED
    assert [task.state for task in story.view.tasks] == ["DONE", "FAILED", "STOPPED", "DONE"]


def test_a_stop_does_not_wait_for_a_retry():
    story = Story(plan_of(retry_interval_seconds=3600))
    story.ends(FIRST, TRANSIENT)

    story.stop()

    assert story.run.state is RunState.CANCELED


def test_a_stop_lets_a_settle_run():
    story = Story(plan_of())
    story.stop()

    story.ends(FIRST, LOST)
    assert (story.running, story.asked_to_stop) == ([FIRST], [])
    story.ends(FIRST, SUCCEEDED)

    assert (story.run.state, story.task(*FIRST).state) == (RunState.CANCELED, TaskState.STOPPED)


def test_a_stop_that_comes_too_late_leaves_the_run_finished():
    story = Story(plan_of())
    story.stop()

    story.prepares(1, 1)

    assert story.run.state is RunState.FINISHED


def test_a_stop_between_phases_is_not_success_and_a_resume_starts_the_next_phase():
    story = Story(plan_of(2))
    story.stop()
    story.prepares(1, 2)
    assert story.run.state is RunState.CANCELED

    story.resume()

    assert story.running == [(1, 1), (1, 2)]


def test_a_resume_keeps_done_tasks_restores_retries_and_raises_epochs():
    story = Story(plan_of(2, retry_interval_seconds=0))
    story.prepares(1, 2)
    story.ends((1, 1), SUCCEEDED)
    story.ends((1, 2), TRANSIENT)
    story.lose_engine()
    assert (story.run.state, story.run.is_unsettled) == (RunState.FAILED, True)

    story.resume()

    assert (story.running, story.run.error) == ([(1, 2)], None)
    assert (story.task(1, 2).epoch, story.task(1, 2).failures) == (3, 0)


def test_losses_are_forgiven_once_a_checkpoint_shows_progress():
    story = Story(plan_of(endless=[1]))

    for _ in range(3 * MAX_LOSSES):
        story.ends(FIRST, LOST, has_checkpointed=True)

    assert (story.running, story.task(*FIRST).is_settling) == ([FIRST], False)


@pytest.mark.parametrize(
    ("kinds", "state"),
    [
        ([StopKind.SAVEPOINT], RunState.SAVEPOINT_DONE),
        ([StopKind.SAVEPOINT, StopKind.CANCEL], RunState.CANCELED),
        ([StopKind.CANCEL, StopKind.SAVEPOINT], RunState.CANCELED),
    ],
)
def test_a_later_stop_can_only_be_a_harder_one(kinds, state):
    story = Story(plan_of())
    for kind in kinds:
        story.stop(kind)
    assert (story.run.state, story.asked_to_stop) == (RunState.RUNNING, [FIRST])

    story.ends(FIRST, STOPPED)

    assert story.run.state is state


def test_a_forced_stop_ends_even_a_stuck_savepoint_at_once_and_says_that_it_is_unsettled():
    story = Story(plan_of())
    story.stop(StopKind.SAVEPOINT)

    story.stop(StopKind.FORCE)

    assert (story.run.state, story.run.is_unsettled, story.run.turn) == (RunState.CANCELED, True, None)


def test_a_settle_whose_worker_is_lost_is_tried_again():
    story = Story(plan_of())
    story.stop()
    story.ends(FIRST, LOST)

    story.ends(FIRST, LOST)
    assert story.task(*FIRST).is_settling
    story.ends(FIRST, SUCCEEDED)

    assert (story.run.state, story.run.is_unsettled) == (RunState.CANCELED, False)


def test_a_stop_does_not_wait_for_ever_for_a_worker_to_settle_on():
    story = Story(plan_of())
    story.stop()
    story.workers = []
    story.ends(FIRST, LOST)
    story.wait(SETTLE_WAIT_SECONDS - 1)
    assert story.run.state is RunState.RUNNING

    story.wait(1)

    assert (story.run.state, story.run.is_unsettled) == (RunState.CANCELED, True)


def succeed(story, key):
    if key[1] == 0 and not story.task(*key).is_settling:
        story.prepares(key[0], story.plan.pipeline(key[0]).sources[0].parallelism)
    else:
        story.ends(key, SUCCEEDED)


def heal(story):
    for _ in range(100):
        story.wait(10)
        if story.running:
            succeed(story, story.running[0])


@given(
    st.lists(
        st.tuples(st.integers(0, 5), st.sampled_from([SUCCEEDED, TRANSIENT, FATAL, STALLED, LOST, "stop", "die"]))
    ),
    st.integers(1, 4),
)
def test_after_any_faults_a_run_ends_and_a_resume_finishes_it(events, slots):
    story = Story(plan_of(3, 1, retry_interval_seconds=0), slots)
    for choice, event in events:
        if not story.run.state.is_live:
            story.resume()
        elif event == "stop":
            story.stop()
        elif event == "die":
            story.lose_engine()
        elif event is SUCCEEDED:
            succeed(story, story.running[choice % len(story.running)])
        else:
            story.ends(story.running[choice % len(story.running)], event)
        assert len(story.running) <= slots

    heal(story)
    assert not story.run.state.is_live
    story.resume()
    heal(story)

    assert story.run.state is RunState.FINISHED
    assert [task.state for task in story.view.tasks] == [TaskState.DONE] * 6
