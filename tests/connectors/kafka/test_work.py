"""Who reads what, and how far a reader has come."""

from hypothesis import given
from hypothesis import strategies as st

from qanat.connectors.kafka.client.cluster import Partition
from qanat.connectors.kafka.source.cursor import Cursor
from qanat.connectors.kafka.source.work import Work, deal
from qanat.model.progress import Lag

FIRST, SECOND = Partition("a-b", 0), Partition("a-b", 1)


def work(reader=0, readers=1, ends=None):
    return Work(reader, readers, {"a-b-0": 0, "a-b-1": 0}, ends or {}, {"a-b": [0, 1]}, {}, None, 1)


@given(st.integers(1, 9), st.sampled_from(["a-b", "other"]), st.integers(0, 99))
def test_a_partition_that_prepare_did_not_deal_has_exactly_one_reader(readers, topic, number):
    partition = Partition(topic, number)

    adopters = [reader for reader in range(readers) if work(reader, readers).adopts(partition)]

    assert len(adopters) == (partition not in (FIRST, SECOND))


def test_a_batch_job_is_dealt_by_backlog_and_a_stream_by_count():
    backlogs = {Partition("t", number): size for number, size in enumerate([90, 30, 30, 30])}

    assert list(map(len, deal(backlogs, 2, is_endless=False))) == [1, 3]
    assert list(map(len, deal(backlogs, 2, is_endless=True))) == [2, 2]
    assert len(deal(backlogs, 9, is_endless=True)) == 4


def test_a_gap_that_spans_a_partition_s_end_finishes_it_at_that_end():
    cursor = Cursor(work(ends={"a-b-0": 5, "a-b-1": 5}), None)

    cursor.advance(FIRST, 9)

    assert cursor.unfinished == {SECOND: 0}
    assert Cursor(work(), cursor.position).offsets == {FIRST: 5, SECOND: 0}


def test_the_lag_is_that_of_the_partition_furthest_behind():
    cursor = Cursor(work(), None)
    cursor.see_ends({FIRST: 0, SECOND: 10}, at=100)
    assert cursor.lag() is None

    cursor.advance(SECOND, 4, written_at=70)
    assert cursor.lag() == Lag(70, messages=6)

    cursor.advance(SECOND, 10, written_at=80)
    assert cursor.lag() == Lag(100, messages=0)
