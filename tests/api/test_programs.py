"""The API in the programs that people write: scripts and notebooks."""

import asyncio
import io
import logging
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import psutil
import pytest

from qanat import QanatError, run, submit
from tests.cli.helpers import CONSOLE, STREAMING, fake, ids, into, status
from tests.support.api import job
from tests.support.cli import Running, wait_until


def test_a_job_runs_as_in_a_notebook_and_leaves_the_process_as_it_was(sqlite):
    """In a running loop, off the main thread, with output that is no file."""

    def state():
        return signal.getsignal(signal.SIGINT), list(logging.getLogger().handlers), list(sys.meta_path)

    async def cell():
        return run(job(fake(3), into(sqlite)))

    children, output = set(psutil.Process().children()), io.StringIO()
    before = state()
    with redirect_stdout(output), redirect_stderr(output), ThreadPoolExecutor() as kernel:
        result = kernel.submit(asyncio.run, cell()).result()

    assert (result.rows, ids(sqlite), output.getvalue()) == (3, [1, 2, 3], "")
    assert state() == before
    assert set(psutil.Process().children()) <= children


def test_an_interruption_stops_the_job_and_is_then_raised(qanat, sqlite):
    path = qanat.job(fake(3), into(sqlite), STREAMING)
    program = f"""
import signal, qanat
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    qanat.run({str(path)!r})
except KeyboardInterrupt:
    print("interrupted")
"""
    running = Running([sys.executable, "-c", program], cwd=qanat.folder, env=qanat.env, output_stem=Path("program"))
    try:
        wait_until(lambda: sqlite.rows("SELECT 1 FROM sqlite_master WHERE name = 'copied'") and ids(sqlite), "rows")
        running.interrupt()

        assert running.wait().out == "interrupted\n"
        assert "CANCELED" in qanat("jobs").out
    finally:
        running.kill_all()


def test_a_wait_that_times_out_leaves_the_job_queued_until_it_is_stopped(qanat, monkeypatch):
    monkeypatch.setenv("QANAT_HOME", str(qanat.home))
    submitted = submit(job(fake(3), CONSOLE, job__mode="STREAMING"))

    with pytest.raises(TimeoutError, match=f"qanat why {submitted.id}"):
        submitted.wait(timeout=0)
    assert status(qanat, submitted.id)["state"] == "PENDING"
    submitted.stop()

    with pytest.raises(QanatError, match="ended as CANCELED"):
        submitted.wait(timeout=60)


def test_importing_the_package_loads_nothing_else():
    program = "import sys, qanat; print([name for name in sys.modules if name.startswith(('qanat.', 'pyarrow'))])"

    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
