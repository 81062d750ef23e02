"""What a comparison or a preview needs of whoever runs it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from qanat.connectors.contract import Fence
from qanat.model import ids
from qanat.plan.model import Plugin
from qanat.runtime.context import AttemptContext, doing_of

TICK_SECONDS = 0.1


class Host:
    """This one is a command, which nobody watches or replaces."""

    def progress(self) -> None:
        """Some work has been done. May raise, to stop the work."""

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


class AttemptHost(Host):
    def __init__(self, context: AttemptContext) -> None:
        self._context = context

    def progress(self) -> None:
        self._context.progress()

    def waiting(self) -> None:
        self._context.link.raise_if_stop_asked()

    @contextmanager
    def using(self, plugin: Plugin, doing: str) -> Iterator[Fence]:
        context = self._context
        outer, context.doing = context.doing, doing_of(plugin, doing)
        try:
            with context.using(plugin) as fence:
                yield fence
        finally:
            context.doing = outer
