"""Background loops that cannot fail in silence: each says when it last turned, and why it did not."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from qanat.model.errors import Fenced
from qanat.store.database import StoreUnavailable

log = logging.getLogger(__name__)

STALL_SECONDS = 15
"""Longer than any of the store's own timeouts."""
_PAUSE_SECONDS = 0.5
_LAST_TURN_SECONDS = 1


class LoopState(StrEnum):
    OK = "ok"
    WAITING = "waiting for the store"
    STALLED = "stalled"
    FAILING = "failing"
    DEAD = "dead"

    @property
    def is_broken(self) -> bool:
        return self not in (LoopState.OK, LoopState.WAITING)


@dataclass(frozen=True)
class LoopHealth:
    name: str
    state: LoopState
    seconds_since_turn: float
    detail: str | None = None


class Loop:
    def __init__(
        self,
        name: str,
        step: Callable[[], bool | None],
        period_seconds: float,
        *,
        recovers: bool,
        finish: Callable[[], None] = lambda: None,
    ) -> None:
        """`step` returns true if it has more to do at once. After a fault, only a loop that `recovers` tries again.

        `finish` follows the last step, in the same thread.
        """
        self._finish = finish
        self.name = name
        self._step = step
        self._period_seconds = period_seconds
        self._recovers = recovers
        self._woken = threading.Event()
        self._stopped = threading.Event()
        self._turned_at = time.monotonic()
        self._condition: tuple[LoopState, str | None] = (LoopState.OK, None)
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *error: object) -> None:
        self.stop(_LAST_TURN_SECONDS)

    def start(self) -> None:
        self._turned_at = time.monotonic()
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self, wait_seconds: float = 0) -> None:
        """A stalled thread cannot be ended. It finishes its step if it ever wakes, and that step is fenced."""
        self._stopped.set()
        self._woken.set()
        if wait_seconds and self._thread.is_alive():
            self._thread.join(wait_seconds)

    def health(self) -> LoopHealth:
        state, detail = self._condition
        seconds = time.monotonic() - self._turned_at
        if not state.is_broken and seconds >= self._period_seconds + STALL_SECONDS:
            state = LoopState.STALLED
        return LoopHealth(self.name, state, seconds, detail)

    def _run(self) -> None:
        while not self._stopped.is_set():
            self._woken.clear()
            has_more = self._turn()
            self._turned_at = time.monotonic()
            state = self._condition[0]
            if state is LoopState.DEAD:
                break
            if state is not LoopState.OK:
                self._stopped.wait(_PAUSE_SECONDS)
            elif not has_more:
                self._woken.wait(self._period_seconds)
        self._finish()

    def _turn(self) -> bool:
        before = self._condition
        try:
            has_more = self._step()
        except StoreUnavailable as outage:
            self._condition = (LoopState.WAITING, f"{outage.at}: {outage.cause}")
            if before[0] is not LoopState.WAITING:
                log.info("the %s loop waits for %s", self.name, self._condition[1])
        except Fenced as fenced:
            self._condition = (LoopState.DEAD, str(fenced))
        except BaseException as fault:
            state = LoopState.FAILING if self._recovers else LoopState.DEAD
            self._condition = (state, f"{type(fault).__name__}: {fault}")
            if self._condition != before:
                log.exception("the %s loop failed", self.name)
        else:
            self._condition = (LoopState.OK, None)
            return bool(has_more)
        return False
