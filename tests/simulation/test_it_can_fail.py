"""Each test takes one safeguard out of the real code, and the first seeds must say which is gone."""

import math

import pytest
import sqlalchemy as sa
from sqlalchemy.sql.visitors import replacement_traverse

from qanat.control import admission, coordinator, election, namesakes
from qanat.store import attempts, rows, runs, tables, workers
from tests.simulation.ledger import ENDED_ATTEMPT, NO_OVERLAP, OLD_TERM
from tests.simulation.workflows import blocks, graphs, pools, sabotage, ticks, turns
from tests.simulation.workflows.world import ENDS_OR_IS_BLOCKED, WorkflowWorld
from tests.simulation.world import EVERY_RUN_ENDS, QUICK_SEEDS, simulate

_SEARCHED = 60
"""A seed's story changes with the code, so the search goes on from a likely seed until one notices."""
_LIKELY_SEEDS = {
    sabotage.start_each_job_afresh: 3,
    sabotage.serve_the_newest_run_first: 6,
    sabotage.never_open_a_pool: 5,
}


def first_failure():
    failure = next(filter(None, (simulate(seed).failure for seed in QUICK_SEEDS)), None)
    assert failure, "no quick seed noticed"
    assert f"python -m tests.simulation --first {failure.seed} --seeds 1" in failure.text
    return failure


@pytest.mark.parametrize("column", ["epoch", "ended_at"])
def test_a_missing_epoch_check_is_caught(monkeypatch, column):
    """It has two halves: a write names its epoch, and that attempt has not ended."""
    [check] = (each for each in rows.IS_THE_LIVE_ATTEMPT.clauses if each.left is tables.attempts.c[column])
    always = sa.bindparam("the_epoch").is_not(None)
    for module in (attempts, runs):
        for name, value in list(vars(module).items()):
            if isinstance(value, sa.Update | sa.Select):
                without = replacement_traverse(value, {}, lambda each: always if each is check else None)
                monkeypatch.setattr(module, name, without)

    assert first_failure().promise == ENDED_ATTEMPT


def test_a_missing_term_check_is_caught(monkeypatch):
    for module in (runs, workers):
        monkeypatch.setattr(module, "hold_term", lambda connection, term: None)

    assert first_failure().promise == OLD_TERM


def test_a_waiter_that_does_not_wait_is_caught(monkeypatch):
    monkeypatch.setattr(namesakes, "blocker_of", lambda database, run: None)

    assert first_failure().promise == NO_OVERLAP


@pytest.mark.parametrize(
    ("module", "deadline", "why"),
    [
        pytest.param(admission, "RELAUNCH_SECONDS", "it was sent to", id="relaunch"),
        pytest.param(coordinator, "LEASE_SECONDS", "does not answer", id="a worker's lease"),
        pytest.param(election, "LEASE_SECONDS", "no server leads", id="the leader's lease"),
    ],
)
def test_a_missing_deadline_is_caught_and_the_stuck_run_says_why(monkeypatch, module, deadline, why):
    monkeypatch.setattr(module, deadline, math.inf)

    failure = first_failure()

    assert failure.promise == EVERY_RUN_ENDS
    assert why in failure.text


@pytest.mark.parametrize(
    ("harm", "promise"),
    [
        pytest.param(harm, promise, id=harm.__name__)
        for harm, promise in (
            (sabotage.go_on_after_a_failure, graphs.IN_ORDER),
            (sabotage.recover_by_running_everything, graphs.NOT_AGAIN),
            (sabotage.start_each_job_afresh, graphs.ROWS_ONCE),
            (sabotage.end_without_waiting_for_steps, graphs.NO_ORPHAN),
            (sabotage.raise_in_a_review, graphs.NOT_CONDEMNED),
            (sabotage.give_every_run_its_turn, turns.ONE_AT_A_TIME),
            (sabotage.serve_the_newest_run_first, turns.IN_TURN),
            (sabotage.let_a_failed_date_leave_its_chain, turns.DATE_BY_DATE),
            (sabotage.give_a_place_too_many, pools.WITHIN_SIZE),
            (sabotage.serve_the_lowest_priority_first, pools.BY_PRIORITY),
            (sabotage.never_open_a_pool, ENDS_OR_IS_BLOCKED),
            (sabotage.keep_no_record_of_missed_ticks, ticks.ONE_RUN_A_TICK),
            (sabotage.say_nothing_of_gates, blocks.SAYS_WHY),
        )
    ],
)
def test_a_harm_to_workflows_is_caught_by_the_audit_that_is_meant_for_it(monkeypatch, harm, promise):
    harm(monkeypatch)

    first = _LIKELY_SEEDS.get(harm, 2)
    failures = (simulate(seed, kind=WorkflowWorld).failure for seed in range(first, first + _SEARCHED))

    assert promise in (failure.promise for failure in failures if failure)
