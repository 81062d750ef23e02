"""One bad row fails the job and is named, or on request is set aside once while the rest load (W9)."""

import json

import pyarrow.parquet as pq
import pytest

from tests.runtime.sync.jobs import every_table, into, rows_of
from tests.support.waiting import wait_until

GOOD = [(n, f"row {n}") for n in range(1, 1000)]


def source_with(database, *bad, good=GOOD):
    database.execute("CREATE TABLE t (id bigint PRIMARY KEY, note text)")
    database.insert("t", [*good, *bad])
    return every_table(database)


def in_files(folder):
    return [json.loads(line) for file in sorted(folder.glob("*.json")) for line in file.read_text().splitlines()]


def test_a_row_that_breaks_a_constraint_fails_the_job_unless_it_is_set_aside(jobs, new_database, database):
    reader = source_with(new_database("sqlite"), (0, "bad"), (1000, None), (1001, "row 5"), (1002, "x" * 21))
    database.execute("CREATE TABLE t (id bigint PRIMARY KEY, note varchar(20) NOT NULL UNIQUE, CHECK (note <> 'bad'))")
    failed = jobs.fail(reader, into(database))
    assert "table" in failed["error"]
    assert not rows_of(database, "t")

    report = jobs.run(reader, into(database), resume=failed["id"], rejects__table="bad_rows")

    assert sorted(rows_of(database, "t").elements()) == GOOD
    assert (report["tables"][0]["rows"], report["rejects"]) == (999, {"rows": 4, "place": "bad_rows"})
    kept = sorted(database.rows("SELECT origin, reason, row_data, job_id, rejected_by, row_kind FROM bad_rows"))
    assert [origin for origin, *_ in kept] == [f"t, row with id = {n}" for n in (0, 1000, 1001, 1002)]
    for (_, reason, *_), words in zip(
        kept, (("check", "constraint"), ("null",), ("unique", "duplicate"), ("20",)), strict=True
    ):
        assert any(word in reason.lower() for word in words), reason
    assert kept[1][2:] == ('{"id":1000,"note":null}', int(report["id"]), "Sink[0]-Jdbc", "INSERT")


def test_foreign_keys_and_triggers_refuse_single_rows_even_if_deferred(jobs, sqlite, postgres, tmp_path):
    postgres.execute("""
        CREATE TABLE parents (note text PRIMARY KEY); INSERT INTO parents VALUES ('a');
        CREATE TABLE t (id bigint, note text REFERENCES parents DEFERRABLE INITIALLY DEFERRED);
        CREATE FUNCTION picky() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN IF new.id = 13 THEN RAISE 'unlucky'; END IF; RETURN new; END $$;
        CREATE TRIGGER picky BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION picky()""")
    reader = source_with(sqlite, (2, "orphan"), (13, "a"), (14, "nul\0"), good=[(1, "a"), (20, "a")])

    jobs.run(reader, into(postgres), rejects__path=str(tmp_path))

    assert sorted(rows_of(postgres, "t")) == [(1, "a"), (20, "a")]
    assert [json.loads(each["row_data"])["note"] for each in in_files(tmp_path)] == ["orphan", "a", "nul\0"]
    assert "unlucky" in in_files(tmp_path)[1]["reason"]


def test_rows_that_cannot_be_parsed_transformed_or_stored_are_each_kept_with_their_origin(jobs, postgres, tmp_path):
    (file := tmp_path / "in.csv").write_text("1,10\nx,20\n3,thirty\n4,-40\n5,50\n")
    postgres.execute("CREATE TABLE t (id int, amount int CHECK (amount > 0))")
    reader = {
        "plugin_name": "LocalFile",
        "path": str(file),
        "file_format_type": "csv",
        "schema": {"fields": {"id": "int", "amount": "string"}},
    }
    query = {"plugin_name": "Sql", "query": "SELECT id, CAST(amount AS INT) AS amount FROM dual"}

    jobs.run(reader, into(postgres, table="t"), [query], rejects__table="bad")

    assert postgres.rows("SELECT * FROM t") == [(1, 10), (5, 50)]
    assert postgres.rows("SELECT rejected_by, origin, row_data FROM bad ORDER BY 1") == [
        ("Sink[0]-Jdbc", str(file), '{"id":4,"amount":-40}'),
        ("Source[0]-LocalFile", f"{file}:2", "x,20"),
        ("Transform[0]-Sql", str(file), '{"id":3,"amount":"thirty"}'),
    ]


