"""Slows the guessing of passwords."""

from __future__ import annotations

import hashlib
import ipaddress
import secrets
from collections import OrderedDict, deque
from contextlib import suppress
from dataclasses import dataclass, field

FREE_GUESSES = 10
SECONDS_A_GUESS = 30
_MOST_ORIGINS = 10_000


@dataclass
class _Record:
    clear_at: float
    guesses: deque[bytes] = field(default_factory=lambda: deque(maxlen=FREE_GUESSES))


class Throttle:
    """Each address has some guesses at once, and then one now and then. Times are on the monotonic clock."""

    def __init__(self) -> None:
        self._records: OrderedDict[str, _Record] = OrderedDict()
        self._salt = secrets.token_bytes(16)

    def wait_seconds(self, origin: str, now: float) -> float:
        record = self._records.get(_network_of(origin))
        return max(record.clear_at - now - (FREE_GUESSES - 1) * SECONDS_A_GUESS, 0) if record else 0

    def count(self, origin: str, guess: str, now: float) -> bool:
        """Whether it was a new one. A script that repeats a stale password learns nothing, and locks nobody out."""
        digest = hashlib.blake2s(guess.encode(errors="backslashreplace"), key=self._salt).digest()
        record = self._records.pop(network := _network_of(origin), None) or _Record(now)
        self._records[network] = record
        if len(self._records) > _MOST_ORIGINS:
            self._records.popitem(last=False)
        if digest in record.guesses:
            return False
        record.guesses.append(digest)
        record.clear_at = max(record.clear_at, now) + SECONDS_A_GUESS
        return True


def _network_of(origin: str) -> str:
    """One machine has all of 127.0.0.0/8 to choose from, and often a whole /64."""
    with suppress(ValueError):
        address = ipaddress.ip_address(origin)
        if isinstance(address, ipaddress.IPv6Address):
            address = address.ipv4_mapped or address
        if address.is_loopback:
            return "loopback"
        return str(address if address.version == 4 else ipaddress.IPv6Network((int(address), 64), strict=False))
    return origin
