"""With default settings, the target ends equal to the source."""

import json
from collections import Counter

import pytest

from tests.connectors.cdc.rig import STREAMING, Capture, create, source_options

PEOPLE = [(n, f"p{n}") for n in range(1, 11)]


def test_d3_changed_and_reused_keys_arrive_in_order(capture):
    capture.create(rows=PEOPLE[:6])
    capture.follow(env={"parallelism": 2}, snapshot__split__size=2)
    capture.source.execute(
        "BEGIN; UPDATE t SET id = 7 WHERE id = 6; DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (1, 'again'); "
        "UPDATE t SET name = NULL WHERE id = 2; DELETE FROM t WHERE id = 3; COMMIT"
    )
    capture.catch_up()
    assert capture.target.rows("SELECT * FROM t ORDER BY id") == [
        (1, "again"),
        (2, None),
        (4, "p4"),
        (5, "p5"),
        (7, "p6"),
    ]
    assert [task["phase"] for task in capture.status()["tasks"]] == ["prepare", "move", "move", "follow"]


def test_d2_a_large_value_survives_an_update_of_a_small_one(from_postgres):
    capture = from_postgres
    capture.create(columns="id int PRIMARY KEY, n int, body text")
    capture.source.execute(
        "ALTER TABLE t ALTER body SET STORAGE EXTERNAL; INSERT INTO t VALUES (1, 0, repeat('ab', 50000))"
    )
    capture.follow()
    capture.source.execute("UPDATE t SET n = 1; UPDATE t SET id = 2")
    capture.catch_up()
    assert capture.target.rows("SELECT id, n, length(body) FROM t") == [(2, 1, 100_000)]


def test_d2_a_change_without_its_old_row_is_an_error_and_a_new_snapshot_mends_it(from_postgres):
    capture = from_postgres
    capture.create(rows=PEOPLE)
    capture.follow()
    capture.source.execute("ALTER TABLE t REPLICA IDENTITY DEFAULT; UPDATE t SET name = 'new'")
    assert "logged without its old row" in capture.failure()
    capture.source.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    capture.start("--snapshot", capture.source.table_path("t"))
    capture.catch_up()


def test_d4_a_truncation_is_mirrored(capture):
    capture.create(rows=PEOPLE)
    capture.follow()
    capture.source.execute("INSERT INTO t VALUES (20, 'lost'); TRUNCATE t; INSERT INTO t VALUES (21, 'kept')")
    capture.catch_up()
    assert capture.target.rows("SELECT id FROM t") == [(21,)]


def test_d4_a_truncation_of_one_of_a_targets_tables_is_refused(from_postgres):
    capture = from_postgres
    capture.create(rows=PEOPLE[:5])
    capture.create("u", rows=PEOPLE[5:])
    capture.follow("t", "u", sink={"table": "both_of_them"})
    capture.source.execute("TRUNCATE u")
    assert "it was truncated, and that cannot be applied: it also holds the rows of other tables" in capture.failure()
    assert capture.target.value("SELECT count(*) FROM both_of_them") == 10


def test_d4_a_keyless_table_takes_inserts_and_refuses_a_delete(either):
    either.create(columns="n int, name varchar(20)", rows=[(1, "twin")] * 2)
    either.follow()
    either.source.execute("INSERT INTO t VALUES (1, 'twin')")
    either.catch_up()
    one = "WHERE ctid = (SELECT min(ctid) FROM t)" if either.source.kind == "postgres" else "LIMIT 1"
    either.source.execute(f"DELETE FROM t {one}")
    assert "it has no key to find rows by" in either.failure()


def test_a_key_can_be_named_for_a_table_that_has_none(either):
    either.create(columns="n int, name varchar(20)", rows=PEOPLE)
    config = [{"table": either.source.table_path("t"), "primaryKeys": ["n"]}]
    either.follow(table___names___config=config, snapshot__split__size=3)
    either.source.execute("UPDATE t SET name = 'x' WHERE n = 2; DELETE FROM t WHERE n = 9")
    either.catch_up()


@pytest.mark.parametrize("kind", ["postgres", "mariadb"])
def test_rows_may_trade_a_value_that_is_unique_in_the_target(qanat, postgres, new_database, kind):
    capture = Capture(qanat, postgres, new_database(kind))
    capture.create(rows=PEOPLE)
    capture.target.execute("CREATE TABLE t (id int PRIMARY KEY, name varchar(20) UNIQUE)")
    capture.follow()
    capture.source.execute(
        "BEGIN; UPDATE t SET name = 'x' WHERE id = 1; UPDATE t SET name = 'p1' WHERE id = 2; "
        "UPDATE t SET name = 'p2' WHERE id = 1; COMMIT"
    )
    capture.catch_up()


