"""A column's type as a statement says it, and as information_schema will."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from qanat.connectors.cdc.mysql.ddl.statement import Mode, Statement, Unfollowable
from qanat.connectors.cdc.mysql.ddl.tokens import Sort, Tokens
from qanat.connectors.cdc.mysql.server import Server, charset_of
from qanat.connectors.jdbc.mysql import types

_SYNONYMS = {
    "varchar": "CHARACTER VARYING, CHAR VARYING, VARCHARACTER",
    "nvarchar": "NATIONAL CHARACTER VARYING, NATIONAL CHAR VARYING, NATIONAL VARCHAR, NCHAR VARCHAR, NCHAR VARYING",
    "nchar": "NATIONAL CHARACTER, NATIONAL CHAR",
    "char": "CHARACTER",
    "mediumblob": "LONG VARBINARY",
    "mediumtext": "LONG CHARACTER VARYING, LONG CHAR VARYING, LONG VARCHAR, LONG",
    "tinyint": "INT1",
    "smallint": "INT2",
    "mediumint": "INT3, MIDDLEINT",
    "int": "INTEGER, INT4",
    "bigint": "INT8",
    "bool": "BOOLEAN",
    "decimal": "DEC, NUMERIC, FIXED",
    "float": "FLOAT4",
    "double": "DOUBLE PRECISION, FLOAT8",
    "year": "SQL_TSI_YEAR",
}
_BASES = {phrase: base for base, phrases in _SYNONYMS.items() for phrase in phrases.split(", ")}
_DISPLAY_WIDTHS = {"tinyint": (4, 3), "smallint": (6, 5), "mediumint": (9, 8), "int": (11, 10), "bigint": (20, 20)}
_CAPACITIES = {"tiny": (1 << 8) - 1, "": (1 << 16) - 1, "medium": (1 << 24) - 1, "long": (1 << 32) - 1}
_AS_BYTES = {"char": "binary", "varchar": "varbinary"} | {f"{size}text": f"{size}blob" for size in _CAPACITIES}
_UNSIZED = {"date", "json", "uuid", "inet4", "inet6", *(f"{size}{s}" for size in _CAPACITIES for s in ("text", "blob"))}
_MEMBER_ESCAPES = str.maketrans({"'": "''", "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\0": "\\0"})
_SIZE = re.compile("[0-9]{1,20}")
_FLOAT_BITS = 24
_WIDTHS_DROPPED_IN = 80019


@dataclass(frozen=True)
class ColumnType:
    base: str
    sizes: tuple[int, ...] = ()
    members: tuple[str, ...] = ()
    is_unsigned: bool = False
    is_zerofill: bool = False
    charset: str | None = None
    collation: str | None = None
    sorts_by_bytes: bool = False


def read_type(tokens: Tokens, statement: Statement) -> ColumnType:
    """Without what may follow its brackets."""
    base = _BASES[phrase] if (phrase := tokens.take(*_BASES)) else tokens.name().lower()
    items = tokens.bracketed()
    if base in ("enum", "set"):
        if not items:
            raise tokens.confusion()
        return ColumnType(base, members=tuple(map(_member, items)))
    if not all(item.next_sort is Sort.NUMBER and _SIZE.fullmatch(item.rest[0].text) for item in items):
        raise tokens.confusion()
    sizes = tuple(int(item.pop().text) for item in items)
    match base:
        case "bool":
            return ColumnType("tinyint", (1,))
        case "real":
            return ColumnType("float" if statement.sql_mode & Mode.REAL_AS_FLOAT else "double", sizes)
        case "float" if len(sizes) == 1:
            return ColumnType("float" if sizes[0] <= _FLOAT_BITS else "double")
        case "nchar" | "nvarchar":
            return ColumnType(base[1:], sizes, charset="utf8mb3")
        case "json" if statement.server.is_mariadb:
            return ColumnType("longtext", charset="utf8mb4", sorts_by_bytes=True)
    return ColumnType(base, sizes)


def _member(item: Tokens) -> str:
    if item.next_sort is not Sort.TEXT or len(item.rest) > 1:
        raise item.confusion()
    return item.pop().text.rstrip(" ")


def spelled(type_: ColumnType, statement: Statement, table_collation: str) -> tuple[str, str | None]:
    """Its `column_type` and its `collation_name`."""
    if type_.base not in _AS_BYTES and not type_.members:
        return _native(type_, statement.server, 1), None
    collation = statement.collation(type_.charset, type_.collation, table_collation)
    if type_.sorts_by_bytes and not type_.collation and collation != "binary":
        collation = f"{charset_of(collation)}_bin"
    if collation != "binary":
        return _native(type_, statement.server, statement.character_bytes(collation)), collation
    if type_.members:
        raise Unfollowable("it was given an enum or a set of bytes")
    return _native(replace(type_, base=_AS_BYTES[type_.base]), statement.server, 1), None


def _native(type_: ColumnType, server: Server, character_bytes: int) -> str:
    base, sizes = type_.base, type_.sizes
    shows_widths = server.is_mariadb or server.version < _WIDTHS_DROPPED_IN
    is_unsigned = type_.is_unsigned or type_.is_zerofill
    sign = " unsigned" * is_unsigned + " zerofill" * type_.is_zerofill
    if base in _DISPLAY_WIDTHS:
        is_flag = base == "tinyint" and sizes == (1,) and not is_unsigned
        width = (sizes and sizes[0]) or _DISPLAY_WIDTHS[base][is_unsigned]
        return f"{base}({width}){sign}" if shows_widths or is_flag or type_.is_zerofill else base + sign
    match base:
        case "enum" | "set":
            return f"{base}({','.join(map(_listed, type_.members))})"
        case "decimal":
            precision, scale, *_ = *sizes, 0, 0
            return f"decimal({precision or 10},{scale}){sign}"
        case "float" | "double":
            return (f"{base}({sizes[0]},{sizes[1]})" if len(sizes) == 2 else base) + sign
        case "year" if sizes in ((), (4,)):
            return "year(4)" if shows_widths else "year"
        case "time" | "datetime" | "timestamp":
            return f"{base}({sizes[0]})" if any(sizes) else base
        case "bit" | "char" | "binary" | "varchar" | "varbinary" | "vector":
            return f"{base}({sizes[0] if sizes else 2048 if base == 'vector' else 1})"
        case "text" | "blob" if sizes and (sizes[0] or not server.is_mariadb):
            return _size_for(sizes[0] * character_bytes) + base
    if base in _UNSIZED or types.GEOMETRIES.fullmatch(base):
        return base
    raise Unfollowable(f"it was given a column of type {base}")


def _listed(member: str) -> str:
    """The catalog has only Unicode's first plane."""
    return "'" + "".join(c if ord(c) <= 0xFFFF else "?" for c in member).translate(_MEMBER_ESCAPES) + "'"


def _size_for(byte_count: int) -> str:
    return next((size for size, capacity in _CAPACITIES.items() if byte_count <= capacity), "long")


def converted(native: str, old_bytes: int, new_bytes: int) -> str:
    """After CONVERT TO CHARACTER SET, a text type grows until it holds as many characters as before."""
    size = native.removesuffix("text")
    if size in _CAPACITIES:
        return _size_for(_CAPACITIES[size] // old_bytes * new_bytes) + "text"
    if native.startswith("varchar") and int(native[8:-1]) * new_bytes > _CAPACITIES[""]:
        raise Unfollowable("a change of character set turned a varchar into a text")
    return native
