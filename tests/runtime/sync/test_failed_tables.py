"""One failing table fails the job and is named, or on request lets the others load (W9)."""

import pytest

from qanat.plan.env import EnvOptions
from tests.runtime.sync.jobs import assert_equal, by_cursor, every_table, into, rows_of

SKIP = {"job__skip_failed_tables": True}


def create(database, count, rows=((1, "a"), (2, "b"))):
    tables = [f"t{number:02}" for number in range(count)]
    values = ", ".join(map(repr, rows))
    database.execute(
        "".join(f"CREATE TABLE {t} (id bigint, note text); INSERT INTO {t} VALUES {values};" for t in tables)
    )
    return tables


def test_one_table_in_a_hundred_fails_the_job_unless_it_is_given_up(jobs, sqlite, postgres):
    tables = create(sqlite, 100)
    postgres.execute("CREATE TABLE t50 (id bigint CHECK (id < 2), note text)")
    assert "t50" in jobs.fail(every_table(sqlite), into(postgres))["error"]

    report = jobs.fail(every_table(sqlite), into(postgres, data_save_mode="DROP_DATA"), **SKIP)

    assert report["error"].startswith("1 table was given up, and the others are complete:\n  - t50: ")
    assert "violates check constraint" in report["error"]
    counts = " UNION ALL ".join(f"SELECT '{table}', count(*) FROM {table}" for table in tables)
    assert (
        dict(postgres.rows(counts))
        == {each["table"]: each["rows"] for each in report["tables"]}
        == dict.fromkeys(tables, 2) | {"t50": 0}
    )


@pytest.mark.parametrize(("kind", "parallelism"), [("postgres", 3), ("sqlite", 1)])
def test_a_table_is_given_up_in_whichever_step_it_fails(jobs, postgres, new_database, kind, parallelism):
    target, tables = new_database(kind), create(postgres, 8)
    limited = postgres.create_user("SELECT")
    postgres.execute(f"REVOKE SELECT ON t00 FROM {limited.user}")
    postgres.execute("ALTER TABLE t01 RENAME note TO other; UPDATE t02 SET id = 0")
    target.execute("CREATE TABLE t03 (id bigint); CREATE TABLE t04 (id bigint)")
    target.execute("CREATE TABLE t05 (id bigint, note text CHECK (note <> 'b'))")
    query = {"plugin_name": "Sql", "query": "SELECT id, note FROM dual WHERE 10 / id > 0"}

    report = jobs.fail(every_table(limited), into(target), [query], parallelism=parallelism, **SKIP)

    assert report["error"].startswith("6 tables were given up")
    assert all(f".{table}: " in report["error"] for table in tables[:6])
    assert_equal(postgres, target, *tables[6:])


def test_a_fault_of_the_whole_target_is_not_blamed_on_each_table(jobs, sqlite, postgres):
    create(sqlite, 3)
    assert "given up" not in jobs.fail(every_table(sqlite), into(postgres, password="wrong"), **SKIP)["error"]


def test_a_table_that_is_given_up_keeps_its_old_rows_while_the_others_are_replaced(jobs, sqlite, postgres):
    create(sqlite, 2)
    create(postgres, 2, [(0, "old")])
    postgres.execute("ALTER TABLE t00 ADD CHECK (id < 2)")

    jobs.fail(every_table(sqlite), into(postgres, data_save_mode="REPLACE_DATA"), **SKIP)

    assert list(rows_of(postgres, "t00")) == [(0, "old")]
    assert_equal(sqlite, postgres, "t01")


def test_the_next_incremental_run_catches_a_table_up_that_was_given_up(jobs, sqlite, postgres):
    tables = create(sqlite, 3, [(n, "x") for n in range(1, 41)])
    postgres.execute("CREATE TABLE t01 (id bigint CONSTRAINT small CHECK (id <> 30), note text)")
    sync = (by_cursor(sqlite, "id", partition_column="id", partition_num=4), into(postgres))

    jobs.fail(*sync, checkpoint__interval=1, read_limit__rows_per_second=2000, **SKIP)
    assert jobs.cursors() == {"t00": "40", "t01": None, "t02": "40"}
    assert rows_of(postgres, "t01")

    postgres.execute("ALTER TABLE t01 DROP CONSTRAINT small")
    assert jobs.run(*sync, **SKIP)["rows"] < 40
    assert_equal(sqlite, postgres, *tables)


MERGE = {"plugin_name": "TableMerge", "table": "whole"}


@pytest.mark.parametrize(
    ("transforms", "sink", "source"),
    [
        ([], {"table": "whole", "data_save_mode": "REPLACE_DATA"}, {}),
        ([MERGE], {"data_save_mode": "DROP_DATA"}, {}),
        ([MERGE], {"primary_keys": ["id"]}, {"incremental.column": "id", "incremental.mirror_deletes": True}),
    ],
)
def test_a_shard_that_is_given_up_keeps_its_rows_in_the_target_that_it_shares(
    jobs, postgres, sqlite, transforms, sink, source
):
    for number in range(3):
        postgres.execute(f"CREATE TABLE t{number} (id bigint PRIMARY KEY, note text)")
        postgres.insert(f"t{number}", [(number, "old")])
    limited = postgres.create_user("SELECT")
    sync = (every_table(limited, **source), into(sqlite, **sink), transforms)
    jobs.run(*sync, **SKIP)
    postgres.execute(f"REVOKE SELECT ON t1 FROM {limited.user}")

    assert "its target would lose the rows of" in jobs.fail(*sync, **SKIP)["error"]
    assert len(rows_of(sqlite, "whole")) == 3


def test_a_table_that_cannot_be_read_keeps_no_other_target_from_being_replaced(jobs, postgres, sqlite):
    create(postgres, 2)
    limited = postgres.create_user("SELECT ON t01")
    rename = {"plugin_name": "TableRename", "prefix": "new_"}
    sqlite.execute("CREATE TABLE new_t01 (id bigint, note text); INSERT INTO new_t01 VALUES (0, 'old')")
    entries = [{"table_path": postgres.table_path(name)} for name in ("t00", "t01", "gone")]
    reader = limited.options(plugin_name="Jdbc", table_list=entries)

    report = jobs.fail(reader, into(sqlite, data_save_mode="REPLACE_DATA"), [rename], **SKIP)

    assert [each["table"] for each in report["given_up"]] == [postgres.table_path(name) for name in ("gone", "t00")]
    assert rows_of(sqlite, "new_t01") == rows_of(postgres, "t01")


def test_only_a_stream_may_both_skip_tables_and_resume_by_itself():
    both = {"job.skip_failed_tables": True, "job.resume_failed": True}

    assert EnvOptions.model_validate(both | {"job.mode": "STREAMING"}).settings().skips_failed_tables
    with pytest.raises(ValueError, match="a batch job that gives up a table"):
        EnvOptions.model_validate(both)
