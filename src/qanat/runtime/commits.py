"""The commit order, on which exactly-once rests. It stands here and nowhere else.

1. Flush the sinks that can only flush, and stage the files of those that stage.
2. Commit the rows and the checkpoint, with the staging receipts, together in the transactional sink.
3. Record the checkpoint in the store.
4. Publish what the receipts list, and record that this is done.
5. Acknowledge the checkpoint to the source.

A crash before 2 rolls that sink back. After 2 its copy of the checkpoint is ahead of the store's, and wins.
Flushing comes first, so no sink is ever behind the checkpoint that a task resumes from. Publishing comes
last and may be repeated, so every attempt starts by publishing what its checkpoint lists.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TypeAlias, TypeVar

from qanat.connectors.contract import FlushingWriter, Reader, StagedWriter, TransactionalWriter, Writer
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.data.table_changes import TableChange
from qanat.model.json import Json
from qanat.model.progress import Checkpoint, Count, add_counts
from qanat.plan.model import Plugin
from qanat.plan.prepared import Prepared
from qanat.runtime.channel import CheckpointBegan, SaveCheckpoint
from qanat.runtime.context import AttemptContext

WriterT = TypeVar("WriterT", bound=Writer)
Tables: TypeAlias = Mapping[str, Sequence[Table]]
"""By plugin id."""


class Targets:
    """All the sinks that one task writes to."""

    def __init__(self, context: AttemptContext, prepared: Prepared, source: Plugin) -> None:
        self._context = context
        self._prepared = prepared
        self._source = source
        self._sinks = context.pipeline.sinks_of(source)
        self._writers: dict[str, Writer] = {}
        self._closers = ExitStack()
        self.checkpoint = context.assignment.checkpoint
        self.counts: dict[str, dict[str, Count]] = {}
        """The checkpoint's, and what has been written since."""

    def open(self, tables: Tables) -> None:
        """In place of any open writers, which have nothing uncommitted."""
        self.close()
        context = self._context
        for plugin in self._sinks:
            sink, state = context.connectors.sinks[plugin.id], self._prepared.sinks[plugin.id].state
            fence = self._closers.enter_context(context.using(plugin))
            with context.calling(plugin, "connecting"):
                self._writers[plugin.id] = sink.open(tables[plugin.id], state, fence)
            self._closers.callback(self._writers[plugin.id].close)
        self.checkpoint = self._recover()
        self.counts = {plugin: dict(tables) for plugin, tables in self.checkpoint.counts.items()}

    def close(self) -> None:
        """Never commits: whatever followed the last checkpoint is rolled back."""
        self._closers.close()

    def alter(self, changes: Mapping[str, Sequence[TableChange]], tables: Tables) -> None:
        """Right after a checkpoint, and before another. A crash between the two repeats it."""
        self.close()
        context = self._context
        for plugin in self._sinks:
            sink, state = context.connectors.sinks[plugin.id], self._prepared.sinks[plugin.id].state
            for change in changes[plugin.id]:
                with context.calling(plugin, f"altering {change.table.id}"), context.using(plugin) as fence:
                    sink.alter(change, tables[plugin.id], state, fence)
        self.open(tables)

    @property
    def rows_at_once(self) -> int | None:
        return min(filter(None, (writer.rows_at_once for writer in self._writers.values())), default=None)

    @property
    def has_staged_sink(self) -> bool:
        return bool(self._of_kind(StagedWriter))  # type: ignore[type-abstract]

    @property
    def commits_only_at_the_end(self) -> bool:
        return any(writer.commits_only_at_the_end for writer in self._writers.values())

    def count_read(self, batch: Batch) -> None:
        self._count(self._source, batch)

    def write(self, sink: Plugin, batch: Batch) -> None:
        with self._context.calling(sink, "writing"):
            self._writers[sink.id].write(batch)
        self._count(sink, batch)

    def commit(self, position: Json, reader: Reader) -> None:
        context, sequence = self._context, self.checkpoint.sequence + 1
        context.link.tell(CheckpointBegan())
        receipts = {}
        for sink in self._sinks:
            match self._writers[sink.id]:
                case FlushingWriter() as flushing:
                    with context.calling(sink, "flushing"):
                        flushing.flush()
                case StagedWriter() as staged:
                    context.is_settled = False
                    with context.calling(sink, "staging its files"):
                        receipts[sink.id] = staged.stage(sequence)
        checkpoint = Checkpoint(sequence, position, add_counts([self.counts]), receipts)
        context.is_settled = False
        for sink, writer in self._of_kind(TransactionalWriter):  # type: ignore[type-abstract]
            with context.calling(sink, "committing"):
                writer.commit(checkpoint)
        context.link.ask(SaveCheckpoint(checkpoint))
        self.checkpoint = self._publish(checkpoint)
        context.is_settled = True
        with context.calling(self._source, "acknowledging a checkpoint"):
            reader.acknowledge(position)

    def _recover(self) -> Checkpoint:
        checkpoint = recorded = self.checkpoint
        for sink, writer in self._of_kind(TransactionalWriter):  # type: ignore[type-abstract]
            with self._context.calling(sink, "reading its checkpoint"):
                checkpoint = writer.recover(recorded)
        if checkpoint.sequence == recorded.sequence:
            checkpoint = recorded  # Only the store's copy knows what has been published.
        else:
            self._context.link.ask(SaveCheckpoint(checkpoint))
        checkpoint = self._publish(checkpoint)
        self._context.is_settled = True
        return checkpoint

    def _publish(self, checkpoint: Checkpoint) -> Checkpoint:
        staged = self._of_kind(StagedWriter)  # type: ignore[type-abstract]
        receipts = {}
        for sink, writer in staged:
            with self._context.calling(sink, "publishing its files"):
                receipts[sink.id] = writer.publish(checkpoint.receipts.get(sink.id))
        published = replace(checkpoint, receipts=receipts)
        # Readers may take published files away, and then nothing else would tell them from lost ones.
        if checkpoint.sequence and published != checkpoint:
            self._context.link.ask(SaveCheckpoint(published))
        for sink, writer in staged:
            with self._context.calling(sink, "deleting staged files"):
                writer.sweep()
        return published

    def _of_kind(self, kind: type[WriterT]) -> list[tuple[Plugin, WriterT]]:
        return [(sink, writer) for sink in self._sinks if isinstance(writer := self._writers[sink.id], kind)]

    def _count(self, plugin: Plugin, batch: Batch) -> None:
        tables = self.counts.setdefault(plugin.id, {})
        tables[batch.table.id] = tables.get(batch.table.id, Count()) + Count(len(batch), batch.nbytes)


@contextmanager
def open_targets(context: AttemptContext, prepared: Prepared, source: Plugin, tables: Tables) -> Iterator[Targets]:
    with closing(Targets(context, prepared, source)) as targets:
        targets.open(tables)
        yield targets
