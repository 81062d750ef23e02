"""Measures this machine and this process, for a node's heartbeat."""

from __future__ import annotations

import gc
import socket
import threading

import psutil

from qanat.executors.memory import tightest_limit
from qanat.model.nodes import Load

_NEWEST_WEIGHT = 0.4
"""Of the processors' load, so that one busy second does not turn every task away."""


class Gauge:
    def __init__(self) -> None:
        self._process = psutil.Process()
        self._cpu_share = 0.0

    def read(self) -> tuple[int, Load]:
        """The bytes that new tasks may use, and the load since the last reading."""
        free_bytes, group = tightest_limit()
        memory, swap, processors = psutil.virtual_memory(), psutil.swap_memory(), psutil.cpu_count() or 1
        self._cpu_share += _NEWEST_WEIGHT * (psutil.cpu_percent() / 100 - self._cpu_share)
        *young, old = (generation["collections"] for generation in gc.get_stats())
        return free_bytes, Load(
            processors=processors,
            cpu_share=round(self._cpu_share, 4),
            own_cpu_share=round(self._process.cpu_percent() / 100 / processors, 4),
            load_average=round(psutil.getloadavg()[0], 2),
            memory_bytes=memory.total,
            available_bytes=memory.available,
            swap_bytes=swap.total,
            free_swap_bytes=swap.free,
            own_bytes=self._process.memory_info().rss,
            threads=threading.active_count(),
            young_collections=sum(young),
            old_collections=old,
            memory_pool=socket.gethostname() + group,
        )
