"""Runs a node's attempts. Its store connections grow with nodes, not with slots."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable

from qanat.executors.attendant import Attendant, LogOpener
from qanat.executors.nursery import Nursery
from qanat.executors.pool import ProcessPool
from qanat.executors.reporting import Reporting
from qanat.model.nodes import ProcessLimits
from qanat.model.records import Attempt, AttemptId, AttemptState, Outcome
from qanat.store.attempts import AttemptStore

_CLOSE_SECONDS = 2


class Supervisor:
    def __init__(
        self,
        worker_id: str,
        store: AttemptStore,
        nursery: Nursery,
        open_log: LogOpener,
        wake: Callable[[], None],
        limits: ProcessLimits | None = None,
    ) -> None:
        """`wake` is called when an attempt has ended. It only hurries the coordinator's next pass."""
        self._worker_id = worker_id
        self._store = store
        self._pool = ProcessPool(nursery, limits or ProcessLimits(niceness=0))
        self._open_log = open_log
        self._wake = wake
        self._attending: dict[AttemptId, Attendant] = {}
        self._watchers: dict[AttemptId, list[Callable[[], None]]] = {}
        self._reporting = Reporting(store.report)
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._is_draining = False

    @property
    def trouble(self) -> str | None:
        return self._pool.trouble

    @property
    def attempts(self) -> list[AttemptId]:
        return list(self._attendants())

    def launch(self, attempt: Attempt) -> None:
        self._start(attempt.id, attempt.is_stop_asked)

    def attach(self, attempt: AttemptId, on_end: Callable[[], None]) -> None:
        """Launches it unless it runs here already. `on_end` is called from any thread, once nothing of it does."""
        with self._changed:
            self._start(attempt, False)
            if attempt in self._attending:
                self._watchers.setdefault(attempt, []).append(on_end)
                return
        on_end()

    def _start(self, attempt: AttemptId, is_stop_asked: bool) -> None:
        with self._changed:
            if attempt in self._attending or self._is_draining:
                return
            attendant = Attendant(attempt, self._store, self._pool, self._open_log, self._closing)
            if is_stop_asked:
                attendant.stop_asked.set()
            try:
                threading.Thread(target=self._attend, args=(attendant,), name=attempt.label, daemon=True).start()
            except RuntimeError as error:  # The attempt stays unclaimed, and its launch is repeated.
                self._pool.note_trouble(f"cannot start a thread: {error}")
            else:
                self._attending[attempt] = attendant

    def stop(self, attempt: Attempt) -> None:
        self.ask_to_stop([attempt.id])

    def ask_to_stop(self, attempts: Iterable[AttemptId]) -> None:
        for attendant in filter(None, map(self._attending.get, attempts)):
            attendant.stop_asked.set()

    def dismiss(self, attempts: Iterable[AttemptId]) -> None:
        """Kills those that the store no longer shows as live."""
        for attendant in filter(None, map(self._attending.get, attempts)):
            attendant.dismissed.set()

    def follow_orders(self, store: AttemptStore) -> None:
        """Make what runs here match the store, whichever messages came or did not."""
        before = self._attendants()
        live = {attempt.id: attempt for attempt in store.live_on(self._worker_id)}
        self.dismiss(before.keys() - live.keys())
        for attempt in live.values():
            if attempt.state is AttemptState.LAUNCHED:
                self.launch(attempt)
            elif attempt.id not in before and attempt.id not in self._attending:  # Or it has ended since the read.
                store.end(attempt.id, Outcome(AttemptState.LOST, "its attendant died", is_settled=False), time.time())
            if attempt.is_stop_asked:
                self.stop(attempt)

    def report(self) -> None:
        self._reporting.turn({attempt: attendant.report() for attempt, attendant in self._attendants().items()})
        self._pool.shrink()

    def drain(self) -> None:
        """Attempts checkpoint and end, which hands their tasks back. No more are claimed."""
        with self._changed:
            self._is_draining = True
        self.ask_to_stop(self._attendants())

    def wait_until_idle(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._attending, seconds)

    def close(self) -> None:
        """Kills whatever still runs."""
        self._closing.set()
        self.wait_until_idle(_CLOSE_SECONDS)
        self._pool.close()

    def _attendants(self) -> dict[AttemptId, Attendant]:
        with self._changed:
            return dict(self._attending)

    def _attend(self, attendant: Attendant) -> None:
        try:
            attendant.attend()
        finally:
            with self._changed:
                del self._attending[attendant.attempt]
                watchers = self._watchers.pop(attendant.attempt, [])
                self._changed.notify_all()
            for tell in (*watchers, self._wake):
                tell()
