"""A network with nothing but loopback, so that no contestant can report, update or download anything."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import BenchmarkFailed

_OUTER_NETWORK = "BENCHMARK_OUTER_NETWORK"
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def isolate() -> None:
    """Starts this command again in a network namespace of its own, and returns only there."""
    if not shutil.which("unshare"):
        raise BenchmarkFailed("the race needs Linux and `unshare`, to keep the peers offline: install util-linux")
    network = str(Path("/proc/self/ns/net").stat().st_ino)
    if os.environ.get(_OUTER_NETWORK, network) != network:
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        return
    # Not --map-root-user: PostgreSQL refuses to run as root.
    unshare = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"])]
    if (trial := subprocess.run([*unshare, "true"], capture_output=True, text=True, check=False)).returncode:
        raise BenchmarkFailed(
            f"cannot make a network namespace ({trial.stderr.strip()}): run as root, or allow user namespaces"
        )
    os.execvpe("unshare", [*unshare, sys.executable, *sys.orig_argv[1:]], os.environ | {_OUTER_NETWORK: network})


def joining_command() -> str:
    """Opens a shell from which the servers can be reached."""
    return f"nsenter --target {os.getpid()} --net" + ("" if os.geteuid() == 0 else " --user --preserve-credentials")
