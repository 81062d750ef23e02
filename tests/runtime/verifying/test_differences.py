"""What is found, and what a repair does about it."""

import random
from collections import Counter

import pytest

from qanat.model.errors import ConfigError, JobError
from qanat.runtime.verifying import piles
from tests.runtime.sync.jobs import by_cursor, every_table, into, rows_of
from tests.runtime.verifying.helpers import counts, firsts, table_of
from tests.support import direct

KEYED = "id int PRIMARY KEY, note varchar(20)"
UNKEYED = "id int, note varchar(20)"
ROWS = [(1, "a"), (2, "b"), (3, "c")]


def fill(database, rows, columns=KEYED, table="t"):
    database.execute(f"CREATE TABLE {table} ({columns})")
    database.insert(table, rows)


def test_each_database_is_read_back_and_mended_and_keeps_the_columns_that_the_job_does_not_write(
    sqlite, database, verify
):
    fill(sqlite, ROWS)
    fill(database, [(1, "a", 10), (2, None, 20), (4, "d", 40)], f"{KEYED}, own int", "u")
    job = table_of(sqlite), into(database, table="u", enable_upsert=False)

    assert firsts(verify(*job)) == [("missing", "3"), ("extra", "4"), ("changed", "2", "note")]
    verdict = verify(*job, repairs=True, deletes_extra=True)

    assert (verdict.is_equal, verdict.repair.written, verdict.repair.deleted) == (True, 2, 1)
    assert database.rows("SELECT * FROM u ORDER BY id") == [(1, "a", 10), (2, "b", 20), (3, "c", None)]


def test_comparing_needs_no_privilege_to_write(server_database, verify):
    fill(server_database, ROWS)
    fill(server_database, ROWS[1:], table="u")
    reader = server_database.create_user("SELECT")

    verdict = verify(table_of(reader), into(reader, table="u", schema_save_mode="RECREATE_SCHEMA"))

    assert counts(verdict) == {"missing": 1}


@pytest.mark.parametrize(
    ("source", "sink", "is_deleted"),
    [
        ({}, {}, False),
        ({"where_condition": "where id < 3"}, {}, False),
        ({"incremental.column": "id"}, {}, False),
        ({"incremental.column": "id", "incremental.mirror_deletes": True}, {}, True),
        ({}, {"data_save_mode": "DROP_DATA"}, True),
        ({}, {"data_save_mode": "REPLACE_DATA"}, True),
    ],
)
def test_a_repair_deletes_only_what_the_job_itself_would(new_database, verify, source, sink, is_deleted):
    origin, target = new_database("sqlite"), new_database("sqlite")
    fill(origin, ROWS[:2])
    fill(target, ROWS[1:])

    verdict = verify(table_of(origin, **source), into(target, **sink), repairs=True, job__name="named")

    assert target.rows("SELECT * FROM t ORDER BY id") == (ROWS[:2] if is_deleted else ROWS)
    assert verdict.is_equal == is_deleted
    assert ("--delete-extra" in str(verdict)) != is_deleted


def test_keys_are_told_apart_by_their_bytes_whatever_either_collation_says(mysql, postgres, verify):
    columns = "name varchar(9), code {}, id {}, note varchar(9), PRIMARY KEY (name, code, id)"
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    rows = [(name, b"\xff\0", uuid, "x") for name in ("a", "B", "é", "_", "Z\x1b[2J", "")]
    fill(postgres, rows, columns.format("bytea", "uuid"))
    fill(mysql, [("A", *rows[0][1:]), *rows[1:4], rows[5]], columns.format("varbinary(4)", "char(36)"))

    verdict = verify(table_of(postgres), into(mysql), repairs=True, deletes_extra=True)

    before = verdict.repair.before
    assert sorted(each[:3] for each in firsts(before)) == [
        ("extra", "A", "ff00"),
        ("missing", "Z\x1b[2J", "ff00"),
        ("missing", "a", "ff00"),
    ]
    assert "\x1b" not in str(verdict)
    assert (verdict.is_equal, Counter(mysql.rows("SELECT * FROM t"))) == (True, Counter(rows))


def test_values_do_not_run_into_their_neighbours(sqlite, verify):
    fill(sqlite, [("ab", "c"), (None, ""), ("x", "y")], "a text, b text")
    fill(sqlite, [("a", "bc"), ("", None), ("y", "x")], "a text, b text", "u")

    assert counts(verify(table_of(sqlite), into(sqlite, table="u"))) == {"missing": 3, "extra": 3}


