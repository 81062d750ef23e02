"""Reading goes on from a point with nothing lost or repeated, or says that it cannot."""

import time
from contextlib import closing, suppress

import pymysql
import pytest

from qanat.connectors.cdc.log import Begin, Boundary, LostLog, Place
from qanat.connectors.cdc.mysql.gtids import history_of
from qanat.model.errors import JobError
from tests.support.waiting import wait_until


@pytest.fixture
def captured(any_db, capture):
    any_db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    return capture(any_db, "t")


def insert(database, *ids):
    database.execute(";".join(f"INSERT INTO t VALUES ({number})" for number in ids))


def ids_after(captured, point):
    captured.point = point
    return [number for _, number in captured.changes()]


def end_readers(database):
    for (reader,) in database.rows("SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog%'"):
        with suppress(pymysql.OperationalError):  # It has just ended by itself.
            database.execute(f"KILL {reader}")


def reset(database):
    def is_reset():
        end_readers(database)
        with suppress(pymysql.OperationalError):  # A reader is still there.
            database.execute("RESET MASTER" if database.kind == "mariadb" else "RESET BINARY LOGS AND GTIDS")
            return True
        return False

    wait_until(is_reset, "the binary log to be reset")


def purge(database):
    """The server keeps a file that a reader has open, or that its own recovery may need."""
    database.execute("FLUSH BINARY LOGS")
    newest = database.rows("SHOW BINARY LOGS")[-1][0]

    def is_purged():
        end_readers(database)
        database.execute(f"PURGE BINARY LOGS TO '{newest}'")
        return len(database.rows("SHOW BINARY LOGS")) == 1

    wait_until(is_purged, "the old binary logs to go")


def next_second():
    second = int(time.time()) + 1
    wait_until(lambda: time.time() > second + 0.02, "the clock's next second")
    return second


def test_every_boundary_resumes_with_just_what_follows_it(any_db, captured):
    start = captured.point
    any_db.execute("INSERT INTO t VALUES (1); FLUSH BINARY LOGS; INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)")
    head = captured.log.head()  # MariaDB adds an event of its own, some time after a flush.
    entries = list(captured.entries())

    passed = 0
    for entry in entries:
        passed += isinstance(entry, Begin)
        if isinstance(entry, Boundary):
            assert ids_after(captured, entry.point) == [1, 2, 3][passed:]
    assert not captured.log.has_reached(start, head)
    assert captured.log.bytes_between(start, head) > captured.log.bytes_between(captured.point, head) == 0


def test_a_purged_log_is_lost_unless_the_point_has_moved_on(any_db, captured):
    old = captured.point
    insert(any_db, 1)
    purge(any_db)
    with pytest.raises(LostLog):
        ids_after(captured, old)
    with pytest.raises(LostLog, match="no longer has"):
        captured.log.locate(Place(old["file"], old["offset"]))
    with pytest.raises(LostLog, match="begun after"):
        captured.log.locate(Place(time_ms=1000))

    insert(any_db, 2)
    assert ids_after(captured, captured.log.locate(Place())) == [2]
    assert captured.point["gtids"] == captured.log.head()["gtids"]


def test_another_server_is_joined_by_gtids_or_not_at_all(any_db, captured):
    insert(any_db, 1)
    elsewhere = captured.log.pin()[1] | {"server": "another", "file": "other.000900", "offset": 77}
    insert(any_db, 2)
    view, _ = captured.log.pin()
    insert(any_db, 3)

    if elsewhere["gtids"] is None:
        with pytest.raises(LostLog, match="not the server"):
            ids_after(captured, elsewhere)
        return
    captured.point = elsewhere
    entries = list(captured.entries())
    foreign_view = view | {"server": "another"}
    assert [captured.log.holds(foreign_view, e.transaction) for e in entries if isinstance(e, Begin)] == [True, False]
    assert captured.log.has_reached(captured.point, foreign_view)
    assert ids_after(captured, next(e.point for e in entries if isinstance(e, Boundary))) == [2, 3]
    assert ids_after(captured, captured.log.locate(Place(gtids=view["gtids"]))) == [3]
    strange = "0-1-999999999" if any_db.kind == "mariadb" else "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5"
    with pytest.raises(LostLog, match="lacks some"):
        ids_after(captured, elsewhere | {"gtids": strange})