def test_the_limit_holds_for_the_whole_job_and_can_be_raised_at_a_resume(jobs, sqlite, postgres):
    bad = [(-n * 10, "bad") for n in range(1, 7)]
    reader = source_with(sqlite, *bad, good=[(-n, "good") for n in range(70) if n % 10]) | {"split.size": 10}
    postgres.execute("CREATE TABLE t (id bigint, note text CHECK (note <> 'bad'))")
    env = {"rejects__table": "bad", "parallelism": 3}

    failed = jobs.fail(reader, into(postgres), rejects__limit=5, **env)
    assert "more than 5 rows are bad" in failed["error"]
    assert failed["rejects"]["rows"] == postgres.value("SELECT count(*) FROM bad")

    assert jobs.run(reader, into(postgres), resume=failed["id"], rejects__limit=6, **env)["rejects"]["rows"] == 6
    assert postgres.rows("SELECT count(*), count(DISTINCT origin) FROM bad") == [(6, 6)]
    assert postgres.rows("SELECT count(*), count(DISTINCT id) FROM t") == [(63, 63)]


@pytest.mark.parametrize("commit_table", ["_qanat_commits", ""])
def test_two_sinks_and_megabytes_of_rejects_share_the_lock_of_one_sqlite_file(jobs, sqlite, commit_table):
    reader = source_with(sqlite, *((n, "x" * 1_000_000) for n in (-1, -2, -3)), good=GOOD[:3])
    reader |= {"table_path": "t", "use_regex": False, "plugin_output": "rows"}
    for name in ("one", "two"):
        sqlite.execute(f"CREATE TABLE {name} (id bigint CHECK (id > 0), note text)")
    sinks = [into(sqlite, table=name, plugin_input="rows", commit_table=commit_table) for name in ("one", "two")]

    assert jobs.run(reader, sinks, rejects__table="bad")["rejects"]["rows"] == 6

    assert sorted(rows_of(sqlite, "one")) == sorted(rows_of(sqlite, "two")) == GOOD[:3]
    assert sqlite.value("SELECT count(*) FROM bad") == 6


@pytest.mark.parametrize(
    ("options", "bad"),
    [
        ({"file_format_type": "parquet"}, 2),
        ({"file_format_type": "orc"}, 2),
        ({"file_format_type": "csv", "encoding": "latin-1", "compress_codec": "lzo"}, 3),
        ({"file_format_type": "xml"}, 4),
        ({"file_format_type": "json", "partition_by": ["note"], "partition_dir_expression": "${v0}"}, 5),
    ],
)
def test_a_value_that_a_file_cannot_hold_is_set_aside(jobs, postgres, tmp_path, options, bad):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, day date, note text)")
    notes = {3: "€", 4: "\x01", 5: ""}
    postgres.insert("t", [(n, "infinity" if n == 2 else "2024-01-01", notes.get(n, "a")) for n in (1, bad, 9)])
    sink = {"plugin_name": "LocalFile", "path": str(tmp_path / "out"), **options}

    report = jobs.run(every_table(postgres), sink, rejects__path=str(tmp_path))

    assert [json.loads(each["row_data"])["id"] for each in in_files(tmp_path)] == [bad]
    assert report["tables"][0]["rows"] == 2
    if options["file_format_type"] == "parquet":
        assert pq.read_table(tmp_path / "out")["id"].to_pylist() == [1, 9]


