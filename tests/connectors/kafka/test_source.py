"""The Kafka source, through its contract."""

import json
import time
from contextlib import ExitStack, closing
from itertools import cycle

import pytest
from confluent_kafka import KafkaError

from qanat.connectors.contract import Idle, Mark, Pace
from qanat.connectors.kafka.client.cluster import Cluster, Partition
from qanat.connectors.kafka.client.properties import translate
from qanat.connectors.kafka.source.options import KafkaSourceOptions
from qanat.connectors.kafka.source.work import Work
from qanat.connectors.options import SourceSetting
from qanat.data.batch import BATCH_BYTES, Batch
from qanat.model.errors import JobError, TransientError
from tests.support import direct
from tests.support.kafka_server import OFFSET_COMMIT, OFFSET_FETCH

IDS = {"fields": {"id": "bigint"}}
IMPATIENT = {"kafka.config": {"default.api.timeout.ms": 1000}}


def rows(*ids):
    return [{"id": id_} for id_ in ids]


def ids_in(events):
    return [row[0] for row in direct.rows_of([event for event in events if isinstance(event, Batch)])]


class Run:
    """A prepared source."""

    def __init__(self, kafka, topic=None, pace=None, is_streaming=False, setting=None, **options):
        self.group = options.pop("group", None) or kafka.name()
        given = kafka.options(topic, **{"schema": IDS, "consumer.group": self.group, **options})
        del given["plugin_name"]
        setting = setting or SourceSetting(is_streaming=is_streaming)
        self.source = KafkaSourceOptions.model_validate(given).build(setting)
        self.tables = self.source.describe()
        self.shares = self.source.divide(self.tables, pace or Pace(1), direct.fence())

    def open(self, after=None, share=0):
        work, after = json.loads(json.dumps([self.shares[share].work, after]))
        return closing(self.source.open(self.tables, work, after, direct.fence()))

    def events(self, after=None):
        return [event for share in self.shares for event in direct.events_of(self.source, self.tables, share, after)]

    def ids(self, after=None):
        return ids_in(self.events(after))


def until(events, is_enough):
    """The events of an endless reader, up to the first mark or idle at which there are enough."""
    seen, deadline = [], time.monotonic() + 60
    for event in events:
        seen.append(event)
        if not isinstance(event, Batch) and is_enough(seen):
            return seen
        assert time.monotonic() < deadline, seen[-5:]
    raise AssertionError("the reader ended")


def test_each_start_mode_starts_where_it_says(kafka):
    topic, group = kafka.topic(2), kafka.name()
    kafka.send(topic, rows(0, 1, 2))
    kafka.send(topic, rows(10, 11), partition=1)
    kafka.commit(group, topic, 2)
    specific = {"start_mode": "specific_offsets", "start_mode.offsets": {f"{topic}-1": 1}}

    assert sorted(Run(kafka, topic, group=group, start_mode="earliest").ids()) == [0, 1, 2, 10, 11]
    assert Run(kafka, topic, group=group, start_mode="latest").ids() == []
    assert sorted(Run(kafka, topic, group=group).ids()) == [2, 10, 11]
    assert sorted(Run(kafka, topic, group=group, **specific).ids()) == [2, 11]
    assert Run(kafka, topic, group=group, **{"kafka.config": {"auto.offset.reset": "latest"}}).ids() == [2]


def test_times_bound_a_read_at_both_ends(kafka):
    kafka.needs_real("looks up no times")
    topic, now = kafka.topic(), int(time.time() * 1000) - 60_000
    for id_ in range(4):
        kafka.send(topic, rows(id_), timestamp=now + id_)
    bounds = {"start_mode.timestamp": now + 1, "start_mode.end_timestamp": now + 3}

    assert Run(kafka, topic, start_mode="timestamp", **bounds).ids() == [1, 2]


def test_a_time_after_every_message_starts_at_the_end_and_an_end_time_ends_a_streaming_job(kafka):
    topic = kafka.topic()
    kafka.send(topic, rows(1))
    later = int(time.time() * 1000) + 60_000

    assert Run(kafka, topic, start_mode="timestamp", **{"start_mode.timestamp": later}).ids() == []
    assert Run(kafka, topic, is_streaming=True, **{"start_mode.end_timestamp": later}).ids() == [1]


