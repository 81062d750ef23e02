"""Sends a server's or a worker's own log to its standard error, for people or as JSON."""

from __future__ import annotations

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TextIO

from qanat.cli.log_formats import JsonFormatter, PlainFormatter
from qanat.cli.text import exit_code_of
from qanat.model.errors import ConfigError, QanatError

log = logging.getLogger(__name__)

_VARIABLE = "QANAT_LOG_FORMAT"
_LEVELS = {
    "qanat": logging.INFO,
    "uvicorn.error": logging.ERROR,
    "py.warnings": logging.WARNING,
    "stderr": logging.WARNING,
}
_STDERR = 2
_LONGEST_STRAY_BYTES = 1 << 14
_LAST_WORDS_SECONDS = 1


def is_json_wanted(flag: str | None = None) -> bool:
    name = flag or os.environ.get(_VARIABLE, "").strip().lower() or "plain"
    if name not in ("plain", "json"):
        raise ConfigError("there is no such format", at=_VARIABLE, fix="write json, or plain")
    return name == "json"


@contextmanager
def node_log(
    is_json: bool, name: str | None = None, code_of: Callable[[QanatError], int] = exit_code_of
) -> Iterator[None]:
    """As JSON, an error that ends the node is an entry too, and exits with its `code_of`."""
    if not is_json:
        _log_to(sys.stderr, PlainFormatter())
        yield
        return
    real = os.fdopen(os.dup(_STDERR), "w")  # Never closed: threads may log until the process ends.
    _log_to(real, JsonFormatter(name))
    threading.excepthook = _log_thread_fault
    with _logging_strays(real):
        try:
            yield
        except QanatError as error:
            fields = {"at": error.at and str(error.at), "fix": error.fix}
            log.error("%s", f"{error.at}: {error.cause}" if error.at else error.cause, extra={"fields": fields})
            sys.exit(code_of(error))
        except Exception as fault:
            log.critical("unexpected %s", type(fault).__name__, exc_info=True)
            sys.exit(1)


def name_the_node(name: str) -> None:
    for handler in logging.getLogger("qanat").handlers:
        if isinstance(handler.formatter, JsonFormatter):
            handler.formatter.node = name


def _log_to(stream: TextIO, formatter: logging.Formatter) -> None:
    handler = logging.StreamHandler(stream)
    handler.setFormatter(formatter)
    # Other libraries log a traceback for each lost connection, which the loops report in their own words.
    logging.getLogger().addHandler(logging.NullHandler())
    logging.captureWarnings(True)
    for name, level in _LEVELS.items():
        logging.getLogger(name).setLevel(level)
        logging.getLogger(name).addHandler(handler)


def _log_thread_fault(fault: threading.ExceptHookArgs) -> None:
    if fault.exc_type is not SystemExit:
        log.error("unexpected %s in a thread", fault.exc_type.__name__, exc_info=fault.exc_value)


@contextmanager
def _logging_strays(real: TextIO) -> Iterator[None]:
    """Libraries and the processes of tasks write to standard error too. Each of their lines becomes an entry."""
    reading, writing = os.pipe()
    os.dup2(writing, _STDERR)
    os.close(writing)
    thread = threading.Thread(target=_log_lines_of, args=(reading,), name="stderr", daemon=True)
    thread.start()
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(real.fileno(), _STDERR)
        thread.join(_LAST_WORDS_SECONDS)


def _log_lines_of(descriptor: int) -> None:
    with os.fdopen(descriptor, "rb") as pipe:
        for line in iter(partial(pipe.readline, _LONGEST_STRAY_BYTES), b""):
            if text := line.decode(errors="backslashreplace").rstrip():
                logging.getLogger("stderr").warning("%s", text)
