"""The logs in this machine's home."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

from qanat.model.home import Home

RUN_ID = re.compile("[0-9a-f]{32}")


def logged_runs(home: Home) -> Iterator[str]:
    with os.scandir(home.logs_path) as entries:
        for entry in entries:
            run_id, _, suffix = entry.name.partition(".")
            if suffix == "log" and RUN_ID.fullmatch(run_id):
                yield run_id


def open_log(home: Home, run_id: str) -> BinaryIO | None:
    try:
        return home.log_path(run_id).open("rb")
    except FileNotFoundError:
        return None


def own_lines(home: Home, run_id: str) -> Iterator[bytes] | None:
    return _lines_in(file) if (file := open_log(home, run_id)) else None


def _lines_in(file: BinaryIO) -> Iterator[bytes]:
    """Those that it holds now, since a job may write faster than a client reads."""
    with file:
        left = os.fstat(file.fileno()).st_size
        while left > 0 and (line := file.readline()):
            left -= len(line)
            yield line
