"""Pools (S2), priorities, worker groups, and steps that wait for a worker (S9)."""

import pytest

from qanat.model.workflows import ResourceKind
from tests.control.story import LOST
from tests.control.workflows.theatre import MINUTE, shell, step


def usage(theatre):
    (pool,) = theatre.workflows.resources(ResourceKind.POOL)
    return pool["settings"]["held"], pool["settings"]["waiting"]


def test_a_pool_never_overflows_and_its_waiters_get_freed_places_in_order(theatre):
    theatre.define("pool", "db", size=2)
    theatre.apply(shell("a", pool="db"), shell("b", "a"))
    runs = [theatre.start() for _ in range(6)]

    def holders():
        return sorted(runs.index(run) for _, run, name in theatre.attempts() if name == "a")

    assert (holders(), usage(theatre)) == ([0, 1], (2, 4))
    assert f"the pool db lets 2 through, and 2 are held by run {runs[0]}, run {runs[1]}" in theatre.waits(runs[2])

    theatre.operate(runs[0], "stop")
    assert holders() == [0, 1], "a place is held until its work has stopped"
    theatre.obey()
    assert holders() == [1, 2]

    theatre.operate(runs[1], "pause")
    theatre.succeed("a", runs[1])
    assert holders() == [2, 3]

    theatre.conclude(theatre.attempt("a", runs[2]), LOST)
    theatre.lead()  # No wake-up outlives its leader.
    theatre.run(2)
    assert holders() == [2, 3], "a killed holder starts again in its own place"

    theatre.fail("a", runs[3])
    assert holders() == [2, 4]
    theatre.operate(runs[2], "stop", force=True)
    assert holders() == [4, 5]
    theatre.succeed_all()
    assert usage(theatre) == (0, 0)


@pytest.mark.parametrize("operation", ["pause", "stop"])
def test_a_waiter_that_is_halted_leaves_the_line(theatre, operation):
    theatre.define("pool", "db", size=1)
    theatre.apply(shell("a", pool="db"))
    first, second, third = (theatre.start() for _ in range(3))

    theatre.operate(second, operation)
    assert usage(theatre) == (1, 1)
    theatre.operate(second, "resume")

    assert theatre.succeed_all() == [(first, "a"), (third, "a"), (second, "a")]


def test_the_larger_pool_priority_goes_first(theatre):
    theatre.define("pool", "db", size=1)
    theatre.apply(
        *(shell(name, pool="db", pool_priority=rank) for name, rank in zip("abcd", (1, 9, 0, 1), strict=True))
    )

    theatre.start()

    assert [name for _, name in theatre.succeed_all()] == ["b", "a", "d", "c"]


def test_a_pool_can_be_resized_and_removed_while_steps_wait(theatre):
    theatre.define("pool", "db", size=0)
    theatre.apply(*(shell(name, pool="db") for name in "abcde"))
    theatre.start()
    assert theatre.working() == []

    theatre.define("pool", "db", size=3)
    assert theatre.working() == ["a", "b", "c"]
    theatre.define("pool", "db", size=2)
    theatre.succeed("a")
    assert theatre.working() == ["b", "c"]

    theatre.workflows.delete_resource(ResourceKind.POOL, "db")
    theatre.run()
    assert theatre.working() == ["b", "c", "d", "e"]


def test_a_step_holds_no_place_between_its_tries(theatre):
    theatre.define("pool", "db", size=1)
    theatre.apply(shell("a", pool="db", fail_retry_times=1), shell("b", pool="db"))
    theatre.start()

    theatre.fail("a")
    theatre.skip(MINUTE)

    assert [name for _, name in theatre.succeed_all()] == ["b", "a"]


def test_a_sub_workflow_takes_no_place_from_its_own_steps(theatre):
    theatre.define("pool", "db", size=1)
    theatre.apply(shell("inner", pool="db"), name="child")
    theatre.apply(step("call", "SubWorkflow", workflow_name="child", pool="db"))

    theatre.start()

    assert theatre.working() == ["inner"]


def test_a_free_slot_goes_by_the_runs_priority_then_its_age_then_the_steps_priority(theatre):
    theatre.join("worker", 1)
    theatre.apply(shell("plain"), shell("urgent", task_priority="high"))
    old, new, important = theatre.enter(), theatre.enter(), theatre.start(priority="high")

    done = theatre.succeed_all()

    assert done == [(run, name) for run in (important, old, new) for name in ("urgent", "plain")]


def test_a_step_waits_for_a_worker_of_its_group_and_says_so(theatre):
    theatre.apply(shell("follows"), shell("own", worker_group="gpu"), worker_group="etl")
    run = theatre.start()
    assert "step own: no worker has the tag group=gpu" in theatre.waits(run)

    theatre.join("etl", 2, tags={"group": "etl"})
    theatre.run()
    assert theatre.working() == ["follows"]
    theatre.join("both", 2, tags={"group": "etl,gpu"})
    theatre.run()
    assert theatre.attempt("own").worker == "both"


def test_a_step_with_no_worker_for_ten_minutes_waits_visibly_and_runs_once(theatre):
    theatre.apply(shell("a", timeout="1m", fail_retry_times=3))
    theatre.store.workers.remove(theatre.workers.pop("worker").id, "gone", theatre.now)
    run = theatre.start()

    for _ in range(20):
        theatre.skip(30)
    assert "step a: there is no worker; it starts when a server does" in theatre.waits(run)
    theatre.join("back", 4)
    theatre.run()

    assert theatre.attempt("a").id.epoch == 1
    assert theatre.succeed_all() == [(run, "a")]
    assert [(each["state"], each["tries"]) for each in theatre.report(run)["steps"]] == [("SUCCEEDED", 1)]
