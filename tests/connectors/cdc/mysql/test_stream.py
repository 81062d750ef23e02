"""Transactions come whole and in order, and whatever cannot be read is named."""

import tracemalloc
from contextlib import ExitStack, closing, nullcontext
from itertools import islice

import pytest

from qanat.connectors.cdc.log import Begin, Boundary, Rows
from qanat.connectors.cdc.mysql import dump, transactions
from qanat.model.errors import JobError, TransientError
from tests.connectors.cdc.mysql.helpers import changes_in

TABLE = "CREATE TABLE t (id int PRIMARY KEY, note longtext)"


@pytest.fixture
def captured(db, capture):
    db.execute(TABLE)
    return capture(db, "t")


def test_changes_come_in_order_between_a_begin_and_a_boundary(any_db, capture):
    any_db.execute(f"{TABLE}; CREATE TABLE other (id int)")
    captured = capture(any_db, "t")
    began = any_db.value("SELECT UNIX_TIMESTAMP()")
    any_db.execute(
        "BEGIN; INSERT INTO t VALUES (1, 'a'), (6, NULL); INSERT INTO other VALUES (1);"
        "UPDATE t SET id = 7 WHERE id = 6; DELETE FROM t WHERE id = 1; COMMIT"
    )

    _, begin, *rows, end = captured.entries()
    batch, counts = captured.log.decode(captured.definitions()[0], rows)

    assert (type(begin), type(end)) == (Begin, Boundary)
    assert began <= begin.time <= any_db.value("SELECT UNIX_TIMESTAMP()") + 1
    assert changes_in(batch) == [("+", 1, "a"), ("+", 6, None), ("<", 6, None), (">", 7, None), ("-", 1, "a")]
    assert (list(counts), [entry.least_rows for entry in rows]) == ([2, 2, 1], [1, 2, 1])
    assert end.point["gtids"] == captured.log.head()["gtids"]


def test_rows_are_read_with_the_definition_of_their_time(db, captured):
    db.execute(
        "INSERT INTO t VALUES (1, 'a'); ALTER TABLE t ADD n int unsigned FIRST; INSERT INTO t VALUES (4e9, 2, 'b');"
        "ALTER TABLE t DROP note, MODIFY id bigint; INSERT INTO t VALUES (NULL, -3)"
    )

    assert captured.changes() == [("+", 1, "a"), ("+", 4_000_000_000, 2, "b"), ("+", None, -3)]


def test_a_table_without_transactions_is_followed(db, capture):
    db.execute(f"{TABLE} ENGINE = MyISAM")
    captured = capture(db, "t")
    db.execute("INSERT INTO t VALUES (1, 'a')")

    assert captured.changes() == [("+", 1, "a")]


def test_a_row_longer_than_a_packet_arrives(db, capture):
    db.execute("CREATE TABLE t (a longblob, b longblob)")
    captured = capture(db, "t")
    db.execute("INSERT INTO t VALUES (REPEAT('a', 9e6), REPEAT('b', 9e6))")

    assert captured.changes() == [("+", b"a" * 9_000_000, b"b" * 9_000_000)]


def test_a_large_transaction_passes_in_bounded_memory(mariadb, capture):
    mariadb.execute(TABLE)
    captured = capture(mariadb, "t")
    mariadb.execute("INSERT INTO t SELECT seq, REPEAT('x', 1000) FROM seq_1_to_20000")

    tracemalloc.start()
    try:
        size = sum(entry.size for entry in captured.entries() if isinstance(entry, Rows))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert size > 20e6 > 5e6 > peak


def test_the_reader_gets_turns_within_a_large_transaction_of_other_tables(mariadb, capture, monkeypatch):
    monkeypatch.setattr(transactions, "_EVENTS_BETWEEN_PAUSES", 10)
    mariadb.execute(f"{TABLE}; CREATE TABLE other LIKE t")
    captured = capture(mariadb, "t")
    mariadb.execute("INSERT INTO other SELECT seq, REPEAT('x', 9000) FROM seq_1_to_30")

    with closing(captured.log.follow(captured.point, captured)) as stream:
        next(entry for entry in stream if isinstance(entry, Begin))
        assert list(islice(stream, 3)) == [None] * 3
        assert any(isinstance(entry, Boundary) for entry in stream)


def test_compressed_events_are_read(db, captured):
    with ExitStack() as stack:
        if db.kind == "mariadb":
            stack.enter_context(db.server.global_variable("log_bin_compress", 1))
        else:
            stack.enter_context(db.server.global_variable("binlog_transaction_compression", 1))
        db.execute(
            f"ALTER TABLE t ADD n int /* {'x' * 300} */; BEGIN; INSERT INTO t VALUES (1, REPEAT('a', 999999), 2);"
            "UPDATE t SET n = 3; COMMIT; DELETE FROM t"
        )

    row = (1, "a" * 999_999)
    assert captured.changes() == [("+", *row, 2), ("<", *row, 2), (">", *row, 3), ("-", *row, 3)]


def test_files_with_and_without_checksums_and_with_full_metadata_are_read(db, captured):
    with db.server.global_variable("binlog_checksum", "NONE"), db.server.global_variable("binlog_row_metadata", "FULL"):
        db.execute("INSERT INTO t VALUES (1, 'a')")
        assert captured.changes() == [("+", 1, "a")]
        db.execute("INSERT INTO t VALUES (2, 'b')")
    db.execute("INSERT INTO t VALUES (3, 'c')")

    assert captured.changes() == [("+", 2, "b"), ("+", 3, "c")]


