"""The qanat command."""

import gc
import os
import signal
import sys

from qanat.cli import head_start

_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000
"""Loading libraries makes many objects and no garbage. At Python's 700, a quarter of a start goes on collecting."""


def main() -> None:
    prepare_process()
    try:
        with head_start.given(sys.argv[1:]):
            from qanat.cli.app import app

            app(prog_name="qanat")
    finally:
        gc.freeze()  # Or the exit walks through them all again.


def prepare_process() -> None:
    # Until a command has something to tidy up, Ctrl-C ends it at once, without Python's traceback.
    # A script's `&` hands it down ignored, and `run` must not miss it in its first second alone.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the shell. Or the next file to be opened would take its place.
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "r" if name == "stdin" else "w"))
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
