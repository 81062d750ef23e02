"""Whatever is public is kept for good, so nothing becomes public, or stops being so, by accident."""

import pytest

from tests.compatibility.surface import LISTING, listing

_REWRITE = "python -m tests.compatibility.surface"


@pytest.fixture(scope="module")
def present():
    return listing().splitlines()


def _only_in(lines, others):
    others = set(others)
    return "".join(f"\n  {line}" for line in lines if line not in others and not line.startswith("#"))


def test_nothing_public_has_been_removed_or_changed(present):
    if gone := _only_in(LISTING.read_text().splitlines(), present):
        pytest.fail(
            f"Users may rely on these, and they are gone or changed:{gone}\n"
            f"Bring them back. Only if every old use still works, or none was ever released, run: {_REWRITE}",
            pytrace=False,
        )


def test_nothing_has_become_public_without_being_listed(present):
    if new := _only_in(present, LISTING.read_text().splitlines()):
        pytest.fail(
            f"These would have to be kept for good:{new}\nIf that is meant, list them by running: {_REWRITE}",
            pytrace=False,
        )
