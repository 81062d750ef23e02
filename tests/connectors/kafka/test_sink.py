"""The Kafka sink, through its contract."""

import json
from contextlib import closing
from dataclasses import replace

import pyarrow as pa
import pytest
from confluent_kafka import KafkaError

from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.data.table import Column, Key, KeyKind, Table, TablePath
from qanat.data.types import DataType, Kind
from qanat.model.errors import Fenced, JobError, TransientError
from qanat.model.progress import Checkpoint
from tests.support import direct
from tests.support.kafka_server import END_TRANSACTION, INIT_PRODUCER_ID, PRODUCE

PEOPLE = Table(
    TablePath("shop", None, "people"), (Column("id", DataType(Kind.BIGINT)), Column("name", DataType(Kind.STRING)))
)
IMPATIENT = {"default.api.timeout.ms": 1000, "delivery.timeout.ms": 1000}


def people(*names, table=PEOPLE, ids=None, kinds=None):
    columns = [pa.array(ids or range(len(names)), pa.int64()), pa.array(names, pa.string())]
    return Batch.of(table, columns, kinds and pa.array(kinds, pa.int8()))


def write(kafka, topic, batch, **options):
    direct.write(kafka.options(topic, **options), [batch.table], [batch])


def names_in(kafka, topic):
    return [document["name"] for document in kafka.documents(topic)]


class Transactions:
    """One task of a prepared run."""

    def __init__(self, kafka, **options):
        self.topic, self.fence = kafka.topic(), direct.fence()
        self.sink = direct.sink_of(kafka.options(self.topic, semantics="EXACTLY_ONCE", **options))
        self.state = json.loads(json.dumps(self.sink.prepare([PEOPLE], True, self.fence).state))

    def attempt(self, **changes):
        return closing(self.sink.open([PEOPLE], self.state, replace(self.fence, **changes)))


