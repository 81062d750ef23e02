"""What a comparison needs of whoever runs it. This one is a command, which nobody watches or replaces."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from qanat.connectors.contract import Fence
from qanat.model import ids
from qanat.plan.model import Plugin

TICK_SECONDS = 0.1


class Host:
    def progress(self) -> None:
        """Some work has been done. May raise, to stop the comparison."""

    def waiting(self) -> None:
        """None has for a moment. May raise too."""

    def heard(self, *, has_progressed: bool) -> None:
        if has_progressed:
            self.progress()
        else:
            self.waiting()

    def sleep(self, seconds: float) -> None:
        """On purpose, so it is no stall."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, TICK_SECONDS))
            self.progress()

    @contextmanager
    def using(self, plugin: Plugin, doing: str) -> Iterator[Fence]:
        yield Fence(ids.new_key(), pipeline=1, task=0, epoch=1, plugin=plugin.id, confirm=lambda: None)
