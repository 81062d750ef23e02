"""What the engine asks of a source that reads only what is new since the last run.

The source plans the whole run in prepare, with the cursors that will hold once all of it is committed. They are
saved in finish. If a run fails, the next is handed the splits that it left unread, so no row is lost or doubled.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from qanat.connectors.contract import Fence, Pace, Share, Source
from qanat.data.table import Table
from qanat.model.cursors import Cursor
from qanat.model.json import Json

if TYPE_CHECKING:
    from qanat.data.batch import Batch


@dataclass(frozen=True)
class Reception:
    """The `Standing` of all the targets that one of the source's tables reaches."""

    absorbs_repeats: bool = False
    starts_afresh: bool = False
    """Any of them."""
    is_replaced: bool = False
    """All of them, by their save modes."""
    is_empty: bool = False
    """Any of them."""
    would_double: bool = False
    """One keeps rows that it has, and would hold them twice if they came again."""
    can_be_replaced: bool = False
    places: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    gained: tuple[str, ...] = ()


@dataclass(frozen=True)
class Increment:
    shares: Sequence[Share]
    before: Mapping[str, Cursor]
    """By table id. Saved before any save mode runs, so a cursor never outlives the rows that it stands for."""
    after: Mapping[str, Cursor]
    repeated: Collection[str] = ()
    """The tables whose rows all come again. A target that cannot absorb them is replaced."""
    mirrored: Collection[str] = ()
    """Those whose other targets must first lose the rows that the source has lost."""


class IncrementalSource(Source):
    """Its `divide` still gives every row."""

    @abstractmethod
    def divide_increment(
        self,
        tables: Sequence[Table],
        saved: Mapping[str, Cursor],
        receptions: Mapping[str, Reception],
        pace: Pace,
        fence: Fence,
    ) -> Increment:
        """In place of `divide`. A table with no reception reaches no target, and is not read."""

    @abstractmethod
    def unread(self, tables: Sequence[Table], work: Json, after: Json) -> Mapping[str, Sequence[Json]]:
        """By table id: the splits of a share that lie past a mark, as `Cursor.owed` keeps them. No I/O."""

    @abstractmethod
    def present_rows(self, tables: Sequence[Table], fence: Fence) -> Iterator[Batch]:
        """Every row of these described tables, which may have been cut down to some of their columns."""
