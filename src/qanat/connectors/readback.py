"""What verifying asks of a sink: its rows, and the source's, spelled so that equal values are equal texts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from qanat.data.table import Column

if TYPE_CHECKING:
    import pyarrow as pa

    from qanat.connectors.contract import Fence, Reject
    from qanat.data.batch import Batch

MISFIT = b"\xfd"
"""Starts the spelling of a value that its target cannot hold. No UTF-8 text does, so it equals no stored value."""


@dataclass(frozen=True, eq=False)
class Copy:
    """One target of a sink."""

    name: str
    server: str | None
    table_ids: tuple[str, ...]
    """Of the tables that go to it."""
    exists: bool
    columns: tuple[Column, ...] = ()
    """Those that are compared."""
    key: tuple[str, ...] = ()
    """It need not be unique on either side."""
    upserts: bool = False
    """Of the rows that share a key, it keeps one."""
    is_emptied: bool = False
    """Each run deletes all that it held before."""
    is_twin: bool = False
    """Its tables come from a like server and have just these columns, so equal rows are sent as equal bytes."""


class Mender(ABC):
    """Each method gives a reject for each row that the target refuses, and does the rest."""

    @abstractmethod
    def delete(self, copy: Copy, stored: Batch) -> Iterator[Reject]:
        """Every row that has the key of one of these, which `ReadBack.read` gave."""

    @abstractmethod
    def write(self, batch: Batch) -> Iterator[Reject]:
        """As the sink's own writer would."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]: ...


class ReadBack(ABC):
    """Only `create_missing` and `mending` change anything."""

    copies: Sequence[Copy]

    @abstractmethod
    def expected(self, copy: Copy, batch: Batch, *, roughly: bool = False) -> list[pa.Array]:
        """For each of the copy's columns, the text of what it would hold once these rows had been written.

        `roughly` lets a column outside the key be a `uint64` for each value, which is seldom unlike for equal values,
        and never alike for others.
        """

    @abstractmethod
    def read(self, copies: Sequence[Copy], fence: Fence) -> Generator[tuple[Copy, Batch]]:
        """All their rows, in any order. May be called from another thread, as may `found`."""

    @abstractmethod
    def found(self, copy: Copy, stored: Batch, *, roughly: bool = False) -> list[pa.Array]:
        """The texts of rows that `read` gave, or of their first columns."""

    @abstractmethod
    def rejects(self, table_name: str) -> Iterator[Batch]:
        """The records in the table that `Sink.prepare_rejects` would make, if it is there."""

    @abstractmethod
    def create_missing(self, fence: Fence) -> None:
        """As far as the sink's options allow. Afterwards, only a new `ReadBack` tells how things stand."""

    @abstractmethod
    def mending(self, fence: Fence) -> AbstractContextManager[Mender]: ...

    @abstractmethod
    def close(self) -> None: ...
