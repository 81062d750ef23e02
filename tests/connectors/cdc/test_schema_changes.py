"""D5: rows decode with the schema of their time, and a change applies once, or the job stops and names it."""

import pytest

from tests.connectors.cdc.rig import Capture, contents

COLUMNS = "id int PRIMARY KEY, name varchar(5), n int, old int NOT NULL"
ROWS = [(1, "a", 1, 1), (2, "b", 2, 2)]


def retype(database, column, type_):
    return (
        f"ALTER TABLE t ALTER {column} TYPE {type_}"
        if database.kind == "postgres"
        else f"ALTER TABLE t MODIFY {column} {type_}"
    )


def every_kind_of_change(database):
    for statement in (
        "ALTER TABLE t ADD added varchar(9) NOT NULL DEFAULT 'it''s'",
        "INSERT INTO t VALUES (3, 'c', 3, 3, 'own')",
        "ALTER TABLE t DROP old",
        "UPDATE t SET n = 20 WHERE id = 2",
        "ALTER TABLE t RENAME COLUMN name TO title",
        "INSERT INTO t VALUES (4, 'd', 4, 'four')",
        retype(database, "title", "varchar(30)"),
        "INSERT INTO t VALUES (5, 'longer than five', 5, 'five')",
        "ALTER TABLE t ADD last decimal(6, 2) DEFAULT 1.5",
    ):
        database.execute(statement)


@pytest.mark.parametrize("is_stopped", [False, True], ids=["running", "stopped"])
def test_d5_columns_are_added_dropped_renamed_and_widened_between_rows(capture, is_stopped):
    capture.create(columns=COLUMNS, rows=ROWS)
    capture.follow()
    if is_stopped:
        capture.stop()
    every_kind_of_change(capture.source)
    if is_stopped:
        capture.start()
    capture.catch_up()
    assert "read again" not in capture.log
    assert "no longer followed" not in capture.log


@pytest.mark.parametrize("kind", ["mysql", "mariadb", "sqlite"])
def test_every_target_takes_them(qanat, postgres, new_database, kind):
    capture = Capture(qanat, postgres, new_database(kind))
    capture.create(
        columns=COLUMNS.replace("varchar(5)", "varchar(25)" if kind == "sqlite" else "varchar(5)"), rows=ROWS
    )
    capture.source.execute("CREATE INDEX ON t (old)")
    capture.follow()
    every_kind_of_change(capture.source)
    capture.source.execute("ALTER TABLE t ADD body text DEFAULT 'é%s', DROP last")
    capture.catch_up()


def test_widening_keeps_the_rest_of_a_mysql_targets_column(qanat, postgres, mysql):
    capture = Capture(qanat, postgres, mysql)
    capture.create(columns="id int PRIMARY KEY, n int NOT NULL", rows=[(1, 1)])
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL DEFAULT 7 COMMENT 'mine')")
    capture.follow()
    postgres.execute(
        "ALTER TABLE t ALTER n TYPE bigint, ALTER n DROP NOT NULL; INSERT INTO t VALUES (2, 1e12), (3, NULL)"
    )
    capture.catch_up()
    assert "`n` bigint DEFAULT '7' COMMENT 'mine'" in mysql.rows("SHOW CREATE TABLE t")[0][1]


def test_values_that_a_change_computes_are_read_again(either):
    either.create(columns=COLUMNS, rows=ROWS)
    either.follow()
    if either.source.kind == "postgres":
        either.source.execute("ALTER TABLE t ALTER n TYPE bigint USING n * 100, ADD serial serial")
    else:
        either.source.execute("ALTER TABLE t ADD place int AUTO_INCREMENT UNIQUE")
    either.source.execute(retype(either.source, "old", "varchar(9)"))
    either.catch_up()


def test_changes_within_one_transaction_and_a_swap_of_names_are_followed(from_postgres):
    capture = from_postgres
    capture.create(columns=COLUMNS, rows=ROWS)
    capture.follow(exactly_once=True, sink={"enable_upsert": False})
    capture.source.execute(
        "BEGIN; INSERT INTO t VALUES (3, 'c', 3, 30); ALTER TABLE t RENAME n TO x; ALTER TABLE t RENAME old TO n; "
        "ALTER TABLE t RENAME x TO old; INSERT INTO t VALUES (4, 'd', 4, 40); COMMIT"
    )
    capture.catch_up()


