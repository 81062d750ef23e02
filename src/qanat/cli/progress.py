"""A running job on the screen: a bar on a terminal, and plain lines anywhere else."""

from __future__ import annotations

import logging
import sys
import time
from collections import deque
from contextlib import suppress
from typing import TextIO

from qanat.cli.text import printable, say_if_possible
from qanat.executors.run_log import Entry
from qanat.model.quantities import counted, duration
from qanat.model.records import Run

_LINE_SECONDS = 5
_RATE_WINDOW_SECONDS = 10


class Speedometer:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque()

    def describe(self, rows: int, estimated_rows: int | None, now: float) -> str:
        if self._samples and not self._samples[-1][1] <= rows:  # An attempt was rolled back.
            self._samples.clear()
        self._samples.append((now, rows))
        while now - self._samples[0][0] > _RATE_WINDOW_SECONDS:
            self._samples.popleft()
        since, rows_then = self._samples[0]
        rate = (rows - rows_then) / (now - since) if now > since else 0
        text = f"{counted(rows, 'row')}, {rate:,.0f} rows/s"
        # Estimates come from the source's statistics, and may be passed.
        if rate and estimated_rows and estimated_rows > rows:
            text += f", about {duration((estimated_rows - rows) / rate)} left"
        return text


class PlainDisplay:
    def __init__(self) -> None:
        self._speedometer = Speedometer()
        self._line_due_at = time.monotonic() + _LINE_SECONDS

    def started(self, run: Run, is_resumed: bool) -> None:
        what = "started" if not is_resumed else "resumed" if run.state.is_live else "has nothing left to do"
        if run.held_since is not None:
            what = "is waiting for its turn"
        self._say(f"Job {run.job_id} ({run.name}) {what}", sys.stdout)

    def logged(self, entry: Entry) -> None:
        if entry.is_data or entry.is_result:
            self._say(entry.text, sys.stdout)
        elif entry.level >= logging.WARNING:
            self._say(f"warning: {entry.text}", sys.stderr)

    def progressed(self, rows: int, estimated_rows: int | None, waiting_for: str | None) -> None:
        now = time.monotonic()
        text = self._speedometer.describe(rows, estimated_rows, now)
        if now >= self._line_due_at:
            self._line_due_at = now + _LINE_SECONDS
            self._say(f"{text}; {waiting_for}" if waiting_for else text, sys.stdout)

    def close(self) -> None:
        pass

    def _say(self, text: str, stream: TextIO) -> None:
        say_if_possible(text, stream)


class BarDisplay(PlainDisplay):
    def __init__(self) -> None:
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
        from rich.table import Column

        super().__init__()
        self._bar = Progress(
            BarColumn(bar_width=24),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False, table_column=Column(overflow="fold")),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,  # Rich's stand-ins hide the streams' encoding.
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("preparing", total=None)

    def started(self, run: Run, is_resumed: bool) -> None:
        super().started(run, is_resumed)
        with suppress(OSError):
            self._bar.start()
            self._bar.console.show_cursor()  # A killed process could not bring it back.

    def progressed(self, rows: int, estimated_rows: int | None, waiting_for: str | None) -> None:
        text = self._speedometer.describe(rows, estimated_rows, time.monotonic())
        if waiting_for:
            text += f"; {printable(waiting_for, sys.stdout)}"
        total = estimated_rows and max(estimated_rows, rows)
        with suppress(OSError):
            self._bar.update(self._task, completed=rows, total=total or None, description=text, refresh=True)

    def close(self) -> None:
        with suppress(OSError):
            self._bar.stop()

    def _say(self, text: str, stream: TextIO) -> None:
        with suppress(OSError):
            self._bar.console.out(printable(text, stream), highlight=False)


def progress_display() -> PlainDisplay:
    return BarDisplay() if sys.stdout.isatty() and sys.stderr.isatty() else PlainDisplay()
