"""Moves one share: the reader's events go through the transforms to the writers, with a checkpoint at marks."""

from __future__ import annotations

import logging
import math
import time
from contextlib import suppress
from dataclasses import replace

from qanat.connectors.contract import Event, Idle, Mark, Reader, Reject, SchemaChange, Share
from qanat.data.batch import Batch
from qanat.model.errors import JobError, QanatError
from qanat.model.json import Json
from qanat.model.progress import Checkpoint, Lag
from qanat.plan.model import Plugin
from qanat.plan.prepared import Prepared
from qanat.runtime import pacing
from qanat.runtime.commits import Targets, open_targets
from qanat.runtime.context import AttemptContext, doing_of
from qanat.runtime.link import Stopped
from qanat.runtime.read_ahead import ReadAhead
from qanat.runtime.routes import Routes, naming_the_change
from qanat.runtime.skipping import Skipping

log = logging.getLogger(__name__)

_STOP_PATIENCE_SECONDS = 1.0
"""Files are checkpointed seldom, so a stop reads on this long for a mark rather than roll minutes of work back."""


def move(context: AttemptContext, prepared: Prepared, plugin: Plugin, share: Share) -> Checkpoint:
    source, work = context.connectors.sources[plugin.id], _work_of(context, prepared, plugin, share)
    routes = Routes(context, prepared, plugin, work)
    with open_targets(context, prepared, plugin, routes.flow.tables) as targets, context.using(plugin) as fence:
        if targets.checkpoint.sequence:
            log.info("going on from checkpoint %d", targets.checkpoint.sequence)
        if routes.go_to(targets.checkpoint.position):  # The target's checkpoint was not the store's.
            targets.open(routes.flow.tables)
        skipping = Skipping(context, prepared, plugin, targets.checkpoint)
        with context.calling(plugin, "connecting"):
            reader = source.open(prepared.tables[plugin.id], work, targets.checkpoint.position, fence)
        events = ReadAhead(reader, plugin)
        context.doing = doing_of(plugin, "reading")
        try:
            _Pump(context, plugin, routes, targets, reader, skipping).run(events)
        except JobError as error:
            if not skipping.give_up(error, routes.flow, targets.checkpoint.position):
                raise
            # Other tables' rows since the checkpoint roll back with it, and the next attempt reads them again.
            routes.go_to(targets.checkpoint.position)
            targets.open(routes.flow.tables)
            targets.commit(targets.checkpoint.position, skipping.failures, None)
            raise Stopped from None
        finally:
            if not events.close():
                # The reader is blocked in its driver. Its query must not outlive the attempt.
                with suppress(QanatError):
                    source.end_connections(fence)
        return targets.checkpoint


def _work_of(context: AttemptContext, prepared: Prepared, plugin: Plugin, share: Share) -> Json:
    if not share.follows:
        return share.work
    before = (task for task, (owner, its) in enumerate(prepared.shares, 1) if owner == plugin.id and not its.follows)
    positions = [context.assignment.checkpoints[task].position for task in before]
    return context.connectors.sources[plugin.id].take_over(share.work, positions)


def _has_caught_up(event: Event | None) -> bool:
    return isinstance(event, Idle) and event.lag is not None and not event.lag.bytes


