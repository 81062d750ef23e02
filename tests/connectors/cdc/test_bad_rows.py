"""A stream goes on past a bad row or a failing table, on request (W9)."""

from tests.connectors.cdc.rig import JOB_ID

PICKY = "CREATE TABLE t (id int PRIMARY KEY, name varchar(20) CONSTRAINT picky CHECK (name <> 'bad'))"


def test_a_refused_change_is_set_aside_once_and_later_changes_of_its_row_arrive(from_mysql):
    capture = from_mysql
    capture.create(rows=[(1, "a"), (2, "bad")])
    capture.target.execute(PICKY)
    capture.follow(env={"rejects.table": "bad"})
    capture.source.execute("UPDATE t SET name = 'bad' WHERE id = 1")
    capture.wait(lambda: len(capture.target.rows("SELECT 1 FROM bad")) == 2, "the update to be set aside")
    assert capture.target.rows("SELECT * FROM t") == [(1, "a")]
    capture.stop()

    capture.start()
    capture.source.execute("UPDATE t SET name = 'mended'")
    capture.catch_up()
    assert sorted(capture.target.rows("SELECT row_kind FROM bad")) == [("INSERT",), ("UPDATE_AFTER",)]


def test_a_stream_says_which_table_it_has_given_up_and_takes_it_back_with_a_new_snapshot(from_postgres):
    capture = from_postgres
    for table in "tu":
        capture.create(table, rows=[(1, "a")])
    capture.target.execute(PICKY)
    capture.follow("t", "u", env={"job.skip_failed_tables": True})
    capture.source.execute("INSERT INTO t VALUES (2, 'bad'); INSERT INTO u VALUES (2, 'b')")
    capture.catch_up("u")
    capture.source.execute("INSERT INTO t VALUES (3, 'c'); INSERT INTO u VALUES (3, 'c')")
    capture.catch_up("u")
    capture.stop()
    assert capture.target.rows("SELECT * FROM t") == [(1, "a")]
    assert f"table {capture.source.table_path('t')} is given up" in capture.qanat("status", JOB_ID).out

    capture.target.execute("ALTER TABLE t DROP CONSTRAINT picky")
    capture.start("--snapshot", "*.t")
    capture.catch_up("t", "u")
    capture.wait(lambda: not capture.status()["given_up"], "the table to be taken back")


def test_a_snapshot_reads_parents_first(from_postgres):
    capture = from_postgres
    for table in "tu":
        capture.create(table, rows=[(1, "a")])
    capture.target.execute("CREATE TABLE u (id int PRIMARY KEY, name varchar(20))")
    capture.target.execute("CREATE TABLE t (id int PRIMARY KEY, name varchar(20), FOREIGN KEY (id) REFERENCES u (id))")

    capture.follow("t", "u", env={"rejects.table": "bad"})

    assert capture.target.rows("SELECT * FROM t") == [(1, "a")]
