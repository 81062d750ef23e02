"""What the Jdbc source and sink ask of a database: a session, a catalog, a bulk reader and a bulk loader."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic

import pyarrow as pa

from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.loader import Loader
from qanat.connectors.jdbc.session import S
from qanat.data.batch import Batch
from qanat.data.table import Column, Table


@dataclass(frozen=True)
class Selection:
    table: Table
    """With the columns to read."""
    source: str
    """What follows FROM."""
    suffix: str = ""
    """WHERE and ORDER BY."""
    same_as: str | None = None
    """A user's query that gives these very rows, in the order that the user asked for."""
    most_rows: int | None = None

    @property
    def ending(self) -> str:
        """For a database that has LIMIT."""
        return self.suffix if self.most_rows is None else f"{self.suffix} LIMIT {self.most_rows}"


@dataclass(frozen=True)
class Dialect(Generic[S]):
    connect: Callable[[Address, bool], S]
    """The flag: the session will write."""
    catalog: Callable[[S], Catalog[S]]
    read: Callable[[S, Selection], Iterator[Batch]]
    """Streams batches of at most about `batch_bytes_for` its columns."""
    loader: Callable[[S], Loader[S]]
    as_stored: Callable[[S, pa.Array, Column], pa.Array] = lambda _session, values, _column: values
    """What a column would give back of values that have been fitted to it. Writes nothing."""
    locks_whole_database: bool = False
    readers_give_way: bool = False
    """Although it does, no reader can hold up a writer that it waits for."""
    holds_nested: bool = False
    """Arrays, maps and rows reach its loader as they are, to be fitted there."""
    holds_any_text: bool = False
    """Any column takes any text, so dates and numbers that arrive as text are stored as they are."""


def dialect_of(address: Address) -> Dialect[Any]:
    dialect: Dialect[Any] = import_module(f"{__package__}.{address.product}.dialect").DIALECT
    return dialect
