"""The commit order, on which exactly-once rests. It stands here and nowhere else.

1. Flush the sinks that can only flush, write the rejects, and stage the files of those that stage.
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
from functools import cached_property, partial
from typing import TypeAlias, TypeVar

from qanat.connectors.contract import FlushingWriter, Reader, Reject, StagedWriter, TransactionalWriter, Writer
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.data.table_changes import TableChange
from qanat.model.errors import concerning
from qanat.model.json import Json
from qanat.model.progress import REJECTS, Checkpoint, Count, Failure, add_counts, rejects_in
from qanat.plan.model import Plugin
from qanat.plan.plugins import sink_options
from qanat.plan.prepared import Prepared
from qanat.runtime.channel import CheckpointBegan
from qanat.runtime.connectors import rejects_folder
from qanat.runtime.context import AttemptContext
from qanat.runtime.rejects import Rejects, rejects_table

WriterT = TypeVar("WriterT", bound=Writer)
Tables: TypeAlias = Mapping[str, Sequence[Table]]
"""By plugin id."""


class Targets:
    """All the sinks that one task writes to."""

    def __init__(self, context: AttemptContext, prepared: Prepared, source: Plugin) -> None:
        self._context = context
        self._source = source
        self._own_sinks = context.pipeline.sinks_of(source)
        self._folder = rejects_folder(context.plan.settings)
        self._sinks = (*self._own_sinks, *filter(None, [self._folder]))
        self._states = {sink.id: prepared.sinks[sink.id].state for sink in self._own_sinks}
        self._rejects: Rejects | None = None
        self._rejects_table: Table | None = None
        self._writers: dict[str, Writer] = {}
        self._closers = ExitStack()
        self.checkpoint = context.assignment.checkpoint
        self.counts: dict[str, dict[str, Count]] = {}
        """The checkpoint's, and what has been written since."""

    def open(self, tables: Tables) -> None:
        """In place of any open writers, which have nothing uncommitted."""
        self.close()
        context = self._context
        if context.plan.settings.rejects_place:
            self._rejects_table = self._rejects_table or self._prepare_rejects(tables)
            tables = {**tables, REJECTS: [self._rejects_table]}
        for plugin in self._sinks:
            sink, fence = context.connectors.sinks[plugin.id], self._closers.enter_context(context.using(plugin))
            with context.calling(plugin, "connecting"):
                self._writers[plugin.id] = sink.open(tables[plugin.id], self._states[plugin.id], fence)
            self._closers.callback(self._writers[plugin.id].close)
        self.checkpoint = self._recover()
        self.counts = {plugin: dict(tables) for plugin, tables in self.checkpoint.counts.items()}
        if self._rejects_table:
            self._rejects = Rejects(context, self._rejects_table, rejects_in(self.counts))
            for plugin in self._own_sinks:
                self._writers[plugin.id].set_rows_aside(partial(self._take_back, plugin))

    def close(self) -> None:
        """Never commits: whatever followed the last checkpoint is rolled back."""
        self._closers.close()

    def alter(self, changes: Mapping[str, Sequence[TableChange]], tables: Tables) -> None:
        """Right after a checkpoint, and before another. A crash between the two repeats it."""
        self.close()
        context = self._context
        for plugin in self._own_sinks:
            sink, state = context.connectors.sinks[plugin.id], self._states[plugin.id]
            for change in changes[plugin.id]:
                with (
                    context.calling(plugin, f"altering {change.table.id}"),
                    context.using(plugin) as fence,
                    concerning(change.table.id),
                ):
                    sink.alter(change, tables[plugin.id], state, fence)
        self.open(tables)

    @property
    def rows_at_once(self) -> int | None:
        return min(filter(None, (writer.rows_at_once for writer in self._writers.values())), default=None)

    @property
    def has_staged_sink(self) -> bool:
        return any(isinstance(self._writers[sink.id], StagedWriter) for sink in self._own_sinks)

    @property
    def commits_only_at_the_end(self) -> bool:
        return any(writer.commits_only_at_the_end for writer in self._writers.values())

    def wants_checkpoint(self) -> bool:
        return any(writer.wants_checkpoint() for writer in self._writers.values()) and not self.commits_only_at_the_end

    def count_read(self, batch: Batch) -> None:
        self._count(self._source.id, batch.table.id, len(batch), batch.nbytes)

    def write(self, sink: Plugin, batch: Batch) -> None:
        self._count(sink.id, batch.table.id, len(batch), batch.nbytes)
        with self._context.calling(sink, "writing"), concerning(batch.table.id):
            self._writers[sink.id].write(batch)

    def set_aside(self, by: Plugin, reject: Reject) -> None:
        assert self._rejects
        self._rejects.add(by, reject)
        self._count(REJECTS, reject.table_id, 1, 0)
        if self._rejects.is_full:
            self._write_rejects()

    def commit(self, position: Json, failures: Mapping[str, Failure], reader: Reader | None) -> None:
        context, sequence = self._context, self.checkpoint.sequence + 1
        context.link.tell(CheckpointBegan())
        # Sinks may share SQLite's one lock, so those that flush are done before the transactional one takes it.
        for sink in self._own_sinks:
            self._flush(sink)
        for sink, writer in self._of_kind(TransactionalWriter):  # type: ignore[type-abstract]
            with context.calling(sink, "writing"):
                writer.send_held_rows()
        if self._rejects:
            self._write_rejects()
            self._flush(self._keeper)
        receipts = {}
        for sink, staged in self._of_kind(StagedWriter):  # type: ignore[type-abstract]
            context.is_settled = False
            with context.calling(sink, "staging its files"):
                receipts[sink.id] = staged.stage(sequence)
        checkpoint = Checkpoint(sequence, position, add_counts([self.counts]), receipts, dict(failures))
        context.is_settled = False
        for sink, writer in self._of_kind(TransactionalWriter):  # type: ignore[type-abstract]
            with context.calling(sink, "committing"):
                writer.commit(checkpoint)
        context.record(checkpoint)
        self.checkpoint = self._publish(checkpoint)
        context.is_settled = True
        if reader:
            with context.calling(self._source, "acknowledging a checkpoint"):
                reader.acknowledge(position)

    @cached_property
    def _keeper(self) -> Plugin:
        """Of the rejects. In the sink that holds the checkpoint, they commit with it."""
        able = (sink for sink in self._own_sinks if sink_options(sink).keeps_rejects())
        return self._folder or max(able, key=lambda sink: sink.may_hold_checkpoint)

    def _prepare_rejects(self, tables: Tables) -> Table:
        """Here and not in prepare, since a job that has failed at a bad row may be resumed with a place for them."""
        context, keeper = self._context, self._keeper
        sink, table = context.connectors.sinks[keeper.id], rejects_table(context.plan.settings)
        with context.calling(keeper, "making a place for bad rows"), context.using(keeper) as fence:
            if not self._folder:
                return sink.prepare_rejects(table, tables[keeper.id], fence)
            self._states[keeper.id] = sink.prepare([table], False, fence).state
        return table

    def _flush(self, sink: Plugin) -> None:
        if isinstance(writer := self._writers[sink.id], FlushingWriter):
            with self._context.calling(sink, "flushing"):
                writer.flush()

    def _take_back(self, sink: Plugin, reject: Reject) -> None:
        assert isinstance(reject.content, Batch)
        self._count(sink.id, reject.table_id, -len(reject.content), 0)
        self.set_aside(sink, reject)

    def _write_rejects(self) -> None:
        if self._rejects and (records := self._rejects.drain()):
            writer = self._writers[self._keeper.id]
            with self._context.calling(self._keeper, "writing bad rows"):
                (writer.write if self._folder else writer.write_rejects)(records)

    def _recover(self) -> Checkpoint:
        checkpoint = recorded = self.checkpoint
        for sink, writer in self._of_kind(TransactionalWriter):  # type: ignore[type-abstract]
            with self._context.calling(sink, "reading its checkpoint"):
                checkpoint = writer.recover(recorded)
        if checkpoint.sequence == recorded.sequence:
            checkpoint = recorded  # Only the store's copy knows what has been published.
        else:
            self._context.record(checkpoint)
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
            self._context.record(published)
        for sink, writer in staged:
            with self._context.calling(sink, "deleting staged files"):
                writer.sweep()
        return published

    def _of_kind(self, kind: type[WriterT]) -> list[tuple[Plugin, WriterT]]:
        return [(sink, writer) for sink in self._sinks if isinstance(writer := self._writers[sink.id], kind)]

    def _count(self, plugin_id: str, table_id: str, rows: int, size: int) -> None:
        tables = self.counts.setdefault(plugin_id, {})
        tables[table_id] = tables.get(table_id, Count()) + Count(rows, size)


@contextmanager
def open_targets(context: AttemptContext, prepared: Prepared, source: Plugin, tables: Tables) -> Iterator[Targets]:
    with closing(Targets(context, prepared, source)) as targets:
        targets.open(tables)
        yield targets