def test_a_log_that_was_reset_is_lost_even_once_it_has_grown_again(db, capture):
    db.execute("CREATE TABLE t (id int)")
    reset(db)
    insert(db, 1)
    captured = capture(db, "t")
    next_second()
    reset(db)
    with pytest.raises(LostLog, match="past the end"):
        captured.changes()

    insert(db, 1, 2)
    with pytest.raises(LostLog, match="is not the file that was read"):
        captured.changes()


def test_tagged_gtids_are_followed(mysql, capture):
    mysql.execute("CREATE TABLE t (id int)")
    captured = capture(mysql, "t")
    try:
        mysql.execute("SET gtid_next = 'AUTOMATIC:batch_1'; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
        mysql.execute(f"SET gtid_next = '{captured.point['server']}:z:70000'; INSERT INTO t VALUES (3)")
        assert captured.changes() == [("+", 1), ("+", 2), ("+", 3)]
        mysql.execute("FLUSH BINARY LOGS")
        head = captured.log.head()

        for point in (captured.point, captured.log.locate(Place(head["file"], 4))):
            assert captured.log.has_reached(point | {"server": "another"}, head)
            assert captured.log.has_reached(head, point | {"server": "another"})
    finally:
        reset(mysql)


def test_an_offset_must_lie_between_transactions_or_just_after_a_gtid(any_db, captured):
    insert(any_db, 1)
    between = captured.log.head()
    insert(any_db, 2)
    file, offset, log = between["file"], between["offset"], captured.log
    [_, after_gtid, within, *_] = [row[1] for row in any_db.rows(f"SHOW BINLOG EVENTS IN '{file}' FROM {offset}")]

    assert log.locate(Place(file, offset)) == log.locate(Place(file, after_gtid))
    assert log.locate(Place(file, offset))["gtids"] == between["gtids"]
    assert ids_after(captured, log.locate(Place(file, offset))) == [2]
    for wrong in (within, offset + 1):
        with pytest.raises(JobError, match=f"use offset {offset} or"):
            log.locate(Place(file, wrong))
    with pytest.raises(JobError, match="not one of the server's"):
        log.locate(Place("mysql-bin.000001", 4))


def test_an_offset_past_the_end_is_a_goal_and_no_start(any_db, captured):
    goal = captured.log.locate(Place(captured.point["file"], captured.point["offset"] + 100))
    with pytest.raises(LostLog, match="past the end"), closing(captured.log.follow(goal, captured)):
        pass

    assert not captured.log.has_reached(captured.point, goal)
    insert(any_db, 1)
    assert captured.changes() == [("+", 1)]
    assert captured.log.has_reached(captured.point, goal)


def test_a_time_finds_the_first_transaction_since(db, capture):
    db.execute("CREATE TABLE t (id int); FLUSH BINARY LOGS; INSERT INTO t VALUES (1)")
    captured, second = capture(db, "t"), next_second()
    db.execute("INSERT INTO t VALUES (2); FLUSH BINARY LOGS; INSERT INTO t VALUES (3)")

    assert ids_after(captured, captured.log.locate(Place(time_ms=second * 1000))) == [2, 3]
    assert ids_after(captured, captured.log.locate(Place(time_ms=(second + 999) * 1000))) == []


def test_gtids_are_taken_up_when_they_are_turned_on_and_dropped_when_a_transaction_has_none(without_gtids, capture):
    mysql = without_gtids
    mysql.execute("CREATE TABLE t (id int)")
    captured = capture(mysql, "t")
    with mysql.server.gtids():
        insert(mysql, 1)
        assert captured.changes() == [("+", 1)]
        assert captured.point["gtids"] == captured.log.head()["gtids"]
    insert(mysql, 2)

    assert captured.changes() == [("+", 2)]
    assert captured.point["gtids"] is None


def test_histories_merge_and_compare():
    uuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
    history = history_of(f"{uuid.upper()}:1-3:5:batch:7,\n{uuid}:9", is_mariadb=False)
    history.add((uuid, 4))
    domains = history_of("0-1-5,1-2-9", is_mariadb=True)
    domains.add(("0-3", 6))

    assert str(history) == f"{uuid}:1-5:9,{uuid}:batch:7"
    assert [history.covers(history_of(f"{uuid}:{part}", False)) for part in ("2-5", "5-9", "batch:7")] == [1, 0, 1]
    assert str(domains) == "0-3-6,1-2-9"
    assert [domains.covers(history_of(other, True)) for other in ("0-1-5", "1-2-10", "2-1-1")] == [1, 0, 0]
