"""Where an incremental copy has got to. Cursors are stored, so fields are only ever added."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from qanat.model.assignment import Assignment
from qanat.model.json import Json


@dataclass(frozen=True)
class Cursor:
    """One table's."""

    column: str | None = None
    value: str | None = None
    """Every row up to this value has been committed. It is for people: the source goes by `state`."""
    state: Json = None
    """The source's own. None: nothing is known to have been copied."""
    owed: tuple[Json, ...] = ()
    """The splits that `state` counts as read, and that a failed run left unread. The next run takes them over."""
    is_edited: bool = False
    """Set or reset by hand since the last run began, so that run has no say in it."""
    earlier_state: Json = None
    """From before it was set by hand. It still tells which rows without a value have been copied."""
    is_outdated: bool = False
    """A copy of the whole table has begun since, so its targets may hold more than this says, or less."""


@dataclass(frozen=True)
class CursorSet:
    """The cursors that are kept under one name."""

    name: str
    tables: Mapping[str, Cursor] = field(default_factory=dict)
    """By table id."""
    version: int = 0
    """Raised by every change. 0: it has never been stored."""
    run_id: str | None = None
    pipeline: int = 0
    """Whose prepare took them last."""
    is_held: bool = False
    """That run has not finished with them. Its checkpoints say how far past them it has come."""
    changed_at: float = 0


@dataclass(frozen=True)
class Holder:
    """Another run, which holds the cursors that an attempt wants."""

    job_id: int
    is_live: bool
    version: int
    tasks: tuple[Assignment, ...] = ()
    """For a next attempt of each. `is_settling` if its targets may be ahead of its checkpoint."""


def set_by_hand(cursor: Cursor, value: str) -> Cursor:
    is_true_of_targets = not (cursor.owed or cursor.is_outdated)
    earlier_state = (cursor.state or cursor.earlier_state) if is_true_of_targets else None
    return Cursor(cursor.column, value, is_edited=True, earlier_state=earlier_state)


def with_moved(saved: Mapping[str, Cursor], moved: Mapping[str, Cursor]) -> dict[str, Cursor]:
    return dict(saved) | {table: new for table, new in moved.items() if not saved.get(table, Cursor()).is_edited}


def moved_by(before: Cursor, planned: Cursor, unread: Sequence[Json], split_count: int) -> Cursor:
    """A table's cursor after a run that planned so many splits of it."""
    if not unread:
        return planned
    return before if len(unread) == split_count else replace(planned, value=before.value, owed=tuple(unread))
