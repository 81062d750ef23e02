"""How much memory new tasks may use: the machine's, or less under a container's limit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
"""The limit, the use, and the part of the use that is only cache: for cgroup version 2, and version 1."""


def tightest_limit(groups: Path = _GROUPS, membership: Path = _MEMBERSHIP) -> tuple[int, str]:
    """The bytes that are left under it, and its control group. The machine's own has none."""
    left, group = min([(psutil.virtual_memory().available, ""), *_left_in_groups(groups, membership)])
    return max(left, 0), group


def _left_in_groups(groups: Path, membership: Path) -> Iterator[tuple[int, str]]:
    """A limit may be set on this process's group or on any above it."""
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in _FILES:
                own = Path(path.lstrip("/"))
                for folder in (own, *own.parents):
                    with suppress(OSError, ValueError):  # No such group in here, or "max".
                        yield _left_in(groups / controller / folder, *_FILES[controller]), f"/{folder}"


def _left_in(folder: Path, limit_file: str, use_file: str, cache_key: str) -> int:
    limit, use = (int((folder / name).read_text()) for name in (limit_file, use_file))
    statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    return limit - use + int(statistics.get(cache_key, 0))
