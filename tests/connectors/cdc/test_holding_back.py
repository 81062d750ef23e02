"""Whatever a policy holds back, or several tables do to one target, nothing differs in silence."""

from contextlib import closing

import pytest

from qanat.connectors.cdc import following, stocktaking
from qanat.connectors.contract import Pace
from qanat.model.errors import JobError
from tests.connectors.cdc.rig import contents, create, source_options
from tests.support import direct

PEOPLE = [(n, f"p{n}") for n in range(1, 4)]


def resume_under(capture, policy):
    capture.write_job(schema___changes__policy=policy)
    capture.start()


@pytest.mark.parametrize("first", ["stop", "ignore"])
@pytest.mark.parametrize("change", ["TRUNCATE t", "ALTER TABLE t ADD n int"])
def test_apply_makes_up_for_what_was_held_back(from_postgres, first, change):
    capture, source = from_postgres, from_postgres.source
    capture.create(rows=PEOPLE)
    capture.follow(schema___changes__policy=first)
    source.execute(change)
    if first == "stop":
        assert "schema-changes.policy is stop" in capture.failure()
        resume_under(capture, "ignore")
    source.execute(f"INSERT INTO t VALUES (9, 'later'{', 5' if 'ADD' in change else ''})")
    capture.wait(lambda: len(contents(capture.target, "t")[1]) == 4, "the new row")
    capture.stop()
    resume_under(capture, "apply")
    capture.catch_up()


def test_d9_a_table_that_is_named_again_is_copied_anew_under_any_policy(from_postgres):
    capture, ignoring = from_postgres, {"schema___changes__policy": "ignore"}
    capture.create(rows=PEOPLE)
    capture.create("u", "n int, name text", PEOPLE)
    capture.follow("t", "u", **ignoring)
    capture.stop()
    capture.write_job("t", **ignoring)
    capture.start()
    capture.source.execute("DELETE FROM u WHERE n = 1; DELETE FROM t WHERE id = 1")
    capture.catch_up("t")
    capture.stop()
    capture.write_job("t", "u", **ignoring)
    capture.start()
    capture.catch_up("u")


def test_a_new_key_is_not_ignored(from_postgres):
    from_postgres.create(rows=PEOPLE)
    from_postgres.follow(schema___changes__policy="ignore")
    from_postgres.source.execute("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, name)")
    assert "its key was changed" in from_postgres.failure()


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE t ALTER id TYPE bigint USING id + 100",
        "ALTER TABLE t ALTER seven DROP EXPRESSION",
        "ALTER TABLE t RENAME TO u; TRUNCATE u; ALTER TABLE u RENAME TO t",
        "ALTER PUBLICATION {0} DROP TABLE t; COMMIT; DELETE FROM t WHERE id = 1; COMMIT; "
        "ALTER PUBLICATION {0} ADD TABLE t",
    ],
)
def test_changes_that_leave_no_rows_in_the_log_are_found(from_postgres, change):
    capture, source = from_postgres, from_postgres.source
    capture.create(columns="id int PRIMARY KEY, seven int GENERATED ALWAYS AS (7) STORED")
    source.execute("INSERT INTO t VALUES (1), (2)")
    capture.follow()
    capture.stop()
    source.execute(change.format(f"qanat_{source.name}"))
    capture.start()
    kept = "*" if "EXPRESSION" in change else "id"
    query = f"SELECT {kept} FROM t ORDER BY id"
    capture.wait(lambda: capture.target.rows(query) == source.rows(query), "the target to be equal")


@pytest.mark.parametrize(
    ("statements", "tables", "said"),
    [
        ("CREATE TABLE t (id int PRIMARY KEY DEFERRABLE)", "t", "is deferrable"),
        (
            "CREATE TABLE t (id int) PARTITION BY LIST (id); CREATE TABLE u PARTITION OF t DEFAULT",
            "tu",
            "is a partition",
        ),
    ],
)
def test_tables_whose_changes_could_not_be_told_apart_are_refused(postgres, statements, tables, said):
    postgres.execute("; ".join([statements, *(f"ALTER TABLE {table} REPLICA IDENTITY FULL" for table in tables)]))
    with pytest.raises(JobError, match=said):
        direct.source_of(source_options(postgres, *tables)).describe(direct.fence())


