"""Sees one attempt through: claims it, speaks to the store for it, holds it to its deadlines, records its end."""

from __future__ import annotations

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeAlias, TypeVar

from qanat.executors.deadlines import Watch, overdue
from qanat.executors.pool import Process, ProcessPool
from qanat.executors.run_log import RunLog, with_last_lines
from qanat.executors.terms import Terms, terms_of
from qanat.model.assignment import Assignment
from qanat.model.errors import QanatError
from qanat.model.progress import Report
from qanat.model.records import AttemptId, AttemptState, Outcome, RunKind
from qanat.runtime import channel as messages
from qanat.store.attempts import AttemptStore
from qanat.store.database import StoreUnavailable

log = logging.getLogger(__name__)

T = TypeVar("T")
LogOpener: TypeAlias = Callable[[str, Iterable[str]], RunLog]
"""From a run's id and its secrets."""

_TICK_SECONDS = 0.1
_ABSENCE_SECONDS = 0.5
"""A longer turn of the loop went on a store outage, a full output pipe or a suspended engine."""
_STORE_RETRY_SECONDS = 0.5
_SPREAD_SECONDS = 1.5
"""For the leader to hear of a worker's trouble, or the task would come straight back."""
_TAIL_SECONDS = 2
"""How often a running attempt's last lines are offered to the store, in case its worker dies."""
_DISMISSED = Outcome(AttemptState.LOST, "it was ended by a forced stop, or replaced while its worker did not answer")


class _Closing(Exception):
    """The supervisor is closing."""