def test_a_table_with_no_key_is_a_multiset_and_gets_the_rows_that_it_lacks(sqlite, postgres, verify):
    fill(sqlite, [(1, "a")] * 5 + [(None, None)] * 2, UNKEYED)
    fill(postgres, [(1, "a")], UNKEYED)

    verdict = verify(table_of(sqlite), into(postgres), repairs=True)

    assert counts(verdict.repair.before) == {"missing": 6}
    assert rows_of(postgres, "t") == rows_of(sqlite, "t")


def test_a_table_with_no_key_and_a_wrong_row_is_left_as_it_is(sqlite, postgres, verify):
    fill(sqlite, ROWS, UNKEYED)
    fill(postgres, stored := [(1, "a"), (2, "b"), (3, "wrong")], UNKEYED)

    verdict = verify(table_of(sqlite), into(postgres), repairs=True, deletes_extra=True)

    assert firsts(verdict) == [("missing", "3", "c"), ("extra", "3", "wrong")]
    assert "REPLACE_DATA" in str(verdict)
    assert rows_of(postgres, "t") == Counter(stored)


def test_duplicates_in_the_target_are_found_and_mended(sqlite, database, verify):
    fill(sqlite, ROWS)
    fill(database, [*ROWS, (1, "a"), (1, "a"), (2, "other")], UNKEYED, "u")

    verdict = verify(table_of(sqlite), into(database, table="u"), repairs=True, deletes_extra=True)

    assert counts(verdict.repair.before) == {"extra": 3}
    assert "id = 1 (a duplicate)" in str(verdict)
    assert rows_of(database, "u") == Counter(ROWS)


@pytest.mark.parametrize("columns", [KEYED, UNKEYED])
def test_random_damage_is_counted_exactly_when_it_is_too_much_to_hold(sqlite, postgres, verify, monkeypatch, columns):
    monkeypatch.setattr(piles, "PART_ROWS", 250)
    dice = random.Random(8)
    fates = [dice.choice(["kept", "missing", "extra", "changed"]) for _ in range(2500)]
    fill(sqlite, [(n, "right") for n, fate in enumerate(fates) if fate != "extra"])
    fill(
        postgres,
        [(n, "wrong" if fate == "changed" else "right") for n, fate in enumerate(fates) if fate != "missing"],
        columns,
    )

    verdict = verify(table_of(sqlite), into(postgres), repairs=True, deletes_extra=True)

    before = verdict.repair.before
    assert counts(before) == Counter(fate for fate in fates if fate != "kept")
    for fault in ("missing", "extra", "changed"):
        found = [int(each.key["id"]) for each in before.first if each.fault == fault]
        assert found == [n for n, fate in enumerate(fates) if fate == fault][:10]
    assert rows_of(postgres, "t") == rows_of(sqlite, "t")


def test_tables_that_share_a_target_are_compared_together_and_any_row_of_a_shared_key_will_do(sqlite, postgres, verify):
    fill(sqlite, ROWS[:2], table="north")
    fill(sqlite, [(2, "also b"), (3, "c")], table="south")
    fill(postgres, ROWS)
    job = every_table(sqlite), into(postgres, table="t")

    assert verify(*job, tables=["north"]).is_equal
    postgres.execute("UPDATE t SET note = 'neither' WHERE id = 2; DELETE FROM t WHERE id = 1")
    verdict = verify(*job, repairs=True)

    assert (counts(verdict.repair.before), verdict.is_equal) == ({"missing": 1, "changed": 1}, True)


def test_a_file_is_compared_through_the_transforms(tmp_path, postgres, verify):
    (tmp_path / "t.csv").write_text("1,a\n2,b\n3,dropped\n")
    source = {"plugin_name": "LocalFile", "path": str(tmp_path / "t.csv"), "file_format_type": "csv"}
    source["schema"] = {"fields": {"id": "int", "note": "string"}}
    sql = {"plugin_name": "Sql", "query": "SELECT id * 10 AS id, UPPER(note) AS note FROM t WHERE id < 3"}
    fill(postgres, [(10, "A"), (20, "b")])

    verdict = verify(source, into(postgres, table="t"), sql, repairs=True)

    assert firsts(verdict.repair.before) == [("changed", "20", "note")]
    assert rows_of(postgres, "t") == Counter([(10, "A"), (20, "B")])


