"""`qanat verify`, as a user runs it."""

import json

from tests.connectors.cdc.rig import Capture
from tests.runtime.sync.jobs import into, rows_of
from tests.runtime.verifying.helpers import table_of
from tests.support import direct
from tests.support.servers import PASSWORD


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
    assert (mended.code, table["equal"], table["repair"]["written"], table["repair"]["deleted"]) == (0, True, 2, 1)
    assert table["repair"]["before"]["first"][2] == {"fault": "changed", "key": {"id": "17"}, "columns": ["total"]}
    assert rows_of(postgres, "t", "*") == rows_of(mysql, "t", "*")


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
