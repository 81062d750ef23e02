"""The part of prepare that brings a pipeline's incremental sources, their cursors and their targets together."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

from qanat.connectors.contract import Share, Standing
from qanat.connectors.incremental import Increment, Reception
from qanat.data.table import Table
from qanat.model.cursors import Cursor, CursorSet
from qanat.model.errors import JobError, concerning
from qanat.plan.model import Plugin
from qanat.runtime import cursors
from qanat.runtime.context import AttemptContext
from qanat.runtime.deletes import Deletes
from qanat.runtime.flow import Origin
from qanat.runtime.lineup import Lineup

log = logging.getLogger(__name__)


def reception_of(standings: Sequence[Standing]) -> Reception:
    appending = [each for each in standings if not each.absorbs_repeats]
    return Reception(
        absorbs_repeats=not appending,
        starts_afresh=any(each.starts_afresh for each in standings),
        is_replaced=all(each.is_replaced for each in standings),
        is_empty=any(each.has_rows is False for each in standings),
        would_double=any(each.has_rows and not each.starts_afresh for each in appending),
        can_be_replaced=all(each.has_rows is not None for each in appending),
        places=tuple(sorted({each.place for each in standings if each.place})),
        written=tuple(sorted({name for each in standings for name in each.written})),
        gained=tuple(name for each in standings for name in each.gained),
    )


class Increments:
    def __init__(self, context: AttemptContext, lineup: Lineup) -> None:
        self._context = context
        self._lineup = lineup
        self._planned: dict[str, tuple[CursorSet, Increment]] = {}
        self._repeated: set[Origin] = set()
        self._mirrored: set[Origin] = set()

    def divide(self, source: Plugin) -> Sequence[Share]:
        context, held = self._context, cursors.take(self._context, source)
        receptions = {table: reception_of(its) for (owner, table), its in self._reached.items() if owner == source.id}
        tables, pace = self._lineup.described[source.id], self._lineup.pace_of(source)
        with context.calling(source, "finding its new rows"), context.using(source) as fence:
            increment = cursors.incremental(context, source).divide_increment(
                tables, held.tables, receptions, pace, fence
            )
        self._planned[source.id] = (held, increment)
        self._repeated |= {(source.id, table) for table in increment.repeated}
        self._mirrored |= {(source.id, table) for table in increment.mirrored}
        return increment.shares

    @property
    def cursors(self) -> dict[str, dict[str, Cursor]]:
        return {source: dict(increment.after) for source, (_, increment) in self._planned.items()}

    @property
    def replaced(self) -> dict[str, tuple[str, ...]]:
        def is_replaced(origin: Origin) -> bool:
            return any(
                each.is_replaced or (origin in self._repeated and _needs_replacing(each))
                for each in self._reached[origin]
            )

        return {
            source: tuple(table for table in tables if is_replaced((source, table)))
            for source, tables in self.cursors.items()
        }

    @property
    def has_way_to_clear(self) -> bool:
        return bool(self._mirrored or self._refreshing)

    def loses_rows(self, sink: Plugin, table: Table) -> bool:
        """Whether its target will lose the rows that this run does not give it."""
        standing = self._standings[sink.id].get(table.id, Standing())  # Looking at it may have given it up.
        origins = self._lineup.flow.feeding(sink.id, table.id)
        is_replaced = _needs_replacing(standing) and not origins.isdisjoint(self._repeated)
        return bool(standing.has_rows) and (
            standing.starts_afresh or is_replaced or not origins.isdisjoint(self._mirrored)
        )

    def tables_of(self, sink: Plugin) -> Sequence[Table]:
        tables = self._lineup.flow.tables[sink.id]
        if not self._repeated:
            return tables
        with self._context.calling(sink, "choosing what to replace"):
            return [
                replace(table, replaces_target=True)
                if _needs_replacing(self._standings[sink.id][table.id])
                and self._holds_only(sink, table, self._repeated)
                else table
                for table in tables
            ]

    def clear_the_way(self) -> None:
        """Deletes come before new rows, which may need a unique value that a deleted row has."""
        for held, increment in self._planned.values():
            if changed := {table: new for table, new in increment.before.items() if new != held.tables.get(table)}:
                cursors.save(self._context, held, changed)
        for source in self._refreshing:
            self._outdate_cursors(source)
        for sink in self._context.pipeline.sinks if self._mirrored else ():
            self._lineup.without_failures(partial(self._mirror_deletes, sink))

    @cached_property
    def _refreshing(self) -> list[Plugin]:
        return cursors.refreshing(self._context)

    def _outdate_cursors(self, source: Plugin) -> None:
        held = cursors.take(self._context, source)
        changed = {
            # A target that keeps other rows beside these is not the next run's to replace.
            table: Cursor(cursor.column) if reception_of(its).would_double else replace(cursor, is_outdated=True)
            for (owner, table), its in self._reached.items()
            if owner == source.id and (cursor := held.tables.get(table))
        }
        cursors.save(self._context, replace(held, is_held=False), changed)

    @cached_property
    def _standings(self) -> dict[str, Mapping[str, Standing]]:
        def of(sink: Plugin) -> Mapping[str, Standing]:
            with self._context.calling(sink, "looking at its tables"):
                return self._context.connectors.sinks[sink.id].standings(self._lineup.flow.tables[sink.id])

        return self._lineup.without_failures(lambda: {sink.id: of(sink) for sink in self._context.pipeline.sinks})

    @cached_property
    def _reached(self) -> dict[Origin, list[Standing]]:
        reached = defaultdict(list)
        for sink_id, standings in self._standings.items():
            for table_id, standing in standings.items():
                for origin in self._lineup.flow.feeding(sink_id, table_id):
                    reached[origin].append(standing)
        return reached

    def _holds_only(self, sink: Plugin, table: Table, chosen: set[Origin]) -> bool:
        """Whether its rows come from the chosen tables. If only some do, the rest would be lost."""
        origins = self._lineup.flow.feeding(sink.id, table.id)
        if (own := origins & chosen) and (others := origins - chosen):
            with concerning(table.id):
                raise JobError(
                    f"it must hold only the present rows of {min(own)[1]}, and also gets those of {min(others)[1]}",
                    at=f"table {table.id}",
                    fix="give each a target of its own, or give the target a key",
                )
        return bool(own)

    def _mirror_deletes(self, sink: Plugin) -> None:
        standings, lineup = self._standings[sink.id], self._lineup
        lineup.spare_shared_targets(self.loses_rows)
        with self._context.calling(sink, "deleting the rows that the source has lost"):
            tables = [
                table
                for table in lineup.flow.tables[sink.id]
                if standings[table.id].absorbs_repeats and not standings[table.id].starts_afresh
                if self._holds_only(sink, table, self._mirrored)
            ]
            Deletes(self._context, lineup, sink, standings).mirror(tables)


def _needs_replacing(standing: Standing) -> bool:
    return not (standing.absorbs_repeats or standing.starts_afresh) and standing.has_rows is not None
