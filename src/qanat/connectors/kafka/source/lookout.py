"""Watches the cluster beside a reader. A consumer retries in silence, so only this tells idle from dead."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from qanat.connectors.kafka.client.cluster import Cluster, Leaders, Offsets, Partition
from qanat.connectors.kafka.source.options import KafkaSourceOptions
from qanat.connectors.kafka.source.table import TopicTable
from qanat.connectors.kafka.source.work import Work
from qanat.model.errors import QanatError

log = logging.getLogger(__name__)

_INTERVAL_SECONDS = 1.0
_OVERDUE_SECONDS = 5.0


@dataclass(frozen=True)
class Sighting:
    at: float
    """Just before the brokers were asked."""
    ends: Offsets
    found: Offsets
    """The first offset of each partition that this reader has adopted in this attempt."""
    topic_ids: dict[str, str]
    returned: frozenset[str]
    """Of the topics that were absent."""


class Lookout:
    def __init__(
        self,
        options: KafkaSourceOptions,
        configs: Sequence[TopicTable],
        cluster: Cluster,
        work: Work,
        partitions: Iterable[Partition],
        absent: Iterable[str],
        discovers: bool,
    ) -> None:
        self._options = options
        self._configs = configs
        self._work = work
        self._watched = set(partitions)
        self._absent, self._returned = frozenset(absent), frozenset[str]()
        self._found: Offsets = {}
        self._discovery_seconds = options.discovery_ms / 1000 if discovers and options.discovery_ms > 0 else math.inf
        self._discover_at = 0.0 if self._discovery_seconds < math.inf else math.inf
        self._answered_at = time.monotonic()
        self._trouble: Exception | None = None
        self._failure: Exception | None = None
        self._is_closing = threading.Event()
        self.sighting = self._look(cluster)
        threading.Thread(target=self._watch, args=(cluster,), name="kafka-lookout", daemon=True).start()

    @property
    def is_answered(self) -> bool:
        return self._trouble is None and time.monotonic() - self._answered_at < _OVERDUE_SECONDS

    def raise_if_lost(self) -> None:
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._is_closing.set()

    def _watch(self, cluster: Cluster) -> None:
        while not self._is_closing.wait(min(_INTERVAL_SECONDS, self._discovery_seconds)):
            try:
                self.sighting = self._look(cluster)
            except QanatError as error:
                # Even a missing topic may be only a broker that has just started.
                self._trouble = error
                if time.monotonic() - self._answered_at >= _INTERVAL_SECONDS + cluster.timeout:
                    self._failure = error
                    return
            except Exception as error:
                self._failure = error
                return
            else:
                self._answered_at, self._trouble = time.monotonic(), None

    def _look(self, cluster: Cluster) -> Sighting:
        began = time.time()
        if time.monotonic() >= self._discover_at:
            self._discover(cluster)
            self._discover_at = time.monotonic() + self._discovery_seconds
        topics = {topic for topic, _ in self._watched}
        if self._trouble:
            for topic in topics:
                cluster.topic(topic)  # A leader may have moved.
        ends = cluster.ends(self._watched, self._options.reads_committed)
        return Sighting(began, ends, dict(self._found), cluster.inspect(topics, "Read"), self._returned)

    def _discover(self, cluster: Cluster) -> None:
        endless = [config for config in self._configs if config.end_timestamp is None]
        topics: dict[str, Leaders] = {name: cluster.topic(name) or {} for each in endless for name in each.topics}
        if any(config.pattern for config in endless):
            topics |= {name: led for name, led in cluster.topics().items() if any(c.reads(name) for c in endless)}
        self._returned = self._absent.intersection(name for name, leaders in topics.items() if leaders)
        led = (Partition(topic, number) for topic, leaders in topics.items() for number in leaders if leaders[number])
        new = [partition for partition in led if partition not in self._watched and self._work.adopts(partition)]
        for partition, first in cluster.starts(new).items():
            log.info("%s is new, and is read from offset %d", partition, first)
            self._found[partition] = first
            self._watched.add(partition)
