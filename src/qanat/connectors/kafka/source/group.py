"""The consumer group's offsets. They follow the checkpoint, and only a new run ever starts from them.

A consumer of its own does the asking, since librdkafka's admin client may crash when a group's coordinator moves.
It lives in a thread of its own, since a commit has no timeout, and nor has closing while one is in flight.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import closing
from queue import SimpleQueue

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from qanat.connectors.kafka.client.cluster import Offsets, Partition
from qanat.connectors.kafka.client.connecting import new_consumer
from qanat.connectors.kafka.client.errors import Troubles, error_in
from qanat.connectors.kafka.client.properties import ClientSettings
from qanat.model.errors import QanatError, TransientError

log = logging.getLogger(__name__)

Request = Callable[[Consumer], list[TopicPartition]]

_COMMIT_SECONDS = 5.0
_PAUSE_SECONDS = 30.0
"""After a failure. Each try holds up the job's writing."""
_GRACE_SECONDS = 1.0
"""For a request that times out by itself, and can say why."""


class GroupOffsets:
    def __init__(self, settings: ClientSettings, group: str) -> None:
        self._settings = settings
        self._group = group
        self._at = f"consumer group {group}"
        self._troubles = Troubles(settings.servers)
        self._requests: SimpleQueue[tuple[Request, Future[Offsets]] | None] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._committed: Offsets = {}
        self._paused_until = 0.0

    def read(self, partitions: Collection[Partition]) -> Offsets:
        asked, seconds = [TopicPartition(*partition) for partition in partitions], self._settings.patience_seconds
        return self._ask(lambda consumer: consumer.committed(asked, seconds), seconds + _GRACE_SECONDS) if asked else {}

    def commit(self, offsets: Mapping[Partition, int], is_needed: bool) -> None:
        """Unless the next run needs these, a failure is only a warning."""
        moved = [TopicPartition(*each, at) for each, at in offsets.items() if self._committed.get(each) != at]
        if not moved or (time.monotonic() < self._paused_until and not is_needed):
            return
        patience = self._settings.patience_seconds
        seconds = patience if is_needed else min(patience, _COMMIT_SECONDS)
        try:
            self._committed |= self._ask(lambda consumer: consumer.commit(offsets=moved, asynchronous=False), seconds)
        except QanatError as error:
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            if is_needed:
                raise
            log.warning("the group's offsets stay behind the checkpoint: %s", error)

    def close(self) -> None:
        self._requests.put(None)
        if self._thread:
            self._thread.join(_GRACE_SECONDS)

    def _ask(self, request: Request, seconds: float) -> Offsets:
        if self._thread is None:
            consumer = new_consumer(self._settings, self._troubles, self._group)
            self._thread = threading.Thread(target=self._serve, args=(consumer,), name="kafka-group", daemon=True)
            self._thread.start()
        answer: Future[Offsets] = Future()
        self._requests.put((request, answer))
        try:
            return answer.result(seconds)
        except TimeoutError:
            answer.cancel()
            raise TransientError(f"its coordinator has not answered in {seconds:g} s", at=self._at) from None

    def _serve(self, consumer: Consumer) -> None:
        with closing(consumer):
            for request, answer in iter(self._requests.get, None):
                if answer.set_running_or_notify_cancel():
                    try:
                        answer.set_result(self._answer(consumer, request))
                    except Exception as error:
                        answer.set_exception(error)

    def _answer(self, consumer: Consumer, request: Request) -> Offsets:
        try:
            found = request(consumer)
            error = next((each.error for each in found if each.error), None)
        except KafkaException as exception:
            error = error_in(exception)
        # Where the group is denied, no coordinator is found, and the request itself only times out.
        while (notice := consumer.poll(0)) is not None and (trouble := notice.error()):
            self._troubles(trouble)
        if error is None:
            self._troubles.forget()
            return {Partition(each.topic, each.partition): each.offset for each in found if each.offset >= 0}
        explained = self._troubles.explain(error, self._at)
        if error.code() == KafkaError.UNKNOWN_MEMBER_ID:
            explained.fix = "another application is subscribed in this group: set a consumer.group of the job's own"
        raise explained