@pytest.fixture
def may_mix_engines(db):
    """With GTIDs, MySQL refuses a transaction that also writes a MyISAM table."""
    with db.server.gtids(on=False) if db.kind == "mysql" else nullcontext():
        yield


def test_what_the_log_cannot_show_is_an_error_with_its_place_and_fix(db, captured):
    db.execute("INSERT INTO t VALUES (1, 'a'); CREATE VIEW v AS SELECT * FROM t")
    faults = {
        "SET binlog_format = STATEMENT; INSERT INTO t VALUES (2, 'b')": "binlog_format = ROW",
        "SET binlog_format = STATEMENT; UPDATE v SET note = 'c'": "binlog_format = ROW",
        f"SET binlog_format = STATEMENT; USE mysql; DELETE FROM {db.name}.t WHERE id = 2": "binlog_format = ROW",
        "SET binlog_row_image = MINIMAL; UPDATE t SET note = 'd'": "binlog_row_image = FULL",
        "XA START 'x'; INSERT INTO t VALUES (3, 'e'); XA END 'x'; XA PREPARE 'x'; XA ROLLBACK 'x'": "without XA",
        "SET sql_log_bin = 0; ALTER TABLE t ADD n bigint; SET sql_log_bin = 1; UPDATE t SET n = 1": "have 3 columns",
        "SET sql_log_bin = 0; ALTER TABLE t MODIFY n double; SET sql_log_bin = 1; DELETE FROM t": "column n is bigint",
    }
    for sql, words in faults.items():
        captured.watch("t")
        db.execute(sql)
        with pytest.raises(JobError, match=rf"(?s)binlog\.\d+:\d+: .*{words}"):
            pytest.fail(f"{sql} gave {captured.changes()}")


def test_watched_rows_that_are_logged_and_then_undone_are_an_error(mariadb, capture):
    mariadb.execute(f"{TABLE}; CREATE TABLE m (id int) ENGINE = MyISAM")
    captured = capture(mariadb, "t")
    mariadb.execute(
        "BEGIN; INSERT t VALUES (1, 'a'); SAVEPOINT s; INSERT m VALUES (1); DELETE FROM t; ROLLBACK TO s; COMMIT"
    )

    with pytest.raises(JobError, match="ROLLBACK TO SAVEPOINT"):
        captured.changes()


def test_a_partial_json_update_is_an_error(mysql, capture):
    mysql.execute("CREATE TABLE t (j json); INSERT INTO t VALUES (JSON_ARRAY(1, REPEAT('a', 99)))")
    captured = capture(mysql, "t")
    mysql.execute("SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET j = JSON_SET(j, '$[0]', 2)")

    with pytest.raises(JobError, match="binlog_row_value_options"):
        captured.changes()


@pytest.mark.usefixtures("may_mix_engines")
def test_the_same_oddities_are_harmless_away_from_watched_rows(db, captured, new_database):
    other = new_database(db.kind).name
    db.execute(
        f"CREATE TABLE {other}.t (id int); CREATE TABLE m (id int) ENGINE = MyISAM; CREATE TABLE u (id int);"
        "XA START 'x'; INSERT INTO u VALUES (1); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';"
        "BEGIN; INSERT INTO t VALUES (1, 'a'); SAVEPOINT s; INSERT INTO m VALUES (1); DELETE FROM u; ROLLBACK TO S;"
        f"COMMIT; SET binlog_format = STATEMENT; INSERT INTO {other}.t SELECT id + RAND() FROM t"
    )

    assert captured.changes() == [("+", 1, "a")]


def test_an_idle_stream_says_that_it_is_quiet_and_hears_heartbeats(captured, monkeypatch):
    monkeypatch.setattr(dump, "HEARTBEAT_SECONDS", 0.25)
    with closing(captured.log.follow(captured.point, captured)) as stream:
        entries = iter(stream)
        assert None in islice(entries, 9)
        assert captured.log.has_reached(next(filter(None, entries)).point, captured.point)


def test_a_silent_server_is_taken_for_dead(captured, monkeypatch):
    monkeypatch.setattr(dump, "HEARTBEAT_SECONDS", 60)
    monkeypatch.setattr(dump, "SILENCE_SECONDS", 0.3)
    with closing(captured.log.follow(captured.point, captured)) as stream, pytest.raises(TransientError):
        list(stream)


def test_a_lost_connection_is_reported_and_not_made_again(db, captured):
    with closing(captured.log.follow(captured.point, captured)) as stream:
        next(filter(None, stream))
        dumps = "SELECT MAX(id) FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'"
        db.execute(f"KILL {db.value(dumps)}")

        with pytest.raises(TransientError):
            list(stream)


def test_short_reads_leave_a_stream_alone_and_a_second_stream_with_its_id_is_named(db, capture):
    db.execute(TABLE)
    captured = capture(db, "t", server_id=5400)
    with closing(captured.log.follow(captured.point, captured)) as first:
        next(filter(None, first))
        captured.log.pin()
        db.execute("INSERT INTO t VALUES (1, 'a')")
        assert any(isinstance(entry, Rows) for entry in first)

        with closing(captured.log.follow(captured.point, captured)), pytest.raises(JobError, match="server-id 5400"):
            list(first)
