"""One run for each tick (S3), missed ticks (S4), edits (S5) and clock changes (S6)."""

import pytest

from qanat.control.workflows import conductor, ticks
from qanat.control.workflows.facts import Facts
from qanat.model.errors import Fenced
from qanat.service.workflows.shapes import Named
from qanat.workflows.loading import load_document
from tests.control.workflows.theatre import HOUR, ON_POSTGRES_IN_THE_SOAK, moment, shell

HOURLY = "0 0 * * * ?"


def times(theatre):
    return [run["logical_time"][11:16] for run in theatre.runs()]


def watch(theatre, seconds):
    for _ in range(round(seconds / 60)):
        theatre.skip(60)


def test_two_leaders_that_see_the_same_tick_make_one_run(theatre):
    theatre.apply(schedule=HOURLY)
    deposed, (workflow,) = theatre.coordinator, theatre.store.workflows.matching()
    theatre.lead()
    theatre.now = moment("2027-01-10 01:00")
    read_earlier = ticks.fired(workflow, Facts(theatre.store), 0, theatre.now)

    with pytest.raises(Fenced):
        deposed.run_pass()
    theatre.run()

    assert len(read_earlier.moves) == 1
    assert not theatre.store.workflows.revise([read_earlier], theatre.now, theatre.term)
    assert times(theatre) == ["01:00"]


@pytest.mark.parametrize("clock_is_behind", [0, 30])
def test_the_successor_of_a_leader_that_died_just_after_a_tick_does_not_fire_it_again(theatre, clock_is_behind):
    theatre.apply(schedule=HOURLY)
    theatre.now = moment("2027-01-10 01:00")
    theatre.coordinator.run_pass()
    assert (times(theatre), theatre.working()) == (["01:00"], [])

    theatre.now -= clock_is_behind
    theatre.lead()
    theatre.workflows.switch(Named("w"), False, True)
    theatre.workflows.switch(Named("w"), True, True)
    theatre.skip(40)

    assert (times(theatre), theatre.working()) == (["01:00"], ["a"])


@pytest.mark.parametrize(
    ("policy", "fired"),
    [("fire_all_missed", ["01:00", "02:00", "03:00"]), ("fire_once_now", ["03:00"]), ("skip_missed", [])],
)
def test_after_three_hours_down_the_policy_applies_and_the_missed_ticks_are_on_record(theatre, policy, fired):
    theatre.apply(schedule=HOURLY, missed_fire_policy=policy, warning_group="ops")
    theatre.run()

    theatre.skip(3 * HOUR + 25 * 60)

    assert times(theatre) == fired
    (missed,) = theatre.workflows.details(Named("w"))["missed"]
    assert (missed["first_at"][11:16], missed["last_at"][11:16], missed["count"]) == ("01:00", "03:00", 3)
    assert theatre.alerts() == [("ops", "missed")]
    watch(theatre, 5 * 60)
    assert times(theatre) == [*fired, "04:00"]


@ON_POSTGRES_IN_THE_SOAK
def test_a_long_backlog_runs_in_order_and_is_told_of_once(theatre):
    theatre.apply(schedule="0 * * * * ?", execution_type="serial_wait", warning_group="ops")

    theatre.skip(20 * 60)

    done = [theatre.report(run)["logical_time"][11:16] for run, _ in theatre.succeed_all()]
    assert done == [f"00:{minute}" for minute in range(31, 51)]
    assert theatre.alerts() == [("ops", "missed")]


@ON_POSTGRES_IN_THE_SOAK
def test_a_burst_of_ticks_is_not_paced_by_the_reviews_of_its_runs(theatre):
    documents = ({"workflow": {"name": f"w{n}", "schedule": HOURLY}, "tasks": [shell("a")]} for n in range(200))
    theatre.workflows.apply([load_document(each, "test").bundles[0] for each in documents])
    theatre.now = moment("2027-01-10 01:00")

    theatre.coordinator.run_pass()

    assert len(theatre.workflows.runs(None, 1000)) == 200


