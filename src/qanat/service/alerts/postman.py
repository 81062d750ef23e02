"""Empties the outbox. Each channel has one letter under way at most, so a dead service delays only its own."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from qanat.control.loops import Loop
from qanat.model.alerts import Letter
from qanat.model.errors import QanatError, UnknownName
from qanat.model.quantities import DAY_SECONDS
from qanat.model.workflows import ResourceKind
from qanat.service.alerts.delivery import deliver
from qanat.store.database import StoreUnavailable
from qanat.store.opening import Store

log = logging.getLogger(__name__)

GIVE_UP_SECONDS = DAY_SECONDS
_TRIES_AT_LEAST = 5
"""Even of a letter that no server was there to send on its first day."""
_POLL_SECONDS = 1
_FIRST_PAUSE_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 900
_SENDING_SECONDS = 60
"""Then a letter is taken to have been lost with its sender."""
_FLUSH_SECONDS = 15


def next_try(letter: Letter, now: float) -> float | None:
    """After a try that failed, which `letter` does not count yet."""
    if now - letter.created_at >= GIVE_UP_SECONDS and letter.tries + 1 >= _TRIES_AT_LEAST:
        return None
    return now + min(_FIRST_PAUSE_SECONDS << min(letter.tries, 20), _LONGEST_PAUSE_SECONDS)


class Postman:
    def __init__(self, store: Store, clock: Callable[[], float] = time.time) -> None:
        self._store = store
        self._clock = clock
        self._under_way: dict[str, threading.Thread] = {}
        self._wake: Callable[[], None] = lambda: None

    def loop(self, *, recovers: bool) -> Loop:
        loop = Loop("alerts", self.step, _POLL_SECONDS, recovers=recovers)
        self._wake = loop.wake
        return loop

    def step(self) -> None:
        now = self._clock()
        for letter in self._store.outbox.due(now):
            if letter.channel not in self._under_way and self._store.outbox.claim(letter, now + _SENDING_SECONDS):
                thread = threading.Thread(target=self._send, args=(letter,), name="alert", daemon=True)
                self._under_way[letter.channel] = thread
                thread.start()

    def flush(self) -> None:
        """For a command that is about to exit. What is not sent by then waits for the next, or for a server."""
        deadline = time.monotonic() + _FLUSH_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            self.step()
            if not (threads := list(self._under_way.values())) and not self._store.outbox.due(self._clock()):
                return
            for thread in threads[:1]:
                thread.join(left)

    def _send(self, letter: Letter) -> None:
        try:
            with suppress(StoreUnavailable):  # Then it is sent again: better twice than never.
                error, now = self._try(letter), self._clock()
                self._store.outbox.record(letter, error, next_try(letter, now) if error else None, now)
        finally:
            del self._under_way[letter.channel]
            self._wake()

    def _try(self, letter: Letter) -> str | None:
        from qanat.workflows.resources import Channel  # `qanat run` loads it only when there is a letter.

        try:
            if (body := self._store.resources.get(ResourceKind.CHANNEL, letter.channel)) is None:
                raise UnknownName("there is no such channel", fix=f"qanat channel set {letter.channel} --url URL")
            channel = Channel.model_validate(body)
            target = channel.target(self._store.resources.supplies_of(channel.reference))
            deliver(target, letter.occasion, letter.title, letter.body)
        except StoreUnavailable:
            raise
        except Exception as fault:  # Others' words may quote the URL.
            error = str(fault) if isinstance(fault, QanatError) else f"unexpected {type(fault).__name__}"
            if not letter.tries:
                log.warning("an alert to %s could not be sent, and is tried again: %s", letter.channel, error)
            return error
        return None
