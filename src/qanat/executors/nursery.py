"""A process that has imported the engine once, and forks a warm process on request.

Forks start in a millisecond and share the imported code. The nursery reaps a child only when told to, so
a pid cannot be reused while the supervisor may still signal it. When the supervisor dies, it kills them all.
"""

from __future__ import annotations

import errno
import gc
import importlib
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial

from qanat.model.environment import for_attempts
from qanat.model.pandas_hiding import PANDAS, hide_pandas, show_pandas

_START_SECONDS = 60
_ANSWER_SECONDS = 5
_BLAS_THREADS = "OPENBLAS_NUM_THREADS"
_SHIELDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
"""A terminal or service manager sends these to the whole group. The supervisor decides how attempts stop."""


class Nursery:
    """The supervisor's handle. Starting it first lets its imports overlap the supervisor's own."""

    def __init__(self, *, is_for_one_job: bool = False) -> None:
        """One job's `preload` comes before any fork, so there is time to start again if it asks for pandas."""
        self._is_for_one_job = self._hides_pandas = is_for_one_job
        self._lock = threading.Lock()
        self._loaded: set[str] = set()
        self._start()

    def _start(self) -> None:
        self._loaded.clear()
        self._socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.settimeout(_START_SECONDS)
        program = (
            f"from {__name__} import serve; serve({theirs.fileno()}, {self._is_for_one_job}, {self._hides_pandas})"
        )
        command = [sys.executable, "-P", "-c", program]
        environment = for_attempts()
        # Arrow's default allocator keeps tens of megabytes for each thread.
        environment.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        unshielded = signal.pthread_sigmask(signal.SIG_BLOCK, _SHIELDED)
        try:
            with theirs:
                self._process = subprocess.Popen(
                    command, env=environment, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL
                )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, unshielded)

    def preload(self, modules: Iterable[str]) -> None:
        with self._lock, suppress(OSError):  # The next fork notices a dead nursery.
            if new := [module for module in modules if module not in self._loaded]:
                if self._hides_pandas and PANDAS in new:
                    self._hides_pandas = False
                    self._stop()
                    self._start()
                self._loaded.update(new)
                self._socket.settimeout(_START_SECONDS)
                self._socket.send(" ".join(["import", *new]).encode())

    def fork(self, niceness: int) -> tuple[int, socket.socket]:
        """A new process, that much nicer than this one, and a socket to it."""
        with self._lock:
            ours, theirs = socket.socketpair()
            with theirs, ExitStack() as on_failure:
                on_failure.callback(ours.close)
                try:
                    answer = self._ask_to_fork(theirs, niceness)
                except OSError:
                    self._stop()
                    self._start()
                    answer = self._ask_to_fork(theirs, niceness)
                if answer < 0:
                    raise OSError(-answer, os.strerror(-answer))
                on_failure.pop_all()
                return answer, ours

    def _ask_to_fork(self, connection: socket.socket, niceness: int) -> int:
        socket.send_fds(self._socket, [b"fork %d" % niceness], [connection.fileno()])
        return self._answer()

    def reap(self, pid: int) -> int | None:
        """The exit code of a child that has ended or been killed; negative for a signal."""
        with self._lock:
            try:
                self._socket.send(f"reap {pid}".encode())
                return self._answer()
            except OSError:
                self._stop()
                return None

    def _answer(self) -> int:
        if not (answer := self._socket.recv(64)):
            raise ConnectionResetError("the process that forks attempts has ended")
        self._socket.settimeout(_ANSWER_SECONDS)
        return int(answer)

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _stop(self) -> None:
        self._socket.close()
        self._process.kill()
        self._process.wait()


def serve(descriptor: int, is_for_one_job: bool, hides_pandas: bool) -> None:
    for number in _SHIELDED:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SHIELDED)
    gc.disable()
    _let_arrow_look_for_pandas(hides_pandas)
    from qanat.plan.prepared import json_form
    from qanat.runtime import process
    from qanat.runtime.steps.keeper import adopt_orphans

    adopt_orphans()
    json_form()
    work = partial(process.serve, is_for_one_job=is_for_one_job)
    children: set[int] = set()
    with socket.socket(fileno=descriptor) as supervisor, suppress(OSError):
        while True:
            request, descriptors, _, _ = socket.recv_fds(supervisor, 1 << 16, 1)
            _reap_orphans(children)
            match request.decode().split():
                case ["import", *modules]:
                    for module in modules:
                        with suppress(Exception):  # The attempt that needs it will say why.
                            importlib.import_module(module)
                case ["fork", niceness]:
                    pid = _fork(supervisor, descriptors, work, int(niceness), children)
                    supervisor.send(str(pid).encode())
                case ["reap", child]:
                    supervisor.send(str(_reap(int(child), children)).encode())
                case _:
                    break
    for pid in children:
        os.kill(pid, signal.SIGKILL)
    os._exit(0)


def _let_arrow_look_for_pandas(is_hidden: bool) -> None:
    """Here and once, rather than in each fork."""
    # Arrow loads NumPy, whose BLAS would start a thread for each core, to spin for a tenth of a second.
    is_unset = _BLAS_THREADS not in os.environ
    os.environ.setdefault(_BLAS_THREADS, "1")
    import pyarrow as pa

    if is_unset:  # Not for users' scripts.
        del os.environ[_BLAS_THREADS]
    if is_hidden:
        hide_pandas()
    pa.array([0])
    show_pandas()


def _fork(
    supervisor: socket.socket,
    descriptors: list[int],
    work: Callable[[socket.socket], object],
    niceness: int,
    children: set[int],
) -> int:
    """The child's pid, or a negative error number. Failing to make one child must not end the others."""
    if not descriptors:
        return -errno.EMFILE
    with socket.socket(fileno=descriptors[0]) as connection:
        gc.freeze()  # The children's collectors then leave the shared pages alone.
        try:
            pid = os.fork()
        except OSError as error:
            return -(error.errno or errno.EAGAIN)
        if pid == 0:
            try:
                supervisor.close()
                os.nice(niceness)
                gc.enable()
                work(connection)
            finally:
                os._exit(1)
    children.add(pid)
    return pid


def _reap_orphans(children: set[int]) -> None:
    """A step's keeper outlives its process. In a container, nobody else may be there to reap it."""
    with suppress(ChildProcessError, AttributeError):
        while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) and ended.si_pid not in children:
            os.waitpid(ended.si_pid, 0)


def _reap(pid: int, children: set[int]) -> int:
    if pid not in children:  # It was born to an earlier nursery.
        return -signal.SIGKILL
    children.remove(pid)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
