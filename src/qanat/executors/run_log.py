"""A run's log: one file, with secrets masked before anything is written or shown."""

from __future__ import annotations

import logging
import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from qanat.model.masking import Masker
from qanat.model.records import Changes

_LINE = re.compile(r"(?P<day>\S+) (?P<time>\S+) (?P<level>\S+) +\[(?P<origin>.*?)\] (?P<message>.*)")
_TAIL_CHARACTERS = 8000
_TAIL_LINE_CHARACTERS = 2000
_TAIL_LINES = _TAIL_CHARACTERS // 40
"""No more can fit, since each has its stamp."""


@dataclass(frozen=True)
class Entry:
    level: int
    text: str
    is_data: bool = False
    """Rows that a Console sink prints."""
    is_result: bool = False
    """What the user has asked to be told, such as the outcome of verifying."""


class RunLog:
    def __init__(self, path: Path, secrets: Iterable[str], echo: Callable[[Entry], None] = lambda entry: None) -> None:
        self._path = path
        self._echo = echo
        self.mask = Masker(secrets)

    def write_result(self, origin: str, text: str) -> None:
        self.write(logging.INFO, origin, text, is_echoed=False)
        self._echo(Entry(logging.INFO, self.mask(text), is_result=True))

    def write(self, level: int, origin: str, text: str, *, is_data: bool = False, is_echoed: bool = True) -> str:
        """Returns the lines as they were written."""
        if not is_data:
            text = self.mask(text)
        lines = stamped(time.time(), level, origin, text)
        # A full disk must not fail a job. One append is one write, so threads cannot interleave.
        with suppress(OSError), open(self._path, "ab", buffering=0, opener=_private) as file:
            file.write(lines.encode(errors="backslashreplace"))
        if is_echoed:
            self._echo(Entry(level, text, is_data))
        return lines

    def write_decision(self, changes: Changes) -> None:
        for reason in changes.reasons:
            self.write(logging.WARNING, "job", reason, is_echoed=reason != changes.run.stop_reason)
        if not (run := changes.run).state.is_live:
            ending = f"{run.state}: {run.error}" if run.error else run.state
            self.write(logging.ERROR if run.error else logging.INFO, "job", ending, is_echoed=False)


def stamped(at: float, level: int, origin: str, text: str) -> str:
    stamp = datetime.fromtimestamp(at).astimezone().isoformat(" ", "milliseconds")
    prefix = f"{stamp} {logging.getLevelName(level):<7} [{origin}] "
    return "".join(f"{prefix}{line}\n" for line in text.split("\n"))


def with_last_lines(tail: str, lines: str) -> str:
    """The newest whole lines of both that fit the store's share of a log. A long line is cut."""
    newest = lines.removesuffix("\n").rsplit("\n", _TAIL_LINES)[-_TAIL_LINES:]
    tail += "".join(f"{line[:_TAIL_LINE_CHARACTERS]}\n" for line in newest)
    return tail if len(tail) <= _TAIL_CHARACTERS else tail[-_TAIL_CHARACTERS:].partition("\n")[2]


def fields_of(line: str) -> dict[str, str | None]:
    """A line of a log, taken apart. One that a full disk has cut short has only its text."""
    line = line.removesuffix("\n")
    if not (found := _LINE.fullmatch(line)):
        return {"at": None, "level": None, "origin": None, "message": line}
    return {"at": f"{found['day']}T{found['time']}", **{name: found[name] for name in ("level", "origin", "message")}}


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
