"""Keeps open consoles from taking the processor away from jobs."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

_SHARE_OF_A_CORE = 0.03
_MOST_SAVED_SECONDS = 0.5


class Allowance:
    """Processor time for pages that update by themselves. When it is spent, updates are left out; clicks never are."""

    def __init__(self) -> None:
        self._paid_until = 0.0

    @property
    def is_spent(self) -> bool:
        return self._paid_until > time.monotonic()

    @contextmanager
    def spending(self) -> Iterator[None]:
        """Around work that stays in one thread."""
        began = time.thread_time()
        try:
            yield
        finally:
            earliest = time.monotonic() - _MOST_SAVED_SECONDS / _SHARE_OF_A_CORE
            self._paid_until = max(self._paid_until, earliest) + (time.thread_time() - began) / _SHARE_OF_A_CORE
