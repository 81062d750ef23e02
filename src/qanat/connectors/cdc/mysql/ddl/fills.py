"""The value that a table's rows get in a column that is added to it."""

from __future__ import annotations

import re
from datetime import datetime
from decimal import ROUND_HALF_UP, Context, Decimal

from qanat.connectors.cdc.mysql.ddl.columns import COMPUTED, ColumnSpec
from qanat.connectors.cdc.mysql.ddl.tokens import Sort, Token
from qanat.connectors.cdc.mysql.server import charset_of
from qanat.data.table import Column
from qanat.data.types import FLOATS, INTEGERS, NUMBERS, Kind

_NUMBER = re.compile(r"[-+]?(\d{1,81}+(\.\d{0,81}+)?|\.\d{1,81}+)")
"""The server reads no more digits exactly."""
_DAY, _CLOCK = r"\d{4}-\d\d-\d\d", r"(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.(\d{1,6}))?"
_SHAPES = {Kind.DATE: f"{_DAY}()", Kind.TIME: _CLOCK, Kind.TIMESTAMP: f"{_DAY}(?: {_CLOCK})?"}
_TEXTS = ("char", "varchar", "tinytext", "text", "mediumtext", "longtext")
_EXACTLY = Context(prec=200, rounding=ROUND_HALF_UP)


def fill_of(spec: ColumnSpec, column: Column) -> str | None:
    """For a column that is not left NULL. None if only the server can tell."""
    if spec.is_generated or spec.is_counter or spec.default == COMPUTED:
        return None
    default, kind = spec.default or _implicit(spec, column), column.type.kind
    if kind is Kind.BOOLEAN:
        return default.text if default.sort is not Sort.TEXT and default.text in ("0", "1") else None
    if kind in NUMBERS:
        return _number(default, column) if _NUMBER.fullmatch(default.text) else None
    if kind in _SHAPES:
        return _moment(default.text, column)
    if spec.type.members:
        is_listed = default.text in spec.type.members or (spec.type.base == "set" and not default.text)
        return default.text if default.sort is Sort.TEXT and is_listed else None
    return _text(default, spec, column) if spec.type.base in _TEXTS and kind is Kind.STRING else None


def _implicit(spec: ColumnSpec, column: Column) -> Token:
    if column.type.kind in NUMBERS or column.type.kind is Kind.BOOLEAN:
        return Token(Sort.NUMBER, "0")
    if spec.type.base == "enum":
        return Token(Sort.TEXT, spec.type.members[0])
    return Token(Sort.TEXT, "00:00:00" if column.type.kind is Kind.TIME else "")


def _number(default: Token, column: Column) -> str | None:
    value = _EXACTLY.plus(Decimal(default.text))  # With no negative zero.
    if column.type.kind in FLOATS:
        if column.scale is not None and value != _rounded(value, column.scale):
            return None
        # A FLOAT is rounded twice, first to a DOUBLE.
        return f"{Decimal(float(value)):f}" if column.type.kind is Kind.FLOAT else repr(float(value))
    if (column.native or "").startswith("year") and not (value > 1900 or default == Token(Sort.NUMBER, "0")):
        return None
    if column.type.kind in INTEGERS and value != _rounded(value, 0):
        return None
    return f"{_rounded(value, column.type.scale or 0):f}"


def _rounded(value: Decimal, scale: int) -> Decimal:
    return _EXACTLY.plus(_EXACTLY.quantize(value, Decimal(1).scaleb(-scale)))


def _moment(text: str, column: Column) -> str | None:
    shape = re.fullmatch(_SHAPES[column.type.kind], text)
    if not shape or len((shape[1] or "").rstrip("0")) > (column.scale or 0):
        return None
    try:
        datetime.fromisoformat(f"1970-01-01 {text}" if column.type.kind is Kind.TIME else text)
    except ValueError:  # A zero in the date.
        return None
    return text


def _text(default: Token, spec: ColumnSpec, column: Column) -> str | None:
    text = default.text.rstrip(" ") if spec.type.base == "char" else default.text
    if default.sort is not Sort.TEXT and not (default.sort is Sort.NUMBER and re.fullmatch(r"0|-?[1-9]\d*", text)):
        return None
    is_kept_whole = text.isascii() or (charset_of(column.collation).startswith("utf") and max(text) < "\ud800")
    return text if is_kept_whole and len(text) <= (len(text) if column.length is None else column.length) else None
