from dataclasses import replace

import pytest

from qanat.connectors.jdbc.mysql import types as mysql
from qanat.connectors.jdbc.postgres import types as postgres
from qanat.data.widening import holds


def column(native):
    """A name in capitals is PostgreSQL's."""
    if native.isupper():
        return postgres.column_of("c", native.lower())
    return replace(mysql.column_of("c", native), collation="utf8mb4_bin" if "text" in native else None)


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        ("int", "mediumint"),
        ("BIGINT", "int unsigned"),
        ("bigint unsigned", "int unsigned"),
        ("NUMERIC(20,0)", "bigint"),
        ("NUMERIC", "decimal(6,2)"),
        ("decimal(8,3)", "decimal(6,2)"),
        ("double", "float"),
        ("datetime(3)", "datetime"),
        ("TEXT", "mediumtext"),
        ("text", "varchar(200)"),
        ("CHARACTER VARYING(9)", "char(5)"),
        ("BYTEA", "varbinary(4)"),
        ("enum('a','c','b')", "enum('a','b')"),
    ],
)
def test_a_wider_type_holds_a_narrower_and_not_the_other_way_round(wide, narrow):
    assert (holds(column(wide), column(narrow)), holds(column(narrow), column(wide))) == (True, False)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("int", "int unsigned"),
        ("decimal(6,3)", "decimal(6,2)"),
        ("varchar(20)", "int"),
        ("binary(8)", "binary(4)"),
        ("CHARACTER(8)", "CHARACTER(4)"),
        ("set('b','a')", "set('a','b')"),
        ("JSONB", "TEXT"),
        ("datetime", "timestamp"),
    ],
)
def test_neither_holds_the_other_if_some_value_would_change(one, other):
    assert not holds(column(one), column(other))
    assert not holds(column(other), column(one))
