"""Kafka for tests: librdkafka's mock cluster in a process of its own, or the brokers named by QANAT_TEST_KAFKA.

The mock stores messages, offsets and transaction markers, and can be told to fail. It shows aborted messages to every
reader, fences nobody, looks up no times, and has no logins.
"""

import json
import os
import signal
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from tests.support.waiting import wait_until

PRODUCE, OFFSET_COMMIT, OFFSET_FETCH, INIT_PRODUCER_ID, END_TRANSACTION = 0, 8, 9, 22, 26
"""The numbers of requests in Kafka's protocol."""

_PROGRAM = Path(__file__).parent / "programs" / "mock_kafka.py"
_BROKERS = (1, 2)
_SECONDS = 60


class Kafka:
    def __init__(self, servers: str | None = None) -> None:
        self._mock = None
        if not servers:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            # It ends with its input, and so with this process.
            self._mock = subprocess.Popen([sys.executable, _PROGRAM], text=True, bufsize=1, **pipes)
            servers = self._mock.stdout.readline().strip()
        self.servers = servers
        self.config = {"bootstrap.servers": servers, "enable.metrics.push": False, "log_level": 0}

    @property
    def is_mock(self) -> bool:
        return self._mock is not None

    def close(self) -> None:
        if self._mock:
            self._mock.kill()
            self._mock.communicate()

    def options(self, topic: str | None = None, **more) -> dict:
        return {
            "plugin_name": "Kafka",
            "bootstrap.servers": self.servers,
            **({"topic": topic} if topic else {}),
            **more,
        }

    def name(self) -> str:
        return f"qanat-test-{uuid.uuid4().hex[:12]}"

    def topic(self, partitions: int = 1, name: str | None = None) -> str:
        name = name or self.name()
        if self.is_mock:
            self.tell("topic_create", name, partitions, len(_BROKERS))
        else:
            admin = AdminClient(self.config)
            admin.create_topics([NewTopic(name, partitions)])[name].result(_SECONDS)
            self._wait_for_leaders(name, partitions)
        return name

    def add_partitions(self, topic: str, total: int) -> None:
        self.needs_real("cannot add partitions")
        admin = AdminClient(self.config)
        admin.create_partitions([NewPartitions(topic, total)])[topic].result(_SECONDS)
        self._wait_for_leaders(topic, total)

    def send(self, topic: str, values, partition: int = 0, **more) -> None:
        """A dict or a list is sent as its JSON."""
        producer, failures = Producer({**self.config, "linger.ms": 0}), []
        for value in values:
            data = json.dumps(value) if isinstance(value, dict | list) else value
            producer.produce(
                topic, data, partition=partition, on_delivery=lambda error, _: failures.append(error), **more
            )
        assert producer.flush(_SECONDS) == 0
        assert not any(failures)

    def transactional_producer(self) -> Producer:
        producer = Producer({**self.config, "transactional.id": self.name()})
        producer.list_topics(timeout=_SECONDS)
        producer.init_transactions(_SECONDS)
        return producer

    def messages(self, topic: str) -> list:
        """All that a reader of committed messages sees now, by partition and offset."""
        found = []
        with self._consumer(self.name()) as consumer:
            unread = set(consumer.list_topics(topic, _SECONDS).topics[topic].partitions)
            consumer.assign([TopicPartition(topic, number, -2) for number in unread])
            while unread:
                message = consumer.poll(_SECONDS)
                if message.error():
                    assert message.error().code() == KafkaError._PARTITION_EOF
                    unread.discard(message.partition())
                else:
                    found.append(message)
        return sorted(found, key=lambda message: (message.partition(), message.offset()))

    def documents(self, topic: str) -> list:
        return [json.loads(message.value()) for message in self.messages(topic)]

    def committed(self, group: str, topic: str, partition: int = 0) -> int | None:
        with self._consumer(group) as consumer:
            (found,) = consumer.committed([TopicPartition(topic, partition)], _SECONDS)
        return found.offset if found.offset >= 0 else None

    def commit(self, group: str, topic: str, offset: int, partition: int = 0) -> None:
        with self._consumer(group) as consumer:
            consumer.commit(offsets=[TopicPartition(topic, partition, offset)], asynchronous=False)

    def expire(self, topic: str, before: int, partition: int = 0) -> None:
        if self.is_mock:
            self.tell("partition_delete_records", topic, partition, before)
        else:
            admin = AdminClient(self.config)
            for future in admin.delete_records([TopicPartition(topic, partition, before)]).values():
                future.result(_SECONDS)

    @contextmanager
    def failing(self, request: int, code: int, times: int = 1) -> Iterator[None]:
        self.tell("push_request_errors", request, times, *[code] * times)
        try:
            yield
        finally:
            self.tell("clear_request_errors", request)

    @contextmanager
    def down(self) -> Iterator[None]:
        for broker in _BROKERS:
            self.tell("broker_set_down", broker)
        try:
            yield
        finally:
            for broker in _BROKERS:
                self.tell("broker_set_up", broker)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Connections stay open, and nothing is answered."""
        self.tell("clear_requests")
        self._mock.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self._mock.pid, os.WSTOPPED)  # Until then, one of its threads may still answer.
        try:
            yield
        finally:
            self._mock.send_signal(signal.SIGCONT)

    def tell(self, *call: str | int) -> None:
        """Calls one of the mock's functions."""
        if self._mock is None:
            pytest.skip("only the mock can be told to fail")
        print(json.dumps(call), file=self._mock.stdin)
        assert self._mock.stdout.readline() == "done\n"

    def needs_real(self, lack: str) -> None:
        if self.is_mock:
            pytest.skip(f"the mock {lack}: name a real broker in QANAT_TEST_KAFKA")

    def _consumer(self, group: str) -> closing[Consumer]:
        reading = {"group.id": group, "enable.partition.eof": True, "enable.auto.commit": False, "fetch.wait.max.ms": 5}
        return closing(Consumer({**self.config, **reading}))

    def _wait_for_leaders(self, topic: str, count: int) -> None:
        admin = AdminClient({**self.config, "allow.auto.create.topics": False})

        def led() -> int:
            return sum(
                each.leader >= 0 for each in admin.list_topics(topic, _SECONDS).topics[topic].partitions.values()
            )

        wait_until(lambda: led() == count, f"the leaders of {topic}")


@pytest.fixture(scope="session")
def kafka() -> Iterator[Kafka]:
    with closing(Kafka(os.environ.get("QANAT_TEST_KAFKA"))) as cluster:
        yield cluster