class _Pump:
    def __init__(
        self,
        context: AttemptContext,
        source: Plugin,
        routes: Routes,
        targets: Targets,
        reader: Reader,
        skipping: Skipping,
    ) -> None:
        self._context = context
        self._source = source
        self._routes = routes
        self._reader = reader
        self._skipping = skipping
        self._lag: Lag | None = None
        self._has_uncommitted_rows = False
        self._targets = targets
        settings = context.plan.settings
        self._sets_rows_aside = settings.rejects_place is not None
        self._throttle = pacing.Throttle(settings, time.monotonic())
        self._interval = pacing.checkpoint_interval(settings, targets.has_staged_sink)
        self._patience = _STOP_PATIENCE_SECONDS if targets.has_staged_sink else 0
        if targets.commits_only_at_the_end:
            self._interval, self._patience = math.inf, 0
        self._gives_up_at: float | None = None

    def run(self, events: ReadAhead) -> None:
        link, targets = self._context.link, self._targets
        due_at = time.monotonic() + self._interval
        mark: Mark | None = None  # Set while all that is written lies before an unsaved mark.
        is_past_mark = False

        for event in events:
            if (misfit := self._routes.misfit) and (isinstance(event, Batch | Reject) or _has_caught_up(event)):
                raise misfit
            if isinstance(event, Batch | Reject):
                if not is_past_mark and link.stop_asked.is_set():
                    break
                mark, is_past_mark = None, True
                self._pass_on(event)
            elif isinstance(event, Mark) and not misfit:
                mark, is_past_mark = event, False
            elif isinstance(event, SchemaChange):
                self._alter(event)
                mark = None
            elif isinstance(event, Idle) and not self._has_uncommitted_rows:
                self._lag = event.lag or self._lag
            if isinstance(event, Mark | Idle):
                link.progress(targets.counts, self._lag)
            if link.stop_asked.is_set() and (not is_past_mark or self._is_out_of_patience()):
                break
            if mark and (mark.is_urgent or time.monotonic() >= due_at or targets.wants_checkpoint()):
                self._commit(mark)
                mark, due_at = None, time.monotonic() + self._interval

        if mark and (events.is_exhausted or not targets.commits_only_at_the_end):
            self._commit(mark)
        if not events.is_exhausted:
            link.raise_if_stop_asked()
        if self._routes.misfit:
            raise self._routes.misfit
        if is_past_mark:
            cause = "the reader ended without a mark after its last rows"
            raise JobError(cause, at=self._source.label, fix="mend the connector")

    def _commit(self, mark: Mark) -> None:
        self._targets.commit(mark.position, self._skipping.failures, self._reader)
        self._lag, self._has_uncommitted_rows = mark.lag or self._lag, False

    def _alter(self, event: SchemaChange) -> None:
        log.info("table %s: %s", event.change.table.id, event.change)
        if (changes := self._routes.apply(event)) is None:
            return
        try:
            flow = self._routes.flow
            self._targets.alter(self._skipping.still_wanted(event.change, changes, flow), flow.tables)
        except JobError as error:
            raise naming_the_change(error, event.change) from None
        self._commit(Mark(event.position))

    def _pass_on(self, event: Batch | Reject) -> None:
        table_id = event.table_id if isinstance(event, Reject) else event.table.id
        if table_id in self._skipping or (isinstance(event, Batch) and not len(event)):
            return
        self._has_uncommitted_rows = True
        if isinstance(event, Reject):
            self._targets.set_aside(self._source, event)
            self._context.link.progress(self._targets.counts, self._lag)
            return
        try:
            self._write(event)
        except JobError as error:
            if error.table:  # Even if it has been merged with others by now.
                error.plugin, error.table = self._source.id, table_id
            raise

    def _write(self, batch: Batch) -> None:
        context, targets = self._context, self._targets

        def set_aside(transform: Plugin, reject: Reject) -> None:
            targets.set_aside(transform, replace(reject, origin=batch.origin))
            context.link.progress(targets.counts, self._lag)

        for piece in self._throttle.pieces(batch, targets.rows_at_once):
            self._wait(self._throttle.delay(piece, time.monotonic()))
            targets.count_read(piece)
            routed = self._routes.flow.route(
                self._source, piece, context.calling, set_aside if self._sets_rows_aside else None
            )
            for sink, rows in routed:
                targets.write(sink, rows.coming_from(batch.origin))
                context.link.progress(targets.counts, self._lag)
            context.link.progress(targets.counts, self._lag)

    def _wait(self, seconds: float) -> None:
        """Waiting for the user's own rate limit counts as progress."""
        link, until = self._context.link, time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0 and not link.stop_asked.wait(min(left, 0.2)):
            link.progress(self._targets.counts)
        if link.stop_asked.is_set() and self._is_out_of_patience():
            link.raise_if_stop_asked()

    def _is_out_of_patience(self) -> bool:
        if self._gives_up_at is None:
            self._gives_up_at = time.monotonic() + self._patience
        return time.monotonic() >= self._gives_up_at
