"""Which rows of one table a run reads, and where its cursor then stands.

A target that upserts simply gets the rows from the cursor's floor upwards again. For any other, the rows at the
*edge* (within the look-back of the old or the new top, or with no value) are told apart by their fingerprints.
"""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo

from qanat.connectors.jdbc.incremental import fingerprints, values
from qanat.connectors.jdbc.incremental.deciding import Reach
from qanat.connectors.jdbc.incremental.options import LookBack
from qanat.connectors.jdbc.incremental.scale import Scale, any_of
from qanat.connectors.jdbc.splitting import all_of
from qanat.data.table import Table
from qanat.model.errors import JobError
from qanat.model.json import Json

log = logging.getLogger(__name__)

MAX_LOOKED_BACK_ROWS = 100_000
MAX_EDGE_ROWS = 1_000_000


@dataclass(frozen=True)
class Window:
    reach: Reach
    """Afterwards."""
    bulk: Sequence[str | None]
    """At most one condition, for rows that are all read. None is the whole table."""
    edge: Sequence[Json] = ()
    """At most one split: a condition, the columns of the fingerprints, and those of the rows to read."""


class Windows:
    def __init__(self, scale: Scale, table: Table, look_back: LookBack | None, clocks: tzinfo | None) -> None:
        self._scale = scale
        self._table = table
        self._look_back = look_back
        self._clocks = clocks
        self._types = tuple(str(column.type) for column in table.columns)

    def for_upserts(self, start: Reach | None) -> Window:
        old = start or Reach()
        reach, newer = self._reach_after(old, upserts=True), self._scale.compare(">=", old.floor)
        return Window(reach, [newer and any_of(newer, self._scale.blank)])

    def for_appends(self, start: Reach | None, before_it_was_set: Reach) -> Window:
        scale, old = self._scale, start or Reach()
        new = self._within_limits(old, self._reach_after(old, upserts=False))
        unread = scale.compare(">=", old.floor)
        read_before = all_of(unread, scale.compare("<=", old.top)) if old.seen is not None and old.top else None
        leaving = read_before and all_of(read_before, scale.compare("<", new.floor))
        staying = self._edge(old, new)
        if read_before:
            unread = scale.compare(">", old.top)
        is_any_between = new.floor is not None and (new.top != old.top or not read_before)
        bulk = [all_of(unread, scale.compare("<", new.floor))] if is_any_between else []

        names, seen = self._compared_columns(old), fingerprints.unpacked(old.seen or "")
        parts = [(leaving, seen), (staying, seen)]
        if start and start.seen is None:
            parts = [(self._near_top(old, new), Counter()), (scale.blank, self._blanks_seen(before_it_was_set))]
        wanted: fingerprints.Prints = Counter()
        kept: fingerprints.Prints = Counter()
        for condition, known in parts:
            for batch in scale.rows(condition):
                prints = fingerprints.prints_of(batch, names)
                wanted.update(each for each in prints if not fingerprints.take(known, each))
                if condition is not leaving:
                    kept.update(prints if names == new.columns else fingerprints.prints_of(batch, new.columns))
        if seen.total() and wanted and (retyped := self._retyped(old)):
            raise _indistinct(f"its column {retyped[0]} has another type")
        edge = [[any_of(leaving, staying), list(names), fingerprints.packed(wanted)]] if wanted else []
        return Window(replace(new, seen=fingerprints.packed(kept)), bulk, edge)

    def _reach_after(self, old: Reach, *, upserts: bool) -> Reach:
        scale = self._scale
        if old.top is not None:
            scale.require_like(old.top)
        top, future = scale.greatest(old.top)
        if future:
            cause = f"{scale.column.name} goes up to {future}, and rows that are over a day ahead"
            log.warning("table %s: %s %s", self._table.id, cause, "come in every run" if upserts else "are held back")
        if (top := top or old.top) is None:
            return Reach(columns=self._table.names, types=self._types)
        is_keyed = upserts or self._table.unique_keys
        look_back = self._look_back or (values.usual_look_back(top) if is_keyed else LookBack.of(0))
        floor = values.later_of(old.floor, values.stepped_back(top, look_back, self._clocks))
        return Reach(top, floor, columns=self._table.names, types=self._types)

    def _edge(self, old: Reach, new: Reach) -> str | None:
        return any_of(self._near_top(old, new), self._scale.blank)

    def _near_top(self, old: Reach, new: Reach) -> str | None:
        compare = self._scale.compare
        return new.top and all_of(compare(">=", old.floor), compare(">=", new.floor), compare("<=", new.top))

    def _within_limits(self, old: Reach, new: Reach) -> Reach:
        if self._scale.count(self._edge(old, new), MAX_LOOKED_BACK_ROWS + 1) <= MAX_LOOKED_BACK_ROWS:
            return new
        if new.floor != new.top:
            cause = f"over {MAX_LOOKED_BACK_ROWS:,} rows lie within the look-back, and its target cannot upsert"
            log.warning("table %s: %s, so the next run will not look back", self._table.id, cause)
        new = replace(new, floor=new.top)
        if self._scale.count(self._edge(old, new), MAX_EDGE_ROWS + 1) > MAX_EDGE_ROWS:
            raise JobError(
                f"it cannot be a cursor: over {MAX_EDGE_ROWS:,} rows have its greatest value or none, "
                "and the target has no key to tell them apart by",
                at=f"column {self._scale.column.name}",
                fix="choose a finer column, or give the target a key",
            )
        return new

    def _compared_columns(self, old: Reach) -> tuple[str, ...]:
        if not old.seen:
            return self._table.names
        if lost := [name for name in old.columns if name not in self._table.names]:
            raise _indistinct(f"it has lost the column {lost[0]}")
        return tuple(old.columns)

    def _retyped(self, old: Reach) -> list[str]:
        now = dict(zip(self._table.names, self._types, strict=True))
        return [name for name, type_ in zip(old.columns, old.types, strict=True) if now.get(name) != type_]

    def _blanks_seen(self, earlier: Reach) -> fingerprints.Prints:
        if earlier.seen is not None and tuple(earlier.columns) == self._table.names and not self._retyped(earlier):
            return fingerprints.unpacked(earlier.seen)
        if self._scale.count(self._scale.blank, 1):
            cause = f"nothing says which of its rows with no {self._scale.column.name} the target has"
            log.warning("table %s: %s, so they all come now", self._table.id, cause)
        return Counter()


def _indistinct(why: str) -> JobError:
    return JobError(
        f"{why}, so its newest rows cannot be told from those that were copied",
        fix="replace the target's rows once with --replace or REPLACE_DATA; "
        "or say where to go on, with: qanat cursor set",
    )
