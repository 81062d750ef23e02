"""Every type of MySQL and MariaDB, read in each way and written by each path."""

import math
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.model.errors import JobError
from tests.connectors.jdbc.mysql.helpers import (
    FITTED_PATHS,
    WRITE_PATHS,
    create,
    fill,
    given,
    read_query,
    read_table,
    stored,
    write_by,
)
from tests.connectors.jdbc.mysql.specimens import SPECIMENS, specimens_of
from tests.support import direct

ODD_MODES = "ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH,PIPES_AS_CONCAT,NO_ZERO_DATE,NO_ZERO_IN_DATE"


def values_of(read, name="c0"):
    return [value for batch in read[1] for value in batch.rows[name].to_pylist()]


@pytest.mark.parametrize("path", WRITE_PATHS)
def test_r6_r7_r8_w6_every_type_arrives_unchanged_by_each_path(db, path):
    specimens = specimens_of(db)
    if path == "own statement" and db.kind == "mariadb":  # Beside a zero date an instant is text, which it refuses.
        del specimens["timestamp(6) /* odd */"]
    if path == "own statement":  # Instants in one row would need different offsets from UTC.
        del specimens["timestamp"]
    fill(db, "a", specimens)
    create(db, "b", specimens)
    write_by(path, db, "b", read_table(db, "a"))
    assert stored(db, "b", specimens) == stored(db, "a", specimens)


@pytest.mark.parametrize("mode", ["", ODD_MODES], ids=["lax", "odd"])
@pytest.mark.parametrize("path", ["load data", "insert", "staged merge"])
def test_w6_every_type_arrives_unchanged_in_any_sql_mode(db, path, mode):
    specimens = specimens_of(db)
    fill(db, "a", specimens)
    with db.server.global_variable("sql_mode", mode), db.server.global_variable("sql_safe_updates", 1):
        read = read_table(db, "a")
        direct.write(db.options(generate_sink_sql=True, table="b"), read[0], [])
        write_by(path, db, "b", read)
    assert stored(db, "b", specimens) == stored(db, "a", specimens)


def test_r6_r7_r8_every_type_goes_to_the_other_product_and_back(db, new_database):
    other = new_database("mariadb" if db.kind == "mysql" else "mysql")
    specimens = specimens_of(db)
    specimens.pop("decimal(65,38)", None)
    fill(db, "a", specimens)
    direct.copy(db, other, "a")
    direct.copy(other, db, "a", "b")
    assert stored(other, "a", SPECIMENS) == stored(db, "a", SPECIMENS)
    assert stored(db, "b", specimens) == stored(db, "a", specimens)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM a",
        "SELECT * FROM viewed",
        "SELECT * FROM a WHERE id < 2 UNION ALL SELECT * FROM a WHERE id >= 2",
        "WITH c AS (SELECT * FROM a LIMIT 100) SELECT c.* FROM a LEFT JOIN c USING (id) ORDER BY a.id DESC",
    ],
)
def test_r6_r7_r8_every_type_is_read_exactly_by_a_query(db, query):
    specimens = specimens_of(db)
    fill(db, "a", specimens)
    create(db, "b", specimens)
    db.execute("CREATE VIEW viewed AS SELECT * FROM a")
    url = db.url
    if db.kind == "mysql" and query != "SELECT * FROM a":  # Otherwise a time in a repeated hour is refused.
        url = db.url_with(serverTimezone="UTC", forceConnectionTimeZoneToSession="true")
    write_by("load data", db, "b", read_query(db, query, url=url))
    assert stored(db, "b", specimens) == stored(db, "a", specimens)


def test_r6_r7_r8_values_are_read_as_themselves(db):
    expected = {
        ("bigint unsigned", "18446744073709551615"): Decimal(18446744073709551615),
        ("decimal(38,10)", "1234567890123456789012345678.0123456789"): Decimal(
            "1234567890123456789012345678.0123456789"
        ),
        ("int(12) zerofill", "8"): 8,
        ("tinyint(1)", "4"): 4,
        ("bit(1)", "1"): True,
        ("bit(8)", "129"): b"\x81",
        ("bit(9)", "1"): b"\0\1",
        ("year", "2024"): 2024,
        ("float", "16777215"): 16777215.0,
        ("date", "'0000-00-00'"): "0000-00-00",
        ("time", "'-100:00:00'"): "-100:00:00",
        ("char(4)", "'a'"): "a",
        ("binary(2)", "'a'"): b"a\0",
        ("varchar(2) charset gbk", "'中'"): "中",
    }
    fill(db, "a", {type_: [literal] for type_, literal in expected})
    assert direct.rows_of(read_table(db, "a")[1])[0][1:] == tuple(expected.values())


