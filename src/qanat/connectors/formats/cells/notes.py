"""What a reader decided or noticed without the job saying so."""

from __future__ import annotations

import logging
from collections.abc import Iterable

log = logging.getLogger(__name__)


class Notes:
    """Each is said once, however many files it is true of."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def has_said(self, note: str) -> bool:
        return note in self._said

    def say(self, place: str, notes: Iterable[str]) -> None:
        for note in notes:
            if note not in self._said:
                self._said.add(note)
                log.warning("%s: %s", place, note)
