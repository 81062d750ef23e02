"""`stop-seatunnel-cluster.sh`: drains the nodes that were started from this SEATUNNEL_HOME, and waits for them."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from qanat.cli.seatunnel import arguments, pid_file
from qanat.cli.seatunnel.arguments import CLUSTER, HELP
from qanat.cli.text import say
from qanat.model.errors import QanatError
from qanat.model.nodes import Role
from qanat.server.config import hazelcast
from qanat.server.config.files import Files

_FLAGS = (CLUSTER, HELP)
_WORKERS_FIRST = (Role.WORKER, Role.BOTH, Role.MASTER)
_STOP_SECONDS = 120
_POLL_SECONDS = 0.05


def run(words: Sequence[str], seatunnel_home: Path) -> int:
    given = arguments.parse(words, _FLAGS)
    if HELP in given:
        say(arguments.usage("stop-seatunnel-cluster.sh", _FLAGS))
        return 0
    arguments.refuse_unknown(given)
    names = {
        role: given.one(CLUSTER) or hazelcast.cluster_name(Files.under(seatunnel_home, role).member_keys())
        for role in _WORKERS_FIRST
    }
    stopped = []
    for role, name in names.items():
        if process := pid_file.server_process(seatunnel_home, name, role):
            _stop(process)
            stopped.append(name)
    if stopped:
        say("\n".join(f"{name} has stopped." for name in dict.fromkeys(stopped)))
    else:
        name = names[Role.BOTH]
        others = ", ".join(pid_file.running_clusters(seatunnel_home))
        say(f"{name} is not running." + (f" These are, and {CLUSTER} names one: {others}" if others else ""))
    return 0


def _stop(process: psutil.Process) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        # In a container, nobody may ever reap a daemon.
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                fix = f"end it with kill -9 {process.pid}; its jobs go on from their checkpoints at the next start"
                raise QanatError(f"the server is still running after {_STOP_SECONDS} s", fix=fix)
            time.sleep(_POLL_SECONDS)
