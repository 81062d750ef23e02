"""A sink may be checked several times before it is prepared, and finds the same things to warn of each time."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def warning_once() -> Iterator[None]:
    with ExitStack() as cleanup:
        for handler in logging.getLogger().handlers:
            handler.addFilter(news := _News())
            cleanup.callback(handler.removeFilter, news)
        yield


class _News(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._told: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno != logging.WARNING:
            return True
        is_news = (text := record.getMessage()) not in self._told
        self._told.add(text)
        return is_news
