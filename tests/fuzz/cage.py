"""Checks inputs in a child process, each under a cap on time and memory. A child that dies is a finding."""

import faulthandler
import os
import pickle
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.fuzz.target import Refused, load

_ROOT = Path(__file__).parents[2]
_MOST_TRACED_LINES = 20_000
_WAITING_FACTOR = 100
"""An input that blocks uses no CPU. It gets this many times the cap on the clock, since the machine may be busy."""


class Caps(NamedTuple):
    cpu_seconds: float = 10
    megabytes: int = 512
    """On top of what the child holds once it has imported the target."""


class Outcome(NamedTuple):
    cpu_seconds: float
    fault: str | None = None
    """The same few words for each input that fails in the same way."""
    details: str = ""
    is_accepted: bool = False
    is_new: bool = False
    """It went from one line of the product to another as no input had before."""


class Cage:
    def __init__(self, caps: Caps) -> None:
        self.caps = caps
        self._child = None

    def check(self, reference: str, text: str, *, traces: bool = False) -> Outcome:
        if self._child is None:
            self._start()
        pickle.dump((reference, text, traces, *self.caps), self._child.stdin)
        self._child.stdin.flush()
        try:
            return Outcome(*pickle.load(self._child.stdout))
        except EOFError:
            return self._post_mortem()

    def close(self) -> None:
        if self._child:
            with self._child, self._errors:
                self._child.kill()
            self._child = None

    def _start(self) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        # Arrow's own allocator and glibc's arenas reserve address space, which is what the cap counts.
        settings = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "1", "PYTHONHASHSEED": "0"}
        self._child = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            cwd=_ROOT,
            env=os.environ | settings,
        )

    def _post_mortem(self) -> Outcome:
        code = self._child.wait()
        self._errors.seek(0)
        details = self._errors.read().decode(errors="replace")
        self.close()
        if code >= 0:
            raise RuntimeError(f"the fuzzer's child ended by itself:\n{details}")
        if -code in (signal.SIGPROF, signal.SIGALRM):
            return Outcome(self.caps.cpu_seconds, "out of time", details)
        place = re.search(r'File ".*?([^/]+)", line \d+ in (\S+)', details)
        return Outcome(0, signal.Signals(-code).name + (f" in {place[1]}, {place[2]}" if place else ""), details)


class _Tracer:
    def __init__(self) -> None:
        self.steps = set()
        self._last = self._lines_left = 0

    def start(self) -> None:
        self._last, self._lines_left = 0, _MOST_TRACED_LINES
        sys.settrace(lambda frame, *_: self._on_line if frame.f_globals["__name__"].startswith("qanat.") else None)

    def _on_line(self, frame, *_):
        self.steps.add((frame.f_code.co_qualname, self._last, frame.f_lineno))
        self._last = frame.f_lineno
        self._lines_left -= 1
        if not self._lines_left:
            sys.settrace(None)
        return self._on_line


def _serve() -> None:
    faulthandler.enable()
    for each in (signal.SIGPROF, signal.SIGALRM):  # They end the process even inside a regular expression.
        faulthandler.register(each, chain=True)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _, most_bytes = resource.getrlimit(resource.RLIMIT_AS)
    tracer, checks = _Tracer(), {}
    with suppress(EOFError):
        while True:
            reference, text, traces, seconds, megabytes = pickle.load(sys.stdin.buffer)
            if reference not in checks:
                resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))
                checks[reference] = load(reference).check
                resource.setrlimit(
                    resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (megabytes << 20), most_bytes)
                )
                warnings.simplefilter("error")
            signal.setitimer(signal.ITIMER_PROF, seconds)
            signal.setitimer(signal.ITIMER_REAL, seconds * _WAITING_FACTOR)
            outcome = _check(checks[reference], text, tracer, traces)
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_REAL, 0)
            pickle.dump(tuple(outcome), sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _check(check, text: str, tracer: _Tracer, traces: bool) -> Outcome:
    known, began_at, outcome = len(tracer.steps), time.thread_time(), Outcome(0)
    try:
        try:
            if traces:
                tracer.start()
            check(text)
        finally:
            sys.settrace(None)
        outcome = Outcome(0, is_accepted=True)
    except Refused:
        pass
    except Exception as error:
        traceback.clear_frames(error.__traceback__)  # They may hold all the memory that there is.
        outcome = Outcome(0, _fault_of(error), "".join(traceback.format_exception(error, limit=-6))[-4000:])
    return outcome._replace(cpu_seconds=time.thread_time() - began_at, is_new=len(tracer.steps) > known)


def _fault_of(error: Exception) -> str:
    if isinstance(error, MemoryError | RecursionError):  # Where it ran out is chance.
        return "out of memory" if isinstance(error, MemoryError) else "out of stack"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if re.search("qanat/|fuzz/", frame.filename)]
    return f"{type(error).__name__} at {Path(frames[-1].filename).name}:{frames[-1].lineno}"


if __name__ == "__main__":
    _serve()