def test_a_batch_job_ends_where_the_topic_ended_in_prepare(kafka):
    topic = kafka.topic()
    kafka.send(topic, rows(1, 2))
    run = Run(kafka, topic)
    kafka.send(topic, rows(3))

    assert run.ids() == [1, 2]


@pytest.mark.parametrize("start_mode", ["earliest", "latest", "group_offsets"])
def test_reading_resumes_at_the_checkpoint_whatever_the_start_mode_and_the_group_is_never_ahead(kafka, start_mode):
    topic = kafka.topic()
    run = Run(kafka, topic, Pace(1, rows_per_mark=2), is_streaming=True, start_mode=start_mode)
    kafka.send(topic, rows(*range(6)))

    with run.open() as reader:
        events = iter(reader)
        first = until(events, ids_in)
        until(events, lambda seen: 5 in ids_in(seen))
        assert kafka.committed(run.group, topic) is None
        reader.acknowledge(first[-1].position)
    assert kafka.committed(run.group, topic) == len(ids_in(first))

    kafka.commit(run.group, topic, 6)
    with run.open(first[-1].position) as reader:
        assert ids_in(first + until(reader, lambda seen: 5 in ids_in(seen))) == list(range(6))


def test_a_bounded_read_that_ends_in_a_transaction_marker_or_in_aborted_records_finishes(kafka):
    topic, producer = kafka.topic(2), kafka.transactional_producer()
    for partition, id_, end in [
        (0, 1, "commit"),
        (0, -1, "abort"),
        (0, 2, "commit"),
        (1, 3, "commit"),
        (1, -2, "abort"),
    ]:
        producer.begin_transaction()
        producer.produce(topic, json.dumps({"id": id_}), partition=partition)
        producer.flush()
        getattr(producer, f"{end}_transaction")()

    events = Run(kafka, topic).events()

    # The mock does not tell a reader which transactions were aborted.
    assert sorted(id_ for id_ in ids_in(events) if id_ > 0 or not kafka.is_mock) == [1, 2, 3]
    assert events[-1].position["offsets"][f"{topic}-0"] >= 5


def test_a_null_value_is_a_counted_skip_and_the_count_survives_a_resume(kafka, caplog):
    topic = kafka.topic()
    kafka.send(topic, [None, {"id": 1}, None, {"id": 2}])
    run = Run(kafka, topic, Pace(1, rows_per_mark=2))
    first = next(event for event in run.events() if isinstance(event, Mark))

    with run.open(first.position) as reader:
        last = list(reader)[-1]
        reader.acknowledge(last.position)

    assert run.ids() == [1, 2]
    assert "skipped: 2 without a value" in caplog.text


@pytest.mark.parametrize("bad", [b'{"id": ', b'{"id": 1}{"id": 2}', b'{"id": "x"}', b"\xff", b"", b"7"])
def test_a_malformed_message_is_an_error_or_a_logged_skip_with_its_offset(kafka, caplog, bad):
    topic = kafka.topic(2)
    kafka.send(topic, [*rows(1, 2), bad, *rows(3)], partition=1)
    place = f"topic {topic}, partition 1, offset 2"

    with pytest.raises(JobError, match=place):
        Run(kafka, topic).events()
    events = Run(kafka, topic, format_error_handle_way="skip").events()

    assert ids_in(events) == [1, 2, 3]
    assert events[-1].position["skipped"] == {"malformed": 1}
    assert place in caplog.text


@pytest.mark.parametrize("novelty", ["topic", "led partition", "added partition"])
def test_a_new_partition_is_read_from_its_start_by_exactly_one_reader(kafka, novelty):
    topic = kafka.topic(3 if novelty == "led partition" else 2)
    if novelty == "led partition":
        kafka.tell("partition_set_leader", topic, 2, -1)
    discovering = {"partition-discovery.interval-millis": 50, "ignore_no_leader_partition": True}
    run = Run(kafka, f"{topic}.*", Pace(2), is_streaming=True, pattern=True, start_mode="latest", **discovering)

    with run.open(share=0) as one, run.open(share=1) as other:
        readers = [iter(one), iter(other)]
        assert all(isinstance(next(reader), Mark) for reader in readers)
        if novelty == "led partition":
            kafka.tell("partition_set_leader", topic, 2, 1)
        elif novelty == "added partition":
            kafka.add_partitions(topic, 3)
        new = kafka.topic(3, f"{topic}-new") if novelty == "topic" else topic
        kafka.send(new, rows(1, 2), partition=2)
        seen = until(map(next, cycle(readers)), lambda seen: 2 in ids_in(seen))

    assert ids_in(seen) == [1, 2]
    assert sum(Work.of(share.work).adopts(Partition(new, 2)) for share in run.shares) == 1


