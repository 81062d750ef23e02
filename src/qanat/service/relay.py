"""Carries the leader's launches and stops: by a call to its own supervisor, and to other servers by a wake-up.

An order is in the store before it is sent, and every server polls for its own, so a wake-up only saves time.
"""

from __future__ import annotations

from collections.abc import Callable

from qanat.control.loops import Loop
from qanat.executors.supervisor import Supervisor
from qanat.model.records import Attempt
from qanat.store.bell import Bell
from qanat.store.database import Database

LEADER = "leader"
_LISTEN_SECONDS = 0.5


class Relay:
    def __init__(
        self, database: Database, worker_id: str, supervisor: Supervisor | None, hear: Callable[[str], None] | None
    ) -> None:
        """`hear` is given each name that any node rings for: a worker's id, or `LEADER`. It costs a connection."""
        self._worker_id = worker_id
        self._supervisor = supervisor
        self._bell = Bell(database)
        self._ringing = Loop("notify", self._bell.ring, _LISTEN_SECONDS, recovers=True)
        listening = [Loop("listen", lambda: self._listen(hear), 0, recovers=True)] if hear else []
        self.loops = [] if database.is_embedded else [self._ringing, *listening]

    def launch(self, attempt: Attempt) -> None:
        if self._supervisor and attempt.worker == self._worker_id:
            self._supervisor.launch(attempt)
        else:
            self.ring(attempt.worker)

    def stop(self, attempt: Attempt) -> None:
        if self._supervisor and attempt.worker == self._worker_id:
            self._supervisor.stop(attempt)
        else:
            self.ring(attempt.worker)

    def ring(self, name: str) -> None:
        if self.loops:
            self._bell.note(name)
            self._ringing.wake()

    def _listen(self, hear: Callable[[str], None]) -> None:
        for name in self._bell.listen(_LISTEN_SECONDS):
            hear(name)
