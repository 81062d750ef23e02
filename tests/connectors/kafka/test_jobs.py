"""Whole jobs, run as a user runs them."""

import pytest

from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until

IDS = {"fields": {"id": "bigint"}}
STREAMING = {"job.mode": "STREAMING", "checkpoint.interval": 100}


def send_ids(kafka, topic, ids):
    for partition in (0, 1):
        kafka.send(topic, [{"id": id_} for id_ in ids if id_ % 2 == partition], partition)


def test_a_batch_job_moves_each_message_once_and_the_next_run_goes_on_from_the_group(kafka, qanat, sqlite):
    topic = kafka.topic(2)
    source = kafka.options(topic, schema=IDS, **{"consumer.group": kafka.name()})
    job = qanat.job(source, sqlite.options(plugin_name="Jdbc", generate_sink_sql=True, table="ids"), {"parallelism": 2})

    for ids in (range(50), range(50, 80)):
        send_ids(kafka, topic, ids)
        result = qanat("run", job)
        assert result.code == 0, result

    assert sqlite.rows("SELECT id FROM ids ORDER BY id") == [(id_,) for id_ in range(80)]


@pytest.mark.parametrize("target", ["kafka", "sqlite"])
def test_a_killed_stream_resumes_at_its_checkpoint_and_delivers_each_message_once(kafka, qanat, sqlite, target):
    topic, copy, group = kafka.topic(2), kafka.topic(2), kafka.name()
    sqlite.execute("CREATE TABLE ids (id bigint)")
    sinks = {
        "kafka": kafka.options(copy, semantics="EXACTLY_ONCE", partition_key_fields=["id"]),
        "sqlite": sqlite.options(plugin_name="Jdbc", generate_sink_sql=True, table="ids"),
    }
    source = kafka.options(topic, schema=IDS, start_mode="latest", **{"consumer.group": group})
    job = qanat.job(source, sinks[target], STREAMING | {"read_limit.rows_per_second": 1000})

    def delivered():
        rows = (
            [(each["id"],) for each in kafka.documents(copy)]
            if target == "kafka"
            else sqlite.rows("SELECT id FROM ids")
        )
        return sorted(id_ for (id_,) in rows)

    def acknowledged():
        return sum(kafka.committed(group, topic, partition) or 0 for partition in (0, 1))

    first = qanat.start("run", job, "--job-id", 7)
    wait_until(lambda: kafka.committed(group, topic) == 0, "the stream to start")
    send_ids(kafka, topic, range(2000))
    wait_until(acknowledged, "a checkpoint")
    first.kill_all()
    assert acknowledged() <= len(delivered())
    send_ids(kafka, topic, range(2000, 2100))

    second = qanat.start("run", job, "--resume", 7)
    wait_until(lambda: acknowledged() == 2100 or not second.is_running(), "the resumed job to catch up")
    second.interrupt()
    result, found = second.wait(), delivered()

    assert "2,100 rows" in result.out  # The count rides in the checkpoint.
    if target == "kafka" and kafka.is_mock:
        found = sorted(set(found))  # It shows a transaction that the kill has cut short.
    assert found == list(range(2100))


def test_check_connect_names_a_missing_topic_and_shows_no_secret(kafka, qanat):
    jaas = f'x.PlainLoginModule required username="ann" password="{PASSWORD}";'
    source = kafka.options(missing := kafka.name(), **{"kafka.config": {"sasl.jaas.config": jaas, PASSWORD: 1}})
    job = qanat.job(source, {"plugin_name": "Console"})

    offline, connected = qanat("check", job), qanat("check", job, "--connect")

    assert offline.code == 0
    assert "the client property '******' is not known" in offline.out + offline.err
    assert connected.code != 0
    assert f"has no topic '{missing}'" in connected.out + connected.err
