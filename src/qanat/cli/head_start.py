"""A command that runs a job waits longest for its nursery, so that starts before the arguments are even read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qanat.executors.nursery import Nursery

_started: list[Nursery] = []


@contextmanager
def given(arguments: Sequence[str]) -> Iterator[None]:
    if arguments[1:] and arguments[0] in ("run", "copy") and {"--help", "--print"}.isdisjoint(arguments):
        _started.append(_new_nursery())
    try:
        yield
    finally:
        while _started:  # The arguments were bad.
            _started.pop().close()


def nursery_for_one_job() -> closing[Nursery]:
    return closing(_started.pop() if _started else _new_nursery())


def _new_nursery() -> Nursery:
    from qanat.executors.nursery import Nursery

    return Nursery(is_for_one_job=True)
