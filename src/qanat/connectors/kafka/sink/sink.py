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
from qanat.data.table_changes import ChangeKind, TableChange
from qanat.model.json import Json

log = logging.getLogger(__name__)


class KafkaSink(Sink):
    def __init__(self, options: KafkaSinkOptions) -> None:
        self._options = options

    def check(self, tables: Sequence[Table], may_hold_checkpoint: bool) -> Guarantee:
        options, guarantee = self._options, self._options.guarantee(may_hold_checkpoint)
        topics, names = self._topics_of(tables)
        for name in names:
            topics.check(name)
        if guarantee.delivery is Delivery.EXACTLY_ONCE:
            if not CommitTopic(topics, options.commit_topic).check():
                log.warning("Kafka has no topic %r yet, so the job will have to create it", options.commit_topic)
            # Only asking for an id shows whether its grant is there. No run uses this one.
            with closing(Sender(options.client, f"{options.transaction_prefix}-check")) as sender:
                sender.take_over()
        else:
            Sender(options.client).close()  # Its settings may be refused.
        return guarantee

    def prepare(self, tables: Sequence[Table], may_hold_checkpoint: bool, fence: Fence) -> SinkSetup:
        options, guarantee = self._options, self._options.guarantee(may_hold_checkpoint)
        topics, names = self._topics_of(tables)
        fence.confirm()
        for name in names:
            topics.partitions_of(name)
        is_transactional = guarantee.delivery is Delivery.EXACTLY_ONCE
        since = CommitTopic(topics, options.commit_topic).prepare() if is_transactional else None
        return SinkSetup(guarantee, {"commits_since": since})

    def open(self, tables: Sequence[Table], state: Json, fence: Fence) -> Writer:
        since = state["commits_since"]
        return ReplayingWriter(self._options) if since is None else TransactionWriter(self._options, since, fence)

    def alter(self, change: TableChange, tables: Sequence[Table], state: Json, fence: Fence) -> None:
        super().alter(change, tables, state, fence)
        if change.new and change.new.name in self._options.key_columns(change.table):
            words = "table %s: %s, which is in the key, so a row's changes from here on may go to another partition"
            log.warning(words, change.table.id, change)
        elif change.kind is ChangeKind.ADD_COLUMN and change.new and change.new.default is not None:
            log.warning("table %s: %s, and no message gives the older rows its default", change.table.id, change)

    def _warn_of_disorder(self, table: Table) -> None:
        options, key = self._options, table.primary_key.columns if table.primary_key else ()
        is_routed_by_key = not options.assign_partitions and set(options.key_columns(table)) <= set(key)
        if options.format.holds_changes and options.partition is None and not is_routed_by_key:
            log.warning(
                "table %s: its changes are routed by more than its primary key, so those of one row may reach "
                "different partitions, and be read out of order",
                table.id,
            )

    def _topics_of(self, tables: Sequence[Table]) -> tuple[Topics, list[str]]:
        """With the names that do not hang on rows. Binding each table to the format also shows whether it fits."""
        names = {RecordMaker(self._options, table).fixed_topic for table in tables}
        for table in tables:
            self._warn_of_disorder(table)
        topics = Topics(self._options)
        if not any(names):
            topics.cluster.topics()  # Any question shows whether the login is accepted.
        return topics, sorted(filter(None, names))
