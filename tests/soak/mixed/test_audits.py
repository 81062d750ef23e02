"""Each audit of the mixed soak passes what is right, and names what is wrong."""

from dataclasses import replace

import pytest

from tests.soak.cluster import HISTORY_SECONDS
from tests.soak.findings import Strike
from tests.soak.mixed import copies
from tests.soak.mixed.audits import Mark, WorkflowRun, overlaps, wrong_runs, wrong_steps, wrong_ticks
from tests.soak.mixed.definitions import FAN, PIPELINE, SERIAL
from tests.soak.mixed.setbacks import Setback, unprompted
from tests.soak.mixed.streams import difference


def finished(run_id, workflow, tick=None):
    return WorkflowRun(run_id, workflow, "FINISHED", tick, 0, 1)


def in_turn(run_id, *steps, first=100):
    return [Mark(run_id, step, at, at + 1) for at, step in enumerate(steps, first)]


def test_a_run_that_failed_vanished_or_came_from_nowhere_is_named():
    runs = [finished(1, FAN), finished(2, SERIAL, tick=5)]
    assert not list(wrong_runs(runs, [1]))

    assert list(wrong_runs([*runs, replace(finished(3, FAN), state="FAILED", error="exit code 1")], [1, 4])) == [
        "run 3 of fan ended as FAILED: exit code 1",
        "run 4 was accepted, and is not listed",
        "run 3 was started by nobody",
    ]


@pytest.mark.parametrize(
    ("fired", "missed", "complaints"),
    [
        ([10, 15, 20], [], []),
        ([10, 15, 20, 25], [], []),
        ([10], [(15, 20)], []),
        ([15, 20], [], ["the tick 10 of w has 0 runs"]),
        ([10], [(15, 15)], ["the tick 20 of w has 0 runs"]),
        ([10, 15, 15, 20], [(15, 15)], ["the tick 15 of w has 2 runs"]),
        ([10, 15, 20, 25, 25], [], ["the tick 25 of w has 2 runs"]),
        ([10, 15, 17, 20], [], ["w ran for 17, which is not one of its ticks"]),
        ([5, 10, 15, 20], [], ["w ran for 5, which is not one of its ticks"]),
    ],
)
def test_each_tick_has_one_run_or_is_on_record_as_missed(fired, missed, complaints):
    assert list(wrong_ticks("w", range(10, 21, 5), fired, missed)) == complaints


def test_a_schedule_with_nothing_due_proves_nothing():
    assert list(wrong_ticks("w", range(10, 10, 5), [], [])) == ["no tick of w was due"]


RIGHT_STEPS = in_turn(7, "draw", "copy", "count", "low")


@pytest.mark.parametrize(
    ("marks", "complaint"),
    [
        (in_turn(7, "draw", "count", "copy", "low"), "began count before copy had ended"),
        (in_turn(7, "draw", "copy", "count", "high"), "ran the steps ['copy', 'count', 'draw', 'high'], not"),
        (in_turn(7, "draw", "copy", "count", "low", "high"), "ran the steps"),
        (in_turn(7, "draw", "copy", "low"), "ran the steps ['copy', 'draw', 'low'], not"),
        ([], "ran the steps [], not"),
        (RIGHT_STEPS + in_turn(7, "draw", first=110), "ran draw 2 times without a fault"),
        (RIGHT_STEPS + in_turn(8, "draw"), "steps ran for 8, which is no run"),
    ],
)
def test_steps_run_once_in_order_and_on_the_chosen_branch(marks, complaint):
    runs, long_before = [finished(7, PIPELINE)], [Strike("kill a worker", 50, 10, 1)]
    assert not list(wrong_steps(runs, RIGHT_STEPS, long_before))

    [violation] = wrong_steps(runs, marks, long_before)

    assert complaint in violation


def test_a_step_that_a_thawed_worker_runs_late_is_excused():
    runs = [finished(1, SERIAL), finished(2, SERIAL)]
    marks = [*in_turn(1, "first", "second"), *in_turn(2, "first", "second", first=102), Mark(1, "first", 102.5, 103)]

    assert not [*wrong_steps(runs, marks, [Strike("freeze a worker", 90, 12, 1)]), *overlaps(runs, marks)]


@pytest.mark.parametrize(("first", "complaints"), [(102, []), (101, ["the serial runs 1 and 2 overlapped"])])
def test_serial_runs_may_not_overlap(first, complaints):
    marks = in_turn(1, "first", "second") + in_turn(2, "first", "second", first=first)

    assert list(overlaps([finished(1, SERIAL), finished(2, SERIAL)], marks)) == complaints


@pytest.mark.parametrize(("began_at", "complaints"), [(2, []), (1.9, ["3 steps worked at once in a pool of 2"])])
def test_a_pool_holds_over_all_workflows(began_at, complaints):
    marks = [Mark(1, "fan-1", 0, 2), Mark(1, "fan-2", 1, 3), Mark(7, "low", began_at, 4), Mark(8, "draw", 0, 4)]

    assert list(overlaps([], marks)) == complaints


@pytest.mark.parametrize(
    ("target", "told"),
    [
        ([(2, None), (1, "a")], None),
        ([(1, "a")], "lacks 1 rows, such as (2, None)"),
        ([(1, "a"), (2, None), (1, "a")], "has too many: 1 rows, such as (1, 'a')"),
        ([(1, "a"), (2, "")], "lacks 1 rows, such as (2, None), and has too many: 1 rows, such as (2, '')"),
    ],
)
def test_a_streams_target_must_hold_each_row_of_its_source_once(target, told):
    assert difference([(1, "a"), (2, None)], target) == told


def test_a_retry_is_a_violation_once_the_faults_have_faded():
    early, late = (Setback("r", "a job", 1, "FAILED", 100 + HISTORY_SECONDS + by, "gone away") for by in (-1, 1))

    assert list(unprompted([early, late], calm_since=100)) == [
        "without a fault, an attempt of a job, run r, ended as FAILED: gone away"
    ]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ("DELETE FROM parcels WHERE id = 3", "0 rows doubled or damaged, and 1 missing"),
        ("UPDATE parcels SET weight = 0 WHERE weight IS NULL", "1 rows doubled or damaged, and 1 missing"),
        ("UPDATE parcels SET price = price + 0.01", "10 rows doubled or damaged, and 10 missing"),
        ("ALTER TABLE parcels DROP CONSTRAINT parcels_pkey", "the indexes ['plain (weight)', 'unique (code)'], not"),
        ("CREATE INDEX ON parcels (weight)", "the indexes ['plain (weight)', 'plain (weight)', "),
    ],
)
def test_a_copy_must_leave_each_row_and_each_index_once(postgres, damage, complaint):
    copies.create_source(postgres, rows=10)
    assert copies.faults_of(postgres, is_new=True, rows=10) == []

    postgres.execute(damage)

    [fault] = copies.faults_of(postgres, is_new=True, rows=10)
    assert fault.startswith(complaint)
