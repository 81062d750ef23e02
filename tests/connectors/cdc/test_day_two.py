"""What is done with a stream once it runs: savepoints, more tables, new snapshots, lag, and the end of it."""

import json
from contextlib import closing

from tests.connectors.cdc.rig import JOB_ID, contents, purge_the_log
from tests.exactly_once.rig import SOAK_SEEDS
from tests.support.waiting import wait_until

PEOPLE = [(n, f"p{n}") for n in range(1, 6)]


def slot_lsn(database):
    return database.value(
        "SELECT confirmed_flush_lsn - '0/0' FROM pg_replication_slots WHERE slot_name = %s", [database.name]
    )


def saved_point(capture):
    newest = "SELECT checkpoint FROM _qanat_commits WHERE task NOT LIKE '%prepare' ORDER BY task DESC LIMIT 1"
    return (json.loads(capture.target.value(newest))["position"] or {}).get("point")


def test_d6_a_lost_log_is_an_error_that_offers_a_new_snapshot(capture):
    capture.create(rows=PEOPLE)
    capture.follow()
    capture.stop()
    capture.source.execute("DELETE FROM t WHERE id = 1")
    if capture.source.kind == "postgres":
        assert "Dropped the replication slot" in capture.qanat("drop-slot", capture.job).out
    else:
        purge_the_log(capture.source)
    capture.start()
    assert "qanat resume ID --snapshot '*'" in capture.failure()
    assert len(contents(capture.target, "t")[1]) == 5
    capture.start("--snapshot", "*")
    capture.catch_up()
    capture.source.execute("DELETE FROM t WHERE id = 2")
    capture.catch_up()


def test_d6_a_slot_that_something_else_has_read_is_not_followed(from_postgres):
    capture, source = from_postgres, from_postgres.source
    capture.create(rows=PEOPLE)
    capture.follow()
    capture.stop()
    source.execute("DELETE FROM t")
    wait_until(
        lambda: not source.value("SELECT active FROM pg_replication_slots WHERE database = %s", [source.name]),
        "the slot",
    )
    source.rows("SELECT pg_replication_slot_advance(%s, pg_current_wal_lsn())", [source.name])
    capture.start()
    assert "something else has read it" in capture.failure()


def test_d7_the_position_passes_other_tables_changes_so_that_the_log_can_be_freed(either):
    source = either.source
    either.create(rows=PEOPLE)
    either.create("busy")
    either.follow()
    source.insert("busy", PEOPLE)
    if source.kind == "postgres":
        written = source.value("SELECT pg_current_wal_lsn() - '0/0'")
        either.wait(lambda: slot_lsn(source) >= written, "the slot to move on")
    else:
        source.execute("FLUSH BINARY LOGS")
        newest = source.rows("SHOW BINARY LOGS")[-1][0]
        either.wait(lambda: newest in json.dumps(saved_point(either)), "the position to move on")
    assert either.status()["lag"]["seconds"] < 30


def test_d7_lag_shows_everywhere_and_the_slot_never_passes_what_is_undelivered(from_postgres, serve):
    capture, qanat = from_postgres, from_postgres.qanat
    capture.create(rows=PEOPLE)
    api = serve()
    assert qanat("channel", "set", "pager", "--url", "json://127.0.0.1:9", "--on", "lag", "--lag", "2s").code == 0
    assert qanat("submit", capture.write_job(), "--job-id", JOB_ID).code == 0
    wait_until(lambda: capture.status()["lag"], "a first report")
    with closing(capture.target.connect(autocommit=False)) as blocker:
        blocker.execute("LOCK TABLE t")
        capture.source.execute("DELETE FROM t")
        written = capture.source.value("SELECT pg_current_wal_lsn() - '0/0'")
        wait_until(lambda: "is more than 2 s behind its source" in qanat("alerts").out, "the alert")
        assert capture.status()["lag"]["seconds"] > 2
        assert "lag: " in qanat("status", JOB_ID).out
        assert "Its targets are behind by" in qanat("why", JOB_ID).out
        metrics = api.get("/metrics").text
        assert all(
            f'qanat_stream_lag_{unit}{{cluster="seatunnel",job_id="7"' in metrics for unit in ("seconds", "bytes")
        )
        assert slot_lsn(capture.source) < written
    wait_until(lambda: slot_lsn(capture.source) >= written and capture.status()["lag"]["seconds"] < 2, "it to catch up")
    assert len(json.loads(qanat("alerts", "--json").out)) == 1


