"""Each message gives its rows or one reject, and a failing table leaves the others alone."""

import base64
import json
import random
from collections import Counter

import pytest
from confluent_kafka import Message

from qanat.connectors.contract import Mark, Pace, Reject
from qanat.connectors.failed_tables import FailedTables
from qanat.connectors.kafka.source.rows import TableRows
from qanat.connectors.options import SourceSetting
from qanat.data.batch import Batch
from qanat.model.errors import JobError
from tests.connectors.kafka.test_formats import config_of
from tests.connectors.kafka.test_source import IDS, Run, ids_in, rows

REQUIRED = [{"name": "id", "type": "int", "nullable": False}]
PROTO = {
    "protobuf_message_name": "Row",
    "protobuf_schema": 'syntax = "proto3"; message Row { optional int32 id = 1; }',
}
# Each format's message for the id 1, and messages that are bad in it.
FORMATS = {
    "json": (b'{"id":1}', [b'{"id":"x"}', b'{"id":', b"{}", b'[{"id":1},{"id":"x"}]', b'{"id":1,"a":"\xff"}']),
    "text": (b"1", [b"x", b"", b"1\xff"]),
    "canal_json": (b'{"type":"INSERT","data":[{"id":1}]}', [b'{"type":"TRUNCATE"}', b'{"type":"INSERT","data":[{}]}']),
    "maxwell_json": (b'{"type":"insert","data":{"id":1}}', [b'{"type":"insert"}', b"["]),
    "ogg_json": (b'{"op_type":"I","after":{"id":1}}', [b'{"op_type":"D"}', b'{"op_type":"I","after":{"id":1.5}}']),
    "debezium_json": (b'{"op":"c","after":{"id":1}}', [b'{"op":"t"}', b'{"op":"c","after":{"id":"x"}}']),
    "compatible_kafka_connect_json": (b'{"payload":{"id":1}}', [b'{"payload":{"id":[]}}', b'{"payload":3}']),
    "avro": (b"\x02\x02", [b"\x02", b"\x00", b"\x02\x02\xff"]),
    "protobuf": (b"\x08\x01", [b"\x08", b"", b"\xff\xff"]),
}


def events_of(config, values):
    messages = [Message(topic="t", partition=3, offset=offset, value=value) for offset, value in enumerate(values)]
    return list(TableRows(config, config.to_table(), sets_rows_aside=True).batches(messages, Counter()))


def rejects_in(events):
    return [(event.origin, event.content) for event in events if isinstance(event, Reject)]


@pytest.mark.parametrize("format_", FORMATS)
def test_each_message_of_every_format_is_rows_or_a_reject(format_):
    good, bad = FORMATS[format_]
    random.Random(format_).shuffle(values := [good] * 30 + bad * 2)

    events = events_of(config_of(format_, REQUIRED, **(PROTO if format_ == "protobuf" else {})), values)

    def text_of(value):
        return (base64.b64encode(value) if format_ in ("avro", "protobuf") else value).decode(errors="backslashreplace")

    assert ids_in(events) == [1] * 30
    assert rejects_in(events) == [
        (f"topic t, partition 3, offset {offset}", text_of(value))
        for offset, value in enumerate(values)
        if value != good
    ]
    assert {event.origin for event in events if isinstance(event, Batch)} == {"topic t, partition 3"}


def test_a_delete_need_not_fill_the_required_columns():
    config = config_of("debezium_json", [*REQUIRED, {"name": "name", "type": "string", "nullable": False}])
    assert ids_in(events_of(config, [b'{"op":"d","before":{"id":7}}'])) == [7]


def test_a_reject_comes_once_from_any_mark_even_if_the_table_says_skip(kafka):
    topic, dice = kafka.topic(2), random.Random(0)
    is_bad = [dice.random() < 0.3 for _ in range(24)]
    for partition in (0, 1):
        ids = range(partition, 24, 2)
        kafka.send(topic, [f"bad {id_}" if is_bad[id_] else json.dumps({"id": id_}) for id_ in ids], partition)
    options = {"start_mode": "earliest", "format_error_handle_way": "skip"}
    run = Run(kafka, topic, Pace(1, rows_per_mark=7), setting=SourceSetting(sets_rows_aside=True), **options)
    rejects = [(f"topic {topic}, partition {n % 2}, offset {n // 2}", f"bad {n}") for n in range(24) if is_bad[n]]

    events = run.events()

    assert isinstance(events[-1], Mark)
    for place in [place for place, event in enumerate(events) if isinstance(event, Mark)][:3]:
        joined = events[:place] + run.events(events[place].position)
        assert sorted(ids_in(joined)) == [id_ for id_ in range(24) if not is_bad[id_]]
        assert sorted(rejects_in(joined)) == sorted(rejects)


def test_a_failing_table_is_passed_over_and_its_offsets_stay(kafka):
    bad, good, failed = kafka.topic(), kafka.topic(), FailedTables(is_allowed=True)
    kafka.send(bad, ["x", *rows(2)])
    kafka.send(good, rows(1))
    entries = [{"topic": topic, "schema": IDS, "start_mode": "earliest"} for topic in ("no-such-topic", bad, good)]
    run = Run(kafka, setting=SourceSetting(failed_tables=failed), tables_configs=entries)
    assert ([table.id for table in run.tables], list(failed.errors)) == ([bad, good], ["no-such-topic"])

    with pytest.raises(JobError) as raised:
        run.events()
    assert raised.value.table == bad
    failed.errors[bad] = str(raised.value)
    with run.open() as reader:
        events = list(reader)
        reader.acknowledge(events[-1].position)

    assert ids_in(events) == [1]
    assert (kafka.committed(run.group, bad), kafka.committed(run.group, good)) == (0, 1)
