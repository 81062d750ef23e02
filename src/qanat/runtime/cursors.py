"""An incremental source's cursors: taken in prepare, and moved in finish or by the run that follows a failed one."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import cast

from qanat.connectors.incremental import IncrementalSource
from qanat.model.cursors import Cursor, CursorSet, Holder, moved_by, with_moved
from qanat.model.errors import JobError, TransientError
from qanat.model.json import Json
from qanat.model.progress import Checkpoint
from qanat.plan.model import Plugin
from qanat.plan.plugins import source_options
from qanat.plan.prepared import Prepared
from qanat.runtime.channel import ReadCursors, SaveCursors
from qanat.runtime.context import AttemptContext
from qanat.runtime.settling import settle

log = logging.getLogger(__name__)


def incremental(context: AttemptContext, source: Plugin) -> IncrementalSource:
    return cast(IncrementalSource, context.connectors.sources[source.id])


def refreshing(context: AttemptContext) -> list[Plugin]:
    """The sources that copy whole what other runs copy by cursors, each under the name of those."""
    whole = (source for source in context.pipeline.sources if not source.cursor_name)
    named = (replace(source, cursor_name=source_options(source).chosen_cursor_name()) for source in whole)
    return [source for source in named if source.cursor_name and _read(context, source)[0].tables]


def take(context: AttemptContext, source: Plugin) -> CursorSet:
    """From here on, no other run can move them or be resumed on them."""
    stored, holder = _read(context, source)
    tables, former = stored.tables, None
    if holder and holder.is_live:
        raise JobError(
            f"job {holder.job_id} is using the cursors {stored.name!r}",
            at=f"{source.at}: {source.label}",
            fix="let it end first, which job.overlap = wait does by itself",
        )
    if holder:
        tables, former = with_moved(tables, _left_by(context, stored, holder)), (stored.run_id or "", holder.version)
    attempt = context.assignment.attempt
    taken = replace(stored, run_id=attempt.run_id, pipeline=attempt.pipeline, is_held=True)
    return save(context, taken, {table: replace(each, is_edited=False) for table, each in tables.items()}, former)


def save(
    context: AttemptContext, held: CursorSet, tables: Mapping[str, Cursor], former: tuple[str, int] | None = None
) -> CursorSet:
    changed = replace(held, tables={**held.tables, **tables})
    if not context.link.ask(SaveCursors(changed, former)):
        raise TransientError(f"the cursors {held.name!r} were changed meanwhile", fix="start the job again")
    return replace(changed, version=held.version + 1)


def require_own(context: AttemptContext, source: Plugin) -> CursorSet:
    stored, _ = _read(context, source)
    if stored.run_id != context.assignment.attempt.run_id:
        raise JobError(
            f"the cursors {stored.name!r} have been reset, or a later job has taken over what this one left",
            at=f"{source.at}: {source.label}",
            fix="start a new job instead of resuming this one",
        )
    return stored


def release(
    context: AttemptContext,
    prepared: Prepared,
    source: Plugin,
    checkpoints: Mapping[int, Checkpoint],
    unfinished: Collection[str],
) -> None:
    """The sinks have finished the targets of all the other tables."""
    if (stored := require_own(context, source)).is_held:
        moved = _moved(context, prepared, source, stored, checkpoints, unfinished)
        save(context, replace(stored, is_held=False), with_moved(stored.tables, moved))


def _read(context: AttemptContext, source: Plugin) -> tuple[CursorSet, Holder | None]:
    assert source.cursor_name
    found: tuple[CursorSet, Holder | None] = context.link.ask(ReadCursors(source.cursor_name))
    return found


class _Inherited(AttemptContext):
    """A task of an ended run, settled by the run that takes its cursors."""

    def record(self, checkpoint: Checkpoint) -> None:
        """Only a live attempt can."""


def _left_by(context: AttemptContext, stored: CursorSet, holder: Holder) -> Mapping[str, Cursor]:
    if not holder.tasks[0].prepared:
        return {}
    log.info("taking over what job %d left unread", holder.job_id)
    prepared, checkpoints = Prepared.from_json(holder.tasks[0].prepared), {}
    for task in holder.tasks:
        inherited = _Inherited(task, context.link)
        try:
            checkpoints[task.attempt.task] = settle(inherited, prepared) if task.is_settling else task.checkpoint
        except JobError as error:
            raise JobError(
                f"job {holder.job_id} ended without a last look at its targets, and that fails now: {error.cause}",
                at=error.at,
                fix=f"go on with that job, by --resume {holder.job_id}; or copy anew, after: qanat cursor reset",
            ) from None
    source = next(each for each in inherited.pipeline.sources if each.cursor_name == stored.name)
    return _moved(inherited, prepared, source, stored, checkpoints, prepared.cursors[source.id])


def _moved(
    context: AttemptContext,
    prepared: Prepared,
    source: Plugin,
    stored: CursorSet,
    checkpoints: Mapping[int, Checkpoint],
    unfinished: Collection[str],
) -> dict[str, Cursor]:
    """As far as these tasks' checkpoints have come."""
    reader, tables = incremental(context, source), prepared.tables[source.id]
    planned: dict[str, list[Json]] = defaultdict(list)
    unread: dict[str, list[Json]] = defaultdict(list)
    for task in range(len(prepared.shares) + 1):
        if not (share := prepared.share_of(task)) or share[0] != source.id:
            continue
        work, checkpoint = share[1].work, checkpoints.get(task, Checkpoint())
        left = dict(reader.unread(tables, work, checkpoint.position))
        left |= {
            table: reader.unread(tables, work, at.position).get(table, ()) for table, at in checkpoint.failures.items()
        }
        for table, splits in reader.unread(tables, work, None).items():
            planned[table] += splits
            unread[table] += left.get(table, ())
    unshown = {table for table in prepared.replaced[source.id] if table in unfinished}
    return {
        table: moved_by(stored.tables[table], cursor, unread[table], len(planned[table]))
        for table, cursor in prepared.cursors[source.id].items()
        if table not in unshown and table not in prepared.failed.get(source.id, ())
    }
