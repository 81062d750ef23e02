"""Records of a file that cannot be read, and how they are found."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

import pyarrow as pa

from qanat.connectors.sifting import Culprit, Sliceable, sift
from qanat.data.table import Column
from qanat.data.text import first_where
from qanat.model.errors import JobError

NULL_REFUSED = "it is NULL, and the schema says nullable = false"


class Unreadable(JobError):
    """The fault lies in one record. `row` is a guess at its index, which only shortens the search."""

    def __init__(self, row: int | None, cause: str, *, at: str | None = None, fix: str | None = None) -> None:
        super().__init__(cause, at=at, fix=fix)
        self.row = row


S = TypeVar("S", bound=Sliceable)
T = TypeVar("T")


def sift_records(records: S, read: Callable[[S], T]) -> Iterator[T | Culprit[S, Unreadable]]:
    return sift(records, read, Unreadable, _around_the_guess)


def _around_the_guess(records: S, error: Unreadable) -> Sequence[S]:
    """No part is larger than half of its parent, so even all bad records cost n log n."""
    if (count := len(records)) <= 1:
        return ()
    guess = () if error.row is None or error.row >= count else (error.row, error.row + 1)
    return [records[start:stop] for start, stop in pairwise(sorted({0, count // 2, count, *guess}))]


def require_values(columns: Sequence[Column], arrays: Sequence[pa.Array]) -> None:
    for column, values in zip(columns, arrays, strict=True):
        if values.null_count and not column.nullable:
            raise Unreadable(first_where(values.is_null()), f"column {column.name!r}: {NULL_REFUSED}")