def test_d9_a_table_is_added_removed_altered_and_added_back(either):
    source = either.source
    either.create(rows=PEOPLE)
    either.create("u", rows=PEOPLE)
    either.follow("t")
    either.stop()

    source.execute("DELETE FROM t WHERE id = 1; DELETE FROM u WHERE id = 1")
    either.write_job("t", "u")
    either.start()
    either.catch_up("t", "u")
    either.stop()

    either.write_job("t")
    either.start()
    source.execute(
        "DELETE FROM u WHERE id = 2; ALTER TABLE u DROP name, ADD n int DEFAULT 3; DELETE FROM t WHERE id = 2"
    )
    either.catch_up("t")
    either.stop()
    assert len(contents(either.target, "u")[1]) == 4

    source.execute("DELETE FROM t WHERE id = 3")
    either.write_job("t", "u")
    either.start()
    either.catch_up("t", "u")
    source.execute("UPDATE u SET n = 4")
    either.catch_up("u")
    assert {table["table"] for table in either.status()["tables"]} == {source.table_path(name) for name in "tu"}


def test_d9_a_new_table_that_matches_the_pattern_joins_a_running_job(either):
    either.create("shard_1", rows=PEOPLE)
    either.follow(table___pattern=either.source.table_path("shard_.*"))
    either.create("other", rows=PEOPLE)
    either.create("shard_2", rows=PEOPLE)
    either.catch_up("shard_1", "shard_2")
    either.source.execute("DELETE FROM shard_2 WHERE id = 1; DELETE FROM shard_1 WHERE id = 2")
    either.catch_up("shard_1", "shard_2")
    assert contents(either.target, "other") is None


def test_d9_a_new_table_joins_though_the_log_shows_it_before_the_catalog_does(from_mysql):
    capture = from_mysql
    capture.create("shard_1", rows=PEOPLE)
    capture.follow(table___pattern=capture.source.table_path("shard_.*"))
    with capture.source.server.global_variable("binlog_group_commit_sync_delay", 500_000):
        capture.create("shard_2")
    capture.source.insert("shard_2", PEOPLE)
    capture.catch_up("shard_2")


def test_d9_an_added_table_waits_for_a_transaction_that_wrote_to_it_unlogged(from_postgres):
    capture = from_postgres
    capture.create(rows=PEOPLE)
    capture.create("u")
    capture.follow("t")
    capture.stop()
    with closing(capture.source.connect(autocommit=False)) as writer:
        writer.execute("INSERT INTO u VALUES (1, 'early')")
        capture.write_job("t", "u")
        capture.start()
        capture.wait(lambda: len(capture.source.rows("SELECT 1 FROM pg_publication_tables")) == 2, "it to be published")
        writer.commit()
    capture.catch_up("u")


def test_a_savepoint_is_resumed_through_a_server_with_one_tables_snapshot_taken_again(from_postgres, serve):
    capture, qanat = from_postgres, from_postgres.qanat
    for table in "tu":
        capture.create(table, rows=PEOPLE)
    qanat.env["QANAT_SERVER"] = (api := serve()).url
    qanat("submit", capture.write_job("t", "u"), "--job-id", JOB_ID)
    wait_until(lambda: capture.status()["lag"], "the log to be followed")
    qanat("stop", JOB_ID, "--savepoint")
    wait_until(lambda: capture.status()["state"] == "SAVEPOINT_DONE", "the savepoint")
    capture.target.execute(
        "UPDATE t SET name = 'spoilt'; INSERT INTO t VALUES (9, 'stray'); UPDATE u SET name = 'mine'"
    )
    capture.source.execute("DELETE FROM u WHERE id > 1")

    mistyped = qanat("resume", JOB_ID, "--snapshot", capture.source.table_path("tt"))
    assert (mistyped.code, "did you mean" in mistyped.err) == (2, True)
    assert qanat("resume", JOB_ID, "--snapshot", "*.t").code == 0
    wait_until(lambda: contents(capture.target, "t") == contents(capture.source, "t"), "the new snapshot")
    wait_until(lambda: capture.target.rows("SELECT * FROM u") == [(1, "mine")], "the other table's changes")
    assert "a new snapshot is asked of *.t" in api.get(f"/ui/jobs/{JOB_ID}", tab="timeline").text

    qanat("stop", JOB_ID, "--savepoint")
    wait_until(lambda: capture.status()["state"] == "SAVEPOINT_DONE", "the savepoint")
    capture.target.execute("UPDATE t SET name = 'mine'")
    capture.source.execute("DELETE FROM t WHERE id > 1")
    qanat("resume", JOB_ID)
    wait_until(lambda: capture.target.rows("SELECT * FROM t") == [(1, "mine")], "the request not to be repeated")


