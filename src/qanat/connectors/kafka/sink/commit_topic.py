"""The compacted topic that holds each task's checkpoint, under its transactional id."""

from __future__ import annotations

import json
import time
import zlib
from collections.abc import Iterator
from contextlib import closing

import pyarrow as pa
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from qanat.connectors.kafka.client.cluster import Partition
from qanat.connectors.kafka.client.connecting import new_consumer
from qanat.connectors.kafka.client.errors import Troubles, error_in, translated
from qanat.connectors.kafka.sink.records import records_for
from qanat.connectors.kafka.sink.topics import Topics
from qanat.data.batch import Batch
from qanat.model.errors import JobError, TransientError
from qanat.model.progress import Checkpoint

# Only closed segments are compacted, and a recovery reads what is left.
_CONFIG = {"cleanup.policy": "compact", "segment.bytes": str(16 << 20), "min.cleanable.dirty.ratio": "0.1"}
_READING = {"isolation.level": "read_committed", "auto.offset.reset": "earliest", "fetch.wait.max.ms": 10}
_WAIT_SECONDS = 0.2
_MOST_PLAIN_BYTES = 16 << 10
"""A larger checkpoint is compressed: it may hold many tables' definitions, and must fit one message."""


class CommitTopic:
    def __init__(self, topics: Topics, name: str) -> None:
        self._topics = topics
        self._cluster = topics.cluster
        self._partition = Partition(name, 0)
        self.name = name

    def check(self) -> bool:
        """Whether it exists."""
        if not self._cluster.topic(self.name):
            return False
        for operation in ("Write", "Read"):
            self._cluster.inspect([self.name], operation)
        if "delete" in (self._cluster.setting("cleanup.policy", self.name) or "compact"):
            fix = f"kafka-configs.sh --alter --topic {self.name} --add-config cleanup.policy=compact"
            raise JobError(
                "its cleanup.policy has delete, so checkpoints would expire", at=f"topic {self.name}", fix=fix
            )
        return True

    def prepare(self) -> int:
        """Returns an offset that no checkpoint of this run lies before."""
        if self.check():
            return self._cluster.ends([self._partition], is_committed=True)[self._partition]
        try:
            self._cluster.create(self.name, _CONFIG)
        except JobError as error:
            error.fix = (
                f"run: kafka-topics.sh --create --topic {self.name} --partitions 1 --config cleanup.policy=compact"
            )
            raise
        self._topics.ensure(self.name, is_coming=True)
        return 0

    def records(self, key: str, checkpoint: Checkpoint) -> Batch:
        value = json.dumps(checkpoint.to_json(), separators=(",", ":")).encode()
        value = value if len(value) <= _MOST_PLAIN_BYTES else zlib.compress(value)
        parts = {"value": value, "key": key.encode(), "partition": self._partition.number}
        return records_for(self.name, {name: pa.array([part]) for name, part in parts.items()})

    def last(self, key: str, since: int) -> Checkpoint:
        """Only after the transactional id has been taken over, so that none of its transactions is open."""
        if not self._cluster.topic(self.name):
            raise JobError("it has been deleted since this run began", at=f"topic {self.name}", fix="start a new run")
        end = self._cluster.ends([self._partition], is_committed=False)[self._partition]
        found = None
        try:
            for message in self._messages(since, end) if since < end else ():
                if message.key() == key.encode():
                    found = message.value()
        except KafkaException as exception:
            raise translated(error_in(exception), f"topic {self.name}") from None
        return Checkpoint.from_json(found and json.loads(found if found.startswith(b"{") else zlib.decompress(found)))

    def _messages(self, start: int, end: int) -> Iterator[Message]:
        """Up to the true end: another task's open transaction hides all after it, and that may be our checkpoint."""
        settings = self._cluster.settings
        deadline = time.monotonic() + settings.patience_seconds
        with closing(new_consumer(settings, Troubles(settings.servers), self.name, _READING)) as consumer:
            consumer.assign([TopicPartition(*self._partition, start)])
            while start < end:
                if (message := consumer.poll(_WAIT_SECONDS)) is None:
                    self._bear_silence(start, deadline)
                elif (error := message.error()) is None:
                    start, deadline = (message.offset() or 0) + 1, time.monotonic() + settings.patience_seconds
                    yield message
                elif error.code() == KafkaError._PARTITION_EOF:
                    start = message.offset() or 0
                elif message.topic():
                    raise KafkaException(error)

    def _bear_silence(self, offset: int, deadline: float) -> None:
        """A transaction whose task has died holds readers up until that is tried again, or it times out."""
        settings, now = self._cluster.settings, time.monotonic()
        if now > deadline:
            is_held_up = self._cluster.ends([self._partition], is_committed=True)[self._partition] <= offset
            if not is_held_up or now > deadline + settings.transaction_ms / 1000:
                cause = "an open transaction hides the checkpoints" if is_held_up else "it cannot be read"
                raise TransientError(f"{cause} from offset {offset} on", at=f"topic {self.name}")
