"""`qanat verify`, as a user runs it."""

import json

from tests.connectors.cdc.rig import Capture
from tests.runtime.sync.jobs import into, rows_of
from tests.runtime.verifying.helpers import table_of
from tests.support import direct
from tests.support.servers import PASSWORD
from tests.support.urls import url_of


def test_one_changed_one_missing_and_one_extra_row_are_found_between_mysql_and_postgres(qanat, mysql, postgres):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, note varchar(20), total decimal(9,2))")
    mysql.insert("t", [(n, f"row {n}", n) for n in range(5000)])
    direct.copy(mysql, postgres, "t")
    postgres.execute("UPDATE t SET total = total + 0.01 WHERE id = 17; UPDATE t SET id = -1 WHERE id = 4321")
    job, damaged = qanat.job(table_of(mysql), into(postgres)), rows_of(postgres, "t", "*")

    found = qanat("verify", job)

    assert (found.code, found.err) == (1, "")
    assert found.out.splitlines() == [
        f"{postgres.table_path('t')}: 1 missing, 1 extra, 1 changed; 5,000 rows in the source, 5,000 in the target",
        "  missing  id = 4321",
        "  extra    id = -1",
        "  changed  id = 17 (total)",
        "Compared 1 table: 1 differs.",
    ]
    assert rows_of(postgres, "t", "*") == damaged

    mended = qanat("verify", job, "--repair", "--delete-extra", "--json")

    [table] = json.loads(mended.out)["tables"]
    changed = {"fault": "changed", "key": {"id": "17"}, "columns": ["total"], "on_record": False}
    assert (mended.code, table["equal"], table["repair"]["written"], table["repair"]["deleted"]) == (0, True, 2, 1)
    assert table["repair"]["before"]["first"][2] == changed
    assert rows_of(postgres, "t", "*") == rows_of(mysql, "t", "*")


def test_rows_on_record_differ_and_are_repaired_once_the_target_takes_them(qanat, sqlite, postgres):
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, note text); INSERT INTO t VALUES (1, '7'), (2, '8'), (3, 'x')")
    postgres.execute("CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (0)")
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, note int REFERENCES parent); INSERT INTO t VALUES (1, 0)")
    job = qanat.job(table_of(sqlite), into(postgres), {"rejects.table": "bad"})
    sql = {"plugin_name": "Sql", "query": "SELECT id, CAST(note AS INT) AS note FROM t"}
    job.write_text(json.dumps(json.loads(job.read_text()) | {"transform": [sql]}))
    assert qanat("run", job).code == 0

    found = qanat("verify", job)

    assert found.code == 1
    assert found.out.splitlines()[1:] == [
        "  missing  id = 2, on record as a bad row",
        "  changed  id = 1 (note), on record as a bad row",
        "  on record as bad rows: 2 of those that differ",
        "  set aside: 1 row that cannot be parsed or transformed",
        "Compared 1 table: 1 differs.",
    ]

    postgres.execute("INSERT INTO parent VALUES (7)")
    refused = qanat("verify", job, "--repair", "--json")

    [table] = json.loads(refused.out)["tables"]
    assert (refused.code, table["repair"]["before"]["on_record"], table["repair"]["written"]) == (1, 2, 1)
    assert (table["missing"], table["on_record"], table["unusable_rows"]) == (1, 1, 1)
    assert "a repair was refused" in table["notes"][0]

    postgres.execute("INSERT INTO parent VALUES (8)")
    mended = qanat("verify", job, "--repair")

    assert (mended.code, "now: equal but for 1 row set aside" in mended.out) == (0, True), mended
    assert sorted(rows_of(postgres, "t")) == [(1, 7), (2, 8)]


def test_a_copy_shows_that_it_has_verified_and_gives_each_warning_once(qanat, postgres, mysql):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, at timestamptz); INSERT INTO t VALUES (1, now())")
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, at datetime(6))")

    result = qanat("copy", url_of(postgres), url_of(mysql), "--verify", "--skip-failed-tables")

    assert "Verified 1 table: all equal" in result.out.splitlines(), result
    assert result.err.count("instants go into the zoneless at") == 1


def test_what_cannot_be_compared_is_not_said_to_differ(qanat, sqlite):
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, note text); CREATE TABLE narrow (id int PRIMARY KEY)")
    job = qanat.job(table_of(sqlite), into(sqlite, table="narrow"))

    for flags, words in (
        [[], "no column 'note'"],
        [["--table", "x*"], "no table matches"],
        [["--delete-extra"], "--repair"],
    ):
        result = qanat("verify", job, *flags)
        assert (result.code, result.out) == (2, ""), result
        assert words in result.err


def test_a_secret_in_a_key_is_masked(qanat, sqlite, postgres):
    sqlite.execute("CREATE TABLE t (id text PRIMARY KEY)")
    sqlite.insert("t", [(f"{'x' * 55}{PASSWORD}",)])
    postgres.execute("CREATE TABLE t (id text PRIMARY KEY)")

    result = qanat("verify", qanat.job(table_of(sqlite), into(postgres)))

    assert "x***" in result.out


def test_a_running_capture_job_is_compared_and_mended_and_goes_on(qanat, mysql, postgres):
    capture = Capture(qanat, mysql, postgres)
    capture.create(rows=[(1, "a"), (2, "b")])
    capture.follow()
    postgres.execute("UPDATE t SET name = 'wrong' WHERE id = 2")

    result = qanat("verify", capture.job, "--repair")

    assert (result.code, "changed  id = 2 (name)" in result.out) == (0, True), result
    mysql.insert("t", [(3, "c")])
    capture.catch_up()