def test_r6_r7_expressions_and_aggregates_are_read_exactly_and_can_be_stored(db):
    db.execute("CREATE TABLE a (i int unsigned, u bigint unsigned, f float, b bit(8), n decimal(38,10), t tinyint(1))")
    db.execute("INSERT INTO a VALUES (4000000000, 18446744073709551615, 16777215, 129, 0.0000000001, 4)")
    expected = {
        "MIN(-i)": -4_000_000_000,
        "MAX(i * i)": 16 * 10**18,
        "SUM(u) * 2": 2 * ((1 << 64) - 1),
        "BIT_OR(u)": (1 << 64) - 1,
        "MAX(f)": 16777215.0,
        "MAX(b)": b"\x81",
        "AVG(n)": Decimal("1e-10"),
        "MAX(t)": 4,
        "NULL": None,
        "DATE'2024-02-29' + INTERVAL 1 SECOND": datetime(2024, 2, 29, 0, 0, 1),
        "GROUP_CONCAT(REPEAT('x', 1500))": "x" * 1500,
    }
    read = read_query(db, f"SELECT {', '.join(f'{sql} AS c{n}' for n, sql in enumerate(expected))} FROM a")
    direct.write(db.options(generate_sink_sql=True, table="b"), *read)
    assert direct.rows_of(read[1]) == direct.rows_of(read_table(db, "b")[1]) == [tuple(expected.values())]


def test_a_value_that_the_server_drops_from_a_result_is_an_error(db):
    with pytest.raises(JobError, match="max_allowed_packet"):
        read_query(db, "SELECT REPEAT('x', @@max_allowed_packet + 1) AS c0")


def test_a_query_keeps_its_order_when_a_column_needs_converting(db):
    fill(db, "a", {"float": [1, 3, 2]})
    assert values_of(read_query(db, "SELECT * FROM a ORDER BY c0 DESC")) == [3, 2, 1, None]
    assert values_of(read_query(db, "SELECT * FROM a ORDER BY c0 DESC LIMIT 2")) == [3, 2]


def test_a_users_sql_keeps_its_meaning_without_backslash_escapes(db):
    db.execute("CREATE TABLE b (c0 text, c1 text)")
    with db.server.global_variable("sql_mode", "NO_BACKSLASH_ESCAPES"):
        read = read_query(db, r"SELECT 'a\n' AS c0")
        direct.write(db.options(query=r"INSERT INTO b VALUES (?, 'b\t')"), *read)
    assert db.rows("SELECT * FROM b") == [(r"a\n", r"b\t")]


@pytest.mark.parametrize(
    ("kind", "type_", "literal", "shown"),
    [
        ("mysql", "varchar(5) charset gbk", "_gbk X'3FA140'", r"\xa1@"),
        ("mariadb", "varchar(5) charset gbk", "_gbk X'3FA140'", r"\xa1@"),
        ("mariadb", "varchar(5)", "_utf8mb4 X'EDA080'", r"\xed\xa0\x80"),
    ],
)
def test_w6_a_character_that_unicode_lacks_is_named(new_database, kind, type_, literal, shown):
    db = new_database(kind)
    fill(db, "a", {type_: ["'?'", literal]})
    with pytest.raises(JobError, match=r"table \w+\.a, column c0") as error:
        read_table(db, "a")
    assert shown in str(error.value)


def test_r7_narrowing_never_turns_4_into_true(db):
    fill(db, "a", {"tinyint(1)": [0, 1, 4]})
    assert values_of(read_table(db, "a", int_type_narrowing=True, where_condition="where id < 2")) == [False, True]
    with pytest.raises(JobError, match="column c0: the value 4 is neither"):
        read_table(db, "a", int_type_narrowing=True)


