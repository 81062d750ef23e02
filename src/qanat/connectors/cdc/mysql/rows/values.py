"""One column's values, from the bytes that the log has for each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from ipaddress import IPv4Address
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.cdc.mysql.charsets import Charsets
from qanat.connectors.cdc.mysql.events import little
from qanat.connectors.cdc.mysql.rows import decimals, times
from qanat.connectors.cdc.mysql.rows.arrays import each, little_endian, viewed
from qanat.connectors.cdc.mysql.rows.binary_json import json_text
from qanat.connectors.cdc.mysql.rows.table_map import FIXED_BINARIES
from qanat.connectors.jdbc.mysql import types
from qanat.connectors.jdbc.mysql.reading import typed_column
from qanat.connectors.jdbc.mysql.settings import ZeroDates
from qanat.data import text
from qanat.data.batch import arrow_type
from qanat.data.packets import int64
from qanat.data.table import Column
from qanat.data.types import Kind

_INTEGER_BYTES = {"tinyint": 1, "smallint": 2, "mediumint": 3, "int": 4, "bigint": 8}
_TIMES = {"date": times.dates, "datetime": times.datetimes, "timestamp": times.timestamps, "time": times.times}


@dataclass(frozen=True)
class Values:
    charsets: Charsets
    zero_dates: ZeroDates

    def of(self, raw: pa.Array, column: Column, members: Callable[[], list[str]]) -> pa.Array:
        base, type_ = types.base_name(column.native), arrow_type(column.type)
        if base in _INTEGER_BYTES:
            numbers = _integers(raw, _INTEGER_BYTES[base], "unsigned" in (column.native or ""))
            if column.type.kind is Kind.BOOLEAN:
                return typed_column(numbers.cast(pa.string()), column, self.zero_dates)
            return numbers.cast(type_)
        if base in _TIMES:
            return _TIMES[base](raw, column, self.zero_dates)
        if base in FIXED_BINARIES:
            return each(raw, lambda value: _PRINTERS[base](value.ljust(FIXED_BINARIES[base], b"\0")), type_)
        match base:
            case "decimal":
                return text.parse(decimals.texts(raw, type_.precision, type_.scale), column.type)
            case "double" if column.scale is not None:  # The server prints it rounded.
                return each(viewed(raw, type_), partial(round, ndigits=column.scale), type_)
            case "float" | "double":
                return viewed(raw, type_)
            case "year":
                years = little_endian(raw, 1)
                return pc.if_else(years.cast(pa.bool_()), pc.add(years, int64(1900)), years).cast(type_)
            case "bit" if column.type.kind is Kind.BOOLEAN:
                return little_endian(raw, 1).cast(type_)
            case "enum":
                return each(raw, partial(_member, ["", *members()]), type_)
            case "set":
                return each(raw, partial(_chosen, members()), type_)
            case "json":
                return each(raw, json_text, type_)
            case "binary" if pc.min(pc.binary_length(raw)).as_py() != column.length:  # The log drops the padding.
                return each(raw, lambda value: value.ljust(column.length, b"\0"), type_)
        return raw if column.type.kind is Kind.BYTES else self.charsets.strings(raw, column)


def _integers(raw: pa.Array, width: int, is_unsigned: bool) -> pa.Array:
    numbers = little_endian(raw, width)
    if is_unsigned:
        return numbers.view(pa.uint64())
    sign = int64(1 << 8 * width - 1) if width < 8 else None
    return numbers if sign is None else pc.subtract(pc.bit_wise_xor(numbers, sign), sign)


def _member(members: list[str], raw: bytes) -> str:
    return members[little(raw)]


def _chosen(members: list[str], raw: bytes) -> str:
    mask = little(raw)
    if mask >> len(members):
        raise ValueError("a set has a member that its definition lacks")
    return ",".join(member for number, member in enumerate(members) if mask >> number & 1)


def _inet6(raw: bytes) -> str:
    """MariaDB shortens the first of the longest runs of zeros, even a run of one."""
    if not any(raw[:10]) and (raw[10:12] == b"\xff\xff" or (not any(raw[10:12]) and any(raw[12:14]))):
        return f"::{'ffff:' if raw[10] else ''}{IPv4Address(raw[12:])}"
    groups = "".join(f":{int.from_bytes(raw[at : at + 2]):x}" for at in range(0, 16, 2)) + ":"
    for count in range(8, 0, -1):
        before, run, after = groups.partition(":0" * count + ":")
        if run:
            return f"{before[1:]}::{after[:-1]}"
    return groups[1:-1]


_PRINTERS: dict[str, Callable[[bytes], str]] = {
    "uuid": lambda raw: str(UUID(bytes=raw)),
    "inet4": lambda raw: str(IPv4Address(raw)),
    "inet6": _inet6,
}
