"""Whether one column's type holds every value of another's, unchanged. Pure."""

from __future__ import annotations

import re

from qanat.data.table import Column
from qanat.data.types import INTEGERS, TEMPORALS, Kind

_ENDLESS = 1 << 62
_BITS = {Kind.TINYINT: 8, Kind.SMALLINT: 16, Kind.INT: 32, Kind.BIGINT: 64}
_MYSQL_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
_MYSQL_BYTES = {"tiny": 255, "": 65_535, "medium": (1 << 24) - 1, "long": _ENDLESS}
_SIZED = {"varchar", "character varying", "char", "varbinary"}
"""Not `character` or `binary`, whose values are padded to the length."""
_MEMBER = re.compile(r"'(?:[^']|'')*'")


def holds(wide: Column, narrow: Column) -> bool:
    if (wide.type, wide.native, wide.length, wide.scale) == (narrow.type, narrow.native, narrow.length, narrow.scale):
        return True
    kinds = wide.type.kind, narrow.type.kind
    if span := _span(narrow):
        if wide_span := _span(wide):
            return wide_span.start <= span.start and span.stop <= wide_span.stop
        return kinds[0] is Kind.DECIMAL and _holds_digits(wide, len(str(span.stop)), 0)
    if kinds == (Kind.DOUBLE, Kind.FLOAT):
        return wide.scale is None
    if kinds[0] is not kinds[1]:
        return False
    if kinds[0] is Kind.DECIMAL:
        precision, scale = narrow.type.precision or _ENDLESS, narrow.type.scale or 0
        return _holds_digits(wide, precision - scale, scale)
    if kinds[0] in TEMPORALS:
        return (6 if wide.scale is None else wide.scale) >= (6 if narrow.scale is None else narrow.scale)
    if _base(narrow) in ("enum", "set") and _base(wide) == _base(narrow):
        # A set's values list their members in the declared order.
        members, others = (_MEMBER.findall(column.native or "") for column in (narrow, wide))
        return [member for member in others if member in members] == members
    return kinds[0] in (Kind.STRING, Kind.BYTES) and _room(wide) >= _room(narrow) > 0


def _base(column: Column) -> str:
    return re.sub(r"\(.*|( unsigned| zerofill)+", "", column.native or "", flags=re.DOTALL).lower()


def _span(column: Column) -> range | None:
    bits = _MYSQL_BITS.get(_base(column)) or (_BITS[column.type.kind] if column.type.kind in INTEGERS else None)
    if bits is None:
        return None
    return range(1 << bits) if "unsigned" in (column.native or "") else range(-(1 << bits - 1), 1 << bits - 1)


def _holds_digits(decimal: Column, whole: int, fraction: int) -> bool:
    precision, scale = decimal.type.precision, decimal.type.scale or 0
    return not decimal.length if precision is None else precision - scale >= whole and scale >= fraction


def _room(column: Column) -> int:
    """For plain text or bytes. 0 for a type with rules of its own."""
    base = _base(column)
    if column.native is None or base in _SIZED or base == "bytea":
        return column.length or _ENDLESS
    if not (large := re.fullmatch(r"(tiny|medium|long|)(text|blob)", base)):
        return 0
    is_postgres_text = base == "text" and not column.collation
    return _ENDLESS if is_postgres_text else _MYSQL_BYTES[large[1]]
