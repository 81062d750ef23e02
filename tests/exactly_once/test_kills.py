"""A kill at any moment leaves each row once in a table with no key."""

import random
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from tests.exactly_once.rig import ROWS, SOAK_SEEDS, Rig, contents, create_target, in_soak, numbered
from tests.support.fleet import KINDS
from tests.support.processes import kill_and_wait
from tests.support.waiting import wait_until

OLD_ROWS = [(-1, "old")]
# A step, the checkpoint at which to stop there, and what the target shows at that moment.
STEPS = [
    ("before the save modes", 0, OLD_ROWS),
    ("after the save modes", 0, []),
    ("after the commit", 1, numbered(100)),
    ("after the rows", 3, numbered(200)),
    ("before the commit", 5, numbered(400)),
    ("after the commit", 7, numbered(700)),
    ("before the acknowledgement", 9, numbered(900)),
    ("after the commit", 12, numbered(ROWS)),
    ("before finish", 0, numbered(ROWS)),
    ("after finish", 0, numbered(ROWS)),
]


@pytest.mark.parametrize(
    ("database", "victim"),
    [
        *((kind, "attempt") for kind in KINDS),
        ("postgres", "engine"),
        *(in_soak(kind, "engine") for kind in ("mysql", "mariadb", "sqlite")),
    ],
    indirect=["database"],
)
def test_a_kill_at_each_step_of_the_commit_order_leaves_each_row_once(rig, database, victim):
    create_target(database).insert("copied", OLD_ROWS)
    rig.aim_at(database, {"job.retry.times": 0}, data_save_mode="DROP_DATA")
    pause = rig.pause_at(*STEPS[0][:2])
    running = rig.start()

    for (step, _, shown), (next_step, next_checkpoint, _) in zip(STEPS, [*STEPS[1:], (None, 0, None)], strict=True):
        attempt = pause.reached(running)
        assert contents(database) == shown, step
        pause = rig.pause_at(next_step, next_checkpoint)
        if victim == "attempt":
            kill_and_wait([attempt])
        else:
            running.kill_all()
            running = rig.resume()

    rig.assert_finishes(running, database)


@pytest.mark.parametrize("database", ["postgres", "mysql", in_soak("mariadb"), in_soak("sqlite")], indirect=True)
def test_without_a_commit_table_the_same_kill_doubles_rows(rig, database):
    rig.aim_at(create_target(database), commit_table="")
    running, attempt, _ = rig.hold_at("after the commit", 7)

    attempt.kill()

    result = running.wait()
    assert result.code == 0, result
    assert "at least once" in result.out
    assert contents(database) == sorted(numbered(ROWS) + numbered(700)[600:])


@pytest.mark.parametrize("database", ["postgres", in_soak("mysql"), in_soak("mariadb"), "sqlite"], indirect=True)
@pytest.mark.parametrize("seed", range(SOAK_SEEDS or 1))
def test_kills_at_random_moments_of_two_tasks_leave_each_row_once(qanat, postgres, database, seed):
    dice, rig = random.Random(f"{seed} {database.kind}"), Rig(qanat, postgres)
    # The interval spans several splits, so kills also land between marks that were never saved.
    # It spans at most ten, so each task commits all but some 60 rows before it meets the gate.
    env = {"parallelism": 2, "checkpoint.interval": 20, "read_limit.rows_per_second": 400}
    rig.aim_at(create_target(database), env, split_rows=5)
    gate = rig.pause_at("before the last mark")  # However slow this test is, every kill finds rows still to come.
    running = rig.start()
    victims = dice.sample(["engine"] * 2 + ["attempt"] * 5, k=7)

    for victim, rows in zip(victims, sorted(dice.sample(range(1, ROWS - 200), k=7)), strict=True):
        attempts = wait_until(partial(attempts_once_there_are, rows, database, running), f"{rows} rows")
        time.sleep(dice.uniform(0, 0.06))  # The random moment.
        if victim == "attempt":
            kill_and_wait([attempts[int(dice.random() * len(attempts))]])
        else:
            running.kill_all()
            running = rig.resume()
        assert len(contents(database)) < ROWS

    gate.release()
    rig.assert_finishes(running, database)


def attempts_once_there_are(rows, target, running):
    assert running.is_running(), running.wait()
    if len(contents(target)) < rows:
        return []
    with suppress(psutil.NoSuchProcess):
        return [attempt for nursery in psutil.Process(running.pid).children() for attempt in nursery.children()]
    return []


def test_a_kill_in_the_finish_of_two_tasks_moves_no_row_again(rig, sqlite):
    rig.aim_at(create_target(sqlite), {"parallelism": 2})
    rig.kill_engine_at("before finish")

    rig.assert_finishes(rig.resume(), sqlite)
    assert [task["attempts"] for task in rig.status()["tasks"]] == [1, 1, 1, 2]


def test_a_flushing_sink_is_never_behind_the_checkpoint(rig, postgres, sqlite):
    keyed = sqlite.options(plugin_name="Jdbc", generate_sink_sql=True, table="keyed", primary_keys=["id"])
    rig.aim_at(create_target(postgres), other_sinks=[keyed])

    rig.kill_engine_at("before the commit", 3)

    assert (contents(postgres), contents(sqlite, "keyed")) == (numbered(200), numbered(300))
    rig.assert_finishes(rig.resume(), postgres)
    assert contents(sqlite, "keyed") == numbered(ROWS)


@pytest.mark.parametrize("database", ["postgres", in_soak("mysql"), "mariadb", "sqlite"], indirect=True)
def test_custom_sql_runs_once_however_often_the_job_is_killed(rig, database):
    create_target(database).execute("CREATE TABLE audit (n int)")
    rig.aim_at(database, data_save_mode="CUSTOM_PROCESSING", custom_sql="INSERT INTO audit VALUES (1)")
    running, attempt, _ = rig.hold_at("after the save modes")
    pause = rig.pause_at("after the commit", 2)
    attempt.kill()
    pause.reached(running)
    rig.pause_nowhere()

    running.kill_all()

    rig.assert_finishes(rig.resume(), database)
    assert database.rows("SELECT n FROM audit") == [(1,)]


def test_a_job_outlives_the_process_that_forks_its_attempts(rig, sqlite):
    rig.aim_at(create_target(sqlite))
    running, attempt, _ = rig.hold_at("after the commit", 2)

    kill_and_wait([attempt.parent(), attempt])

    rig.assert_finishes(running, sqlite)
    wait_until(lambda: not running.processes(), "every process to end")


def test_a_job_that_may_repeat_rows_says_so_before_it_moves_any(rig, sqlite):
    rig.aim_at(create_target(sqlite), commit_table="")

    running, _, _ = rig.hold_at("after the rows")

    assert "delivers at least once" in running.err
