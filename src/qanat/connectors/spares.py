"""Connections that are finished with, kept a moment for the next step of the task, or for the process's next task.

A tiny job would otherwise spend most of its time, and of its servers', on connecting six times.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

IDLE_SECONDS = 1.0
"""Short, since no cap counts a spare. PostgreSQL's DROP DATABASE waits five seconds for connections to go."""


class Closable(Protocol):
    def close(self) -> None: ...


@dataclass(frozen=True)
class _Spare:
    place: object
    connection: Closable
    expires_at: float


class Spares:
    def __init__(self) -> None:
        self.are_kept = False
        """Only a warm process turns this on. A command or a user's program leaves no connection behind."""
        self._spares: list[_Spare] = []
        """The oldest first."""
        self._changed = threading.Condition()
        self._has_sweeper = False

    def take(self, place: object, is_best: Callable[[Closable], bool]) -> Closable | None:
        """One that was kept for an equal `place`, which must say all that a new connection would depend on."""
        with self._changed:
            fitting = (spare for spare in reversed(self._spares) if spare.place == place)
            if spare := max(fitting, key=lambda spare: is_best(spare.connection), default=None):
                self._spares = [other for other in self._spares if other is not spare]
            return spare.connection if spare else None

    def keep(self, place: object, connection: Closable) -> None:
        with self._changed:
            self._spares.append(_Spare(place, connection, time.monotonic() + IDLE_SECONDS))
            if not self._has_sweeper:
                threading.Thread(target=self._sweep, name="spares", daemon=True).start()
                self._has_sweeper = True

    def close(self) -> None:
        with self._changed:
            closing, self._spares = self._spares, []
            self._changed.notify()
        for spare in closing:
            spare.connection.close()

    def _sweep(self) -> None:
        while expired := self._next_to_expire():
            expired.connection.close()

    def _next_to_expire(self) -> _Spare | None:
        """Waits for it. None ends the sweeper."""
        with self._changed:
            while self._spares and (left := self._spares[0].expires_at - time.monotonic()) > 0:
                self._changed.wait(left)
            self._has_sweeper = bool(self._spares)
            return self._spares.pop(0) if self._spares else None


SPARES = Spares()