def test_keys_go_to_the_partitions_that_java_chooses(kafka):
    # From the test vectors of Java's Utils.murmur2.
    hashes = {"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536, "abc": 479470107}
    topic = kafka.topic(7)

    write(kafka, topic, people(*hashes), format="text", partition_key_fields=["name"])

    found = {message.key().decode(): message.partition() for message in kafka.messages(topic)}
    assert found == {key: (number & 0x7FFFFFFF) % 7 for key, number in hashes.items()}


def test_a_fixed_partition_and_assigned_texts_choose_the_partition(kafka):
    fixed, assigned = kafka.topic(3), kafka.topic(4)

    write(kafka, fixed, people("a", "b"), partition=2)
    write(kafka, assigned, people("hat", "shoe and hat", *"abcdefgh"), assign_partitions=["shoe", "hat"])

    assert [(message.partition(), message.key()) for message in kafka.messages(fixed)] == [(2, None)] * 2
    found = {json.loads(message.value())["name"]: message.partition() for message in kafka.messages(assigned)}
    assert (found.pop("shoe and hat"), found.pop("hat"), set(found.values())) == (0, 1, {2, 3})


def test_the_topic_is_filled_from_the_table_and_from_each_row(kafka):
    stem = kafka.name()
    topics = [kafka.topic(name=f"{stem}.people.{name}") for name in "ab"]
    template = stem + ".${table_name}.${name}"

    write(kafka, template, people("a", "b", "a"))

    assert [[document["id"] for document in kafka.documents(topic)] for topic in topics] == [[0, 2], [1]]
    for bad, shown in ((None, "NULL"), ("a b", "a b")):
        with pytest.raises(JobError, match=f"a row's topic would be .*{shown}"):
            write(kafka, template, people(bad))


@pytest.mark.parametrize("keys", [(), (Key(KeyKind.PRIMARY, None, ("id",)),)])
def test_the_changes_of_a_row_share_a_partition_and_keep_their_order(kafka, keys):
    topic, table = kafka.topic(5), replace(PEOPLE, keys=keys)
    kinds = [kind for kind in RowKind for _ in range(8)]

    write(kafka, topic, people(*"a" * 32, table=table, ids=[*range(8)] * 4, kinds=kinds), format="debezium_json")

    by_id = {}
    for message in kafka.messages(topic):
        event = json.loads(message.value())
        id_ = (event["before"] or event["after"])["id"]
        by_id.setdefault((id_, message.partition()), []).append(event["op"])
        assert message.key() == (b'{"id":%d}' % id_ if keys else None)
    assert list(by_id.values()) == [["c", "d", "c", "d"]] * 8


def test_native_carries_keys_headers_times_and_tombstones_over(kafka):
    source, target = kafka.topic(2), kafka.topic(2)
    kafka.send(source, [b"\xff\x00", None], partition=1, key=b"\x80", headers=[("a", b"1"), ("a", None)])

    tables, batches = direct.read(kafka.options(source, format="native", start_mode="earliest"))
    direct.write(kafka.options(target, format="native"), tables, batches)

    def whole(topic):
        return [(m.partition(), m.key(), m.value(), m.headers(), m.timestamp()) for m in kafka.messages(topic)]

    assert len(whole(target)) == 2
    assert whole(target) == whole(source)


def test_compatible_debezium_json_forwards_each_message_to_the_topic_in_its_row(kafka):
    topic = kafka.topic()
    kafka.send(topic, ['{"op":"c"}', None], key='{"id":1}')

    tables, batches = direct.read(kafka.options(topic, format="compatible_debezium_json", start_mode="earliest"))
    direct.write(kafka.options(format="compatible_debezium_json"), tables, batches)

    expected = [(b'{"id":1}', b'{"op":"c"}'), (b'{"id":1}', None)]
    assert [(message.key(), message.value()) for message in kafka.messages(topic)] == expected * 2


@pytest.mark.parametrize("semantics", ["NON", "AT_LEAST_ONCE", "EXACTLY_ONCE"])
def test_a_message_that_is_not_delivered_fails_the_checkpoint(kafka, semantics):
    topic = kafka.topic()

    with pytest.raises(JobError, match=f"(?s)topic {topic}: .*too large.*max.request.size"):
        write(kafka, topic, people("x" * 2_000_000), semantics=semantics)
    with kafka.failing(PRODUCE, KafkaError.TOPIC_AUTHORIZATION_FAILED), pytest.raises(JobError, match="kafka-acls"):
        write(kafka, topic, people("a"), semantics=semantics)


def test_dead_brokers_fail_a_flush_and_every_later_one(kafka):
    sink, fence = direct.sink_of(kafka.options(kafka.topic(), **{"kafka.config": IMPATIENT})), direct.fence()
    with closing(sink.open([PEOPLE], sink.prepare([PEOPLE], False, fence).state, fence)) as writer:
        writer.write(people("a"))
        with kafka.down(), pytest.raises(TransientError, match="Connection refused"):  # noqa: PT012
            writer.write(people("b"))
            writer.flush()
        with pytest.raises(TransientError):
            writer.flush()


def test_more_than_the_buffer_holds_is_sent_whole_and_in_order(kafka):
    topic, names = kafka.topic(), [f"{number:01000}" for number in range(300)]

    write(kafka, topic, people(*names), **{"kafka.config": {"buffer.memory": 1, "max.request.size": 20_000}})

    assert names_in(kafka, topic) == names


def test_a_checkpoint_with_no_rows_commits_and_is_recovered(kafka):
    task = Transactions(kafka)
    with task.attempt() as writer:
        writer.recover(Checkpoint())
        writer.commit(Checkpoint(1, "idle"))
        writer.commit(Checkpoint(2, "still idle"))

    with task.attempt(epoch=2) as writer:
        assert writer.recover(Checkpoint()) == Checkpoint(2, "still idle")
    assert kafka.messages(task.topic) == []


def test_a_crash_between_sending_and_committing_leaves_a_committed_reader_each_record_once(kafka, monkeypatch):
    kafka.needs_real("shows aborted messages")
    task = Transactions(kafka)
    with task.attempt() as writer:
        writer.recover(Checkpoint())
        writer.write(people("a"))
        monkeypatch.setattr(writer._sender, "commit", writer._sender.flush)
        writer.commit(Checkpoint(1))

        with task.attempt(epoch=2) as later:
            assert later.recover(Checkpoint()) == Checkpoint()
            later.write(people("a"))
            later.commit(Checkpoint(1))

    assert names_in(kafka, task.topic) == ["a"]


def test_the_writer_can_be_opened_again_in_one_attempt_with_a_table_that_prepare_never_saw(kafka):
    task = Transactions(kafka)
    wider = replace(PEOPLE, columns=(*PEOPLE.columns, Column("age", DataType(Kind.INT))))
    for sequence, batch in enumerate(
        [people("a"), Batch.of(wider, [pa.array([1]), pa.array(["b"]), pa.array([9], "int32")])]
    ):
        with task.attempt() as writer:
            assert writer.recover(Checkpoint(sequence)).sequence == sequence
            writer.write(batch)
            writer.commit(Checkpoint(sequence + 1))

    assert kafka.documents(task.topic) == [{"id": 0, "name": "a"}, {"id": 1, "name": "b", "age": 9}]


@pytest.mark.parametrize(("is_replaced", "raised"), [(True, Fenced), (False, TransientError)])
def test_a_writer_that_is_shut_out_stops_if_it_was_replaced_and_else_is_tried_again(kafka, is_replaced, raised):
    task, verdicts = Transactions(kafka), [False, False, is_replaced]

    def confirm():
        if verdicts.pop(0):
            raise Fenced("replaced")

    with task.attempt(confirm=confirm) as writer:
        writer.recover(Checkpoint())
        with kafka.failing(END_TRANSACTION, KafkaError.PRODUCER_FENCED), pytest.raises(raised):
            writer.commit(Checkpoint(1))


def test_a_commit_topic_that_is_behind_the_store_is_an_error(kafka):
    with Transactions(kafka).attempt() as writer, pytest.raises(JobError, match="checkpoint 0 of this task, which has"):
        writer.recover(Checkpoint(3))


def test_what_is_missing_or_denied_is_named_before_any_row_moves(kafka, caplog):
    def check(topic, **options):
        return direct.sink_of(kafka.options(topic, **options)).check([PEOPLE], True)

    topic = kafka.topic(2)
    with pytest.raises(JobError, match="no partition 2"):
        check(topic, partition=2)
    with pytest.raises(JobError, match="leave none for the messages"):
        check(topic, assign_partitions=["a", "b"])
    with pytest.raises(JobError, match=r"(?s)no column 'nam' for partition_key_fields.*'name'"):
        check(topic, partition_key_fields=["nam"])
    with pytest.raises(JobError, match="native needs a column 'headers'"):
        check(topic, format="native")
    denial = kafka.failing(INIT_PRODUCER_ID, KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED)
    with denial, pytest.raises(JobError, match="--transactional-id"):
        check(topic, semantics="EXACTLY_ONCE")

    check(missing := kafka.name())
    assert f"has no topic '{missing}'" in caplog.text
    kafka.tell("topic_set_error", kafka.topic(name=missing), KafkaError.UNKNOWN_TOPIC_OR_PART)
    with pytest.raises(JobError, match="does not create it on first use"):
        write(kafka, missing, people("a"), **{"kafka.config": IMPATIENT})


def test_a_checkpoint_may_be_larger_than_a_message(kafka):
    task, checkpoint = Transactions(kafka), Checkpoint(1, [f"column {n}" for n in range(200_000)])
    with task.attempt() as writer:
        writer.recover(Checkpoint())
        writer.commit(checkpoint)
    with task.attempt(epoch=2) as later:
        assert later.recover(Checkpoint()) == checkpoint


@pytest.mark.parametrize(("routing", "is_told"), [({}, False), ({"partition_key_fields": ["name"]}, True)])
def test_changes_that_are_not_routed_by_their_key_get_a_warning(kafka, caplog, routing, is_told):
    table = replace(PEOPLE, keys=(Key(KeyKind.PRIMARY, None, ("id",)),))
    direct.sink_of(kafka.options(kafka.topic(2), format="canal_json", **routing)).check([table], True)
    assert ("read out of order" in caplog.text) == is_told
