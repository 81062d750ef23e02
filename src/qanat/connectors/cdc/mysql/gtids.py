"""Global transaction ids, and histories of them.

mysql-replication's sets are copied whole at each addition and know neither tags nor MariaDB, so they serve only
the request for the log.
"""

from __future__ import annotations

import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from typing import TypeAlias
from uuid import UUID

from qanat.connectors.cdc.mysql import events
from qanat.connectors.cdc.mysql.events import Event, little

Gtid: TypeAlias = tuple[str, int]
"""Its origin (`uuid`, `uuid:tag` or `domain-server`) and its number."""

_MYSQL_PART = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}((:[a-z_]\w*)?:\d+(-\d+)?)+")
_MARIADB_PART = re.compile(r"\d+-\d+-\d+")
_COMMIT_TIME = slice(42, 49)
_MICROSECONDS_MASK = (1 << 55) - 1


class History(ABC):
    """The transactions up to some point. `str` writes it as the server does."""

    @abstractmethod
    def add(self, gtid: Gtid) -> None: ...

    @abstractmethod
    def has(self, gtid: Gtid) -> bool: ...

    @abstractmethod
    def covers(self, other: History) -> bool: ...


class MySqlHistory(History):
    def __init__(self, text: str) -> None:
        self._ranges: dict[str, list[list[int]]] = {}
        self._texts: dict[str, str] = {}
        for part in _parts(text, _MYSQL_PART):
            uuid, *items = part.split(":")
            origin = uuid
            for item in items:
                if item[0].isdigit():
                    first, _, last = item.partition("-")
                    self._include(origin, int(first), int(last or first))
                else:
                    origin = f"{uuid}:{item}"

    def add(self, gtid: Gtid) -> None:
        origin, number = gtid
        ranges = self._ranges.get(origin)
        if ranges and len(ranges) == 1 and ranges[0][1] + 1 == number:  # Nearly always.
            ranges[0][1] = number
            self._texts[origin] = f"{origin}:{ranges[0][0]}-{number}"
        else:
            self._include(origin, number, number)

    def _include(self, origin: str, first: int, last: int) -> None:
        merged: list[list[int]] = []
        for low, high in sorted([*self._ranges.get(origin, ()), [first, last]]):
            if merged and low <= merged[-1][1] + 1:
                merged[-1][1] = max(merged[-1][1], high)
            else:
                merged.append([low, high])
        self._ranges[origin] = merged
        self._texts[origin] = origin + "".join(f":{low}-{high}" if high > low else f":{low}" for low, high in merged)

    def _spans(self, origin: str, first: int, last: int) -> bool:
        return any(low <= first and last <= high for low, high in self._ranges.get(origin, ()))

    def has(self, gtid: Gtid) -> bool:
        return self._spans(*gtid, gtid[1])

    def covers(self, other: History) -> bool:
        return isinstance(other, MySqlHistory) and all(
            self._spans(origin, *span) for origin, ranges in other._ranges.items() for span in ranges
        )

    def __str__(self) -> str:
        return ",".join(self._texts.values())


class MariaDbHistory(History):
    """The last transaction of each domain."""

    def __init__(self, text: str) -> None:
        self._last: dict[str, Gtid] = {}
        for part in _parts(text, _MARIADB_PART):
            origin, _, number = part.rpartition("-")
            self.add((origin, int(number)))

    def add(self, gtid: Gtid) -> None:
        self._last[gtid[0].partition("-")[0]] = gtid

    def has(self, gtid: Gtid) -> bool:
        last = self._last.get(gtid[0].partition("-")[0])
        return last is not None and gtid[1] <= last[1]

    def covers(self, other: History) -> bool:
        return isinstance(other, MariaDbHistory) and all(map(self.has, other._last.values()))

    def __str__(self) -> str:
        return ",".join([f"{origin}-{number}" for origin, number in self._last.values()])


def history_of(text: str, is_mariadb: bool) -> History:
    """Raises `ValueError`."""
    return MariaDbHistory(text) if is_mariadb else MySqlHistory(text)


def has_tags(text: str) -> bool:
    return bool(re.search(":[a-z_]", text))


def _parts(text: str, shape: re.Pattern[str]) -> Iterator[str]:
    for part in filter(None, "".join(text.lower().split()).split(",")):
        if not shape.fullmatch(part):
            raise ValueError(part)
        yield part


@lru_cache(maxsize=256)
def _uuid(raw: bytes) -> str:
    return str(UUID(bytes=raw))


def opening(event: Event) -> tuple[Gtid | None, float]:
    """The id and the commit time of the transaction that this event opens."""
    body = event.body
    if event.kind == events.MARIADB_GTID:
        return (f"{little(body[8:12])}-{event.server_id}", little(body[:8])), event.time
    if event.kind == events.TAGGED_GTID:
        return _tagged(body), event.time
    time = (little(body[_COMMIT_TIME]) & _MICROSECONDS_MASK) / 1e6 or event.time
    return (_uuid(body[1:17]), little(body[17:25])) if event.kind == events.GTID else None, time


def _tagged(body: bytes) -> Gtid:
    """Three numbers about the message, then numbered fields: flags, a UUID byte by byte, a signed number, a tag."""
    at, numbers = 0, list[int]()
    for _ in range(26):
        width = (~body[at] & body[at] + 1).bit_length()  # One more than its trailing one bits.
        numbers.append(little(body[at : at + width]) >> width if width < 9 else little(body[at + 1 : at + width]))
        at += width
    uuid, number, tag = _uuid(bytes(numbers[6:22])), numbers[23] >> 1, body[at : at + numbers[25]].decode()
    return f"{uuid}:{tag}" if tag else uuid, number


def listed(event: Event) -> str:
    """The history before a file, from the event at its start."""
    body = event.body
    if event.kind == events.MARIADB_GTID_LIST:
        count = little(body[:4]) & 0x0FFFFFFF
        return ",".join("-".join(map(str, gtid)) for gtid in struct.iter_unpack("<IIQ", body[4 : 4 + 16 * count]))
    is_tagged, at, parts = body[7], 8, []
    for _ in range(little(body[1:7] if is_tagged else body[:8])):
        origin, at = _uuid(body[at : at + 16]), at + 16
        if is_tagged:
            tag, at = body[at + 1 : at + 1 + body[at] // 2].decode(), at + 1 + body[at] // 2
            origin += f":{tag}" if tag else ""
        end = at + 8 + 16 * little(body[at : at + 8])
        parts += [f"{origin}:{first}-{after - 1}" for first, after in struct.iter_unpack("<QQ", body[at + 8 : end])]
        at = end
    return ",".join(parts)