def test_a_table_that_comes_back_unfit_fails_the_job_in_time(postgres, monkeypatch):
    monkeypatch.setattr(stocktaking, "GRACE_SECONDS", 0.5)
    monkeypatch.setattr(following, "_STOCK_SECONDS", 0.2)
    create(postgres, "t", "id int PRIMARY KEY")
    source = direct.source_of(source_options(postgres, "t", startup__mode="latest"))
    tables = source.describe(direct.fence())
    [share] = source.divide(tables, Pace(1), direct.fence())
    postgres.execute("DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY)")
    with (
        closing(source.open(tables, share.work, None, direct.fence())) as reader,
        pytest.raises(JobError, match="REPLICA IDENTITY"),
    ):
        list(reader)


def follow_shards(capture, **job):
    capture.create("s1", rows=PEOPLE[:1])
    capture.create("s2", rows=PEOPLE[1:2])
    capture.follow("s1", "s2", **job)


def wait_for_rows(capture, expected):
    capture.wait(lambda: capture.target.rows("SELECT * FROM t ORDER BY id") == expected, f"the target to be {expected}")


def test_shards_of_one_target_keep_each_others_values(either):
    follow_shards(either, sink={"table": "t"})
    either.source.execute(
        "ALTER TABLE s1 ADD n int DEFAULT 4; ALTER TABLE s2 ADD n int DEFAULT 4; ALTER TABLE s1 DROP name"
    )
    either.source.execute("INSERT INTO s2 VALUES (3, 'p3', 5)")
    wait_for_rows(either, [(1, "p1", 4), (2, "p2", 4), (3, "p3", 5)])
    either.source.execute(
        "ALTER TABLE s2 DROP name; ALTER TABLE s1 ADD m int DEFAULT 1; ALTER TABLE s2 ADD m int DEFAULT 2"
    )
    assert "got another default" in either.failure()
    either.start("--snapshot", "*.s[12]")
    wait_for_rows(either, [(1, 4, 1), (2, 4, 2), (3, 5, 2)])


def test_merged_shards_go_on_once_all_have_been_altered(from_mysql):
    capture = from_mysql
    merge = {"plugin_name": "TableMerge", "table": "t", "plugin_input": "a", "plugin_output": "b"}
    follow_shards(capture, transforms=[merge], plugin_output="a", sink={"plugin_input": "b", "primary_keys": ["id"]})
    capture.source.execute("ALTER TABLE s1 ADD n int DEFAULT 4")
    assert "the column n was added, and that cannot be applied" in capture.failure()
    capture.source.execute("ALTER TABLE s2 ADD n int DEFAULT 4; INSERT INTO s2 VALUES (3, 'p3', 5)")
    capture.start()
    wait_for_rows(capture, [(1, "p1", 4), (2, "p2", 4), (3, "p3", 5)])


def test_a_column_that_a_transform_names_can_be_given_another_type(from_postgres):
    capture = from_postgres
    capture.create(columns="id int PRIMARY KEY, n numeric(6, 2)", rows=[(1, 1)])
    query = {"plugin_name": "Sql", "query": "select id, n from dual", "plugin_input": "a", "plugin_output": "b"}
    capture.follow(transforms=[query], plugin_output="a", sink={"plugin_input": "b"})
    capture.source.execute("ALTER TABLE t ALTER n TYPE numeric(6, 3); INSERT INTO t VALUES (2, 1.234)")
    capture.catch_up()


def test_a_sinks_key_can_be_edited_after_its_column_is_renamed(from_postgres):
    capture = from_postgres
    capture.create(rows=PEOPLE)
    capture.follow(sink={"primary_keys": ["id"]})
    capture.source.execute("ALTER TABLE t RENAME id TO number; DELETE FROM t WHERE number = 1")
    assert "primary_keys names 'id'" in capture.failure()
    capture.write_job(sink={"primary_keys": ["number"]})
    capture.start()
    capture.catch_up()
