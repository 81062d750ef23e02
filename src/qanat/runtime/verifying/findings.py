"""Adds up what differs in one target, part by part, and keeps on disk what would mend it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.readback import MISFIT
from qanat.data.batch import Batch
from qanat.runtime.connectors import blaming
from qanat.runtime.verifying.matching import Match, confirmed, match
from qanat.runtime.verifying.piles import Pile, Shelf
from qanat.runtime.verifying.subjects import Subject
from qanat.runtime.verifying.verdicts import Difference, Fault

_FIRST = 10
Row = list[bytes | None]


class Remedy:
    def __init__(self, shelf: Shelf) -> None:
        self.extra = Pile(shelf)
        """The target's rows whose keys the source lacks."""
        self.repeated = Pile(shelf)
        """A row of the target for each key that is to be deleted and then written anew."""
        self.changed = Pile(shelf)
        self.missing = Pile(shelf)
        self.spared = 0
        """The target's rows that are wrong, and that only a delete could mend which is not allowed."""
        self.unkeyed = 0
        """Those that no delete can name."""

    @property
    def is_empty(self) -> bool:
        return not any(pile.rows for pile in (self.extra, self.repeated, self.changed, self.missing))


class Findings:
    def __init__(
        self, subject: Subject, mask: Callable[[str], str], remedy: Remedy | None, *, may_delete: bool, excuses: bool
    ) -> None:
        self._subject = subject
        self._mask = mask
        self._may_delete = may_delete
        self._excuses = excuses
        self._first: dict[Fault, list[tuple[int, Difference]]] = {fault: [] for fault in Fault}
        self.remedy = remedy
        self.counts = Counter(dict.fromkeys(Fault, 0))
        self.on_record = 0
        self.excused = 0
        self.changing = 0
        self.has_misfits = False

    @property
    def first(self) -> tuple[Difference, ...]:
        return tuple(difference for placed in self._first.values() for _, difference in placed)

    def add(self, piles: Sequence[Pile]) -> None:
        """A source's pile and a target's, perhaps after those of an earlier look."""
        *earlier, source, target = piles
        found = self._matched(source, target)
        if earlier:
            found, changing = confirmed(self._matched(*earlier), found)
            self.changing += changing
        if self._excuses:
            is_excused = pc.and_(found.keys["rejected"], pc.equal(found.keys["extra"], 0))
            self.excused += _lacking(found.keys.filter(is_excused))
            found = found.only(pc.invert(is_excused))
        self.on_record += _lacking(found.keys.filter(found.keys["rejected"]))
        for fault in Fault:
            self.counts[fault] += _total(found.keys[fault])
            self._note_first(fault, found.keys.filter(pc.greater(found.keys[fault], 0)), source, target)
        if self.remedy:
            self._prescribe(self.remedy, found, source, target)

    def _matched(self, source: Pile, target: Pile) -> Match:
        return match((each.prints for each in source), (each.prints for each in target), self._subject.copy.upserts)

    def _note_first(self, fault: Fault, keys: pa.RecordBatch, source: Pile, target: Pile) -> None:
        order, first = "target_place" if fault is Fault.EXTRA else "source_place", self._first[fault]
        if len(first) == _FIRST:
            keys = keys.filter(pc.less(keys[order], first[-1][0]))
        if not len(keys := keys.sort_by(order)[:_FIRST]):
            return
        subject, copy = self._subject, self._subject.copy
        with blaming(subject.sink):
            expected = dict(_rows(source, keys["source_place"], lambda batch: subject.back.expected(copy, batch)))
            stored = dict(_rows(target, keys["target_place"], lambda batch: subject.back.found(copy, batch)))
        for key in keys.to_pylist():
            wanted, held = expected.get(key["source_place"], []), stored.get(key["target_place"], [])
            self.has_misfits |= any(value.startswith(MISFIT) for value in wanted if value)
            row = zip(copy.columns, held if fault is Fault.EXTRA else wanted, strict=True)
            named = {c.name: self._text(value) for c, value in row if c.name in copy.key or not key["keyed"]}
            pairs = zip(copy.columns, wanted, held, strict=True) if fault is Fault.CHANGED else ()
            columns = tuple(column.name for column, one, other in pairs if one != other)
            is_extra = fault is Fault.EXTRA
            is_duplicate, is_on_record = is_extra and key["source"] > 0, key["rejected"] and not is_extra
            first.append((key[order], Difference(fault, named, columns, is_duplicate, is_on_record)))
        self._first[fault] = sorted(first, key=lambda placed: placed[0])[:_FIRST]

    def _text(self, value: bytes | None) -> str | None:
        return None if value is None else self._mask(value.removeprefix(MISFIT).decode(errors="replace"))

    def _prescribe(self, remedy: Remedy, found: Match, source: Pile, target: Pile) -> None:
        keys = found.keys
        surplus = pc.add(keys["extra"], keys["changed"])
        only_lacks = pc.equal(surplus, 0)
        is_updated = pc.and_(pc.equal(keys["source"], 1), pc.equal(keys["target"], 1))
        needs_delete = pc.invert(pc.or_(only_lacks, is_updated))
        can_delete = pc.and_(needs_delete, keys["keyed"])
        is_deleted = pc.and_(can_delete, self._may_delete)
        remedy.unkeyed += _total(surplus.filter(pc.and_not(needs_delete, can_delete)))
        remedy.spared += _total(surplus.filter(pc.and_not(can_delete, is_deleted)))

        is_rewritten = pc.and_(is_deleted, pc.greater(keys["source"], 0))
        for pile, rows in (
            (remedy.extra, target.at(keys["target_place"].filter(pc.and_not(is_deleted, is_rewritten)))),
            (remedy.repeated, target.at(keys["target_place"].filter(is_rewritten))),
            (remedy.changed, source.at(keys["source_place"].filter(is_updated))),
            (remedy.missing, source.at(*found.rows_of(only_lacks, only_lacking=True))),
            (remedy.missing, source.at(*found.rows_of(is_rewritten, only_lacking=False))),
        ):
            for printed in rows:
                pile.add(printed)


def _rows(pile: Pile, places: pa.Array, spell: Callable[[Batch], list[pa.Array]]) -> Iterator[tuple[int, Row]]:
    for printed in pile.at(places.drop_null()):
        columns = (texts.view(pa.binary()).to_pylist() for texts in spell(printed.batch))
        yield from zip(printed.prints["place"].to_pylist(), map(list, zip(*columns, strict=True)), strict=True)


def _lacking(keys: pa.RecordBatch) -> int:
    return _total(keys["missing"]) + _total(keys["changed"])


def _total(counts: pa.Array) -> int:
    return int(pc.sum(counts, min_count=0).as_py())
