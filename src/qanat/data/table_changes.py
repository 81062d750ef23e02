"""One step of a change to a table other than by rows. A step can be repeated, and a checkpoint follows each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from qanat.data.table import Column, Table


class ChangeKind(Enum):
    ADD_TABLE = auto()
    TRUNCATE = auto()
    START_AGAIN = auto()
    """A new snapshot follows. Unlike after a truncation, a target that cannot be emptied may do without."""
    ADD_COLUMN = auto()
    DROP_COLUMN = auto()
    RENAME_COLUMN = auto()
    RETYPE_COLUMN = auto()
    REARRANGE = auto()
    """The same columns, in another order or under another key."""

    @property
    def empties(self) -> bool:
        return self in (ChangeKind.TRUNCATE, ChangeKind.START_AGAIN)


@dataclass(frozen=True)
class TableChange:
    kind: ChangeKind
    table: Table
    """Afterwards."""
    old: Column | None = None
    new: Column | None = None
    """An added column's `default` is what the rows that are there already hold in it, as `text.parse` reads it."""
    is_read_again: bool = False
    """Every row of the table will come again, so a target need not keep its values."""

    def __str__(self) -> str:
        old, new = self.old, self.new
        if old and new and self.kind is ChangeKind.RENAME_COLUMN:
            return f"the column {old.name} was renamed to {new.name}"
        if old and new:
            return f"the column {new.name} was changed from {_declared(old)} to {_declared(new)}"
        if column := old or new:
            return f"the column {column.name} was {'added' if new else 'dropped'}"
        return _OF_TABLE[self.kind]


_OF_TABLE = {
    ChangeKind.ADD_TABLE: "it was added to the job",
    ChangeKind.TRUNCATE: "it was truncated",
    ChangeKind.START_AGAIN: "it needs a new snapshot",
    ChangeKind.REARRANGE: "its columns were rearranged",
}


def _declared(column: Column) -> str:
    return f"{column.native or column.type}{'' if column.nullable else ' NOT NULL'}"


def is_retyped(old: Column, new: Column) -> bool:
    return any(getattr(old, part) != getattr(new, part) for part in ("type", "length", "scale", "native", "nullable"))


def carried(changes: Sequence[TableChange], before: Table | None, after: Table) -> list[TableChange]:
    """What some changes to a source's columns or tables come to for one of a sink's tables, past any transforms."""
    step = partial(TableChange, table=after, is_read_again=all(change.is_read_again for change in changes))
    if before is None:
        return [step(ChangeKind.ADD_TABLE)]
    gone = [column for column in before.columns if column.name not in after.names]
    come = [column for column in after.columns if column.name not in before.names]
    kinds = {change.kind for change in changes}
    if kinds == {ChangeKind.RENAME_COLUMN} and len(gone) == len(come):
        return [step(ChangeKind.RENAME_COLUMN, old=old, new=new) for old, new in zip(gone, come, strict=True)]
    kept = ((before.column(new.name), new) for new in after.columns if new not in come)
    steps = [
        *(step(ChangeKind.DROP_COLUMN, old=column) for column in gone),
        *(step(ChangeKind.ADD_COLUMN, new=column) for column in come),
        *(step(ChangeKind.RETYPE_COLUMN, old=old, new=new) for old, new in kept if is_retyped(old, new)),
    ]
    return steps or [step(kind) for kind in kinds & {ChangeKind.REARRANGE}]


def can_be_joined(changes: Sequence[TableChange]) -> bool:
    """Whether the tables before and after them show all that they do, as when each shard gets the same change."""
    told = [change for change in changes if not change.is_read_again]
    kinds = {change.kind for change in told} - {ChangeKind.REARRANGE}
    dropped = {change.old.name for change in told if change.old and change.kind is ChangeKind.DROP_COLUMN}
    added = {(c.new.name, c.new.default) for c in told if c.new and c.kind is ChangeKind.ADD_COLUMN}
    is_renaming_apart = ChangeKind.RENAME_COLUMN not in kinds or len(kinds) == 1
    return is_renaming_apart and len(dict(added)) == len(added) and dropped.isdisjoint(dict(added))