def test_a_missing_table_differs_and_only_a_repair_creates_it(sqlite, postgres, verify):
    fill(sqlite, ROWS)
    fill(sqlite, [], table="empty")
    job = every_table(sqlite), into(postgres)

    assert [(each.is_equal, counts(each)) for each in verify.all(*job)] == [(False, {}), (False, {"missing": 3})]
    assert not verify(job[0], into(postgres, schema_save_mode="IGNORE"), tables=["t"], repairs=True).is_equal
    assert postgres.value("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == 0

    assert [each.is_equal and "created it" in str(each) for each in verify.all(*job, repairs=True)] == [True, True]
    assert rows_of(postgres, "t") == Counter(ROWS)


def test_a_repair_gets_past_foreign_keys_in_any_order_of_tables(sqlite, postgres, verify):
    fill(sqlite, [(1, 1)], "id int PRIMARY KEY, parent int", "child")
    fill(sqlite, ROWS[:1], table="parent")
    fill(postgres, ROWS[1:2], table="parent")
    fill(postgres, [(2, 2)], "id int PRIMARY KEY, parent int REFERENCES parent", "child")

    verdicts = verify.all(every_table(sqlite), into(postgres), repairs=True, deletes_extra=True)

    assert [each.is_equal for each in verdicts] == [True, True]
    assert (postgres.rows("SELECT * FROM child"), postgres.rows("SELECT * FROM parent")) == ([(1, 1)], ROWS[:1])


def test_many_tables_share_their_connections_and_a_row_in_the_wrong_one_is_found(sqlite, postgres, verify):
    script = "".join(f"CREATE TABLE t{n:02} ({KEYED}); INSERT INTO t{n:02} VALUES ({n}, 'a');" for n in range(30))
    sqlite.execute(script)
    postgres.execute(f"{script} INSERT INTO t07 SELECT * FROM t08; DELETE FROM t08")
    reader = postgres.create_user("SELECT")
    postgres.execute(f"ALTER USER {reader.user} CONNECTION LIMIT 3")

    verdicts = verify.all(by_cursor(sqlite, "id"), into(reader), job__name="named")

    assert len(verdicts) == 30
    assert {v.table[-3:]: counts(v) for v in verdicts if not v.is_equal} == {"t07": {"extra": 1}, "t08": {"missing": 1}}


def test_a_sink_with_its_own_insert_is_compared_and_not_repaired(sqlite, postgres, verify):
    fill(sqlite, ROWS)
    fill(postgres, ROWS[:2], "n int PRIMARY KEY, words text")
    sink = postgres.options(plugin_name="Jdbc", query="INSERT INTO t (n, words) VALUES (?, ?)")

    assert firsts(verify(table_of(sqlite), sink)) == [("missing", "3")]
    with pytest.raises(ConfigError, match="cannot be repaired"):
        verify(table_of(sqlite), sink, repairs=True)


def test_two_sinks_of_one_table_are_refused_before_either_deletes_the_rows_of_the_other(new_database, verify):
    north, south, target = (new_database("sqlite") for _ in range(3))
    fill(north, ROWS[:1])
    fill(south, ROWS[1:])
    direct.copy(north, target, "t")
    direct.copy(south, target, "t")
    sources = [table_of(north, plugin_output="north"), table_of(south, plugin_output="south")]
    sinks = [into(target, plugin_input="north"), into(target, plugin_input="south")]

    with pytest.raises(JobError, match="the other's rows"):
        verify.all(sources, sinks, repairs=True, deletes_extra=True)
    assert rows_of(target, "t") == Counter(ROWS)


def test_rows_with_null_in_their_key_are_not_taken_for_one_another(sqlite, postgres, verify):
    columns = "id int UNIQUE, note text"
    fill(sqlite, [(None, "a"), (None, "a"), (None, "b"), (1, "c")], columns)
    fill(postgres, [(None, "a"), (1, "c")], columns)

    verdict = verify(table_of(sqlite), into(postgres), repairs=True)

    assert counts(verdict.repair.before) == {"missing": 2}
    assert rows_of(postgres, "t") == rows_of(sqlite, "t")


def test_a_validators_table_of_errors_is_not_compared(sqlite, postgres, verify):
    fill(sqlite, [*ROWS, (4, None)])
    fill(postgres, ROWS)
    validator = {"plugin_name": "DataValidator", "row_error_handle_way": "ROUTE_TO_TABLE"}
    validator["row_error_handle_way.error_table"] = "errors"
    validator["field_rules"] = [{"field_name": "note", "rule_type": "NOT_NULL"}]

    assert verify(table_of(sqlite), into(postgres), validator).is_equal


def test_the_older_self_of_a_row_that_is_now_set_aside_is_not_deleted(sqlite, postgres, verify):
    fill(sqlite, [(1, "1"), (2, "no number")])
    fill(postgres, stored := [(1, 1), (2, 2)], "id int PRIMARY KEY, note int")
    source = by_cursor(sqlite, "id", **{"incremental.mirror_deletes": True})
    sql = {"plugin_name": "Sql", "query": "SELECT id, CAST(note AS INT) AS note FROM t"}

    verdict = verify(source, into(postgres), sql, repairs=True, job__name="named", rejects__table="bad")

    assert (counts(verdict), verdict.unusable) == ({"extra": 1}, 1)
    assert rows_of(postgres, "t") == Counter(stored)
