"""The threads of a soak. The first check that fails in one of them ends them all."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

_MOST_THREADS = 256


class Abandoned(Exception):
    """The soak is over, since something else has gone wrong."""


class Crew:
    def __init__(self, violations: list[str]) -> None:
        self.is_over = threading.Event()
        self.has_failed = False
        self._violations = violations

    @contextmanager
    def at_work(self) -> Iterator[Callable[..., Future[None]]]:
        """Gives a way to `do` something in another thread."""
        with ThreadPoolExecutor(_MOST_THREADS) as threads:
            try:
                yield partial(threads.submit, self.do)
            finally:
                self.is_over.set()

    def pause(self, seconds: float) -> None:
        if self.is_over.wait(max(seconds, 0)):
            raise Abandoned

    def do(self, work: Callable[..., None], *arguments: object) -> None:
        try:
            work(*arguments)
        except Abandoned:
            pass
        except Exception as error:
            self._violations.append(str(error) if isinstance(error, AssertionError) else repr(error))
            self.has_failed = True
            self.is_over.set()
