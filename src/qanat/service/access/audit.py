"""Writes and reads the audit log."""

from __future__ import annotations

import logging
import os
import pwd
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace

from qanat.model.access import Access, Deed
from qanat.service.access.shapes import AuditEntry
from qanat.service.shapes import time_text
from qanat.store.database import StoreUnavailable
from qanat.store.opening import Store

log = logging.getLogger("qanat.audit")

DONE = "done"
_MOST_SUBJECT_CHARACTERS = 300
_MOST_WAITING = 100_000
_LINGER_SECONDS = 0.25
_LAST_WRITE_SECONDS = 2


class Scribe:
    """A server's. Each deed is in its log at once, and in the store a moment later, with the others of that moment.

    So a request costs no second commit, and what is denied during an outage is still recorded afterwards.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: deque[Deed] = deque()
        self._writing = threading.Lock()
        self._has_work, self._is_closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, name="audit", daemon=True)
        self._thread.start()

    def record(self, deed: Deed) -> None:
        deed = replace(deed, subject=deed.subject[:_MOST_SUBJECT_CHARACTERS])
        fields = {name: value for name, value in vars(deed).items() if name != "at"}
        log.info(
            "audit: %(who)s from %(origin)s: %(action)s %(subject)r: %(outcome)s", fields, extra={"fields": fields}
        )
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append(deed)
        self._has_work.set()

    def flush(self) -> None:
        with self._writing:
            if deeds := self._waiting.copy():
                self._store.audit.add(deeds)
                for _ in deeds:
                    self._waiting.popleft()

    def close(self) -> None:
        self._is_closing.set()
        self._has_work.set()
        self._thread.join(_LAST_WRITE_SECONDS)

    def _keep_writing(self) -> None:
        is_last_turn = False
        while not is_last_turn:
            self._has_work.wait()
            is_last_turn = self._is_closing.wait(_LINGER_SECONDS)
            self._has_work.clear()
            with suppress(StoreUnavailable):
                self.flush()
            if self._waiting or self._is_closing.is_set():
                self._has_work.set()


def note_command(store: Store, action: str, subject: str) -> None:
    """For one that has opened the store itself. What it did is stored, so an outage now must not fail it."""
    try:
        user = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # A container may run under a number that has no name.
        user = str(os.getuid())
    subject = subject[:_MOST_SUBJECT_CHARACTERS]
    with suppress(StoreUnavailable):
        store.audit.add([Deed(time.time(), f"local:{user}", Access.ADMIN, socket.gethostname(), action, subject, DONE)])


def entries(store: Store, limit: int, before: int | None = None, who: str | None = None) -> list[AuditEntry]:
    """Newest first."""
    return [
        {
            "number": number,
            "at": time_text(deed.at),
            "who": deed.who,
            "role": deed.role,
            "origin": deed.origin,
            "action": deed.action,
            "subject": deed.subject,
            "outcome": deed.outcome,
        }
        for number, deed in store.audit.newest(limit, before, who).items()
    ]
