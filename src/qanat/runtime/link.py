"""An attempt's side of the channel: its only way to the store, the log and a request to stop."""

from __future__ import annotations

import logging
import os
import threading
import time
from queue import SimpleQueue
from typing import Any

from qanat.model.assignment import Assignment
from qanat.model.errors import Fenced
from qanat.model.progress import Counts, Lag
from qanat.runtime.channel import Answer, Channel, LogRecord, Progress, Stop

_REPORT_SECONDS = 0.2


class Stopped(Exception):
    """The attempt has stopped at a checkpoint. Unless its run is stopping, the next goes on from there."""


class Link:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._assignments: SimpleQueue[Assignment] = SimpleQueue()
        self._answers: SimpleQueue[Answer] = SimpleQueue()
        self.stop_asked = threading.Event()
        self.reported_at = time.monotonic()
        threading.Thread(target=self._listen, name="link", daemon=True).start()

    def next_assignment(self) -> Assignment:
        assignment = self._assignments.get()
        self.reported_at = time.monotonic()
        return assignment

    def tell(self, message: object) -> None:
        try:
            self._channel.send(message)
        except OSError:
            os._exit(1)

    def ask(self, request: object) -> Any:
        """Wait for the store, however long it is away. Raises `Fenced` if this attempt has been replaced."""
        self.tell(request)
        if not (answer := self._answers.get()).is_live:
            raise Fenced("this attempt has been replaced")
        return answer.result

    def progress(self, counts: Counts | None, lag: Lag | None = None) -> None:
        if (now := time.monotonic()) - self.reported_at >= _REPORT_SECONDS:
            self.reported_at = now
            self.tell(Progress(counts, lag))

    def raise_if_stop_asked(self) -> None:
        if self.stop_asked.is_set():
            raise Stopped

    def _listen(self) -> None:
        try:
            while True:
                match self._channel.receive():
                    case Assignment() as assignment:
                        self.stop_asked.clear()
                        self._assignments.put(assignment)
                    case Answer() as answer:
                        self._answers.put(answer)
                    case Stop():
                        self.stop_asked.set()
        finally:
            os._exit(1)  # Attempts die with their supervisor.


class LinkLogHandler(logging.Handler):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link

    def emit(self, record: logging.LogRecord) -> None:
        self._link.tell(LogRecord(record.name, record.levelno, self.format(record)))
