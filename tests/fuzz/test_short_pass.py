"""A few seeded inputs for each parser. `python -m tests.fuzz` tries many more, and measures growth."""

from contextlib import closing

import pytest

from tests.fuzz.cage import Cage, Caps
from tests.fuzz.campaign import Campaign
from tests.fuzz.target import TARGETS

INPUTS = 60


@pytest.fixture(scope="module")
def cage():
    with closing(Cage(Caps())) as cage:
        yield cage


@pytest.mark.parametrize("name", TARGETS)
def test_each_input_is_read_rightly_or_refused_with_the_parsers_own_error(cage, name):
    campaign = Campaign(TARGETS[name], cage, seed=0)

    for _ in range(INPUTS):
        campaign.try_one()

    assert list(campaign.findings.values()) == []
    assert campaign.accepted >= INPUTS // 10
    for family in campaign.target.families.values():
        outcome = cage.check(TARGETS[name], family(8))
        assert not outcome.fault, outcome.details