class Attendant:
    def __init__(
        self, attempt: AttemptId, store: AttemptStore, pool: ProcessPool, open_log: LogOpener, closing: threading.Event
    ) -> None:
        self.attempt = attempt
        self._store = store
        self._pool = pool
        self._open_log = open_log
        self._log = open_log(attempt.run_id, ())
        self._origin = attempt.label
        self._needs_settling = True
        self._secrets: set[str] = set()
        self._closing = closing
        self._watch = Watch(time.monotonic())
        self._wall_clock_offset = time.time() - time.monotonic()
        self._tail = ""
        self._offered_tail: tuple[float, str | None] = (time.monotonic(), None)
        self.stop_asked = threading.Event()
        self.dismissed = threading.Event()
        """Set once the store no longer shows the attempt as live."""

    def report(self) -> Report:
        watch = self._watch
        if time.monotonic() - self._offered_tail[0] >= _TAIL_SECONDS:
            self._offered_tail = (time.monotonic(), self._tail)
        progress_at = watch.progress_at + self._wall_clock_offset
        return Report(watch.counts, progress_at, watch.waiting_for, self._offered_tail[1], watch.lag)

    def attend(self) -> None:
        token = uuid.uuid4().hex
        try:
            if assignment := self._patiently(lambda: self._store.claim(self.attempt, token)):
                outcome = self._outcome_of(assignment)
                if not self._needs_settling:
                    outcome = replace(outcome, is_settled=True)
                if outcome.error:
                    outcome = replace(outcome, error=self._log.mask(outcome.error))
                self._note(f"{outcome.state}: {outcome.error}" if outcome.error else outcome.state)
                tail = self._tail if outcome.error else None
                self._patiently(lambda: self._store.end(self.attempt, outcome, time.time(), tail))
        except _Closing:
            pass

    def _outcome_of(self, assignment: Assignment) -> Outcome:
        if assignment.obstacle:
            return Outcome(AttemptState.FAILED, assignment.obstacle)
        try:
            terms = terms_of(assignment)
            self._conceal(terms, terms.secrets)
            self._origin, self._needs_settling = terms.origin, terms.needs_settling
            outcome = self._run(assignment, terms)
            if outcome is _DISMISSED and terms.needs_settling:
                # Nobody may come to settle it, and a query that waits for a lock outlives its killed client.
                self._run(replace(assignment, is_settling=True, prepared=None), terms, is_sweeping=True)
            return outcome
        except _Closing:
            raise
        except QanatError as error:
            return Outcome(AttemptState.FAILED, str(error))
        except Exception as fault:
            cause = self._log.mask(f"unexpected {type(fault).__name__} in the supervisor: {fault}")
            log.error("%s of run %s: %s", self.attempt.label, self.attempt.run_id, cause)
            return Outcome(AttemptState.FAILED, cause, is_retryable=True, is_settled=False)

    def _run(self, assignment: Assignment, terms: Terms, *, is_sweeping: bool = False) -> Outcome:
        if self.stop_asked.is_set() and not assignment.is_settling:
            return Outcome(AttemptState.STOPPED)
        try:
            process = self._pool.borrow(terms.slow_imports)
        except OSError as error:
            self._pool.note_trouble(f"cannot start a process: {error.strerror or error}")
            self._closing.wait(_SPREAD_SECONDS)
            return Outcome(AttemptState.LOST, f"no process could be started: {error}")
        self._note(f"{'settle' if assignment.is_settling else terms.work} starts in process {process.pid}")
        try:
            outcome = self._converse(process, assignment, terms, is_sweeping)
        except (EOFError, OSError):
            return Outcome(AttemptState.LOST, f"process {process.pid} {self._pool.kill(process)}", is_settled=False)
        except BaseException:
            self._pool.kill(process)
            raise
        if terms.leaves_process_sound(outcome):
            self._pool.give_back(process)
        else:
            self._pool.kill(process)
        return outcome

    def _converse(self, process: Process, assignment: Assignment, terms: Terms, is_sweeping: bool) -> Outcome:
        process.channel.send(assignment)
        now = time.monotonic()
        self._watch = watch = Watch(now, settling_since=now if assignment.is_settling else None)
        while not self._closing.is_set():
            if self.dismissed.is_set() and not is_sweeping:
                return _DISMISSED
            if self.stop_asked.is_set() and watch.stop_asked_at is None and not assignment.is_settling:
                watch.stop_asked_at = time.monotonic()
                process.channel.send(messages.Stop())
            message = process.channel.receive(_TICK_SECONDS)
            if isinstance(message, Outcome):
                return message
            if answer := self._handle(message, terms):
                process.channel.send(answer)
                watch.progress_at = time.monotonic()
            before, now = now, time.monotonic()
            if now - before >= _ABSENCE_SECONDS:
                watch.excuse(now - before - _TICK_SECONDS, now)
            if outcome := overdue(watch, terms.settings, now):
                return outcome
        raise _Closing

    def _handle(self, message: object, terms: Terms) -> messages.Answer | None:
        """The store's answer, if the message asks for one."""
        attempt, store, watch = self.attempt, self._store, self._watch
        match message:
            case messages.Confirm():
                return self._liveness(lambda: store.is_live(attempt))
            case messages.SavePrepared(prepared, shares, followers):
                return self._liveness(lambda: store.save_prepared(attempt, prepared, shares, followers, terms.secrets))
            case messages.SaveCheckpoint(checkpoint) if terms.kind is not RunKind.JOB:
                return self._liveness(lambda: store.save_outputs(attempt, checkpoint, time.time()))
            case messages.SaveCheckpoint(checkpoint):
                seconds = time.monotonic() - watch.checkpoint_began_at if watch.checkpoint_began_at else 0
                watch.checkpoint_began_at, watch.waiting_for, watch.counts = None, None, checkpoint.counts
                return self._liveness(lambda: store.save_checkpoint(attempt, checkpoint, time.time(), seconds))
            case messages.CountRejects():
                return self._result(lambda: store.rejects_beside(attempt))
            case messages.ReadCursors(name):
                return self._result(lambda: store.cursors(attempt, name))
            case messages.SaveCursors(cursors, former):
                return self._result(lambda: store.save_cursors(attempt, cursors, former, time.time()))
            case messages.Announce(text):
                self._log.write_result(self._origin, text)
                return self._liveness(lambda: store.add_to_history(attempt, self._log.mask(text), time.time()))
            case messages.CheckpointBegan():
                watch.checkpoint_began_at = time.monotonic()
            case messages.Progress(counts, lag):
                watch.lag = lag or watch.lag
                watch.progress_at, watch.waiting_for, watch.counts = time.monotonic(), None, counts or watch.counts
            case messages.Blocked(description) if self._log.mask(description) != watch.waiting_for:
                watch.waiting_for = self._log.mask(description)
                self._write(logging.WARNING, description)
            case messages.Waiting(description, is_working):
                watch.waiting_for = self._log.mask(description)
                if is_working:
                    watch.progress_at = time.monotonic()
            case messages.LogRecord(messages.ROWS_LOGGER, level, text):  # Rows are not masked, and so never stored.
                self._log.write(level, self._origin, text, is_data=True)
            case messages.LogRecord(_, level, text):
                self._write(level, text)
            case messages.Conceal(secrets):
                self._conceal(terms, secrets)
        return None

    def _conceal(self, terms: Terms, secrets: Iterable[str]) -> None:
        self._secrets.update(secrets)
        self._log = self._open_log(terms.log_id, self._secrets)

    def _liveness(self, call: Callable[[], bool]) -> messages.Answer:
        return messages.Answer(self._patiently(call))

    def _result(self, call: Callable[[], object]) -> messages.Answer:
        result = self._patiently(call)
        return messages.Answer(self._patiently(lambda: self._store.is_live(self.attempt)), result)

    def _patiently(self, call: Callable[[], T]) -> T:
        """A store outage delays work and fails none."""
        is_noted = False
        while True:
            try:
                return call()
            except StoreUnavailable as error:
                if not is_noted:
                    self._note(f"waiting for {error.at}: {error.cause}")
                is_noted = True
                if self._closing.wait(_STORE_RETRY_SECONDS):
                    raise _Closing from None

    def _note(self, text: str) -> None:
        self._write(logging.INFO, text, is_echoed=False)

    def _write(self, level: int, text: str, *, is_echoed: bool = True) -> None:
        self._tail = with_last_lines(self._tail, self._log.write(level, self._origin, text, is_echoed=is_echoed))