def test_a_column_that_is_dropped_and_added_again_loses_its_values(either):
    either.create(columns=COLUMNS, rows=ROWS)
    either.follow()
    either.stop()
    either.source.execute(
        "UPDATE t SET old = 9; ALTER TABLE t DROP old; ALTER TABLE t ADD old int; UPDATE t SET old = 5 WHERE id = 1"
    )
    either.start()
    either.catch_up()


def test_the_policy_stop_delivers_all_before_the_change_and_can_be_lifted(either):
    either.create(columns=COLUMNS, rows=ROWS)
    either.follow(schema___changes__policy="stop")
    either.source.execute("INSERT INTO t VALUES (3, 'c', 3, 3); ALTER TABLE t DROP n; INSERT INTO t VALUES (4, 'd', 4)")
    assert "the column n was dropped, and schema-changes.policy is stop" in either.failure()
    assert either.target.rows("SELECT id, n FROM t ORDER BY id") == [(1, 1), (2, 2), (3, 3)]
    either.write_job(schema___changes__policy="apply")
    either.start()
    either.catch_up()


def test_the_policy_ignore_keeps_the_targets_columns_and_says_so_and_can_be_lifted(either):
    either.create(columns=COLUMNS, rows=ROWS)
    either.follow(schema___changes__enabled=False)
    either.source.execute("ALTER TABLE t DROP n, ADD more int; ALTER TABLE t RENAME COLUMN name TO title")
    either.source.execute("INSERT INTO t VALUES (3, 'c', 3, 33)")
    either.wait(lambda: either.target.rows("SELECT * FROM t WHERE id = 3") == [(3, "c", None, 3)], "the new row")
    assert "new columns are left out and dropped ones NULL" in either.log
    either.stop()
    either.write_job()
    either.start()
    either.catch_up()


def test_a_change_passes_through_transforms_or_names_the_one_that_it_breaks(from_postgres):
    capture = from_postgres
    capture.create(columns=COLUMNS, rows=ROWS)
    query = {
        "plugin_name": "Sql",
        "query": "select *, n + 1 as next from dual",
        "plugin_input": "a",
        "plugin_output": "b",
    }
    capture.follow(transforms=[query], plugin_output="a", sink={"plugin_input": "b"})
    capture.source.execute("ALTER TABLE t RENAME name TO title; INSERT INTO t VALUES (3, 'c', 3, 3)")
    capture.wait(lambda: len(contents(capture.target, "t")[1]) == 3, "the new row")
    assert capture.target.rows("SELECT title, next FROM t ORDER BY id") == [("a", 2), ("b", 3), ("c", 4)]
    capture.source.execute("ALTER TABLE t DROP n")
    assert "the column n was dropped, and that cannot be applied" in capture.failure()


def test_a_new_key_stops_the_job_until_its_target_is_made_anew(either):
    either.create(columns=COLUMNS, rows=ROWS)
    either.follow()
    drop = "DROP CONSTRAINT t_pkey" if either.source.kind == "postgres" else "DROP PRIMARY KEY"
    either.source.execute(f"ALTER TABLE t {drop}, ADD PRIMARY KEY (id, old)")
    assert "its key was changed from (id) to (id, old)" in either.failure()
    either.source.execute("INSERT INTO t VALUES (1, 'twin', 1, 9)")
    either.target.execute("DROP TABLE t")
    either.start("--snapshot", "*.t")
    either.catch_up()


def test_a_table_that_another_replaces_is_copied_anew(either):
    either.create(columns=COLUMNS, rows=ROWS)
    either.follow()
    either.create("ghost", "id int PRIMARY KEY, name varchar(5), more int", [(2, "new", 2)])
    either.source.execute("ALTER TABLE t RENAME TO former; ALTER TABLE ghost RENAME TO t")
    either.catch_up()
