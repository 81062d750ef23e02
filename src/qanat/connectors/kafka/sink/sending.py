"""A producer that lets no failure pass: each is raised by the next call, and by every later one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message

from qanat.connectors.kafka.client.connecting import new_producer
from qanat.connectors.kafka.client.errors import Troubles, error_in
from qanat.connectors.kafka.client.properties import ClientSettings
from qanat.data.batch import Batch

_POLL_SECONDS = 0.05
_ABORT_SECONDS = 2.0


class _FirstFailure:
    """Apart from the sender, so that the producer that holds it is freed with its last reference."""

    found: tuple[KafkaError, str] | None = None

    def __call__(self, error: KafkaError | None, message: Message) -> None:
        if error is not None and self.found is None:
            self.found = error, f"topic {message.topic()}"


class Sender:
    def __init__(self, settings: ClientSettings, transactional_id: str | None = None) -> None:
        self._troubles = Troubles(settings.servers)
        self._failure = _FirstFailure()
        self._patience = settings.patience_seconds
        self._name = transactional_id and f"transactional id {transactional_id}"
        self._producer = new_producer(settings, self._troubles, self._failure, transactional_id)

    def send(self, records: Batch) -> None:
        topic, is_whole = records.table.id, "headers" in records.table.names
        produce: Callable[..., None] = self._produce_whole if is_whole else self._producer.produce
        with self._explaining(f"topic {topic}"):
            for record in zip(*(column.to_pylist() for column in records.rows.columns), strict=True):
                while True:
                    try:
                        produce(topic, *record)
                        break
                    except BufferError:
                        self._wait_for_room()
            self._producer.poll(0)

    def flush(self) -> None:
        """Ends within delivery.timeout.ms, after which a message has failed."""
        with self._explaining(self._name):
            while self._producer.flush(_POLL_SECONDS) and not self._failure.found:
                pass
        self._troubles.forget()

    def take_over(self) -> None:
        """Shuts out every earlier holder of the transactional id, and waits until its last transaction has ended."""
        with self._explaining(self._name):
            self._producer.init_transactions(self._patience)

    def begin(self) -> None:
        with self._explaining(self._name):
            self._producer.begin_transaction()

    def commit(self) -> None:
        """After a timeout the outcome is open. The sender is not used again, and the next `take_over` settles it."""
        self.flush()
        with self._explaining(self._name):
            self._producer.commit_transaction(self._patience)

    def abandon(self) -> None:
        """Spares readers the wait for a failed transaction's timeout, if the brokers can be told at once."""
        with suppress(KafkaException):
            self._producer.abort_transaction(min(self._patience, _ABORT_SECONDS))

    def close(self) -> None:
        if hasattr(self, "_producer"):
            self._producer.purge(in_queue=True, in_flight=True, blocking=False)
            with suppress(KafkaException):
                self._producer.poll(0)
            del self._producer

    def _produce_whole(self, topic: str, value: bytes, key: bytes, partition: int, time_ms: int, headers: Any) -> None:
        self._producer.produce(topic, value, key, partition, timestamp=time_ms, headers=headers or [])

    def _wait_for_room(self) -> None:
        self._producer.poll(_POLL_SECONDS)
        self._raise_if_failed()

    @contextmanager
    def _explaining(self, at: str | None) -> Iterator[None]:
        try:
            yield
        except KafkaException as exception:
            with suppress(KafkaException):
                self._producer.poll(0)
            self._raise_if_failed()  # It came first, and is the cause.
            raise self._troubles.explain(error_in(exception), at) from None
        self._raise_if_failed()

    def _raise_if_failed(self) -> None:
        if self._failure.found:
            raise self._troubles.explain(*self._failure.found)
