"""Results at the edges of the protocol's lengths and packets, and results that break off."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qanat.connectors.jdbc.mysql import wire
from qanat.connectors.jdbc.mysql.rows import split_columns
from qanat.data.batch import batch_bytes_for
from qanat.model.errors import JobError, TransientError
from tests.connectors.jdbc.mysql import helpers
from tests.connectors.jdbc.mysql.helpers import create, read_query, read_table, session_of, write_by
from tests.support import direct

FULL_PACKET = 0xFFFFFF
EDGES = [0, 1, 250, 251, 252, 255, 256, 65535, 65536]
DIGITS = "(SELECT 0 n" + "".join(f" UNION ALL SELECT {n}" for n in range(1, 10)) + ")"

VALUES = (
    st.none()
    | st.binary(max_size=4)
    | st.builds(bytes.__mul__, st.binary(min_size=1, max_size=1), st.sampled_from(EDGES))
)


def encoded(value):
    if value is None:
        return b"\xfb"
    if len(value) < 251:
        return bytes([len(value)]) + value
    mark, width = (b"\xfc", 2) if len(value) < 1 << 16 else (b"\xfd", 3)
    return mark + len(value).to_bytes(width, "little") + value


@settings(max_examples=150)
@given(st.integers(1, 4).flatmap(lambda width: st.lists(st.tuples(*[VALUES] * width), min_size=1, max_size=6)))
def test_any_rows_are_split_into_their_columns(rows):
    data, starts = bytearray(), []
    for row in rows:
        data += b"head"
        starts.append(len(data))
        data += b"".join(map(encoded, row))
    columns = [column.to_pylist() for column in split_columns(data, starts, len(rows[0]))]
    assert list(zip(*columns, strict=True)) == rows


def test_values_at_each_edge_of_a_length_are_read_whole_in_the_first_column(db):
    db.execute("CREATE TABLE a (c0 mediumblob, id int PRIMARY KEY, c1 mediumtext)")
    rows = [(b"\xfe" * size, number, "x" * size) for number, size in enumerate(EDGES)] + [(None, 99, None)]
    db.insert("a", rows)
    assert direct.rows_of(read_table(db, "a")[1]) == rows


def test_rows_around_the_size_of_a_packet_are_read_whole(db):
    # A length of three bytes takes four, so the third of these fills exactly one packet, and the last exactly two.
    sizes = [0, FULL_PACKET - 5, FULL_PACKET - 4, 0, FULL_PACKET - 3, FULL_PACKET + 1, 1, 2 * FULL_PACKET - 9]
    listed = " UNION ALL ".join(f"SELECT {size} AS n" for size in sizes)
    with db.server.global_variable("max_allowed_packet", 64 << 20):
        _, batches = read_query(db, f"SELECT REPEAT(X'FF', n) AS c0 FROM ({listed}) sizes")
    assert [(len(value), value.count(0xFF)) for (value,) in direct.rows_of(batches)] == [(n, n) for n in sizes]


@pytest.mark.parametrize("path", ["load data", "insert"])
def test_a_value_longer_than_a_packet_is_written_whole(db, path):
    create(db, "b", ["longtext"])
    with db.server.global_variable("max_allowed_packet", 64 << 20):
        write_by(path, db, "b", helpers.given("string", "", "x" * FULL_PACKET + "\\y"))
        assert db.rows("SELECT LENGTH(c0), RIGHT(c0, 3) FROM b") == [(0, ""), (FULL_PACKET + 2, "x\\y")]


def test_a_long_result_comes_in_bounded_batches(db):
    _, batches = read_query(db, f"SELECT REPEAT('x', 9000 + a.n) AS c0 FROM {DIGITS} a, {DIGITS} b, {DIGITS} c")
    assert sum(map(len, batches)) == 1000
    assert max(batch.nbytes for batch in batches) < 1.25 * batch_bytes_for(1)


def test_an_error_after_some_rows_is_not_taken_for_the_end(db):
    create(db, "a", [])
    db.insert("a", [(n,) for n in range(1000)])
    with pytest.raises(JobError, match=r"table \w+\.a: .*out of range"):
        read_query(db, "SELECT id, REPEAT('x', 9000) AS pad, EXP(id) AS e FROM a")


@pytest.mark.parametrize("kill", ["KILL", "KILL QUERY"])
def test_a_kill_in_mid_stream_is_not_taken_for_the_end(db, kill):
    endless = "SELECT REPEAT('x', 5000) FROM " + ", ".join(f"{DIGITS} {name}" for name in "abcdefg")
    with session_of(db) as session, pytest.raises(TransientError), session.translating():  # noqa: PT012
        wire.start_query(session.connection, endless)
        blocks = wire.row_packets(session.connection, lambda: None, 1 << 20, 1000)
        next(blocks)
        db.execute(f"{kill} {session.connection.thread_id()}")
        for _ in blocks:
            pass
