"""Finds the few rows for which some work fails, by halving. No row-by-row work falls on the rest.

So there is one way to do the work, and a row is bad only if it fails on its own, whatever lies around it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

from qanat.connectors.contract import Reject
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.model.errors import BadRow, JobError


class Sliceable(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> Self: ...


E = TypeVar("E", bound=Exception)
R = TypeVar("R")
S = TypeVar("S", bound=Sliceable)
T = TypeVar("T")


@dataclass(frozen=True)
class Culprit(Generic[R, E]):
    record: R
    """A part that cannot be cut any further."""
    error: E


def sift(
    whole: R, work: Callable[[R], T], fault: type[E], cut: Callable[[R, E], Sequence[R]]
) -> Iterator[T | Culprit[R, E]]:
    """The results of the parts that pass, and the culprits, in order and lazily.

    `cut` gives the smaller parts of one that has failed, or none. Work that fails must leave nothing behind.
    """
    parts = [whole]
    while parts:
        part = parts.pop()
        try:
            result: T | Culprit[R, E] = work(part)
        except fault as error:
            if smaller := cut(part, error):
                parts += reversed(smaller)
                continue
            result = Culprit(part, error)
        yield result


def in_halves(records: S, _: Exception) -> Sequence[S]:
    return (records[:middle], records[middle:]) if (middle := len(records) // 2) else ()


def between_changes(batch: Batch, _: Exception) -> Sequence[Batch]:
    """In halves, but never inside an update: its first half, on its own, would be a delete."""
    middle = len(batch) // 2
    if middle and batch.kinds is not None and batch.kinds[middle - 1].as_py() == RowKind.UPDATE_BEFORE:
        middle += 1 if middle + 1 < len(batch) else -1
    return (batch.slice(0, middle), batch.slice(middle, len(batch) - middle)) if middle else ()


def sifted(batch: Batch, work: Callable[[Batch], T], fault: type[JobError]) -> Iterator[T | Reject]:
    """`sift` for a batch whose bad rows are set aside."""
    for result in sift(batch, work, fault, between_changes):
        yield reject_of(result.record, result.error) if isinstance(result, Culprit) else result


def reject_of(change: Batch, error: JobError) -> Reject:
    return Reject(change.table.id, _reason(error), change.origin, change)


def reject_or_raise(error: BadRow, table_id: str, origin: str, content: str | bytes, *, sets_aside: bool) -> Reject:
    """For a source's record. The place of `error`, if it has one, is within that record."""
    if not sets_aside:
        raise placed(error, table_id, origin)
    written = content if isinstance(content, str) else content.decode(errors="backslashreplace")
    return Reject(table_id, _reason(error), origin, written)


def placed(error: BadRow, table_id: str, origin: str) -> BadRow:
    failure = BadRow(error.cause, at=", ".join(str(part) for part in (origin, error.at) if part), fix=error.fix)
    failure.table = table_id
    return failure


def _reason(error: JobError) -> str:
    return f"{error.at}: {error.cause}" if error.at else error.cause
