"""The topics that a sink writes to. A missing one is left to the brokers to create, as a Java producer leaves it."""

from __future__ import annotations

import logging
import time
from functools import cached_property

from qanat.connectors.kafka.client.cluster import Cluster
from qanat.connectors.kafka.sink.options import KafkaSinkOptions
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

_CREATION_SECONDS = 10.0
_PAUSE_SECONDS = 0.1


class Topics:
    def __init__(self, options: KafkaSinkOptions) -> None:
        self._options = options
        self._counts: dict[str, int] = {}
        self.cluster = Cluster(options.client)

    def check(self, name: str) -> None:
        """Changes nothing."""
        if leaders := self.cluster.topic(name):
            self._accept(name, len(leaders))
        elif self.cluster.setting("auto.create.topics.enable") == "false":
            raise self._missing(name)
        else:
            log.warning("Kafka has no topic %r: the job fails unless the brokers create it on first use", name)

    def partitions_of(self, name: str) -> int:
        if name not in self._counts:
            self._accept(name, self.ensure(name))
        return self._counts[name]

    def ensure(self, name: str, is_coming: bool = False) -> int:
        """The number of its partitions, once it exists."""
        leaders = self.cluster.topic(name)
        if not (leaders or is_coming) and self.cluster.setting("auto.create.topics.enable") == "false":
            raise self._missing(name)
        deadline = time.monotonic() + min(_CREATION_SECONDS, self.cluster.timeout)
        while not (leaders := leaders or self._creator.topic(name)):
            if time.monotonic() > deadline:
                raise self._missing(name)
            time.sleep(_PAUSE_SECONDS)
        return len(leaders)

    @cached_property
    def _creator(self) -> Cluster:
        return Cluster(self._options.client, may_create_topics=True)

    def _accept(self, name: str, count: int) -> None:
        options, at = self._options, f"topic {name}"
        if options.partition is not None and options.partition >= count:
            raise JobError(f"it has no partition {options.partition}", at=at, fix=f"choose one from 0 to {count - 1}")
        if options.partition is None and len(options.assign_partitions) >= count:
            cause = f"its {count} partitions leave none for the messages that assign_partitions does not name"
            raise JobError(cause, at=at, fix="add partitions, or list fewer texts")
        self.cluster.inspect([name], "Write")
        self._counts[name] = count

    def _missing(self, name: str) -> JobError:
        cause = f"Kafka at {self.cluster.settings.servers} has no topic {name!r}, and does not create it on first use"
        return JobError(cause, fix=f"correct the name, or run: kafka-topics.sh --create --topic {name}")
