"""The event that says how a table's rows are laid out, and whether a definition agrees with it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.mysql.events import little, packed_number
from qanat.connectors.cdc.mysql.notes import Notes
from qanat.connectors.cdc.mysql.rows import decimals
from qanat.connectors.cdc.mysql.server import charset_of
from qanat.connectors.jdbc.mysql import types
from qanat.data.table import Column
from qanat.model.errors import JobError

_PLAIN = {1: ("tinyint", 1), 2: ("smallint", 2), 9: ("mediumint", 3), 3: ("int", 4), 8: ("bigint", 8)}
_PLAIN |= {13: ("year", 1), 10: ("date", 3), 14: ("date", 3)}
_FLOATS = {4: "float", 5: "double"}
_TIMES = {17: ("timestamp", 4), 18: ("datetime", 5), 19: ("time", 3)}
_LONG = {242: "vector", 245: "json", 252: "blob", 255: "geometry", 140: "blob"}
_MEMBERS = {247: "enum", 248: "set"}
_VARCHAR, _BIT, _DECIMAL, _CHAR, _COMPRESSED_BLOB, _COMPRESSED_VARCHAR = 15, 16, 246, 254, 140, 141
_LENGTH_BYTES = {"tiny": 1, "": 2, "medium": 3, "long": 4}
_CHARACTER_BYTES = {"binary": 1, "ascii": 1, "latin1": 1, "utf8": 3, "utf8mb3": 3, "utf8mb4": 4}
FIXED_BINARIES = {"uuid": 16, "inet6": 16, "inet4": 4}


class Slot(NamedTuple):
    """How the log holds one column."""

    family: str
    sizes: tuple[int, ...] = ()
    width: int = 0
    """Of a value, if that is fixed."""
    length_bytes: int = 0
    """Of the length before a value, if it is not."""
    is_compressed: bool = False

    def __str__(self) -> str:
        return self.family + (f"({','.join(map(str, self.sizes))})" if self.sizes else "")


Layout: TypeAlias = tuple[Slot, ...]


@lru_cache(maxsize=4096)
def names_in(table_map: bytes) -> tuple[str, str]:
    second = table_map[0] + 2
    return table_map[1 : second - 1].decode(), table_map[second + 1 : second + 1 + table_map[second]].decode()


def layout_of(table_map: bytes) -> Layout:
    second = table_map[0] + 2
    count, at = packed_number(table_map, second + table_map[second] + 2)
    details = bytearray(table_map[packed_number(table_map, at + count)[1] :])
    return tuple(_slot(code, details) for code in table_map[at : at + count])


def _slot(code: int, details: bytearray) -> Slot:
    """Takes its own bytes from the front of `details`."""
    if code in _PLAIN:
        return Slot(_PLAIN[code][0], width=_PLAIN[code][1])
    if code in _FLOATS:
        return Slot(_FLOATS[code], width=details.pop(0))
    if code in _TIMES:
        (family, width), scale = _TIMES[code], details.pop(0)
        return Slot(family, (scale,), width + (scale + 1) // 2)
    if code in _LONG:
        size = details.pop(0)
        return Slot(_LONG[code], (size,) if _LONG[code] == "blob" else (), 0, size, code == _COMPRESSED_BLOB)
    if code not in (_VARCHAR, _COMPRESSED_VARCHAR, _BIT, _DECIMAL, _CHAR):
        return Slot(f"type {code}")
    first, second = details.pop(0), details.pop(0)
    if code == _BIT:
        return Slot("bit", (second * 8 + first,), second + (first > 0))
    if code == _DECIMAL:
        return Slot("decimal", (first, second), decimals.width_of(first, second))
    if code != _CHAR:
        size, is_compressed = little(bytes([first, second])), code == _COMPRESSED_VARCHAR
        return Slot("varchar", (size - is_compressed,), 0, 1 + (size > 255), is_compressed)
    if first in _MEMBERS:
        return Slot(_MEMBERS[first], width=second)
    size = second | (~first & 0x30) << 4  # Its two high bits are kept, inverted, in the type's byte.
    return Slot("char", (size,), 0, 1 + (size > 255))


def expected_slot(column: Column) -> Slot | None:
    """Its family, and its sizes where they are known. None for a type that cannot be decoded."""
    base = types.base_name(column.native)
    if blob := re.fullmatch("(tiny|medium|long|)(blob|text)", base):
        return Slot("blob", (_LENGTH_BYTES[blob[1]],))
    match base:
        case "char" | "binary" | "varchar" | "varbinary":
            each = _CHARACTER_BYTES.get(charset_of(column.collation))
            return Slot(base.replace("binary", "char"), ((column.length or 0) * each,) if each else ())
        case "decimal" | "bit":
            return Slot(base, tuple(map(int, re.findall(r"\d+", column.native or ""))))
        case "time" | "datetime" | "timestamp":
            return Slot(base, (column.scale or 0,))
        case "float" | "double" | "enum" | "set" | "json" | "vector":
            return Slot(base)
    if base in FIXED_BINARIES:
        return Slot("char", (FIXED_BINARIES[base],))
    if types.GEOMETRIES.fullmatch(base):
        return Slot("geometry")
    return Slot(base) if any(base == family for family, _ in _PLAIN.values()) else None


def check(layout: Layout, definition: Definition, place: str) -> None:
    if difference := _difference(layout, definition):
        raise JobError(
            f"the binary log's rows do not fit the table's definition: {difference}",
            at=place,
            fix="the table was altered with sql_log_bin = 0, or since the point at which reading began; "
            "take a new snapshot of it",
        )


def _difference(layout: Layout, definition: Definition) -> str | None:
    columns, notes = definition.table.columns, Notes.of(definition)
    hidden = [str(slot) for slot in layout[len(columns) :]]
    period = ["timestamp(6)"] * 2 if notes.has_hidden_period else []
    hashes = ["bigint"] * (len(hidden) - len(period)) if notes.may_have_hashes else []
    if len(layout) < len(columns) or hidden != period + hashes:
        return f"they have {len(layout)} columns, and it has {len(columns) + len(period)}"
    for slot, column in zip(layout, columns, strict=False):
        expected = expected_slot(column)
        if not expected or expected.family != slot.family or expected.sizes not in ((), slot.sizes):
            return f"column {column.name} is {column.native}, and the log has {slot} in its place"
    return None
