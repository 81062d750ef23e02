"""Brings the followed tables into line with the job's options and the server's catalog."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from typing import Any

from qanat.connectors.cdc import evolution
from qanat.connectors.cdc.log import Log, Point
from qanat.connectors.cdc.options import CaptureOptions
from qanat.connectors.cdc.selection import Selection, refuse
from qanat.connectors.cdc.tables import Tables
from qanat.connectors.options import asks_for
from qanat.data.table import TablePath
from qanat.model.errors import JobError

logger = logging.getLogger(__name__)

GRACE_SECONDS = 60


class Stocktaking:
    def __init__(self, options: CaptureOptions, log: Log[Any], selection: Selection, tables: Tables) -> None:
        self._options = options
        self._log = log
        self._selection = selection
        self._tables = tables
        self._refused: dict[TablePath, tuple[str, float]] = {}
        """Tables that have appeared and cannot be captured yet, with why and since when."""
        self.is_incomplete = False
        """Then it is worth taking stock again, whether or not the log shows a reason."""

    def at_start(self, requests: Sequence[str]) -> Point:
        """If every table gets a new snapshot, nothing of the log's past is needed: returns where to start instead."""
        live = {table_id: tracked.definition.table.path for table_id, tracked in self._tables.live().items()}
        removed = [path for path in live.values() if not self._selection.covers(path)]
        for path in removed:
            self._tables.retire(str(path), "the job no longer names it", is_asked=True)
        self._log.release(removed)

        kept = [path for path in live.values() if path not in removed]
        asked = [path for path in self._selection.paths() + kept if any(asks_for(each, str(path)) for each in requests)]
        named = [path for table_id, path in self._selection.named.items() if self._tables.get(table_id) is None]
        for path in named:
            self._selection.require(path)
        refuse(self._selection.faults_of(named))
        self._warn_of_other_keys(asked)
        is_whole = bool(asked) and set(kept) <= set(asked)
        if is_whole:
            refuse(self._log.server_faults())
            self._tables.start_over()
        point = self._take_up(list(dict.fromkeys(asked + self._missing())), asked, is_whole)
        return point if is_whole else None

    def look_for_tables(self) -> None:
        if self._log.shows_new_tables:
            self._log.pin()  # The log may tell of a table before the catalog does, and will not tell again.
        self._take_up(self._missing(), (), is_whole=False)

    def _missing(self) -> list[TablePath]:
        live = self._tables.live()
        return [path for path in self._selection.paths() if str(path) not in live]

    def _take_up(self, paths: Sequence[TablePath], asked: Sequence[TablePath], is_whole: bool) -> Point:
        for path in asked:  # Its past is given up now, even if it cannot be taken up yet.
            if (tracked := self._tables.get(str(path))) and not tracked.is_retired and not self._is_fit(path):
                self._tables.retire(str(path), "it cannot be captured now", is_asked=True)
        fit = [path for path in paths if self._is_fit(path)]
        self.is_incomplete = bool(self._refused)
        if not (fit or is_whole):
            return None
        self._log.retain(fit, may_start_afresh=is_whole)
        definitions = [self._selection.define(path) for path in fit]
        view, point = self._log.pin()
        for path, definition in zip(fit, definitions, strict=True):
            table_id, now = str(path), self._selection.define(path)
            if definition and now and now.columns == definition.columns:
                logger.info("table %s: taking its snapshot", table_id)
                earlier = self._tables.get(table_id)
                self._tables[table_id] = evolution.afresh(earlier, definition, view, path in asked)
            else:
                self.is_incomplete = True
                if table_id in self._tables.live():
                    self._tables.retire(table_id, "it is being altered", is_asked=True)
        return point

    def _is_fit(self, path: TablePath) -> bool:
        """A table that has just been created may get its grants and settings next, so that is no reason to fail yet."""
        told, since = self._refused.pop(path, (None, time.monotonic()))
        try:
            if self._selection.define(path) is None:
                return False
            refuse(fault for fault in self._selection.faults_of([path]) if fault.is_fatal or told is None)
        except JobError as error:
            if self._tables.get(str(path)) and time.monotonic() - since >= GRACE_SECONDS:
                raise  # Its target is falling behind, and the lag does not show that.
            self._refused[path] = str(error), since
            if str(error) != told:
                logger.warning("%s is not captured until this is mended: %s", path, error)
            return False
        return True

    def _warn_of_other_keys(self, asked: Sequence[TablePath]) -> None:
        for table_id, tracked in self._tables.live().items():
            chosen, definition = self._options.config_of(table_id).primary_keys, tracked.definition
            is_same = [name.lower() for name in chosen] == [
                name.lower() for name in definition.names_of(definition.key)
            ]
            if chosen and not is_same and definition.table.path not in asked:
                logger.warning(
                    "table %s keeps its key: other primaryKeys need --snapshot, and a target with them", table_id
                )
