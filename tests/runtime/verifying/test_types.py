"""No value differs because its target stores it in another form, and every value that differs is found."""

import re

import pytest

from qanat.model.errors import JobError
from qanat.runtime.verifying.comparing import Comparer
from tests.connectors.jdbc.mysql import helpers as mysql_types
from tests.connectors.jdbc.mysql.specimens import specimens_of
from tests.connectors.jdbc.postgres import test_types as postgres_types
from tests.exactly_once.rig import in_soak
from tests.runtime.sync.jobs import into
from tests.runtime.verifying.helpers import counts, firsts, table_of
from tests.support import direct

SQLITE = {
    "INTEGER": [1, "a word", 1.5, 2**63 - 1],
    "REAL": [1.0, "a word", 1e-7, 1e20],
    "NUMERIC": [1, 0.00001, 1e20, "a word"],
    "DECIMAL(10,2)": [1.5, 2, 0.001],
    "BOOLEAN": [1, 0, 2],
    "TIMESTAMP": ["2024-01-01 00:00:00.5", "2024-01-01T00:00:01", 17],
    "DATE": ["2024-01-01", "soon"],
    "TEXT": ["1.0", "1", ""],
    "BLOB": [b"\xff", b""],
    "": [1, 2.5],
    "ANY": [b"\0", b"a"],
}


def fill_with_every_type(database):
    """The table `given`, with the key `id` from 0, and the columns c0, c1 and so on."""
    if database.kind == "postgres":
        types = {**postgres_types.PLAIN, **postgres_types.AS_TEXT}
        types |= {f"{name} /* odd */": values for name, values in postgres_types.BEYOND_ARROW.items()}
        database.execute(postgres_types.OWN_TYPES)
        postgres_types.fill_wide(database, types)
    elif database.kind == "sqlite":
        postgres_types.fill_wide(database, types := SQLITE)
    else:
        mysql_types.fill(database, "given", types := specimens_of(database))
    return {f"c{number}": type_ for number, type_ in enumerate(types)}


def copy_what_fits(source, target, types):
    """Drops from the source each column that the target cannot hold."""
    while True:
        try:
            return direct.copy(source, target, "given", schema_save_mode="RECREATE_SCHEMA")
        except JobError as error:
            if not (unfit := re.search(r"column \W?(c\d+)", str(error))):
                raise
            source.execute(f"ALTER TABLE given DROP COLUMN {unfit[1]}")
            del types[unfit[1]]


@pytest.mark.parametrize(
    ("kind", "to"),
    [
        ("mysql", "postgres"),
        ("postgres", "postgres"),
        ("mysql", "mysql"),
        ("sqlite", "sqlite"),
        in_soak("mariadb", "mariadb"),
        in_soak("postgres", "mysql"),
        in_soak("postgres", "mariadb"),
        in_soak("mariadb", "postgres"),
        in_soak("mysql", "sqlite"),
        in_soak("postgres", "sqlite"),
    ],
)
def test_no_type_gives_a_false_difference_and_each_shows_a_true_one(new_database, verify, monkeypatch, kind, to):
    source, target = new_database(kind), new_database(to)
    types = fill_with_every_type(source)
    count = len(types)
    if kind == to == "postgres":
        target.execute(postgres_types.OWN_TYPES)
    copy_what_fits(source, target, types)
    assert len(types) > count * 0.7

    # A row to a batch on one side only: an odd value makes the whole of its batch's column verbatim.
    for reading in ({}, {"split.size": 2}):
        verdict = verify(table_of(source, "given", **reading), into(target))
        assert verdict.is_equal, [(each.key, [types[name] for name in each.columns]) for each in verdict.first]

    if kind != "sqlite":  # Or a large table with such a value would always be read twice.
        with monkeypatch.context() as patch:
            patch.delattr(Comparer, "_narrow_down")
            verify(table_of(source, "given", **{"split.size": 3}), into(target))

    target.execute("DELETE FROM given WHERE id = 0; UPDATE given SET id = 0 WHERE id = 1")
    verdict = verify(table_of(source, "given"), into(target), repairs=True)
    [_, changed] = verdict.repair.before.first
    assert [type_ for name, type_ in types.items() if name not in changed.columns] == []
    assert verdict.is_equal, verdict


