"""The Kafka sink: what is checked before any row moves, and which writer a task gets."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import closing

from qanat.connectors.contract import Delivery, Fence, Guarantee, Sink, SinkSetup, Writer
from qanat.connectors.kafka.sink.commit_topic import CommitTopic
from qanat.connectors.kafka.sink.options import KafkaSinkOptions
from qanat.connectors.kafka.sink.records import RecordMaker
from qanat.connectors.kafka.sink.sending import Sender
from qanat.connectors.kafka.sink.topics import Topics
from qanat.connectors.kafka.sink.writers import ReplayingWriter, TransactionWriter
from qanat.data.table import Table
from qanat.model.json import Json

log = logging.getLogger(__name__)


class KafkaSink(Sink):
    def __init__(self, options: KafkaSinkOptions) -> None:
        self._options = options

    def check(self, tables: Sequence[Table], may_hold_checkpoint: bool) -> Guarantee:
        options = self._options
        names, topics = self._fixed_topics(tables), Topics(options)
        for name in names:
            topics.check(name)
        if not names:
            topics.cluster.topic(options.commit_topic)  # Any question shows whether the login is accepted.
        guarantee = options.guarantee(may_hold_checkpoint)
        is_transactional = guarantee.delivery is Delivery.EXACTLY_ONCE
        if is_transactional and not CommitTopic(topics, options.commit_topic).check():
            log.warning("Kafka has no topic %r yet, so this account must be allowed to create it", options.commit_topic)
        # Only asking for an id shows whether its grant is there. No run uses this one.
        with closing(
            Sender(options.client, f"{options.transaction_prefix}-check" if is_transactional else None)
        ) as sender:
            if is_transactional:
                sender.take_over()
        return guarantee

    def prepare(self, tables: Sequence[Table], may_hold_checkpoint: bool, fence: Fence) -> SinkSetup:
        options = self._options
        names, topics = self._fixed_topics(tables), Topics(options)
        fence.confirm()
        for name in names:
            topics.partitions_of(name)
        guarantee = options.guarantee(may_hold_checkpoint)
        is_transactional = guarantee.delivery is Delivery.EXACTLY_ONCE
        since = CommitTopic(topics, options.commit_topic).prepare() if is_transactional else None
        return SinkSetup(guarantee, {"commits_since": since})

    def open(self, tables: Sequence[Table], state: Json, fence: Fence) -> Writer:
        since = state["commits_since"]
        return ReplayingWriter(self._options) if since is None else TransactionWriter(self._options, since, fence)

    def _fixed_topics(self, tables: Sequence[Table]) -> list[str]:
        """Binding each table to the format also shows whether it fits."""
        return sorted(set(filter(None, (RecordMaker(self._options, table).fixed_topic for table in tables))))
