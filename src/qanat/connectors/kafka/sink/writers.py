"""The Kafka sink's two writers."""

from __future__ import annotations

from collections.abc import Iterable

from qanat.connectors.contract import Fence, FlushingWriter, TransactionalWriter
from qanat.connectors.kafka.sink.commit_topic import CommitTopic
from qanat.connectors.kafka.sink.options import KafkaSinkOptions
from qanat.connectors.kafka.sink.records import RecordMaker
from qanat.connectors.kafka.sink.sending import Sender
from qanat.connectors.kafka.sink.topics import Topics
from qanat.connectors.spool import Spool
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.model.errors import JobError, QanatError
from qanat.model.progress import Checkpoint


def transactional_id(options: KafkaSinkOptions, fence: Fence) -> str:
    """The same for every attempt at a task, so that each shuts the last one out."""
    return f"{options.transaction_prefix}-{fence.run_id}-{fence.pipeline}-{fence.task}"


class _Router:
    def __init__(self, options: KafkaSinkOptions, topics: Topics) -> None:
        self._options = options
        self._topics = topics
        self._makers: dict[str, tuple[Table, RecordMaker]] = {}

    def records(self, batch: Batch) -> Iterable[Batch]:
        known = self._makers.get(batch.table.id)
        if known is None or known[0] != batch.table:
            known = self._makers[batch.table.id] = batch.table, RecordMaker(self._options, batch.table)
        return known[1].records(batch, self._topics.partitions_of) if len(batch) else []


class ReplayingWriter(FlushingWriter):
    def __init__(self, options: KafkaSinkOptions) -> None:
        self._router = _Router(options, Topics(options))
        self._sender = Sender(options.client)

    def write(self, batch: Batch) -> None:
        for records in self._router.records(batch):
            self._sender.send(records)

    def flush(self) -> None:
        self._sender.flush()

    def close(self) -> None:
        self._sender.close()


class TransactionWriter(TransactionalWriter):
    """Records wait in a temporary file until their checkpoint, and only then does a transaction begin.

    So neither a long interval nor a slow source can run it into its timeout, or hold up the topics' readers.
    """

    def __init__(self, options: KafkaSinkOptions, since: int, fence: Fence) -> None:
        topics = Topics(options)
        self._router = _Router(options, topics)
        self._commits = CommitTopic(topics, options.commit_topic)
        self._since = since
        self._fence = fence
        self._id = transactional_id(options, fence)
        self._sender = Sender(options.client, self._id)
        self._spool = Spool()

    def recover(self, recorded: Checkpoint) -> Checkpoint:
        # Kafka lets whoever asks last have the id. So an attempt that is known to be stale does not ask,
        # and one that turns stale while it asks goes no further.
        self._fence.confirm()
        self._sender.take_over()
        self._fence.confirm()
        found = self._commits.last(self._id, self._since)
        if found.sequence < recorded.sequence:
            raise JobError(
                f"it holds checkpoint {found.sequence} of this task, which has reached {recorded.sequence}",
                at=f"topic {self._commits.name}",
                fix="correct bootstrap.servers; if the topic has lost messages, start a new run",
            )
        return found

    def write(self, batch: Batch) -> None:
        for records in self._router.records(batch):
            self._spool.add(records)

    def commit(self, checkpoint: Checkpoint) -> None:
        sender = self._sender
        try:
            sender.begin()
            for records in self._spool.drain():
                sender.send(records)
            sender.flush()  # First, so that the commit topic, which all runs share, is held up only for a moment.
            sender.send(self._commits.records(self._id, checkpoint))
            sender.commit()
        except QanatError:
            sender.abandon()
            self._fence.confirm()  # Being shut out is no failure if this attempt has been replaced.
            raise

    def close(self) -> None:
        self._sender.close()
        self._spool.close()
