"""MySQL's types and ours, in both directions."""

from __future__ import annotations

import re
from dataclasses import replace

from pymysql.constants import FIELD_TYPE, FLAG

from qanat.connectors.jdbc.mysql.wire import Field
from qanat.data.table import Column
from qanat.data.types import DataType, Kind, decimal

CATALOG = "MySQL"
DATED = (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMP_TZ)
MAX_PRECISION, MAX_SCALE = 65, 30
_BINARY_CHARSET = 63
_MAX_SCALE_IN_MARIADB = 38
NO_FIXED_SCALE = 31
_BEYOND_THE_CATALOG = re.compile("[\U00010000-\U0010ffff]")
_MEMBER_ESCAPES = {"''": "'", "\\\\": "\\", "\\n": "\n", "\\r": "\r", "\\0": "\0"}
_INTEGERS = {  # Signed, then unsigned.
    "tinyint": (Kind.TINYINT, Kind.SMALLINT),
    "smallint": (Kind.SMALLINT, Kind.INT),
    "mediumint": (Kind.INT, Kind.INT),
    "int": (Kind.INT, Kind.BIGINT),
    "bigint": (Kind.BIGINT, None),
    "year": (Kind.INT, Kind.INT),
}
_TIMES = {"time": Kind.TIME, "datetime": Kind.TIMESTAMP, "timestamp": Kind.TIMESTAMP_TZ}
GEOMETRIES = re.compile(r"geom(etry)?(collection)?|(multi)?(point|linestring|polygon)")
_FIELD_NAMES = {
    FIELD_TYPE.TINY: "tinyint",
    FIELD_TYPE.SHORT: "smallint",
    FIELD_TYPE.INT24: "mediumint",
    FIELD_TYPE.LONG: "int",
    FIELD_TYPE.LONGLONG: "bigint",
    FIELD_TYPE.FLOAT: "float",
    FIELD_TYPE.DOUBLE: "double",
    FIELD_TYPE.YEAR: "year",
    FIELD_TYPE.DATE: "date",
    FIELD_TYPE.NEWDATE: "date",
    FIELD_TYPE.JSON: "json",
    FIELD_TYPE.GEOMETRY: "geometry",
    FIELD_TYPE.NULL: "longtext",
}
_FIELD_TIMES = {FIELD_TYPE.TIME: "time", FIELD_TYPE.DATETIME: "datetime", FIELD_TYPE.TIMESTAMP: "timestamp"}
_NAMES = {
    Kind.BOOLEAN: "tinyint(1)",
    Kind.TINYINT: "tinyint",
    Kind.SMALLINT: "smallint",
    Kind.INT: "int",
    Kind.BIGINT: "bigint",
    Kind.FLOAT: "float",
    Kind.DOUBLE: "double",
    Kind.DATE: "date",
}


def base_name(native: str | None) -> str:
    return re.split(r"[( ]", native or "")[0]


def members_of(native: str) -> list[str]:
    """Of an enum or a set. The catalog shows an emoji among them as a question mark."""
    listed = re.findall(r"'((?:[^']|'')*)'", native)
    return [re.sub(r"''|\\[\\nr0]", lambda escape: _MEMBER_ESCAPES[escape[0]], member) for member in listed]


def as_listed(member: str) -> str:
    """As `members_of` would give it."""
    return _BEYOND_THE_CATALOG.sub("?", member)


def column_of(name: str, native: str) -> Column:
    """`native` is written as in `information_schema.columns`."""
    native = re.sub(r"^mariadb_schema\.| /\*[^']*\*/$", "", native)
    native = "geometrycollection" if native == "geomcollection" else native
    base = base_name(native)
    sizes = re.match(r"\w+\((\d+)(?:,(\d+))?\)", native)
    first, second = (int(sizes[1]), sizes[2] and int(sizes[2])) if sizes else (None, None)
    column = Column(name, DataType(Kind.STRING), native=native)
    if base in _INTEGERS:
        kind = _INTEGERS[base]["unsigned" in native]
        return replace(column, type=DataType(kind) if kind else decimal(20, 0))
    if base in _TIMES:
        return replace(column, type=DataType(_TIMES[base]), scale=first or 0)
    if base.endswith("blob") or base == "vector" or GEOMETRIES.fullmatch(base):
        return replace(column, type=DataType(Kind.BYTES))
    match base:
        case "decimal":
            return replace(column, type=decimal(first, second or 0) if first else DataType(Kind.DECIMAL))
        case "float" | "double":
            return replace(column, type=DataType(Kind(base)), scale=second if isinstance(second, int) else None)
        case "date":
            return replace(column, type=DataType(Kind.DATE))
        case "bit" if first == 1:
            return replace(column, type=DataType(Kind.BOOLEAN))
        case "bit":
            return replace(column, type=DataType(Kind.BYTES), length=((first or 64) + 7) // 8)
        case "binary" | "varbinary":
            return replace(column, type=DataType(Kind.BYTES), length=first)
        case "char" | "varchar":
            return replace(column, length=first)
    return column


def native_of(field: Field) -> str:
    """The type of a result column."""
    code, is_unsigned = field.type_code, bool(field.flags & FLAG.UNSIGNED)
    if code == FIELD_TYPE.TINY and field.length == 1 and not is_unsigned:
        return "tinyint(1)"
    if name := _FIELD_NAMES.get(code):
        # An expression is often declared narrower than what it gives.
        name = "bigint" if name == "int" and not field.org_table else name
        return f"{name} unsigned" if is_unsigned and name.endswith("int") else name
    if code in _FIELD_TIMES:
        return f"{_FIELD_TIMES[code]}({min(field.scale, 6)})"
    if code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        digits = field.length - (field.scale > 0) - (not is_unsigned)
        is_known = field.scale != NO_FIXED_SCALE and field.scale <= min(digits, _MAX_SCALE_IN_MARIADB)
        return f"decimal({digits},{field.scale})" if is_known and 0 < digits <= MAX_PRECISION else "decimal"
    if code == FIELD_TYPE.BIT:
        return f"bit({field.length})"
    is_short = code in (FIELD_TYPE.VARCHAR, FIELD_TYPE.VAR_STRING, FIELD_TYPE.STRING) and 0 < field.length < 1 << 16
    if field.charsetnr == _BINARY_CHARSET:
        return f"varbinary({field.length})" if is_short else "longblob"
    return f"varchar({max(1, field.length // 4)})" if is_short else "longtext"


def type_sql(column: Column) -> str:
    """For a column from another kind of source."""
    type_, scale = column.type, min(6, 6 if column.scale is None else column.scale)
    match type_.kind:
        case Kind.DECIMAL if type_.precision:
            return f"decimal({min(type_.precision, MAX_PRECISION)},{min(type_.scale or 0, MAX_SCALE)})"
        case Kind.DECIMAL:
            return f"decimal({MAX_PRECISION},{MAX_SCALE})"
        case Kind.TIME:
            return f"time({scale})"
        case Kind.TIMESTAMP | Kind.TIMESTAMP_TZ:  # TIMESTAMP would hold only 1970 to 2038.
            return f"datetime({scale})"
        case Kind.STRING if column.native == "uuid":
            return "varchar(36)"
        case Kind.STRING if column.length:
            return f"varchar({column.length})"
        case Kind.BYTES | Kind.BINARY_VECTOR:
            return f"varbinary({column.length})" if column.length else "longblob"
    return _NAMES.get(type_.kind, "longtext")
