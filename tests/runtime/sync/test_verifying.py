"""`job.verify`, through a server."""

import re
from collections import Counter

import pytest

from qanat.runtime.verifying import repairing
from tests.runtime.sync.jobs import assert_equal, by_cursor, every_table, into, rows_of
from tests.runtime.verifying.helpers import Verifier

COLUMNS = "id int PRIMARY KEY, note varchar(20)"


@pytest.fixture
def shop(sqlite):
    sqlite.execute(f"CREATE TABLE t ({COLUMNS}); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'a long one')")
    return sqlite


def test_after_a_copy_the_job_says_that_it_is_equal(jobs, shop, mysql):
    report = jobs.run(every_table(shop), into(mysql), job__verify="after")

    assert ".t: equal, 3 rows" in jobs.log(report)
    assert [event["message"] for event in report["history"]] == ["Verified 1 table: all equal"]


def test_after_a_copy_that_a_trigger_has_spoiled_the_job_fails(jobs, shop, mysql):
    mysql.execute(f"CREATE TABLE t ({COLUMNS})")
    mysql.execute("CREATE TRIGGER spoil BEFORE INSERT ON t FOR EACH ROW SET NEW.note = REPLACE(NEW.note, 'b', 'B')")

    report = jobs.fail(every_table(shop), into(mysql), job__verify="after")

    assert "changed  id = 2 (note)" in report["error"]


def test_only_writes_nothing_and_repair_writes_only_what_differs_and_neither_moves_a_cursor(jobs, shop, postgres):
    job = by_cursor(shop, "id"), into(postgres)
    jobs.run(*job)
    shop.execute("INSERT INTO t VALUES (4, 'd'); UPDATE t SET note = 'new' WHERE id = 1")
    cursors, versions = jobs.cursors(), rows_of(postgres, "t", "id, xmin")

    assert "1 missing, 1 changed" in jobs.fail(*job, job__verify="only")["error"]
    assert rows_of(postgres, "t", "id, xmin") == versions

    jobs.run(*job, job__verify="repair")
    assert_equal(shop, postgres, "t")
    assert sorted(id_ for id_, _ in rows_of(postgres, "t", "id, xmin") & versions) == [2, 3]
    assert jobs.cursors() == cursors


@pytest.mark.parametrize("place", ["table", "path"])
def test_only_a_copy_goes_on_past_rows_on_record_and_it_warns_of_them(jobs, shop, postgres, tmp_path, place):
    shop.execute("INSERT INTO t VALUES (4, 'zero')")
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY CHECK (id <> 2), note varchar(3))")
    sql = {"plugin_name": "Sql", "query": "SELECT id, note FROM t WHERE 8 / (id - 4) < 0"}
    job = every_table(shop), into(postgres), [sql]
    env = {f"rejects__{place}": "bad" if place == "table" else str(tmp_path / "bad")}

    report = jobs.run(*job, job__verify="after", **env)
    assert re.search(r"WARNING .*\.t: equal but for 3 rows set aside", jobs.log(report))
    assert report["history"][-1]["message"] == "Verified 1 table: equal but for 3 rows set aside"

    for mode in ("only", "repair"):
        assert "missing  id = 2, on record as a bad row" in jobs.fail(*job, job__verify=mode, **env)["error"]


def test_rows_on_record_do_not_count_towards_the_refusals_that_end_a_repair(
    jobs, shop, postgres, tmp_path, monkeypatch
):
    monkeypatch.setattr(repairing, "_MOST_REFUSALS", 1)
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY CHECK (id = 3), note text)")
    job = every_table(shop), into(postgres)
    jobs.run(*job, rejects__table="bad")
    postgres.execute("DELETE FROM t")

    verdict = Verifier(tmp_path)(*job, repairs=True, rejects__table="bad")

    assert (verdict.repair.written, verdict.on_record) == (1, 2)


def test_a_table_that_was_given_up_is_left_out_and_the_others_are_compared(jobs, shop, postgres):
    shop.execute(f"CREATE TABLE u ({COLUMNS}); INSERT INTO u VALUES (1, 'a')")
    postgres.execute("CREATE TABLE u (id int)")

    report = jobs.fail(every_table(shop), into(postgres), job__verify="after", job__skip_failed_tables=True)

    assert "and the others are complete" in report["error"]
    assert ".t: equal, 3 rows" in jobs.log(report)


def test_a_query_whose_effect_is_unknown_is_refused_before_it_runs(jobs, shop, postgres):
    postgres.execute(f"CREATE TABLE t ({COLUMNS})")
    sink = postgres.options(plugin_name="Jdbc", query="INSERT INTO t VALUES (? + 1, ?)")

    report = jobs.fail(every_table(shop), sink, job__verify="after")

    assert "cannot be compared" in report["error"]
    assert rows_of(postgres, "t") == Counter()
