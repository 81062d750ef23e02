"""The Jdbc source, reading from its cursors."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from qanat.connectors.contract import Fence, Pace
from qanat.connectors.incremental import Increment, IncrementalSource, Reception
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.discovery import column_named, required_column
from qanat.connectors.jdbc.endpoint import naming
from qanat.connectors.jdbc.incremental import fingerprints
from qanat.connectors.jdbc.incremental.deciding import Course, Reach, course_of
from qanat.connectors.jdbc.incremental.options import LookBack
from qanat.connectors.jdbc.incremental.scale import Scale
from qanat.connectors.jdbc.incremental.window import Window, Windows
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.source import JdbcSource, Piece
from qanat.connectors.jdbc.splitting import SPLIT_BYTES
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.model.cursors import Cursor
from qanat.model.errors import JobError, concerning
from qanat.model.json import Json
from qanat.model.suggestions import suggest

log = logging.getLogger(__name__)

_EVERY_ROW = "1 = 1"
"""With no condition at all, a user's query would run as it is given, with all its columns."""


class IncrementalJdbcSource(JdbcSource, IncrementalSource):
    def describe(self, fence: Fence | None = None) -> Sequence[Table]:
        tables = super().describe(fence)
        wanted = self.options.cursor_column
        if wanted and tables and not self.failed.errors and not any(column_named(table, wanted) for table in tables):
            fix = suggest(wanted, list(dict.fromkeys(name for table in tables for name in table.names)))
            raise JobError(f"no table has the cursor column {wanted!r}", fix=fix)
        return tables

    def vet(self, session: Session, table: Table) -> None:
        if scale := self._scale(session, table):
            scale.require_usable()

    def divide_increment(
        self,
        tables: Sequence[Table],
        saved: Mapping[str, Cursor],
        receptions: Mapping[str, Reception],
        pace: Pace,
        fence: Fence,
    ) -> Increment:
        pieces: list[Piece] = []
        courses: dict[str, Course] = {}
        after: dict[str, Cursor] = {}
        with self.borrow(fence) as session:
            catalog = self.dialect.catalog(session)
            for number, table in enumerate(tables):
                if (reception := receptions.get(table.id)) and table.id not in self.failed:
                    with self.failed.guarding(table.id), naming(table.id):
                        course, cursor, own = self._plan(catalog, number, table, saved.get(table.id), reception, pace)
                        courses[table.id], after[table.id] = course, cursor
                        pieces += own
        return Increment(
            self.shares_of(tables, pieces, pace),
            {table: course.before for table, course in courses.items()},
            after,
            repeated=[table for table, course in courses.items() if course.repeats],
            mirrored=list(courses) if self.options.mirrors_deletes else (),
        )

    def unread(self, tables: Sequence[Table], work: Json, after: Json) -> Mapping[str, Sequence[Json]]:
        splits = defaultdict(list)
        for number, *split in work["splits"][after or 0 :]:
            splits[tables[number].id].append(split)
        return splits

    def present_rows(self, tables: Sequence[Table], fence: Fence) -> Iterator[Batch]:
        with self.borrow(fence) as session:
            for table in tables:
                with concerning(table.id), naming(table.id):
                    yield from self.read(session, table, self.query_of(table), [_EVERY_ROW])

    def read(self, session: Session, table: Table, query: str | None, split: Json) -> Iterator[Batch]:
        batches = super().read(session, table, query, split)
        return fingerprints.only(batches, split[1], fingerprints.unpacked(split[2])) if split[1:] else batches

    def _plan(
        self, catalog: Catalog[Any], number: int, table: Table, saved: Cursor | None, reception: Reception, pace: Pace
    ) -> tuple[Course, Cursor, list[Piece]]:
        scale, mirrors_deletes = self._scale(catalog.session, table), self.options.mirrors_deletes
        course = course_of(scale.column.name if scale else None, table.names, saved, reception, mirrors_deletes)
        if course.warning:
            log.warning("table %s: %s", table.id, course.warning)
        if mirrors_deletes and not reception.absorbs_repeats:
            scale = None
        window = self._window(catalog.session, table, scale, course, reception) if scale else Window(Reach(), [None])
        owed = course.before.owed if course.start else ()
        pieces = [Piece(number, split, None, SPLIT_BYTES) for split in (*owed, *window.edge)]
        for condition in window.bulk:
            pieces += self.pieces_of(catalog, number, table, pace, condition)
        state = replace(window.reach, places=reception.places, written=reception.written).to_json()
        return course, Cursor(scale.column.name if scale else None, window.reach.top, state), pieces

    def _window(self, session: Session, table: Table, scale: Scale, course: Course, reception: Reception) -> Window:
        written = next(
            (each.look_back for each in (self.entries[table.id], self.options) if each.look_back is not None), None
        )
        windows = Windows(scale, table, None if written is None else LookBack.of(written), session.clock_zone())
        if course.start and course.start.floor:
            log.info("table %s: reading from %s = %s", table.id, scale.column.name, course.start.floor)
        if reception.absorbs_repeats:
            return windows.for_upserts(course.start)
        return windows.for_appends(course.start, Reach(**(course.before.earlier_state or {})))

    def _scale(self, session: Session, table: Table) -> Scale | None:
        entry, shared = self.entries[table.id], self.options.cursor_column
        if entry is not self.options and entry.cursor_column and not self.options.is_pattern(entry):
            required_column(table, entry.cursor_column, "incremental.column")
        if not (column := column_named(table, entry.cursor_column or shared or "")):
            return None
        source = self.source_sql(session, table, self.query_of(table))
        return Scale(self.dialect, self.address.product, session, table, source, column)
