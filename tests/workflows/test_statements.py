import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from qanat.connectors.jdbc.address import Product
from qanat.model.errors import ConfigError, JobError
from qanat.workflows.statements import is_query, statements_of
from tests.workflows.helpers import foreign, own, parameters

AWKWARD = "o'clock \\'; -- 100% ${x} !{x} $[yyyy] ?"


def bound(sql, product=Product.POSTGRES, **values):
    """Spaces are made single, and a bound value is written ?."""
    found = statements_of(sql, parameters(**values), product)
    return [(" ".join((each.sql % (("?",) * len(each.values))).split()), *each.values) for each in found]


@pytest.mark.parametrize("product", Product)
@pytest.mark.parametrize(("written", "value"), [("${x}", AWKWARD), ("'${x}'", AWKWARD), ("'%''${x}'", f"%'{AWKWARD}")])
def test_a_foreign_value_is_bound(product, written, value):
    assert bound(f"select {written}, 5 % 2", product, x=foreign(AWKWARD)) == [("select ? , 5 % 2", value)]


def test_the_database_gets_back_exactly_what_was_given():
    sql = """create table t_${n} (a, b); insert into t_${n} values (${x}, '${mine}');
        create view v as select *, '${day}' from t_${n}; select *, ${day}, 5-${less} from v"""
    values = {"n": foreign("1"), "x": foreign(AWKWARD), "mine": "it's", "day": "$[yyyy-MM-dd]", "less": "-1"}

    with closing(sqlite3.connect(":memory:")) as database:
        rows = [database.execute(text, given).fetchall() for text, *given in bound(sql, Product.SQLITE, **values)]

    assert rows[-1] == [(AWKWARD, "it's", "2024-03-31", "2024-03-31", 6)]


@pytest.mark.parametrize(
    ("type", "text", "values"),
    [
        (None, "007", ["007"]),
        ("LONG", "-7", [-7]),
        ("DOUBLE", "0.10", [Decimal("0.10")]),
        ("BOOLEAN", "True", [True]),
        ("DATE", "2025-01-01", ["2025-01-01"]),
        ("LIST", '[1, "a", null]', [1, "a", None]),
    ],
)
def test_a_value_is_bound_as_its_type(type, text, values):
    [(sql, *given)] = bound("select 1 where a in (${x})", x=foreign(text, type))

    assert (sql.count("?"), list(map(repr, given))) == (len(values), list(map(repr, values)))


def test_a_list_expands_in_quotes_too_and_an_empty_one_matches_nothing():
    found = bound("select a in ('${x}'), b in (${y})", x=own("[1, 2]", "LIST"), y=own("[]", "LIST"))

    assert found == [("select a in ( ?, ? ), b in ( NULL )", 1, 2)]


@pytest.mark.parametrize(
    ("type", "text"), [("INTEGER", "1 or 1"), ("FLOAT", "nan"), ("BOOLEAN", "maybe"), ("LIST", "{}"), ("LIST", "[[]]")]
)
def test_a_value_that_is_not_of_its_type_fails(type, text):
    with pytest.raises(JobError, match=f"x is not of its type, {type}"):
        bound("select ${x}", x=foreign(text, type))


def test_an_exclamation_mark_pastes_any_value():
    found = bound("select * from !{x} where a = '!{y}' !{z}", x=foreign("a join b using (c)"), y=foreign("1"))

    assert found == [("select * from a join b using (c) where a = '1' !{z}",)]


@pytest.mark.parametrize(
    ("sql", "value", "statement"),
    [
        ("select * from ${x}", "shop.orders", ("select * from shop.orders",)),
        ("select 1 where ${x}", "a > 1", ("select 1 where a > 1",)),
        ("select date '${x}'", "2025-01-01", ("select date '2025-01-01'",)),
        ("select a in (${x})", "'a', 'b'", ("select a in ('a', 'b')",)),
        ("select a = ${x}", "now()", ("select a = now()",)),
        ("select a = ${x}", "north", ("select a = ?", "north")),
        ("select a between 1 and ${x}", "z", ("select a between 1 and ?", "z")),
        ("values (1), (${x})", "z", ("values (1), ( ? )", "z")),
        ("select f(${x})", "2025-01-01", ("select f( ? )", "2025-01-01")),
    ],
)
def test_the_authors_value_is_text_unless_only_a_value_can_be_meant(sql, value, statement):
    assert bound(sql, x=value) == [statement]


@pytest.mark.parametrize("sql", ["select * from t_${x}", "select * from s.${x}", 'select "${x}"', "do $$ '${x}' $$"])
def test_where_nothing_can_be_bound_a_foreign_value_must_be_one_word(sql):
    assert bound(sql, x=foreign("a_1")) == [(sql.replace("${x}", "a_1"),)]
    with pytest.raises(JobError, match="cannot be bound where it stands"):
        bound(sql, x=foreign("a b"))


def test_a_value_cannot_leave_a_comment():
    assert bound("select 1 /* ${x} */ -- ${x}", x=foreign("*/\n, 2")) == [("select 1 /* ? */ -- ?",)]


@pytest.mark.parametrize(
    ("product", "sql"),
    [
        (Product.POSTGRES, "select /* /* */ ${x} */ 1"),
        (Product.DUCKDB, "select /* /* */ ${x} */ 1"),
        (Product.MYSQL, r"select 'a\', ${x} ', ${x}"),
    ],
)
def test_where_the_server_may_read_quotes_otherwise_a_foreign_value_must_be_plain(product, sql):
    with pytest.raises(JobError, match="not a plain word"):
        bound(sql, product, x=foreign(AWKWARD))


def test_statements_part_at_semicolons_outside_quotes_comments_and_routines():
    routine = "create procedure p() begin if a then select case when b then 1 end; end if; select 2; end"

    found = bound(f"select ';' /* ; */;; {routine}; begin; select 3; -- done", Product.MYSQL)

    assert found == [("select ';' /* ; */",), (routine,), ("begin",), ("select 3",)]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("/* update */ SELECT 'delete', t.update, last_update from t", True),
        ("with a as (select 1) select * from a for update", True),
        ("show create table t", True),
        ("with a as (select 1) insert into t select * from a", False),
        ("select 1; delete from t", False),
        ("call p()", False),
    ],
)
def test_a_query_is_told_from_a_change(sql, expected):
    assert is_query(sql) is expected


@pytest.mark.parametrize(
    ("type", "text"),
    [("DOUBLE", "1e999999999"), ("FLOAT", "0e-999999999"), ("LIST", "[1e999999999]"), ("LIST", "[NaN]")],
)
def test_a_number_that_no_double_holds_is_not_bound(type, text):
    with pytest.raises(JobError, match="not of its type"):
        bound("select ${x}", x=foreign(text, type))


@pytest.mark.parametrize("text", ["1.7e308", "5e-324"])
def test_the_largest_and_the_smallest_double_are_bound(text):
    assert bound("select ${x}", x=foreign(text, "DOUBLE")) == [("select ?", Decimal(text))]


def test_pasted_values_are_held_to_the_limit_of_a_text():
    with pytest.raises(ConfigError, match="grows past the limit"):
        bound("!{x}" * 17, x=foreign("x" * 1_000_000))
