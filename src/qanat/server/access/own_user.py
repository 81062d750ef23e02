"""Whom a server without credentials lets run code."""

from __future__ import annotations

import ipaddress
import os
import sys
from contextlib import suppress
from pathlib import Path

from starlette.requests import Request

from qanat.service.access.callers import CODE_SWITCH

_RELAYED = ("forwarded", "x-forwarded-for", "x-real-ip", "via")
"""A proxy speaks for somebody else."""


def may_run_code(request: Request) -> bool:
    """The server's own user, on its own machine, could as well write to the store."""
    return os.environ.get(CODE_SWITCH, "").lower() in ("true", "1") or _is_from_own_user(request)


def _is_from_own_user(request: Request) -> bool:
    client, server = request.scope.get("client"), request.scope.get("server")
    if not (client and server) or any(name in request.headers for name in _RELAYED):
        return False
    with suppress(OSError, ValueError):
        address = ipaddress.ip_address(client[0])
        sockets = Path("/proc/net/tcp6" if address.version == 6 else "/proc/net/tcp").read_text().splitlines()
        ends = [_as_the_kernel_writes(*client), _as_the_kernel_writes(*server)]
        # A closed socket has no inode, and is listed as root's.
        owners = (int(fields[7]) for line in sockets if (fields := line.split())[1:3] == ends and fields[9] != "0")
        return address.is_loopback and next(owners, None) == os.geteuid()
    return False


def _as_the_kernel_writes(host: str, port: int) -> str:
    packed = ipaddress.ip_address(host).packed
    words = (int.from_bytes(packed[start : start + 4], sys.byteorder) for start in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"
