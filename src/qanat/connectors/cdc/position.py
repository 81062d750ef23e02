"""What capture stores: each share's work, and the log reader's position. Fields are only ever added."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Point, View
from qanat.model.json import Json, require_format

T = TypeVar("T")


@dataclass(frozen=True)
class Cut:
    """How a table's snapshot is split. There is one split more than there are bounds."""

    key: tuple[int, ...] = ()
    """Ids of columns."""
    bounds: tuple[tuple[str, ...], ...] = ()
    """SQL literals."""


@dataclass(frozen=True)
class Copy:
    """A snapshot that the log's reader has still to read, or to take into account."""

    cut: Cut
    unread: tuple[int, ...] = ()
    views: dict[int, View] = field(default_factory=dict)
    """By split, for a snapshot that is exact: the changes that its rows hold. Kept until the log has passed them."""
    is_exact: bool = False
    is_refresh: bool = False
    """The sinks have these rows already, so they come as updates."""


class Want(StrEnum):
    SNAPSHOT = "snapshot"
    REFRESH = "refresh"
    MENDING = "mending"
    """A refresh because of a schema change. It waits while the policy ignores those."""


class Emptying(StrEnum):
    TRUNCATED = "truncated"
    AFRESH = "afresh"


@dataclass(frozen=True)
class Tracked:
    """One table. Whatever is still to be done for it follows from this alone."""

    definition: Definition
    """As the log has it here."""
    shown: Definition | None
    """As the sinks have it. None until they are told of it."""
    is_retired: bool = False
    since: View = None
    """The log's changes that this view holds are passed over: a snapshot has them."""
    emptying: Emptying | None = None
    want: Want | None = None
    copy: Copy | None = None
    is_asked: bool = False
    """The user has asked for a new snapshot, or will by naming it again. So no policy stands in the way."""
    is_owed_a_restart: bool = False
    """The policy has kept its target from being emptied."""


@dataclass(frozen=True)
class SnapshotWork:
    definitions: dict[str, Definition]
    cuts: dict[str, Cut]
    splits: tuple[tuple[str, int], ...]
    """Each a table's id and the number of one of its splits."""


@dataclass(frozen=True)
class SnapshotPosition:
    done: int = 0
    """Of the share's splits. The two below also count in those."""
    skipped: tuple[int, ...] = ()
    """Their table had changed, so they are left to the log's reader."""
    views: dict[int, View] = field(default_factory=dict)


@dataclass(frozen=True)
class LogWork:
    definitions: dict[str, Definition]
    start: Point
    pinned: View
    """When the definitions were read."""
    pinned_at: float
    is_from_the_past: bool
    """The log starts before `pinned`, and those changes are wanted."""
    cuts: dict[str, Cut] = field(default_factory=dict)
    shares: tuple[tuple[tuple[str, int], ...], ...] = ()
    """The splits of each share of the snapshot."""
    ended: tuple[SnapshotPosition, ...] = ()
    """Where each of those ended. Filled in when the log's reader starts."""

    def baseline(self) -> dict[str, Tracked]:
        return {table_id: Tracked(definition, definition) for table_id, definition in self.definitions.items()}


@dataclass(frozen=True)
class LogPosition:
    point: Point
    since: View = None
    """As `Tracked.since`, for every table."""
    tables: dict[str, Tracked] = field(default_factory=dict)
    """Only those that differ from `LogWork.baseline`."""
    added: tuple[str, ...] = ()
    """The ids of the tables that were added later, in order."""
    as_of: float | None = None
    requests_done: int = 0
    """Of `SourceSetting.snapshots`."""
    goal: View = None
    """Where `stop.mode = latest` ends."""
    read_early: tuple[str, ...] = ()
    """The tables of which rows from before `LogWork.pinned` have been given."""

    def tracked(self, work: LogWork) -> dict[str, Tracked]:
        every = work.baseline() | self.tables
        return {table_id: every[table_id] for table_id in (*work.definitions, *self.added)}


def first_position(work: LogWork, exact_tables: set[str]) -> LogPosition:
    """The hand-over: what the snapshot's readers have left unread, and which changes their rows hold."""
    unread: dict[str, list[int]] = {}
    views: dict[str, dict[int, View]] = {}
    for splits, ended in zip(work.shares, work.ended, strict=True):
        for table_id, number in (splits[place] for place in ended.skipped):
            unread.setdefault(table_id, []).append(number)
        for place, view in ended.views.items():
            views.setdefault(splits[place][0], {})[splits[place][1]] = view
    tables = {
        table_id: replace(
            tracked,
            copy=Copy(
                work.cuts[table_id],
                tuple(sorted(unread.get(table_id, ()))),
                views.get(table_id, {}),
                table_id in exact_tables,
            ),
        )
        for table_id, tracked in work.baseline().items()
        if table_id in unread or table_id in views
    }
    if work.is_from_the_past:
        return LogPosition(work.start)
    return LogPosition(work.start, work.pinned, tables, as_of=work.pinned_at)


def to_json(stored: object) -> Json:
    return {"format": 1, **part_to_json(stored)}


def from_json(kind: type[T], stored: Json) -> T:
    require_format(stored, 1, "position in a log")
    return part_from_json(kind, stored)


def part_to_json(part: object) -> Json:
    """As it stands inside a position. Those repeat every table that has ever changed, so callers keep the parts."""
    return _adapter(type(part)).dump_python(part, mode="json", exclude_defaults=True)


def part_from_json(kind: type[T], stored: Json) -> T:
    value: T = _adapter(kind).validate_python(stored)
    return value


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