def test_an_outage_or_a_missing_privilege_is_not_a_bad_row(jobs, sqlite, postgres):
    reader = source_with(sqlite)
    postgres.execute("CREATE TABLE t (id bigint, note text)")
    limited = postgres.create_user("CREATE", "SELECT ON t")
    failed = jobs.fail(reader, into(limited), rejects__table="bad")
    assert "permission denied" in failed["error"]

    postgres.execute(f"GRANT INSERT ON t TO {limited.user}")
    with postgres.connect() as holder, holder.transaction():
        holder.execute("LOCK t IN SHARE MODE")
        job_id = jobs.start(
            reader, into(limited), rejects__table="bad", job__retry__times=1, job__retry__interval__seconds=0
        )
        ending = (
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND usename = %s"
        )
        wait_until(lambda: postgres.rows(ending, [limited.user]), "the load to wait for the lock")

    assert jobs.ended(job_id)["state"] == "FINISHED"
    assert sorted(rows_of(postgres, "t").elements()) == GOOD
    assert postgres.rows("SELECT * FROM bad") == []


def test_a_refused_update_leaves_the_old_row(jobs, postgres):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, note text CHECK (note <> 'bad'))")
    changes = [
        ("INSERT", 1, "a"),
        ("INSERT", 2, "b"),
        ("UPDATE_BEFORE", 1, "a"),
        ("UPDATE_AFTER", 1, "bad"),
        ("DELETE", 2, "b"),
    ]
    reader = {
        "plugin_name": "FakeSource",
        "schema": {"fields": {"id": "int", "note": "string"}},
        "rows": [{"kind": kind, "fields": fields} for kind, *fields in changes],
    }
    jobs.run(reader, into(postgres, table="t", primary_keys=["id"]), rejects__table="bad")

    assert postgres.rows("SELECT * FROM t") == [(1, "a")]
    assert postgres.rows("SELECT row_kind, row_data FROM bad") == [("UPDATE_AFTER", '{"id":1,"note":"bad"}')]


def test_a_table_that_is_there_for_another_purpose_takes_no_rejects(jobs, sqlite, postgres):
    assert "it is no table of rejects" in jobs.fail(source_with(sqlite), into(postgres), rejects__table="t")["error"]


@pytest.mark.parametrize("kind", ["postgres", "sqlite"])
def test_our_own_tables_are_never_copied(jobs, qanat, new_database, kind):
    first, second, third = new_database("sqlite"), new_database(kind), new_database("sqlite")
    reader = source_with(first, good=GOOD[:3])
    jobs.run(reader, into(second), rejects__table="bad")
    jobs.run(reader, into(second, commit_table="progress"))
    if kind == "postgres":
        qanat.env["QANAT_STORE"] = second.store_url
        assert qanat("jobs").code == 0

    assert [table["table"] for table in jobs.run(every_table(second), into(third))["tables"]] == [
        second.table_path("t")
    ]


def test_an_upsert_that_breaks_another_unique_key_points_to_replacing(jobs, new_database, database):
    reader = source_with(new_database("sqlite"), good=[(1, "b"), (2, "a")])
    database.execute("CREATE TABLE t (id bigint PRIMARY KEY, note varchar(20) UNIQUE)")
    database.insert("t", [(1, "a"), (2, "b")])

    error = jobs.fail(reader, into(database))["error"]
    jobs.run(reader, into(database, data_save_mode="REPLACE_DATA"))

    assert all(words in error for words in ("traded values", "--replace", "incremental.mirror_deletes")), error
    assert sorted(rows_of(database, "t")) == [(1, "b"), (2, "a")]


def test_a_row_that_a_shadow_refuses_is_told_of_under_its_target(jobs, new_database, database):
    reader = source_with(new_database("sqlite"), (2, "a"), (3, "bad"), (4, None), good=[(1, "a")])
    rules = "CONSTRAINT one_each UNIQUE (note), CHECK (note <> 'bad')"
    database.execute(f"CREATE TABLE t (id bigint PRIMARY KEY, note varchar(20) NOT NULL, {rules})")
    sink = into(database, data_save_mode="REPLACE_DATA")

    error = jobs.fail(reader, sink)["error"]
    jobs.run(reader, sink, rejects__table="bad")

    reasons = [reason for (reason,) in database.rows("SELECT reason FROM bad ORDER BY origin")]
    assert len(reasons) == 3
    assert "_qanat_" not in "".join([error, *reasons])
    assert ("t.note" if database.kind == "sqlite" else "one_each") in reasons[0]
