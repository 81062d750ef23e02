from collections import Counter

from qanat.server.console.pacing import Allowance

SECONDS = 1000


def updates_of(costs):
    """Each console asks every two seconds, and always in the same order."""
    now, updated_at, updates = 100.0, dict.fromkeys(range(len(costs)), 100.0), Counter()
    allowance = Allowance(lambda: now)
    while now < 100 + SECONDS:
        for console, cost in enumerate(costs):
            now += 2 / len(costs)
            if allowance.admits(str(round(now - updated_at[console]))):
                allowance.charge(cost)
                updated_at[console] = now
                updates[console] += 1
    return [updates[console] for console in range(len(costs))]


def test_a_few_consoles_get_every_update():
    assert min(updates_of([0.01] * 4)) >= SECONDS / 2


def test_many_consoles_keep_to_the_allowance_and_share_it_evenly():
    costs = [0.005, 0.04] * 10

    updates = updates_of(costs)

    assert 0.025 < sum(cost * count for cost, count in zip(costs, updates, strict=True)) / SECONDS < 0.032
    assert max(updates) < 1.2 * min(updates)


def test_an_age_that_is_no_number_counts_for_nothing():
    allowance = Allowance(lambda: 100)
    allowance.charge(1)

    assert [allowance.admits(age) for age in ("", "inf", "-1", "9" * 5000, "60")] == [False] * 4 + [True]