FORMS = {
    "postgres": {
        "char(5)": ("ab", "ab.  "),
        "jsonb": ('{"b":1,  "a":[1.50], "b":2}', '{"a": [1.5], "b": 1}'),
        "uuid": ("{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12"),
        "real": ("0.1", "0.10000001"),
        "double precision": ("-0.0", "5e-324"),
        "numeric": ("+1.50e2", "150.000000000000000000001"),
        "numeric(6,3)": ("1.5", "1.501"),
        "boolean": ("yes", "no"),
        "timestamptz": ("2024-01-01 05:30:00+05:30", "2024-01-01 05:30:00+00"),
        "timestamptz(3)": ("2024-06-01 12:00:00", "2024-06-01 12:00:00.001"),
        "timestamp": ("January 8, 1999 4:05 PM", "1999-01-08 04:05"),
        "time": ("4:05 pm", "04:05"),
        "interval": ("90 minutes", "90 seconds"),
        "integer[]": ("{ 1, 2 }", "{2,1}"),
        "inet": ("192.0.2.1/32", "192.0.2.1/31"),
        "money": ("1.5", "1.51"),
    },
    "mysql": {
        "json": ('{"b":1,  "a":[1.50]}', '{"a": [1.5], "b": "1"}'),
        "set('x','y','z')": ("z,x,z", "x,y"),
        "enum('a','b')": ("b", "a"),
        "float": ("0.1", "0.10000001"),
        "float(7,2)": ("1.23", "1.24"),
        "double(9,3)": ("-4.015", "-4.016"),
        "decimal(6,3)": ("1.5", "1.501"),
        "tinyint(1)": ("1", "2"),
        "date": ("2024-1-2", "2024-02-01"),
        "datetime(3)": ("2024-1-2 3:4:5", "2024-01-02 03:04:05.001"),
        "timestamp(3) NULL": ("2024-06-01 12:00:00", "2024-06-01 12:00:00.001"),
        "time(2)": ("1 2:03:04.5", "02:03:04.5"),
        "varchar(5)": ("abc", "ABC"),
        "varchar(6)": ("abc", "abc "),
    },
    "mariadb": {
        "uuid": ("A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12"),
        "inet6": ("2001:DB8:0:0:0:0:0:1", "2001:db8::2"),
        "time": ("1:2:3", "01:02:04"),
    },
    "sqlite": {"NUMERIC": ("1.50", "1.51"), "REAL": ("1e-7", "1e-8"), "DECIMAL(9,5)": ("0.00001", "0.00002")},
}


def test_text_is_compared_as_its_target_would_store_it(database, sqlite, verify):
    """For each type: what the source says, and a value close to it."""
    forms = FORMS[database.kind]
    names = [f"c{number}" for number in range(len(forms))]
    sqlite.execute(f"CREATE TABLE t (id integer PRIMARY KEY, {', '.join(f'{name} text' for name in names)})")
    sqlite.insert("t", [(1, *(given for given, _ in forms.values()))])
    database.execute(f"CREATE TABLE u (id int PRIMARY KEY, {', '.join(map(' '.join, zip(names, forms, strict=True)))})")
    direct.copy(sqlite, database, "t", "u")
    job = table_of(sqlite), into(database, table="u")

    assert firsts(verify(*job)) == []

    for name, (given, close) in zip(names, forms.values(), strict=True):
        database.execute(f"UPDATE u SET {name} = %s", [close])
        assert firsts(verify(*job, repairs=True).repair.before) == [("changed", "1", name)], given


def test_bits_and_padded_text_reach_mysql_in_its_own_forms(postgres, mysql, verify):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, flags int, digits varbit, code char(5))")
    postgres.execute("INSERT INTO t VALUES (1, 0, '101', 'ab'), (2, 256, '0', '')")
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, flags bit(20), digits bit(9), code char(5))")
    direct.copy(postgres, mysql, "t")

    assert verify(table_of(postgres), into(mysql)).is_equal


def test_a_value_that_the_target_has_cut_or_rounded_is_a_difference_unless_the_job_allows_that(mysql, postgres, verify):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, n decimal(6,3), name varchar(9), at datetime(6))")
    mysql.insert(
        "t", [(n, "1.255" if n % 2 else "1.5", "abcdef"[: n + 2], f"2024-01-01 00:00:00.{n // 3}") for n in range(4)]
    )
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, n decimal(6,2), name varchar(3), at timestamp(0))")
    lossy = into(postgres, allow_loss=["ROUNDING", "TRUNCATION"])
    direct.copy(mysql, postgres, "t", allow_loss=lossy["allow_loss"])

    assert verify(table_of(mysql), lossy).is_equal
    verdict = verify(table_of(mysql), into(postgres))
    assert firsts(verdict) == [("changed", "1", "n"), ("changed", "2", "name"), ("changed", "3", "n", "name", "at")]
    assert "cannot hold" in str(verdict)


def test_text_that_the_server_cannot_read_is_a_missing_row(sqlite, postgres, verify):
    sqlite.execute("CREATE TABLE t (id text PRIMARY KEY)")
    sqlite.insert("t", [("A0EEBC999C0B4EF8BB6D6BB9BD380A11",), ("no uuid",)])
    postgres.execute("CREATE TABLE t (id uuid PRIMARY KEY)")

    verdict = verify(table_of(sqlite), into(postgres), repairs=True)

    assert (counts(verdict.repair.before), firsts(verdict)) == ({"missing": 2}, [("missing", "no uuid")])
    assert "a repair was refused" in str(verdict)


def test_a_time_with_no_zone_is_read_in_the_servers_even_if_that_has_no_name(mysql, postgres, verify):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, at datetime); INSERT INTO t VALUES (1, '2024-06-01 12:00')")
    postgres.execute(f"ALTER DATABASE {postgres.name} SET timezone = 'ABC-3:30'")
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, at timestamptz)")
    direct.copy(mysql, postgres, "t")

    assert verify(table_of(mysql), into(postgres)).is_equal
    postgres.execute("UPDATE t SET at = '2024-06-01 12:00+00'")
    assert firsts(verify(table_of(mysql), into(postgres))) == [("changed", "1", "at")]


def test_like_tables_are_equal_by_their_values_though_they_are_first_compared_by_their_bytes(postgres, verify):
    for table, zero, note in (("t", "0", "a"), ("u", "-0", "b")):
        postgres.execute(f"CREATE TABLE {table} (x double precision, id int PRIMARY KEY, note text)")
        postgres.execute(f"INSERT INTO {table} VALUES ('{zero}', 1, 'a'), (1, 2, '{note}'), (1, 3, NULL)")

    assert firsts(verify(table_of(postgres), into(postgres, table="u"))) == [("changed", "2", "note")]
