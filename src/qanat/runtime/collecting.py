"""The warnings that connectors and transforms log while they look at the tables. They are not masked."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_OURS = logging.getLogger("qanat")


@contextmanager
def collecting_warnings(take: Callable[[str], None]) -> Iterator[logging.Handler]:
    handler = _Warnings(take)
    _OURS.addHandler(handler)
    try:
        yield handler
    finally:
        _OURS.removeHandler(handler)


@contextmanager
def diverting_warnings(take: Callable[[str], None]) -> Iterator[None]:
    """For a server: only this thread's are taken, and they stay out of its log."""
    own, others = threading.get_ident(), [*_OURS.handlers, *logging.getLogger().handlers]

    def is_anothers(record: logging.LogRecord) -> bool:
        return record.thread != own

    with collecting_warnings(take) as collector, ExitStack() as cleanup:
        collector.addFilter(lambda record: record.thread == own)
        for handler in others:
            handler.addFilter(is_anothers)
            cleanup.callback(handler.removeFilter, is_anothers)
        yield


class _Warnings(logging.Handler):
    def __init__(self, take: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._take = take

    def emit(self, record: logging.LogRecord) -> None:
        self._take(record.getMessage())