@pytest.mark.parametrize(
    ("behaviour", "expected"), [("CONVERT_TO_NULL", None), ("convertToNull", None), ("ROUND", date(1, 1, 1))]
)
def test_r8_zero_dates_are_mapped_only_as_the_user_chose(db, behaviour, expected):
    fill(db, "a", {"date": [0], "datetime(3)": [0], "timestamp": [0]})
    _, batches = read_table(db, "a", url=db.url_with(zeroDateTimeBehavior=behaviour))
    day, *moments = direct.rows_of(batches)[0][1:]
    assert [day, *(moment and moment.date() for moment in moments)] == [expected] * 3


@pytest.mark.parametrize("path", WRITE_PATHS)
def test_r6_mysql_keeps_a_negative_zero(mysql, path):
    create(mysql, "b", ["double"])
    write_by(path, mysql, "b", given("double", -0.0))
    assert math.copysign(1, *values_of(read_table(mysql, "b"))) == -1


def test_r6_a_double_with_many_decimals_takes_its_own_values(db):
    fill(db, "a", {"double(60,30)": ["1e-25"]})
    direct.copy(db, db, "a", "b")
    assert db.rows("SELECT * FROM b") == db.rows("SELECT * FROM a")


KEY_TYPES = [
    *("bigint unsigned", "year", "bit(1)", "bit(8)", "bit(64)", "decimal(65,30)", "float", "double", "double(16,4)"),
    *("float(7,4)", "date /* odd */", "datetime(3) /* odd */", "timestamp(1)", "timestamp(6) /* odd */"),
    *("time(2) /* odd */", "char(5)", "varchar(10) charset gbk", "binary(3)", "varbinary(4)", "uuid", "inet6"),
    *(type_ for type_ in SPECIMENS if type_.startswith(("enum(''", "set"))),
]


@pytest.mark.parametrize("key", ["c0", "c0, n"])
def test_a_key_of_any_type_finds_exactly_its_own_row(db, key):
    specimens, left = specimens_of(db), {}
    for number, type_ in enumerate(type_ for type_ in KEY_TYPES if type_ in specimens):
        name = f"t{number}"
        fill(db, name, {type_: specimens[type_]})
        db.execute(
            f"SET sql_mode = ''; DELETE FROM {name} WHERE c0 <=> NULL;"
            f"ALTER TABLE {name} ADD n int DEFAULT 1, DROP PRIMARY KEY, ADD PRIMARY KEY ({key})"
        )
        [table], [batch] = read_table(db, name)
        table, rows = replace(table, server=None), batch.rows.sort_by("id")  # As if from another server.
        kinds = pa.array([RowKind.UPDATE_AFTER] + [RowKind.DELETE] * (len(rows) - 1), pa.int8())
        db.execute(f"UPDATE {name} SET id = id + 100")
        direct.write(db.options(generate_sink_sql=True, commit_table=""), [table], [Batch(table, rows, kinds)])
        left[type_] = db.rows(f"SELECT id FROM {name}")
    assert left == {type_: [(0,)] for type_ in left}


@pytest.mark.parametrize("path", FITTED_PATHS)
def test_auto_increment_keeps_an_id_of_0(db, path):
    db.execute("CREATE TABLE b (id int AUTO_INCREMENT PRIMARY KEY, c0 int)")
    write_by(path, db, "b", given("int", 5, 6))
    assert db.rows("SELECT id, c0 FROM b ORDER BY id") == [(0, 5), (1, 6)]


def test_generated_columns_are_read_and_left_to_a_target_that_computes_them(db):
    db.execute(
        "CREATE TABLE a (id int PRIMARY KEY, v int AS (id + 1) VIRTUAL, s int AS (id + 2) STORED,"
        " at datetime DEFAULT NOW()); INSERT INTO a (id, at) VALUES (1, '2001-01-01'); CREATE TABLE b LIKE a"
    )
    for target in ("b", "b", "created"):
        direct.copy(db, db, "a", target)
        assert db.rows(f"SELECT * FROM {target}") == [(1, 2, 3, datetime(2001, 1, 1))]


@pytest.mark.parametrize("reading", [{}, {"where_condition": "where id > 0"}], ids=["whole", "filtered"])
def test_invisible_columns_are_copied(db, reading):
    db.execute("CREATE TABLE a (id int PRIMARY KEY, h int INVISIBLE); INSERT INTO a (id, h) VALUES (1, 2)")
    db.execute("CREATE TABLE b LIKE a")
    direct.copy(db, db, "a", "b", reading=reading)
    assert db.rows("SELECT id, h FROM b") == [(1, 2)]
