"""Keeps open consoles from taking the processor away from jobs."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

AGE_HEADER = "qanat-page-age"
"""The seconds since the page that asks was last updated."""
_AGE = re.compile("[0-9]{1,9}")
_SHARE_OF_A_CORE = 0.03
_MOST_SAVED_SECONDS = 0.2


class Allowance:
    """Processor time for pages that update by themselves. When it is spent, updates are left out; clicks never are.

    A page is updated once it is as old as the time that it would take to pay for all updates so far. So each
    console waits equally long, whenever it asks, and that wait settles where together they spend the allowance.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._paid_until = 0.0
        self._lock = threading.Lock()

    def admits(self, age: str) -> bool:
        return self._paid_until - self._clock() <= (int(age) if _AGE.fullmatch(age) else 0)

    @contextmanager
    def spending(self) -> Iterator[None]:
        """Around work that stays in one thread."""
        began = time.thread_time()
        try:
            yield
        finally:
            self.charge(time.thread_time() - began)

    def charge(self, processor_seconds: float) -> None:
        with self._lock:
            earliest = self._clock() - _MOST_SAVED_SECONDS / _SHARE_OF_A_CORE
            self._paid_until = max(self._paid_until, earliest) + processor_seconds / _SHARE_OF_A_CORE
