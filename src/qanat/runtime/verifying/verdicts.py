"""What a comparison has found in one target, and its words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from qanat.model.quantities import counted

_SHOWN_CHARACTERS = 60
_SHOWN_COLUMNS = 8


class Fault(StrEnum):
    MISSING = "missing"
    EXTRA = "extra"
    CHANGED = "changed"


@dataclass(frozen=True)
class Difference:
    fault: Fault
    key: Mapping[str, str | None]
    """By the target's names. The whole row, if it has no key."""
    columns: tuple[str, ...] = ()
    """Those that differ in a changed row."""
    is_duplicate: bool = False
    """An extra row whose key the source has too, but less often."""
    is_on_record: bool = False

    def __str__(self) -> str:
        parts = [f"{_visible(name)} = {_shown(value)}" for name, value in self.key.items()]
        key = ", ".join(parts[:_SHOWN_COLUMNS]) + (", ..." if len(parts) > _SHOWN_COLUMNS else "")
        detail = "a duplicate" if self.is_duplicate else ", ".join(map(_visible, self.columns))
        record = ", on record as a bad row" if self.is_on_record else ""
        return f"{self.fault:<7}  {key}" + (f" ({detail})" if detail else "") + record


@dataclass(frozen=True)
class Repair:
    before: Verdict
    written: int = 0
    deleted: int = 0
    """Keys, each of which may have had several rows."""


@dataclass(frozen=True)
class Verdict:
    sink: str
    table: str
    source_rows: int
    target_rows: int
    exists: bool = True
    counts: Mapping[Fault, int] = field(default_factory=dict)
    first: tuple[Difference, ...] = ()
    """A few of each fault, in the order in which they were read."""
    on_record: int = 0
    """Those of the missing and changed rows that are among the rejects: the target has refused them before."""
    excused: int = 0
    """Rows on record that are not counted as differences, since a copy was told to go on past them."""
    unusable: int = 0
    """The source's rows that cannot be parsed or transformed, so that there is nothing to compare."""
    changing: int = 0
    """Keys that differed twice, while a log was writing to them."""
    notes: tuple[str, ...] = ()
    repair: Repair | None = None

    @property
    def is_equal(self) -> bool:
        return self.exists and not any(self.counts.values())

    @property
    def set_aside(self) -> int:
        """Rows that are no difference, though the target does not have them."""
        return self.excused + self.unusable

    def __str__(self) -> str:
        found = self.repair.before if self.repair else self
        return "\n  ".join([f"{_visible(self.table)}: {found.summary}", *self._details()])

    @property
    def summary(self) -> str:
        if not self.exists:
            return f"it does not exist, and the source has {counted(self.source_rows, 'row')}"
        if self.is_equal and self.set_aside:
            return f"{_equal_but_for(self.set_aside)}; {counted(self.target_rows, 'row')} in the target"
        if self.is_equal:
            return f"equal, {counted(self.target_rows, 'row')}"
        faults = ", ".join(f"{count:,} {fault}" for fault, count in self.counts.items() if count)
        return f"{faults}; {counted(self.source_rows, 'row')} in the source, {self.target_rows:,} in the target"

    def _details(self) -> Iterator[str]:
        if repair := self.repair:
            yield from map(str, repair.before.first)
            created = "" if repair.before.exists else "created it, "
            yield f"repair: {created}wrote {counted(repair.written, 'row')}, deleted {counted(repair.deleted, 'key')}"
            yield f"now: {self.summary}"
        yield from map(str, self.first)
        if self.on_record:
            yield f"on record as bad rows: {self.on_record:,} of those that differ"
        if self.excused and (self.unusable or not self.is_equal):
            yield f"set aside: {counted(self.excused, 'row')} that the target has refused"
        if self.unusable:
            yield f"set aside: {counted(self.unusable, 'row')} that cannot be parsed or transformed"
        if self.changing:
            yield f"{counted(self.changing, 'key')} changed too often to be compared"
        yield from (f"note: {_visible(note)}" for note in self.notes)


def conclusion(verb: str, verdicts: Sequence[Verdict]) -> str:
    opening = f"{verb} {counted(len(verdicts), 'table')}"
    if differing := sum(not verdict.is_equal for verdict in verdicts):
        return f"{opening}: {differing:,} {'differs' if differing == 1 else 'differ'}"
    set_aside = sum(verdict.set_aside for verdict in verdicts)
    mended = sum(verdict.repair is not None for verdict in verdicts)
    if set_aside:
        return f"{opening}: {_equal_but_for(set_aside)}" + (f", {counted(mended, 'table')} repaired" if mended else "")
    return f"{opening}: all equal" + (f", {mended:,} after repair" if mended else "")


def _equal_but_for(set_aside: int) -> str:
    return f"equal but for {counted(set_aside, 'row')} set aside"


def _shown(value: str | None) -> str:
    if value is None:
        return "NULL"
    cut = value[:_SHOWN_CHARACTERS]
    is_number = cut.removeprefix("-").replace(".", "", 1).isdigit() and cut.isascii()
    return (cut if is_number else repr(cut)) + ("..." if cut != value else "")


def _visible(words: str) -> str:
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in words)
