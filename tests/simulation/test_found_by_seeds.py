"""Faults that seeds have found. A seed's story changes with the code, so each is kept here as a story of its own."""

from dataclasses import replace

import pytest

from qanat.control.election import Election
from qanat.model.errors import IdInUse
from qanat.model.needs import Policy
from qanat.model.records import SERVERS, StopKind
from qanat.service import starting, stopping
from qanat.service.starting import Submission
from qanat.service.why import why
from qanat.store.database import LEASE_SECONDS
from qanat.store.opening import Store
from tests.simulation.world import World

JOB_ID = 7


@pytest.fixture
def world():
    """Only for its store and a job. No invariant is checked."""
    world = World(1, tell=None)
    world.store = Store(world.memory.database)
    return world


@pytest.fixture
def submission(world):
    job = world.scenario.jobs[0]
    return Submission(job.plan, JOB_ID)


def come_and_go(store, submission, now):
    run = starting.submit(store, submission, Policy(), now)
    stopping.stop(store, JOB_ID, StopKind.CANCEL, now)
    return run


def test_why_explains_a_job_that_was_submitted_by_a_clock_that_is_ahead(world, submission):
    run = starting.submit(world.store, submission, Policy(), now=101)

    assert "there is no worker" in [wait.what for wait in why(world.store, run.id, now=100).waits]


def test_a_leader_whose_lease_has_lapsed_leads_on_only_in_a_new_term(world):
    election = Election(world.store.leader, "only", Policy(), monotonic=lambda: world.clock.now)
    election.step()
    first_term = election.term

    world.clock.run_until(LEASE_SECONDS)
    election.step()

    assert election.term == first_term + 1


def test_a_resume_is_refused_if_another_run_has_had_the_id_since_it_was_looked_up(world, submission):
    older, newer = (come_and_go(world.store, submission, now) for now in (100, 101))

    with pytest.raises(IdInUse):
        starting.revive(world.store, older, replace(submission, is_resume=True), SERVERS, 102)

    assert world.store.runs.find(JOB_ID).id == newer.id
    assert not world.store.runs.view(older.id).run.state.is_live


def test_a_submission_is_refused_if_another_run_has_had_the_id_since_it_was_looked_up(world, submission, monkeypatch):
    come_and_go(world.store, submission, 101)
    monkeypatch.setattr(world.store.runs, "find_any", lambda job_id: None)

    with pytest.raises(IdInUse):
        starting.start(world.store, submission, SERVERS, 100)

    assert world.store.history.tally().total() == 1
