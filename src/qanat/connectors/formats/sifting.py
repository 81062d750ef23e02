"""Finds the records that cannot be read, by reading ever smaller parts in the ordinary way.

So there is one way to read a record, and a record is bad only if it fails on its own, whatever lies around it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, Protocol, Self, TypeVar

import pyarrow as pa

from qanat.data.table import Column
from qanat.data.text import first_where
from qanat.model.errors import JobError

NULL_REFUSED = "it is NULL, and the schema says nullable = false"


class Unreadable(JobError):
    """The fault lies in one record. `row` is a guess at its index, which only shortens the search."""

    def __init__(self, row: int | None, cause: str, *, at: str | None = None, fix: str | None = None) -> None:
        super().__init__(cause, at=at, fix=fix)
        self.row = row


class Sliceable(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> Self: ...


R = TypeVar("R", bound=Sliceable)
T = TypeVar("T")


@dataclass(frozen=True)
class Refusal(Generic[R]):
    record: R
    """A slice of one."""
    error: Unreadable


def sift(records: R, read: Callable[[R], T]) -> Iterator[T | Refusal[R]]:
    """In order, and lazily. No part is larger than half of its parent, so even all bad records cost n log n."""
    parts = [records]
    while parts:
        part = parts.pop()
        try:
            result: T | Refusal[R] = read(part)
        except Unreadable as error:
            if (count := len(part)) > 1:
                guess = () if error.row is None or error.row >= count else (error.row, error.row + 1)
                cuts = sorted({0, count // 2, count, *guess}, reverse=True)
                parts += (part[start:stop] for stop, start in pairwise(cuts))
                continue
            result = Refusal(part, error)
        yield result


def require_values(columns: Sequence[Column], arrays: Sequence[pa.Array]) -> None:
    for column, values in zip(columns, arrays, strict=True):
        if values.null_count and not column.nullable:
            raise Unreadable(first_where(values.is_null()), f"column {column.name!r}: {NULL_REFUSED}")
