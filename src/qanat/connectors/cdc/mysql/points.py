"""Places in the binary log, and their order. A view is a point too: it holds the transactions before it."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple, NotRequired, TypeAlias, TypedDict

from qanat.connectors.cdc.mysql.gtids import Gtid, history_of

Position: TypeAlias = tuple[int, int]
"""A file's number, and an offset in it."""


class BinlogPoint(TypedDict):
    server: str | None
    """Whose files these are. None: only `gtids` says where it is."""
    file: str
    offset: int
    created: int | None
    """When the file was begun, which tells it from one of the same name after a reset."""
    gtids: str | None
    needs_gtids: NotRequired[bool]
    """Some of `gtids` were read on another server, and may lie after `offset` on this one."""


class Transaction(NamedTuple):
    server: str
    position: Position
    """Somewhere within it."""
    gtid: Gtid | None


_history = lru_cache(maxsize=1024)(history_of)


@lru_cache(maxsize=256)
def file_number(file: str) -> int:
    """Names do not sort: binlog.1000000 follows binlog.999999."""
    digits = file.rpartition(".")[2]
    return int(digits) if digits.isdecimal() else 0


def position_of(point: BinlogPoint) -> Position:
    return file_number(point["file"]), point["offset"]


def has_reached(point: BinlogPoint, goal: BinlogPoint, is_mariadb: bool) -> bool:
    if point["server"] and point["server"] == goal["server"]:
        return position_of(point) >= position_of(goal)
    if point["gtids"] is None or goal["gtids"] is None:
        return False
    return history_of(point["gtids"], is_mariadb).covers(_history(goal["gtids"], is_mariadb))


def holds(view: BinlogPoint, transaction: Transaction, is_mariadb: bool) -> bool:
    if view["server"] == transaction.server:
        return transaction.position <= position_of(view)
    return bool(view["gtids"] and transaction.gtid and _history(view["gtids"], is_mariadb).has(transaction.gtid))


def bytes_between(point: BinlogPoint, head: BinlogPoint, file_bytes: dict[str, int]) -> int | None:
    if point["server"] != head["server"] or point["file"] not in file_bytes:
        return None
    first, last = file_number(point["file"]), file_number(head["file"])
    whole = sum(size for file, size in file_bytes.items() if first <= file_number(file) < last)
    return max(0, whole + head["offset"] - point["offset"]) if first <= last else 0


def describe(point: BinlogPoint) -> str:
    if not point["server"]:
        return f"GTIDs {point['gtids']}"
    return f"{point['file']}:{point['offset']}" + (f" (GTIDs {point['gtids']})" if point["gtids"] else "")
