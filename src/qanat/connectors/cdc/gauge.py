"""Measures how far a reader is behind its log, by this machine's clock wherever it can."""

from __future__ import annotations

import time
from collections import deque
from typing import Any

from qanat.connectors.cdc.log import Log, Point
from qanat.model.progress import Lag

_SAMPLE_SECONDS = 0.5
_MOST_SAMPLES = 600


class Gauge:
    def __init__(self, log: Log[Any], as_of: float | None) -> None:
        self._log = log
        self.as_of = as_of
        self._heads: deque[tuple[float, Point]] = deque(maxlen=_MOST_SAMPLES)
        """Where the log ended at some recent times, as far as the reader has not come there."""
        self._head: Point = None
        self._due_at = 0.0
        self._bytes: int | None = None

    def lag_at(self, point: Point, last_commit_at: float | None) -> Lag | None:
        """Asking also shows that the server is alive. The time of a commit, by its clock, serves for a long backlog."""
        log, now = self._log, time.time()
        is_sampled = time.monotonic() >= self._due_at
        if is_sampled:
            self._head, self._due_at = log.head(), time.monotonic() + _SAMPLE_SECONDS
            self._heads.append((now, self._head))
        known = [] if self.as_of is None else [self.as_of]
        if last_commit_at is not None:
            known.append(min(last_commit_at, now))
        while self._heads and log.has_reached(point, self._heads[0][1]):
            known.append(self._heads.popleft()[0])
        if not self._heads:
            self._bytes = 0
        elif is_sampled:
            self._bytes = log.bytes_between(point, self._head)
        self.as_of = max(known, default=None)
        return None if self.as_of is None else Lag(self.as_of, self._bytes)