def test_an_expired_saved_offset_is_an_error_and_never_a_silent_reset(kafka):
    topic = kafka.topic()
    for id_ in range(5):
        kafka.send(topic, rows(id_))
    run = Run(kafka, topic, Pace(1, rows_per_mark=1), **{"kafka.config": {"auto.offset.reset": "earliest"}})
    first = next(event for event in run.events() if isinstance(event, Mark))
    kafka.commit(run.group, topic, 1)
    kafka.expire(topic, before=3)

    with pytest.raises(JobError, match=f"topic {topic}, partition 0: offset 1 is no longer there"):
        run.events(first.position)
    with pytest.raises(JobError, match="is at 1, but the partition now runs from offset 3 to 5"):
        Run(kafka, topic, group=run.group)
    assert Run(kafka, topic, group=run.group, **{"kafka.config": {"auto.offset.reset": "earliest"}}).ids() == [3, 4]


def test_a_topic_that_was_made_again_is_not_read_at_the_old_offsets(kafka):
    topic = kafka.topic()
    kafka.send(topic, rows(1))
    run = Run(kafka, topic)
    kafka.tell("topic_delete", topic)
    kafka.send(kafka.topic(name=topic), rows(7, 8))

    with pytest.raises(JobError, match="it was made again"):
        run.events()


def test_dead_brokers_become_a_transient_error_and_do_not_look_idle(kafka):
    run = Run(kafka, kafka.topic(), is_streaming=True, **IMPATIENT)
    with run.open() as reader:
        events = iter(reader)
        until(events, lambda seen: isinstance(seen[-1], Idle) and seen[-1].lag)
        with kafka.down():
            died_at, later = time.time(), []
            with pytest.raises(TransientError, match=kafka.servers):
                later.extend(events)

    assert all(event.lag.as_of <= died_at for event in later)


def test_frozen_brokers_hold_up_neither_an_acknowledgement_nor_closing_and_are_no_answer_about_a_time(kafka, caplog):
    topic = kafka.topic()
    kafka.send(topic, rows(1, 2))
    cluster = Cluster(translate(kafka.servers, {"default.api.timeout.ms": "1000"}))
    cluster.starts([Partition(topic, 0)])

    with ExitStack() as stack, Run(kafka, topic, Pace(1, 1), start_mode="earliest", **IMPATIENT).open() as reader:
        marks = [event for event in reader if isinstance(event, Mark)]
        reader.acknowledge(marks[0].position)
        stack.enter_context(kafka.frozen())
        reader.acknowledge(marks[-1].position)
        with pytest.raises(TransientError):
            cluster.offsets_at([Partition(topic, 0)], 5)

    assert "its coordinator has not answered" in caplog.text


def test_lag_counts_unread_messages_and_stamps_tell_time_and_partition(kafka):
    topic, written_ms = kafka.topic(), int(time.time() * 1000) - 60_000
    kafka.send(topic, rows(*range(100_000, 100_400)), timestamp=written_ms)
    run = Run(kafka, topic, Pace(1, rows_per_mark=1), is_streaming=True)

    with run.open() as reader:
        events, began = iter(reader), time.time()
        behind = until(events, lambda seen: seen[-1].lag and ids_in(seen))
        level = until(events, lambda seen: isinstance(seen[-1], Idle))

    assert behind[-1].lag.messages == 400 - len(ids_in(behind))
    assert behind[-1].lag.as_of == written_ms / 1000
    assert level[-1].lag.messages == 0
    assert level[-1].lag.as_of >= began
    batch = next(event for event in behind if isinstance(event, Batch))
    assert batch.stamps.to_pylist() == [{"EventTime": written_ms, "Partition": "0"}]


def test_batches_are_bounded_in_bytes_even_when_messages_suddenly_grow(kafka):
    topic = kafka.topic()
    kafka.send(topic, ["small"] * 300 + ["x" * 200_000] * 22)

    batches = [event for event in Run(kafka, topic, schema=None).events() if isinstance(event, Batch)]

    assert sum(map(len, batches)) == 322
    assert max(batch.nbytes for batch in batches) <= BATCH_BYTES * 1.6


