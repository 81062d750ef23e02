"""Warm processes: lent to one attempt at a time, and always safe to kill."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from qanat.executors.nursery import Nursery
from qanat.model.nodes import ProcessLimits
from qanat.runtime.channel import Channel

_SEND_SECONDS = 10
_TROUBLE_SECONDS = 10


@dataclass
class Process:
    pid: int
    channel: Channel
    uses: int = 0
    idle_since: float = 0


class ProcessPool:
    def __init__(self, nursery: Nursery, limits: ProcessLimits) -> None:
        self._nursery = nursery
        self._limits = limits
        self._idle: list[Process] = []
        """The longest idle first. Lending from the end lets a surplus grow old."""
        self._lock = threading.Lock()
        self._trouble = ("", float("-inf"))

    def borrow(self, slow_imports: Callable[[], Iterable[str]]) -> Process:
        while process := self._pop_idle():
            if _is_listening(process):
                return process
            self.kill(process)
        self._nursery.preload(slow_imports())
        pid, connection = self._nursery.fork(self._limits.niceness)
        return Process(pid, Channel(connection, _SEND_SECONDS))

    def note_trouble(self, cause: str) -> None:
        self._trouble = (cause, time.monotonic() + _TROUBLE_SECONDS)

    @property
    def trouble(self) -> str | None:
        cause, until = self._trouble
        return cause if time.monotonic() < until else None

    def _pop_idle(self) -> Process | None:
        with self._lock:
            return self._idle.pop() if self._idle else None

    def give_back(self, process: Process) -> None:
        process.uses += 1
        if process.uses >= self._limits.tasks or _resident_bytes(process) >= self._limits.memory_bytes:
            self.kill(process)
            return
        with self._lock:
            process.idle_since = time.monotonic()
            self._idle.append(process)

    def kill(self, process: Process) -> str:
        """Returns how it ended, in words. That is only news if it was dead already."""
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)
        process.channel.close()
        code = self._nursery.reap(process.pid)
        if code is None:
            return "ended"
        if code == -signal.SIGKILL:
            return "was killed (by someone's kill -9, or for lack of memory)"
        return f"ended with exit code {code}" if code >= 0 else f"was ended by signal {-code}"

    def shrink(self) -> None:
        self._kill_idle(self._limits.idle_seconds)

    def _kill_idle(self, idle_seconds: float) -> None:
        with self._lock:
            since = time.monotonic() - idle_seconds
            surplus = [process for process in self._idle if process.idle_since <= since]
            self._idle = self._idle[len(surplus) :]
        for process in surplus:
            self.kill(process)

    def close(self) -> None:
        self._kill_idle(0)


def _resident_bytes(process: Process) -> int:
    """Read here, since importing psutil would slow the start of every `qanat run`. 0 where there is no /proc."""
    with suppress(OSError, ValueError, IndexError):
        return int(Path(f"/proc/{process.pid}/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


def _is_listening(process: Process) -> bool:
    """Also drops what a thread of its last attempt said too late."""
    try:
        while process.channel.receive(0) is not None:
            pass
    except (EOFError, OSError):
        return False
    return True
