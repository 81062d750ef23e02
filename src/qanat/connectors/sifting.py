"""Finds the few rows of a batch for which some work fails, by halving. No row-by-row work falls on the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from qanat.connectors.contract import Reject
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.model.errors import JobError

T = TypeVar("T")


def sifted(batch: Batch, work: Callable[[Batch], T], fault: type[JobError]) -> Iterator[T | Reject]:
    """The results of the parts that pass, and a reject for each row that cannot, in order.

    Work that fails must leave nothing behind.
    """
    parts = [batch]
    while parts:
        part = parts.pop()
        try:
            result: T | Reject = work(part)
        except fault as error:
            if middle := _middle(part):
                parts += (part.slice(middle, len(part) - middle), part.slice(0, middle))
                continue
            result = Reject(part.table.id, f"{error.at}: {error.cause}" if error.at else error.cause, part.origin, part)
        yield result


def _middle(batch: Batch) -> int:
    """0 for one change. The first half of an update, on its own, would be a delete."""
    middle = len(batch) // 2
    if middle and batch.kinds is not None and batch.kinds[middle - 1].as_py() == RowKind.UPDATE_BEFORE:
        return middle + 1 if middle + 1 < len(batch) else middle - 1
    return middle
