"""The snapshots that a log's reader takes itself: of added tables, of left-over splits, and refreshes."""

from __future__ import annotations

import logging
import time
from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.evolution import restarted
from qanat.connectors.cdc.log import Log, Point, View
from qanat.connectors.cdc.options import CaptureOptions
from qanat.connectors.cdc.position import Copy, Tracked, Want
from qanat.connectors.cdc.snapshot import Changed, Snapshots, is_exact
from qanat.connectors.cdc.tables import Tables
from qanat.connectors.contract import Pace
from qanat.connectors.jdbc.endpoint import naming
from qanat.connectors.save_modes import SchemaPolicy
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5
_PATIENCE_SECONDS = 15
"""For a change that the catalog shows to appear in a log that has been read to its end."""


@dataclass(frozen=True)
class _Blocked:
    """The table has changed, and the log has not come to that yet."""

    definition: Definition
    view: View
    gives_up_at: float
    retry_at: float


class Copying:
    def __init__(
        self, options: CaptureOptions, log: Log[Any], snapshots: Snapshots, tables: Tables, pace: Pace
    ) -> None:
        self._options = options
        self._log = log
        self._snapshots = snapshots
        self._tables = tables
        self._pace = pace
        self._blocked: dict[str, _Blocked] = {}
        self._view: View = None

    def _has_work(self, tracked: Tracked) -> bool:
        if tracked.copy:
            return bool(tracked.copy.unread)
        return tracked.want is not None and not (
            tracked.want is Want.MENDING and self._options.policy is SchemaPolicy.IGNORE
        )

    @property
    def is_done(self) -> bool:
        return not any(tracked.copy or self._has_work(tracked) for _, tracked in self._tables.unsettled())

    def due(self) -> str | None:
        """A table that can be worked on now."""
        now = time.monotonic()
        for table_id, tracked in self._tables.unsettled():
            if self._has_work(tracked) and not ((blocked := self._blocked.get(table_id)) and now < blocked.retry_at):
                return table_id
        return None

    def log_has_moved(self) -> None:
        self._view = None

    def step(self, table_id: str, point: Point) -> Generator[Batch, None, None]:
        """Cuts the table, or reads one split."""
        # Rows must not be older than the changes that have been given, or they would undo them.
        self._view = self._view or self._log.pin()[0]
        tracked = self._tables[table_id]
        try:
            with naming(table_id):
                if tracked.copy:
                    yield from self._read(table_id, tracked.copy)
                else:
                    self._tables[table_id] = self._cut(tracked)
            self._blocked.pop(table_id, None)
        except Changed:
            self._wait_for_the_log(table_id, point)

    def _cut(self, tracked: Tracked) -> Tracked:
        definition, is_refresh = tracked.definition, tracked.want is not Want.SNAPSHOT
        if is_refresh and not definition.key:  # Nothing could be updated.
            return restarted(tracked)
        cut, splits = self._snapshots.cut(definition, self._pace)
        if is_refresh:
            logger.warning(
                "table %s: its rows are read again, since the log lacks their new values", definition.table.id
            )
        exactly = not is_refresh and is_exact(self._options, definition)
        return replace(tracked, want=None, copy=Copy(cut, tuple(range(len(splits))), {}, exactly, is_refresh))

    def _read(self, table_id: str, copy: Copy) -> Generator[Batch, None, None]:
        number, *rest = copy.unread
        batches = self._snapshots.read(self._tables.showing(table_id), copy.cut, number, exactly=copy.is_exact)
        if copy.is_refresh:
            for batch in batches:
                yield Batch(batch.table, batch.rows, pa.repeat(pa.scalar(RowKind.UPDATE_AFTER, pa.int8()), len(batch)))
        elif view := (yield from batches):
            copy = replace(copy, views=copy.views | {number: view})
        self._tables[table_id] = replace(self._tables[table_id], copy=replace(copy, unread=tuple(rest)))

    def _wait_for_the_log(self, table_id: str, point: Point) -> None:
        now, definition, blocked = time.monotonic(), self._tables[table_id].definition, self._blocked.get(table_id)
        if blocked is None or blocked.definition is not definition:
            blocked = _Blocked(definition, self._log.pin()[0], now + _PATIENCE_SECONDS, now)
        elif not self._log.has_reached(point, blocked.view):
            blocked = replace(blocked, gives_up_at=now + _PATIENCE_SECONDS)
        elif now >= blocked.gives_up_at:
            self._tables.retire(table_id, "it has changed in a way that the log does not show")
        self._blocked[table_id] = replace(blocked, retry_at=now + _RETRY_SECONDS)
