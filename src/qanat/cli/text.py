"""Plain text for people. Users' text stays text: nothing in it can steer the terminal."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TextIO

from qanat.model.errors import ConfigError, QanatError

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def exit_code_of(error: QanatError) -> int:
    return 2 if isinstance(error, ConfigError) else 1


def printable(text: str, stream: TextIO) -> str:
    visible = _CONTROLS.sub(lambda control: f"\\x{ord(control[0]):02x}", text)
    encoding = stream.encoding or "utf-8"
    return visible.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str, stream: TextIO | None = None) -> None:
    """A reader that has gone, as `head` does, is no error. A full disk is."""
    stream = stream or sys.stdout
    try:
        stream.write(printable(text, stream) + "\n")
        stream.flush()
    except OSError as error:
        # What is still buffered would fail again when Python exits.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, stream.fileno())
        os.close(nowhere)
        if not isinstance(error, BrokenPipeError) and stream is not sys.stderr:
            raise QanatError(f"cannot write the output: {error.strerror}") from None


def say_if_possible(text: str, stream: TextIO | None = None) -> None:
    """For a job's commentary, whose loss must not fail the job."""
    with suppress(QanatError):
        say(text, stream)


def columns(rows: Sequence[Sequence[str]], right_aligned: Collection[int] = ()) -> str:
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        cells = (c.rjust(widths[i]) if i in right_aligned else c.ljust(widths[i]) for i, c in enumerate(row))
        return "  ".join(cells).rstrip()

    return "\n".join(map(line, rows))
