"""One step of a change to a table other than by rows. A step can be repeated, and a checkpoint follows each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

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
    fill: str | None = None
    """What the rows that are there already hold in an added column, as `text.parse` reads it."""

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


def carried(change: TableChange, before: Table | None, after: Table) -> list[TableChange]:
    """What a source's change to a column or a new table comes to for one of a sink's tables, past any transforms."""
    if before is None:
        return [TableChange(ChangeKind.ADD_TABLE, after)]
    gone = [column for column in before.columns if column.name not in after.names]
    come = [column for column in after.columns if column.name not in before.names]
    if change.kind is ChangeKind.RENAME_COLUMN and len(gone) == len(come):
        return [TableChange(change.kind, after, old, new) for old, new in zip(gone, come, strict=True)]
    changes = [TableChange(ChangeKind.DROP_COLUMN, after, old=column) for column in gone]
    for column in come:
        is_the_sources = change.new is not None and change.new.type == column.type
        changes.append(
            TableChange(ChangeKind.ADD_COLUMN, after, new=column, fill=change.fill if is_the_sources else None)
        )
    kept = ((before.column(new.name), new) for new in after.columns if new not in come)
    changes += [TableChange(ChangeKind.RETYPE_COLUMN, after, old, new) for old, new in kept if is_retyped(old, new)]
    return changes or (
        [replace(change, table=after)] if change.kind is ChangeKind.REARRANGE and before != after else []
    )
