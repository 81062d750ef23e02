"""A sight's rows, its doubtful changes and the log after its view add up to the table."""

import threading
from contextlib import contextmanager

import pymysql
import pytest

from qanat.connectors.cdc.log import Begin, Rows
from qanat.connectors.cdc.mysql import scanning
from qanat.connectors.cdc.mysql.barrier import Barrier
from tests.connectors.cdc.mysql.helpers import changes_in
from tests.support.waiting import wait_until

COUNTER = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)"


@contextmanager
def counting(database):
    has_ended = threading.Event()

    def count():
        with database.connect() as connection:
            while not has_ended.wait(0.001):
                connection.cursor().execute("UPDATE t SET n = n + 1")

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()


def after_each_barrier(monkeypatch, database, statements):
    """Runs one of them at the moment when a sight is most exposed."""
    wait_for = Barrier.wait_for

    def wait_and_write(barrier, head):
        wait_for(barrier, head)
        if statements:
            database.execute(statements.pop(0))

    monkeypatch.setattr(Barrier, "wait_for", wait_and_write)


def test_a_view_holds_exactly_the_changes_that_its_query_and_doubts_show(any_db, capture):
    any_db.execute(COUNTER)
    captured = capture(any_db, "t")
    log, [definition], seen = captured.log, captured.definitions(), []
    with counting(any_db):
        for _ in range(8):
            sight = log.sight(definition)
            [(read,)] = captured.session.query(f"SELECT n FROM {any_db.name}.t")
            captured.session.commit()
            doubts = [n for *_, n in changes_in(log.decode(definition, sight.doubtful)[0])]
            assert not doubts or doubts[0] <= read <= doubts[-1]
            seen.append((sight.view, doubts[-1] if doubts else read))

    entries = list(captured.entries())
    transactions = [entry.transaction for entry in entries if isinstance(entry, Begin)]
    assert len(transactions) == sum(isinstance(entry, Rows) for entry in entries) > 0
    for view, count in seen:
        for moved in [view, view | {"server": "another"}][: 1 + bool(view["gtids"])]:
            assert sum(log.holds(moved, transaction) for transaction in transactions) == count


def test_mysql_gives_the_changes_that_race_with_the_view_and_starts_again_if_it_cannot(mysql, capture, monkeypatch):
    mysql.execute(COUNTER)
    captured = capture(mysql, "t")
    [definition] = captured.definitions()
    monkeypatch.setattr(scanning, "MOST_DOUBTFUL_BYTES", 30)
    races = ["TRUNCATE t", "INSERT INTO t VALUES (1, 0), (2, 0), (3, 0), (4, 0)", "DELETE FROM t WHERE id = 4"]
    after_each_barrier(monkeypatch, mysql, races)

    sight = captured.log.sight(definition)

    assert changes_in(captured.log.decode(definition, sight.doubtful)[0]) == [("-", 4, 0)]


def test_a_pin_waits_for_a_transaction_that_has_its_gtid_and_has_not_committed(mysql, capture):
    mysql.execute(COUNTER)
    with mysql.server.gtids(), mysql.connect() as writer:
        captured = capture(mysql, "t")
        writer.cursor().execute("SET gtid_next = %s", [f"{mysql.value('SELECT @@server_uuid')}:900000"])
        mysql.execute("UPDATE t SET n = 1")
        pinning = threading.Thread(target=captured.log.pin)
        pinning.start()
        pinning.join(0.3)
        assert pinning.is_alive()

        writer.cursor().execute("ROLLBACK")
        wait_until(lambda: not pinning.is_alive(), "the pin")


def test_a_table_that_has_changed_or_gone_has_no_sight(db, capture):
    db.execute(COUNTER)
    captured = capture(db, "t")
    log, [definition] = captured.log, captured.definitions()

    def look():
        found = log.hold_still(captured.path("t")), captured.session.commit(), log.sight(definition) is not None
        captured.session.commit()
        return found[::2]

    assert look() == (True, True)
    db.execute("ALTER TABLE t MODIFY n int unsigned")
    assert look() == (True, False)
    db.execute("DROP TABLE t")
    assert look() == (False, False)
    assert log.define(captured.path("t")) is None


def test_a_table_that_is_held_still_can_be_written_and_not_altered(db, capture):
    db.execute(COUNTER)
    captured = capture(db)

    assert captured.log.hold_still(captured.path("t"))

    db.execute("UPDATE t SET n = 1")
    assert captured.log.has_reached(captured.log.pin()[1], captured.log.head())
    with pytest.raises(pymysql.OperationalError, match="Lock wait timeout"):
        db.execute(f"SET lock_wait_timeout = {int(db.kind == 'mysql')}; ALTER TABLE t ADD z int")
