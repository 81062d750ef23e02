"""Words that no server would log, or very many of them. A table is given up, and the reader goes on."""

import pytest

from tests.fuzz.targets.mysql_ddl import effect

CLAUSES = {
    "nested lists": "ADD " + "(" * 2000 + "c int" + ")" * 2000,
    "an enum of nothing": "ADD c enum() NOT NULL",
    "an unknown collation": "ADD c text COLLATE no_such",
    "a conversion to one": "CONVERT TO CHARSET utf8mb4 COLLATE no_such",
    "a size of many digits": f"ADD c char({'9' * 5000})",
    "an open string": "ADD c int COMMENT '" + "\\'" * 5000,
    "open comments": "ADD c int " + "/* " * 5000,
}


@pytest.mark.parametrize("name", CLAUSES)
def test_a_clause_that_cannot_be_followed_gives_up_its_table(name):
    assert list(effect(f"ALTER TABLE t {CLAUSES[name]}").gone) == ["d.t"]


@pytest.mark.parametrize("default", ["1" * 250, f"'{'1' * 200_000} '"], ids=["digits", "nearly a number"])
def test_a_default_of_very_many_digits_is_left_to_the_server(default):
    assert effect(f"ALTER TABLE t ADD c double(255,2) DEFAULT {default}").stale == ("d.t",)


def test_a_name_may_start_with_very_many_digits():
    assert not effect(f"CREATE VIEW v AS SELECT 1 AS {'1' * 200_000}x").gone
