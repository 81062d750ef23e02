import re
from contextlib import closing

import pytest

from tests.fuzz.__main__ import main
from tests.fuzz.cage import Cage, Caps, Outcome
from tests.fuzz.campaign import Campaign

PLANTED = "tests.fuzz.planted:PLANTED"


@pytest.fixture(scope="module")
def cage():
    with closing(Cage(Caps(cpu_seconds=0.3, megabytes=100))) as cage:
        yield cage


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("hang", "out of time"),
        ("swell", "out of memory"),
        ("recurse", "out of stack"),
        ("crash", "SIGSEGV in planted.py"),
        ("stray", "KeyError at planted.py"),
        ("no fix", "AssertionError"),
    ],
)
def test_a_planted_fault_is_a_finding_and_the_run_goes_on(cage, text, fault):
    outcome = cage.check(PLANTED, text)

    assert outcome.fault.startswith(fault)
    assert outcome.details
    assert cage.check(PLANTED, "good").is_accepted
    assert cage.check(PLANTED, "bad")[1:] == (None, "", False, False)


def test_a_seed_gives_the_same_inputs_again():
    def inputs(seed):
        campaign = Campaign(PLANTED, cage := Priced(lambda _: 0), seed)
        for _ in range(50):
            campaign.try_one()
        return cage.texts

    assert inputs(1) == inputs(1) != inputs(2)


def test_a_finding_is_shrunk_and_saved_with_its_seed_and_can_be_replayed(tmp_path, capsys):
    def run(*arguments):
        return main(["--target", "planted", *map(str, arguments)], {"planted": PLANTED}), capsys.readouterr().out

    code, printed = run("--seconds", 0.2, "--seed", 7, "--save", tmp_path)
    [saved] = tmp_path.iterdir()

    assert (code, saved.read_text()) == (1, "stray")
    assert re.search(f"(?s)with seed 7: KeyError.*--replay {re.escape(str(saved))}", printed)
    assert run("--replay", saved)[0] == 1


class Priced:
    """Says what each input costs, so that no clock decides the test."""

    def __init__(self, seconds_of):
        self._seconds_of = seconds_of
        self.texts = []

    def check(self, reference, text, traces):
        self.texts.append(text)
        return Outcome(self._seconds_of(len(text)))


@pytest.mark.parametrize(
    ("seconds_of", "is_found"),
    [
        pytest.param(lambda n: n * n / 1e10, True, id="quadratic"),
        pytest.param(lambda n: n / 1e6, False, id="linear"),
        pytest.param(lambda n: 0 if n < 100 else 0.5, False, id="a bomb that meets a limit"),
    ],
)
def test_growth_is_a_finding_if_it_is_faster_than_that_of_the_input(seconds_of, is_found):
    campaign = Campaign(PLANTED, Priced(seconds_of), seed=0)

    campaign.try_family("letters", lambda n: "a" * n, enough_seconds=0.1)

    assert list(campaign.findings) == ["grows faster than its input, for letters"] * is_found
