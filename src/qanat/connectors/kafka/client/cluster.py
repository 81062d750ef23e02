"""Questions to a cluster about its topics and offsets. Each is answered, or fails, in bounded time."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, NamedTuple

from confluent_kafka import (
    OFFSET_END,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AclOperation, ClusterMetadata, ConfigResource, NewTopic, OffsetSpec, ResourceType

from qanat.connectors.kafka.client.connecting import new_admin
from qanat.connectors.kafka.client.errors import MISSING, Troubles, error_in, translated
from qanat.connectors.kafka.client.properties import ClientSettings
from qanat.model.errors import JobError, QanatError, TransientError

_FIRST_TRY_SECONDS = 0.5
_REFUSALS_SECONDS = 3.0
"""How long a cluster that refuses every connection is tried."""
_COPIES = 3
"""At least, where there are as many brokers. Their own default is one."""
_NO_ID = "A" * 22


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"topic {self.topic}, partition {self.number}"


Offsets = dict[Partition, int]
Leaders = dict[int, bool]
"""For each of a topic's partitions, whether it has one."""


class Cluster:
    """Its connections end when the last reference to it goes."""

    def __init__(self, settings: ClientSettings, may_create_topics: bool = False) -> None:
        self.settings = settings
        self.timeout = settings.patience_seconds
        self._troubles = Troubles(settings.servers)
        self._admin = new_admin(settings, self._troubles, may_create_topics)
        self._controller: int | None = None

    def topics(self) -> dict[str, Leaders]:
        """All that this account may see."""
        return {name: _leaders(topic) for name, topic in self._metadata(None).topics.items() if not topic.error}

    def topic(self, name: str) -> Leaders | None:
        found = self._metadata(name).topics[name]
        if found.error and found.error.code() not in (*MISSING, KafkaError.LEADER_NOT_AVAILABLE):
            raise translated(found.error, f"topic {name}")
        return _leaders(found) or None

    def inspect(self, topics: Collection[str], operation: str) -> dict[str, str]:
        """Require the grant `operation` on these topics, and give their ids, as far as the brokers tell either."""
        if not topics or self._controller is None:
            return {}
        asked = self._admin.describe_topics(
            TopicCollection(list(topics)), include_authorized_operations=True, request_timeout=self.timeout
        )
        ids = {}
        for name, future in asked.items():
            if _code_of(future) in (*MISSING, KafkaError._UNSUPPORTED_FEATURE):
                continue  # A new topic may not have reached this broker yet.
            topic = self._answer(future, f"topic {name}")
            granted = topic.authorized_operations
            if granted and not {AclOperation[operation.upper()], AclOperation.ALL} & set(granted):
                fix = f"kafka-acls.sh --add --allow-principal User:NAME --operation {operation} --topic {name}"
                raise JobError(f"this account lacks the grant {operation}", at=f"topic {name}", fix=fix)
            ids[name] = str(topic.topic_id)
        return {name: id_ for name, id_ in ids.items() if id_ != _NO_ID}

    def starts(self, partitions: Collection[Partition]) -> Offsets:
        return self._offsets(partitions, OffsetSpec.earliest(), False)

    def ends(self, partitions: Collection[Partition], is_committed: bool) -> Offsets:
        """For a reader of committed messages, a partition ends where its first open transaction starts."""
        return self._offsets(partitions, OffsetSpec.latest(), is_committed)

    def offsets_at(self, partitions: Collection[Partition], time_ms: int) -> Offsets:
        """Of the first message at or after this time, where there is one."""
        found = self._offsets(partitions, OffsetSpec.for_timestamp(time_ms), False, least=OFFSET_END)
        return {partition: offset for partition, offset in found.items() if offset != OFFSET_END}

    def create(self, topic: str, config: dict[str, str]) -> None:
        """With one partition. It may exist already, and a cluster that takes no such request is left alone."""
        if self._controller is not None:
            copies = max(
                int(self.setting("default.replication.factor") or 0), min(_COPIES, len(self._metadata(topic).brokers))
            )
            future = self._admin.create_topics(
                [NewTopic(topic, 1, copies, config=config)], request_timeout=self.timeout
            )[topic]
            if _code_of(future) not in (KafkaError.TOPIC_ALREADY_EXISTS, KafkaError._UNSUPPORTED_FEATURE):
                self._answer(future, f"topic {topic}")

    def setting(self, name: str, topic: str | None = None) -> str | None:
        """A topic's, or else a broker's. None if this account is not told."""
        if self._controller is None:
            return None
        kind, owner = (ResourceType.TOPIC, topic) if topic else (ResourceType.BROKER, str(self._controller))
        (future,) = self._admin.describe_configs([ConfigResource(kind, owner)], request_timeout=self.timeout).values()
        entry = None if _code_of(future) else future.result().get(name)
        return entry.value if entry else None

    def _metadata(self, topic: str | None) -> ClusterMetadata:
        """In tries of growing length, so that a refused login or connection is told without the whole wait."""
        began, seconds = time.monotonic(), _FIRST_TRY_SECONDS
        while True:
            try:
                with self._explaining(None):
                    metadata: ClusterMetadata = self._admin.list_topics(topic, min(seconds, self.timeout))
            except QanatError as error:
                waited = time.monotonic() - began
                is_refused = self._troubles.are_all_down and waited >= _REFUSALS_SECONDS
                if isinstance(error, JobError) or is_refused or waited >= self.timeout:
                    raise
                seconds = min(2 * seconds, self.timeout - waited + _FIRST_TRY_SECONDS)
            else:
                self._controller = metadata.controller_id if metadata.controller_id in metadata.brokers else None
                return metadata

    def _offsets(
        self, partitions: Collection[Partition], spec: OffsetSpec, is_committed: bool, least: int = 0
    ) -> Offsets:
        if not partitions:
            return {}
        asked = self._admin.list_offsets(
            {TopicPartition(*partition): spec for partition in partitions},
            isolation_level=IsolationLevel.READ_COMMITTED if is_committed else IsolationLevel.READ_UNCOMMITTED,
            request_timeout=self.timeout,
        )
        futures = {Partition(each.topic, each.partition): future for each, future in asked.items()}
        found = {partition: self._answer(future, str(partition)).offset for partition, future in futures.items()}
        for partition, offset in found.items():
            if offset < least:  # A request that has timed out gives no error, only an invalid offset.
                raise TransientError(f"its leader has not answered in {self.timeout:g} s", at=str(partition))
        return found

    def _answer(self, future: Future[Any], at: str) -> Any:
        with self._explaining(at):
            return future.result()

    @contextmanager
    def _explaining(self, at: str | None) -> Iterator[None]:
        try:
            yield
        except KafkaException as exception:
            self._hear_troubles()
            raise self._troubles.explain(error_in(exception), at) from None
        self._hear_troubles()
        self._troubles.forget()

    def _hear_troubles(self) -> None:
        while self._admin.poll(0) > 0:
            pass


def _leaders(topic: Any) -> Leaders:
    return {number: partition.leader >= 0 for number, partition in sorted(topic.partitions.items())}


def _code_of(future: Future[Any]) -> int | None:
    failure = future.exception()
    return error_in(failure).code() if isinstance(failure, KafkaException) else None
