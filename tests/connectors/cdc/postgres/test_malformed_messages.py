"""No server sends these, so they are made here. None may give a row, or a traceback."""

from types import SimpleNamespace

import pytest

from qanat.connectors.cdc.postgres.relations import Relations
from qanat.connectors.cdc.postgres.rows import KIND_AT
from qanat.connectors.cdc.postgres.stream import PostgresStream
from qanat.model.errors import JobError
from tests.fuzz.targets.pgoutput import decoded, insert, relation

GOOD = insert(c1="abc")
ROW = GOOD.removeprefix("IoidxN")
CHANGES = {
    "a negative length": GOOD.replace("\0\0\0\3abc", "\xff\xff\xff\xff"),
    "a length that overflows": GOOD.replace("\0\0\0\3", "\x7f\xff\xff\xff"),
    "a length that is too short": GOOD.replace("\3abc", "\2abn"),
    "a cut row": GOOD[:-1],
    "more after the row": GOOD + "n",
    "another count of columns": GOOD.replace("\0\7", "\0\6"),
    "an unknown letter": GOOD[:-1] + "b",
    "an insert of an old row": f"IoidxO{ROW}",
    "an update of two old rows": f"UoidxO{ROW}O{ROW}",
    "text that is not UTF-8": GOOD.replace("abc", "a\xffc"),
    "bytes that are not hex": insert(c2="1234"),
    "a date in another style": insert(c5="29.02.2024"),
    "a year past any that is stored": insert(c6="9999999-01-01 00:00:00+00"),
}


def rows_of(*messages):
    return decoded([each.encode("latin-1") for each in messages])[0].rows


@pytest.mark.parametrize("name", CHANGES)
def test_a_malformed_change_is_refused_alone_and_among_good_ones(name):
    assert rows_of(GOOD)["c1"].to_pylist() == ["abc"]
    for messages in ([CHANGES[name]], [GOOD, CHANGES[name], GOOD]):
        with pytest.raises(JobError, match="not valid pgoutput"):
            rows_of(*messages)


def test_an_unchanged_value_with_no_old_one_is_not_taken_for_null():
    with pytest.raises(JobError, match="not all known"):
        rows_of(insert(c1=b"u"))


def test_a_description_that_is_cut_or_runs_on_is_refused():
    relations, whole = (
        Relations(None, SimpleNamespace(database="d"), None, None),
        relation(["a", "b"]).encode("latin-1"),
    )
    relations.describe(whole)

    for body in (whole + b"x", whole.replace(b"public", b"\xff"), *(whole[:end] for end in range(len(whole)))):
        with pytest.raises(JobError, match="not valid pgoutput"):
            relations.describe(body)


FRAME = b"w".ljust(KIND_AT, b"\0")
BEGIN = FRAME + b"B" + bytes(20)


@pytest.mark.parametrize("last", [b"", b"k", FRAME, BEGIN[:-1], FRAME + b"C", FRAME + GOOD.encode("latin-1")])
def test_a_short_message_or_a_change_to_an_undescribed_table_is_refused(last):
    relations = Relations(None, SimpleNamespace(database="d"), None, None)
    wire = SimpleNamespace(messages=lambda: [[BEGIN, last]])
    with pytest.raises(JobError, match="not valid pgoutput"):
        list(PostgresStream(wire, relations, {"lsn": 0, "within": [0, 0]}, []))
