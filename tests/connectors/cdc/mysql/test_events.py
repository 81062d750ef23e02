"""What a test server cannot be made to log."""

from dataclasses import replace

import pytest

from qanat.connectors.cdc.log import LostLog
from qanat.connectors.cdc.mysql import events
from qanat.connectors.cdc.mysql.cursor import Cursor
from qanat.connectors.cdc.mysql.ddl.effects import NOTHING, Watched, effect_of
from qanat.connectors.cdc.mysql.ddl.statement import Statement
from qanat.connectors.cdc.mysql.events import Event
from qanat.connectors.cdc.mysql.scanning import Only
from qanat.connectors.cdc.mysql.server import Server
from qanat.connectors.cdc.mysql.transactions import Transactions
from qanat.model.errors import JobError

SERVER = Server(False, 80400, "one", False, {}, {}, {})
OPENING = Event(events.ANONYMOUS_GTID, 1, 1, 200, 0, bytes(56))


def entries_of(*given, offset=100):
    start = {"server": "one", "file": "binlog.000001", "offset": offset, "created": 1, "gtids": None}
    return list(Transactions(Cursor(SERVER, start, None, None), Only(), False, Statement.of).entries(given))


def test_an_incident_means_that_changes_are_lost():
    with pytest.raises(LostLog, match=r"binlog.000001:100: .*incident.*: disk full"):
        entries_of(Event(events.INCIDENT, 1, 1, 200, events.IGNORABLE, b"\1\0\x09disk full"))


def test_an_unknown_event_is_passed_over_only_if_it_says_that_it_may_be():
    assert len(entries_of(OPENING, Event(99, 1, 1, 300, events.IGNORABLE, b""))) == 1
    with pytest.raises(JobError, match="event of type 99"):
        entries_of(OPENING, Event(99, 1, 1, 300, 0, b""))


def test_offsets_go_on_past_four_gigabytes():
    _, boundary = entries_of(OPENING, Event(events.XID, 1, 1, 300, 0, bytes(8)), offset=(1 << 32) - 50)

    assert boundary.point["offset"] == (1 << 32) + 300


def test_names_differ_by_case_only_where_the_server_says_so(mariadb, capture):
    mariadb.execute("CREATE TABLE orders (id int)")
    captured = capture(mariadb, "orders")
    statement = Statement("TRUNCATE Orders", mariadb.name.upper(), SERVER)

    assert effect_of(statement, Watched(captured, folds_names=False)) == NOTHING
    assert effect_of(statement, Watched(captured, folds_names=True)) == replace(
        NOTHING, emptied=(captured.id("orders"),)
    )