def test_tables_have_their_own_topics_formats_and_names_and_may_share_a_topic(kafka):
    one, two, text = kafka.topic(), kafka.topic(), kafka.topic()
    kafka.send(one, rows(1))
    kafka.send(two, rows(2))
    kafka.send(text, ["3"])
    entries = [
        {"topic": f"{one}, {two}", "schema": IDS},
        {"topic": text, "format": "text", "schema": {**IDS, "table": "shop.texts"}},
        {"topic": text},
    ]

    events = Run(kafka, pace=Pace(2), schema=None, tables_configs=entries).events()

    found = {(event.table.id, id_) for event in events for id_ in ids_in([event])}
    assert found == {(f"{one},{two}", 1), (f"{one},{two}", 2), ("shop.texts", 3), (text, "3")}


def test_what_is_missing_or_denied_is_named_before_any_row_moves(kafka):
    topic, denied = kafka.topic(2), kafka.topic()
    with pytest.raises(JobError, match=f"(?s)has no topic '{topic}x'.*did you mean '{topic}'"):
        Run(kafka, f"{topic}x")
    with pytest.raises(JobError, match="no topic that this account may see matches"):
        Run(kafka, "nothing-.*", pattern=True)
    for key, words in ((f"{topic}-2", "no such partition"), (f"{topic}-0", "runs from offset 0 to 0")):
        with pytest.raises(JobError, match=words):
            Run(kafka, topic, start_mode="specific_offsets", **{"start_mode.offsets": {key: 9}})

    kafka.tell("topic_set_error", denied, KafkaError.TOPIC_AUTHORIZATION_FAILED)
    with pytest.raises(JobError, match=f"(?s)topic {denied}: .*authorization failed.*kafka-acls"):
        Run(kafka, denied)
    with kafka.failing(OFFSET_FETCH, KafkaError.GROUP_AUTHORIZATION_FAILED), pytest.raises(JobError, match="--group"):
        Run(kafka, topic)
    kafka.tell("partition_set_leader", topic, 1, -1)
    with pytest.raises(TransientError, match="partition 1: it has no leader"):
        Run(kafka, topic)


@pytest.mark.parametrize("start_mode", ["earliest", "group_offsets"])
def test_a_failed_group_commit_is_an_error_only_if_the_next_run_would_start_from_it(kafka, caplog, start_mode):
    topic = kafka.topic()
    kafka.send(topic, rows(1))

    with Run(kafka, topic, start_mode=start_mode).open() as reader:
        position = list(reader)[-1].position
        with kafka.failing(OFFSET_COMMIT, KafkaError.UNKNOWN_MEMBER_ID):
            if start_mode == "earliest":
                reader.acknowledge(position)
                assert "offsets stay behind the checkpoint" in caplog.text
            else:
                with pytest.raises(TransientError, match="another application is subscribed"):
                    reader.acknowledge(position)


def test_a_topic_that_was_found_and_then_made_again_is_not_read_from_its_old_offset(kafka):
    stem = kafka.name()
    kafka.topic(1, f"{stem}-0")
    run = Run(kafka, f"{stem}-.*", is_streaming=True, pattern=True)
    kafka.send(topic := kafka.topic(1, f"{stem}-1"), rows(1, 2))
    with run.open() as reader:
        mark = until(reader, lambda seen: len(ids_in(seen)) == 2)[-1]
    kafka.tell("topic_delete", topic)
    kafka.send(kafka.topic(1, topic), rows(3, 4, 5))
    with run.open(mark.position) as reader, pytest.raises(JobError, match="it was made again"):
        until(reader, ids_in)


def test_a_stream_goes_on_without_a_deleted_topic_of_its_pattern(kafka, caplog):
    stem = kafka.name()
    gone, kept = (kafka.topic(1, f"{stem}-{number}") for number in range(2))
    run = Run(kafka, f"{stem}-.*", is_streaming=True, pattern=True)
    kafka.tell("topic_set_error", gone, KafkaError.UNKNOWN_TOPIC_OR_PART)
    kafka.send(kept, rows(1))
    with run.open() as reader:
        assert ids_in(until(reader, ids_in)) == [1]
    assert f"topic {gone} has been deleted" in caplog.text
