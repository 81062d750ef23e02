"""The wall time, CPU time and memory of a command and all its descendants."""

import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

from tests.support.servers import ServerMissing
from tests.support.watchdog import Watchdog

SAMPLE_SECONDS = 0.2
FIRST_SAMPLE_SECONDS = 0.04
DEADLINE_SECONDS = 1800
MEGABYTE = 1_000_000


class BenchmarkFailed(Exception):
    """A contestant failed, or its result is wrong."""


class CommandFailed(BenchmarkFailed):
    def __init__(self, shell_command: str, reason: str, output: str) -> None:
        super().__init__(f"{reason} from: {shell_command}\n{output}")
        self.reason = reason
        self.output = output


@contextmanager
def ending_without_traceback() -> Iterator[None]:
    """For a benchmark's `main`. SIGTERM unwinds as Ctrl-C does, so that its servers are stopped."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except (BenchmarkFailed, ServerMissing) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    cpu_seconds: float
    peak_rss_mb: float
    pss_at_peak_mb: float


def measure(shell_command: str, cap_seconds: float = DEADLINE_SECONDS) -> Usage:
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        cpu_before = _cpu_seconds_of_reaped_children()
        started = time.perf_counter()
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", shell_command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        watchdog = Watchdog.for_process_group(process.pid)
        sampler = Sampler(process.pid, cap_seconds)
        sampler.start()
        try:
            code = process.wait()  # With a timeout it would poll, and blur the time.
            wall_seconds = time.perf_counter() - started
            reaped_cpu_seconds = _cpu_seconds_of_reaped_children() - cpu_before
        finally:
            sampler.finish()
            _kill_group(process.pid)
            watchdog.dismiss()
        if code != 0:
            output.seek(0)
            reason = f"no end within {cap_seconds:g} s" if wall_seconds > cap_seconds else f"exit code {code}"
            raise CommandFailed(shell_command, reason, output.read())

    # The kernel's total is exact, but leaves out any process that its parent did not wait for.
    cpu_seconds = max(reaped_cpu_seconds, sum(sampler.cpu_seconds.values()))
    return Usage(wall_seconds, cpu_seconds, sampler.peak_rss_bytes / MEGABYTE, sampler.pss_at_peak_bytes / MEGABYTE)


class Sampler(threading.Thread):
    """Watches a tree of processes, and kills it at the deadline."""

    def __init__(self, pid: int, cap_seconds: float = DEADLINE_SECONDS) -> None:
        super().__init__(daemon=True)
        self._cap_seconds = cap_seconds
        self.cpu_seconds: dict[int, float] = {}
        self.peak_rss_bytes = 0
        self.pss_at_peak_bytes = 0
        self._root = psutil.Process(pid)
        self._rss_bytes_at_last_pss = 0
        self._finished = threading.Event()

    def run(self) -> None:
        deadline = time.monotonic() + self._cap_seconds
        pause = FIRST_SAMPLE_SECONDS  # Or a short command would end unseen.
        while not self._finished.wait(pause):
            pause = min(pause * 1.2, SAMPLE_SECONDS)
            with suppress(psutil.NoSuchProcess):
                self._sample([self._root, *self._root.children(recursive=True)])
            if time.monotonic() > deadline:
                _kill_group(self._root.pid)

    def finish(self) -> None:
        self._finished.set()
        self.join()

    def _sample(self, processes: list[psutil.Process]) -> None:
        rss_bytes = 0
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                self.cpu_seconds[process.pid] = times.user + times.system
                rss_bytes += process.memory_info().rss
        self.peak_rss_bytes = max(self.peak_rss_bytes, rss_bytes)
        # Reading PSS walks each process's page tables, so it is done only at a clearly higher peak.
        if rss_bytes > self._rss_bytes_at_last_pss * 1.02:
            self.pss_at_peak_bytes = sum(process.memory_full_info().pss for process in processes)
            self._rss_bytes_at_last_pss = rss_bytes


def _kill_group(leader_pid: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader_pid, signal.SIGKILL)


def _cpu_seconds_of_reaped_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