def test_seatunnels_slot_is_taken_over(from_postgres):
    capture, source = from_postgres, from_postgres.source
    capture.create(rows=PEOPLE)
    capture.target.execute("CREATE TABLE t (id int PRIMARY KEY, name text)")
    capture.target.insert("t", PEOPLE)
    source.execute("CREATE PUBLICATION dbz_publication FOR ALL TABLES")
    source.rows("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", [source.name])
    source.execute("DELETE FROM t WHERE id = 1; UPDATE t SET name = 'x' WHERE id = 2")
    capture.follow(startup__mode="earliest")
    capture.catch_up()
    assert capture.status()["rows"] == 3


def test_a_slot_in_use_is_neither_dropped_nor_given_to_another_job(from_postgres):
    capture, qanat = from_postgres, from_postgres.qanat
    capture.create(rows=PEOPLE)
    capture.create("u")
    capture.follow()
    job, dropping = capture.job, qanat.start("drop-slot", capture.job)
    assert "keeps the changes of public.t for another job" in qanat("run", capture.write_job("u")).err
    assert "is in use by process" in dropping.wait().err
    capture.stop()
    assert qanat("drop-slot", job).out.count("Dropped") == 2
    assert not capture.source.rows("SELECT 1 FROM pg_replication_slots WHERE database = current_database()")
    assert "keeps anything" in qanat("drop-slot", job).out


def test_d8_a_connection_that_drops_within_a_huge_transaction_loses_and_doubles_nothing(either):
    """The sink only inserts, so a row that came twice would be there twice."""
    source, target, digits = either.source, either.target, 6 if SOAK_SEEDS else 5
    either.create(columns="id int PRIMARY KEY, name varchar(200)")
    target.execute("CREATE TABLE t (id int, name text)")
    either.follow(env={"job.retry.interval.seconds": 0})
    numbers = " CROSS JOIN ".join(
        f"(SELECT {' UNION SELECT '.join(f'{n} d' for n in range(10))}) p{place}" for place in range(digits)
    )
    with closing(target.connect(autocommit=False)) as blocker:
        blocker.execute("LOCK TABLE t")
        number = " + ".join(f"p{place}.d * {10**place}" for place in range(digits))
        source.execute(f"INSERT INTO t SELECT {number}, repeat('x', 200) FROM {numbers}")
        either.wait(lambda: target.rows("SELECT 1 FROM pg_locks WHERE NOT granted"), "the first rows to come")
        if source.kind == "postgres":
            assert source.value(
                "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = %s", [source.name]
            )
        else:
            dumps = "SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%%' AND db = %s"
            source.execute(f"KILL {source.value(dumps, [source.name])}")
    either.wait(lambda: target.value("SELECT count(*) FROM t"), "the transaction")
    assert target.rows("SELECT count(*), count(DISTINCT id) FROM t") == [(10**digits, 10**digits)]
    assert either.status()["tasks"][-1]["attempts"] == 2


def test_a_stream_outlives_a_crash_of_its_source(capture):
    capture.create(rows=PEOPLE)
    capture.follow(env={"job.retry.times": 200, "job.retry.interval.seconds": 1})
    capture.source.execute("DELETE FROM t WHERE id = 1")
    capture.source.server.restart()
    capture.source.execute("DELETE FROM t WHERE id = 2")
    capture.catch_up()
