"""Bulk writes to one table."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

import pyarrow as pa

from qanat.connectors.fitting import Fit
from qanat.connectors.jdbc.errors import KeyConflict
from qanat.connectors.jdbc.session import S
from qanat.data.batch import EncodedBatch
from qanat.data.table import Column, Table


@dataclass(frozen=True)
class Destination:
    """The columns of a table that are written, in the order of the batches."""

    table: Table
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    is_key_unique: bool = False

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def other_names(self) -> list[str]:
        return [name for name in self.names if name not in self.key]

    @property
    def key_only(self) -> Destination:
        return Destination(self.table, tuple(map(self.table.column, self.key)), self.key, self.is_key_unique)


class Loader(ABC, Generic[S]):
    """Bulk writes within the session's transaction. Rows have been through `fitting.fit` and `vet`."""

    binds_lists = False

    def __init__(self, session: S) -> None:
        self.session = session

    @abstractmethod
    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        """Refuse the fitted values that this database in particular would change, or refuse without naming them."""

    @abstractmethod
    def append(self, to: Destination, rows: pa.RecordBatch) -> None: ...

    @abstractmethod
    def upsert(self, to: Destination, rows: pa.RecordBatch) -> None:
        """No key occurs twice in `rows`. A conflict on any other unique key is an error."""

    @abstractmethod
    def delete(self, to: Destination, keys: pa.RecordBatch) -> None: ...

    def takes_as_encoded(self, to: Destination, batch: EncodedBatch) -> bool:
        """Whether the batch's columns, in order, would reach those of `to` unchanged by `append_encoded`."""
        return False

    def append_encoded(self, to: Destination, batch: EncodedBatch) -> None:
        raise NotImplementedError

    def unless_key_is_taken(self, append: Callable[[], None]) -> bool:
        """False, with nothing written, if it is."""
        try:
            with self.session.savepoint("qanat", undone_by=KeyConflict):
                append()
        except KeyConflict:
            return False
        return True

    @abstractmethod
    def run_for_each(self, sql: str, values: Sequence[pa.Array], to: Destination | None) -> None:
        """A user's statement, with one array for each parameter. `to` gives their columns, if those are known."""
