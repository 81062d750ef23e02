"""Lists that are paged by position: those that do not grow with the history."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Query

T = TypeVar("T")

Skip = Annotated[int, Query(ge=0, le=10**9)]


@dataclass(frozen=True)
class Part(Generic[T]):
    """For `ui.part_pager`."""

    rows: Sequence[T]
    skipped: int
    size: int
    total: int


def part_of(rows: Sequence[T], skip: int, size: int) -> Part[T]:
    """The page that holds the row at `skip`, or the last one if the list has shrunk."""
    skipped = max(min(skip, len(rows) - 1), 0) // size * size
    return Part(rows[skipped : skipped + size], skipped, size, len(rows))
