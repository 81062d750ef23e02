"""Running the `qanat` command as a user does: a separate process, with a home of its own."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import psutil

from tests.support.processes import is_alive, kill_and_wait
from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until
from tests.support.warm import Fork, WarmPython
from tests.support.watchdog import Watchdog

__all__ = ["Qanat", "Result", "Running", "wait_until"]

Blocks = Mapping[str, Any] | Sequence[Mapping[str, Any]]

DEADLINE_SECONDS = 120
TRACEBACK = "Traceback (most recent call last)"


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    def __str__(self) -> str:
        return f"exit code {self.code}\n--- stdout\n{self.out}\n--- stderr\n{self.err}"


class Running:
    """A command in the background, in its own session. `out` and `err` are its output so far."""

    _child: Fork | subprocess.Popen[bytes]

    def __init__(
        self,
        command: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        output_stem: Path,
        warm: WarmPython | None = None,
    ) -> None:
        self._out_file = output_stem.with_suffix(".out")
        self._err_file = output_stem.with_suffix(".err")
        with self._out_file.open("wb") as out, self._err_file.open("wb") as err:
            if warm and warm.can_run(command, env):
                self._child = warm.fork(command, cwd, env, out, err)
            else:
                self._child = subprocess.Popen(
                    command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
                )
        self.pid = self._child.pid
        self._leader = psutil.Process(self.pid)
        self._known = {self._leader}
        self._watchdog = Watchdog.for_process_group(self.pid)

    @property
    def out(self) -> str:
        return self._out_file.read_text("utf-8", errors="replace")

    @property
    def err(self) -> str:
        return self._err_file.read_text("utf-8", errors="replace")

    def is_running(self) -> bool:
        return self._child.poll() is None

    def send_signal(self, number: int) -> None:
        """Signal the first process alone."""
        self.processes()  # Its descendants cannot be traced once it has gone.
        self._child.send_signal(number)

    def interrupt(self) -> None:
        """Press Ctrl-C: a terminal signals the whole process group."""
        self.processes()
        os.killpg(self.pid, signal.SIGINT)

    def wait(self, timeout: float = DEADLINE_SECONDS) -> Result:
        """Wait for the end, and check that the output shows neither a traceback nor the test password."""
        try:
            self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill_all()
            raise AssertionError(f"qanat was still running after {timeout:g} s:\n{self.out}\n{self.err}") from None
        result = Result(self._child.returncode, self.out, self.err)
        assert TRACEBACK not in result.out + result.err, f"qanat printed a traceback: {result}"
        assert PASSWORD not in result.out + result.err, f"qanat printed a password: {result}"
        return result

    def processes(self) -> list[psutil.Process]:
        """The live ones among the command and its descendants, orphans included. The command comes first."""
        self._known.update(self._session_members())
        descendants: set[psutil.Process] = set()
        for process in sorted(self._known, key=lambda process: process.pid):
            if process not in descendants:  # Each search reads all of /proc.
                with suppress(psutil.NoSuchProcess):
                    descendants.update(process.children(recursive=True))
        self._known = set(filter(is_alive, self._known | descendants))
        return sorted(self._known, key=lambda process: (process != self._leader, process.pid))

    def kill_all(self) -> None:
        """End every process with SIGKILL, as a power cut would."""
        while processes := self.processes():
            kill_and_wait(processes)
        self._child.wait()
        self._watchdog.dismiss()

    def _session_members(self) -> list[psutil.Process]:
        if psutil.pid_exists(self.pid) and not self._leader.is_running():
            return []  # The id has been reused, so the session of that name is a stranger's.
        members = []
        for pid in psutil.pids():
            with suppress(ProcessLookupError, psutil.NoSuchProcess):
                if os.getsid(pid) == self.pid:
                    members.append(psutil.Process(pid))
        return members


class Qanat:
    """Call it with a command's arguments. `env` is the environment of later commands, and may be changed.

    Without `warm`, each command is a new interpreter.
    """

    def __init__(self, folder: Path, warm: WarmPython | None = None) -> None:
        self.folder = folder
        self.warm = warm
        self.home = folder / "home"
        self.module = "qanat"
        self.env = plain_environment()
        self.env["QANAT_HOME"] = str(self.home)
        self._numbers = count(1)
        self._started: list[Running] = []

    def __call__(self, *args: object, timeout: float = DEADLINE_SECONDS) -> Result:
        return self.start(*args).wait(timeout)

    def start(self, *args: object) -> Running:
        command = [sys.executable, "-m", self.module, *map(str, args)]
        output_stem = self.folder / f"command-{next(self._numbers)}"
        running = Running(command, cwd=self.folder, env=self.env, output_stem=output_stem, warm=self.warm)
        self._started.append(running)
        return running

    def job(self, source: Blocks, sink: Blocks, env: Mapping[str, Any] | None = None) -> Path:
        """Write a JSON job file. Each block holds its `plugin_name`."""
        job = {"env": env or {}, "source": _as_list(source), "sink": _as_list(sink)}
        path = self.folder / f"job-{next(self._numbers)}.json"
        path.write_text(json.dumps(job, indent=2, ensure_ascii=False, default=os.fspath), "utf-8")
        return path

    def close(self) -> None:
        for running in self._started:
            running.kill_all()


def plain_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not _changes_behaviour(name)}


def _as_list(blocks: Blocks) -> list[Mapping[str, Any]]:
    return [blocks] if isinstance(blocks, Mapping) else list(blocks)


def _changes_behaviour(variable: str) -> bool:
    return variable.startswith(("QANAT_", "PG", "MYSQL_")) or variable in {"FORCE_COLOR", "COLUMNS"}