def test_load_delays_ticks_and_drops_none_even_of_schedules_that_skip(theatre, monkeypatch):
    monkeypatch.setattr(conductor, "_FIRING_BATCHES", 1)
    settings = {"timezone": "UTC", "schedule": HOURLY, "missed_fire_policy": "skip_missed"}
    documents = ({"workflow": {"name": f"w{n}", **settings}, "tasks": [shell("a", flag=False)]} for n in range(200))
    theatre.workflows.apply([load_document(each, "test").bundles[0] for each in documents])
    theatre.now = moment("2027-01-10 01:00")

    while theatre.coordinator.run_pass():
        theatre.now += 50

    runs = theatre.workflows.runs(None, 1000)
    assert moment(runs[0]["created_at"]) > moment("2027-01-10 01:02")
    assert sorted(run["name"] for run in runs) == sorted(f"w{n}" for n in range(200))
    assert {(run["logical_time"], run["state"]) for run in runs} == {("2027-01-10T01:00:00+00:00", "FINISHED")}


@pytest.mark.parametrize("only_schedule", [True, False])
def test_a_schedule_that_began_last_year_catches_nothing_up_when_it_is_switched_on(theatre, only_schedule):
    theatre.apply(schedule=HOURLY, start_time="2026-01-01")
    theatre.workflows.switch(Named("w"), False, only_schedule)
    theatre.skip(5 * HOUR + 29 * 60)

    theatre.workflows.switch(Named("w"), True, only_schedule)
    watch(theatre, 60)

    assert times(theatre) == ["06:00"]


def test_an_edit_catches_nothing_up_and_a_running_run_keeps_its_version(theatre):
    theatre.apply(shell("a"), shell("old", "a"), schedule=HOURLY, start_time="2026-01-01")
    theatre.skip(30 * 60)

    theatre.apply(shell("a"), shell("new", "a"), schedule="0 0/2 * * * ?", start_time="2026-01-01")
    watch(theatre, 120)

    assert [(run["logical_time"][11:16], run["version"]) for run in theatre.runs()] == [("01:00", 1), ("01:02", 2)]
    first, second = (int(run["id"]) for run in theatre.runs())
    assert {(first, "old"), (second, "new")} < set(theatre.succeed_all())


def test_an_edit_of_the_steps_does_not_drop_a_tick_that_is_due(theatre):
    theatre.apply(schedule=HOURLY)
    theatre.now = moment("2027-01-10 01:00:01")

    theatre.apply(shell("b"), schedule=HOURLY)
    theatre.run()

    assert (times(theatre), theatre.working()) == (["01:00"], ["b"])


def test_a_schedule_keeps_to_its_start_and_end(theatre):
    theatre.apply(schedule=HOURLY, start_time="2027-01-10 02:00:00", end_time="2027-01-10 03:00:00")

    theatre.skip(9 * HOUR)

    assert times(theatre) == ["02:00", "03:00"]
    assert theatre.workflows.listing(None)[0]["next_tick_at"] is None


@pytest.mark.parametrize(
    ("cron", "since", "hours", "expected"),
    [
        ("30 2 * * *", "2027-03-14 00:00-05:00", 20, ["03:00:00-04:00"]),
        ("30 1 * * *", "2027-11-07 00:00-04:00", 20, ["01:30:00-04:00"]),
        (
            "*/15 * * * *",
            "2027-11-07 00:59-04:00",
            2,
            [f"01:{minute:02}:00-0{offset}:00" for offset in (4, 5) for minute in (0, 15, 30, 45)],
        ),
    ],
)
def test_when_new_yorks_clocks_change_daily_runs_happen_once_and_frequent_ones_keep_pace(
    theatre, cron, since, hours, expected
):
    theatre.now = moment(since)
    theatre.apply(schedule=cron, timezone="America/New_York")

    for _ in range(hours * 2):
        theatre.skip(HOUR / 2)

    assert [run["logical_time"][11:] for run in theatre.runs()] == expected