def test_a_partitioned_table_is_one_table(from_postgres):
    capture = from_postgres
    capture.source.execute("CREATE TABLE t (id int PRIMARY KEY, name text) PARTITION BY RANGE (id)")
    for name, bounds in (("low", "(0) TO (5)"), ("high", "(5) TO (99)")):
        capture.source.execute(f"CREATE TABLE {name} PARTITION OF t FOR VALUES FROM {bounds}")
    for name in ("t", "low", "high"):
        capture.source.execute(f"ALTER TABLE {name} REPLICA IDENTITY FULL")
    capture.source.insert("t", PEOPLE)
    capture.follow()
    capture.source.execute(
        "UPDATE t SET id = 50 WHERE id = 1; UPDATE t SET name = 'x'; ALTER TABLE t ADD n int DEFAULT 4"
    )
    capture.catch_up()
    capture.source.execute("DROP TABLE low")
    capture.wait(lambda: "a partition was dropped" in capture.log, "a warning")


def test_a_history_of_changes_has_their_kinds_and_times_and_outlives_a_truncation(either):
    either.create(rows=PEOPLE[:1])
    steps = [
        {"plugin_name": "Metadata", "metadata_fields": {"EventTime": "at"}, "plugin_input": "a", "plugin_output": "b"},
        {"plugin_name": "RowKindExtractor", "plugin_input": "b", "plugin_output": "c"},
    ]
    either.follow(transforms=steps, plugin_output="a", sink={"plugin_input": "c"})
    either.source.execute("UPDATE t SET name = 'x'; TRUNCATE t; INSERT INTO t VALUES (2, 'y')")
    either.wait(lambda: either.target.rows("SELECT 1 FROM t WHERE id = 2"), "the last change")
    assert Counter(
        either.target.rows("SELECT id, row_kind, abs(extract(epoch FROM now()) - at / 1000) < 600 FROM t")
    ) == {
        (1, "+I", None): 1,
        (1, "-U", True): 1,
        (1, "+U", True): 1,
        (2, "+I", True): 1,
    }


def test_files_after_a_schema_change_have_the_new_columns(from_postgres, tmp_path):
    capture = from_postgres
    capture.create(rows=PEOPLE[:1])
    sink = {"plugin_name": "LocalFile", "path": f"{tmp_path}/${{table_name}}", "file_format_type": "json"}
    capture.follow(sink=sink, table___pattern=".*")
    capture.source.execute("ALTER TABLE t ADD n int; INSERT INTO t VALUES (2, 'p2', 5)")
    create(capture.source, "u", "id int PRIMARY KEY")
    capture.source.execute("INSERT INTO u VALUES (3)")

    def written():
        return sorted(
            (json.loads(line) for path in tmp_path.glob("*/*.json") for line in path.read_text().splitlines()),
            key=lambda row: row["id"],
        )

    capture.wait(lambda: len(written()) == 3, "three rows")
    assert written() == [{"id": 1, "name": "p1"}, {"id": 2, "name": "p2", "n": 5}, {"id": 3}]


def test_a_snapshot_is_followed_even_beside_a_source_that_never_ends(from_postgres):
    capture = from_postgres
    capture.create(rows=PEOPLE[:1])
    rows = [{"kind": "INSERT", "fields": [50, "made up"]}]
    fake = {"plugin_name": "FakeSource", "schema": {"fields": {"id": "int", "name": "string"}}, "rows": rows}
    sources = [source_options(capture.source, "t", plugin_output="a"), fake | {"plugin_output": "b"}]
    sink = capture.target.options(plugin_name="Jdbc", generate_sink_sql=True, plugin_input=["a", "b"])
    capture.job = capture.qanat.job(sources, sink, STREAMING)
    capture.start()
    capture.wait(lambda: "following the log" in capture.log, "the log to be followed")
    capture.source.execute("INSERT INTO t VALUES (2, 'p2')")
    capture.wait(
        lambda: capture.target.rows("SELECT id FROM t ORDER BY id") == [(1,), (2,), (50,)], "both sources' rows"
    )
