"""One text for each value of a column, whether Arrow holds it or a neighbour has made it verbatim. Pure."""

from __future__ import annotations

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data import text
from qanat.data.piecewise import by_case, for_each_distinct
from qanat.data.table import Column
from qanat.data.types import FLOATS, NUMBERS, TEMPORALS, Kind

_NUMERAL = r"^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?\s*$"
_NUMBER = rf"{_NUMERAL}|^\s*[-+]?(?i:nan|inf|infinity)\s*$"
_SHORTEST = r"^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9])$"
_ZEROS_AFTER_POINT = r"^(-?\d+)(?:\.0*|(\.\d*[1-9])0+)$"
_ZEROS_AFTER_SECOND = r"(:\d\d)(?:\.0+|(\.\d*[1-9])0+)(\D|$)"


def spelled(values: pa.Array, column: Column) -> pa.Array:
    """Numbers go by their value, so 1.50 is 1.5, and -0 is 0."""
    kind = column.type.kind
    if values.null_count == len(values):
        return pa.nulls(len(values), pa.string())
    if pa.types.is_binary(values.type):
        return text.to_hex(values)
    if pa.types.is_boolean(values.type):
        return pc.if_else(values, "1", "0")
    if kind is Kind.NULL:  # A SQLite column with no type.
        return _shortest(text.render(values))
    if pa.types.is_floating(values.type):
        return text.render(rounded(values, column.scale))
    if pa.types.is_decimal(values.type) and values.type.scale > 0:
        return pc.ascii_rtrim(pc.ascii_rtrim(text.render(values), "0"), ".")
    if not text.is_text(values):
        return text.render(values)
    if kind in FLOATS:
        return by_case(pc.match_substring_regex(values, _NUMERAL), values, _numerals_as_floats, _as_they_are)
    if kind in NUMBERS:
        return _shortest(values)
    return pc.replace_substring_regex(values, _ZEROS_AFTER_SECOND, r"\1\2\3") if kind in TEMPORALS else values


def rounded(values: pa.Array, scale: int | None) -> pa.Array:
    """Floats, as MySQL's FLOAT(m, d) rounds what it stores, and with no sign on a zero."""
    if scale is not None:
        wide, unit = values.cast(pa.float64()), 10.0**scale
        whole = pc.floor(wide)
        values = pc.add(whole, pc.divide(pc.round(pc.multiply(pc.subtract(wide, whole), unit)), unit)).cast(values.type)
    return pc.add(values, pa.scalar(0, values.type))


def _numerals_as_floats(numerals: pa.Array) -> pa.Array:
    return text.render(rounded(for_each_distinct(numerals, float, pa.float64()), None))


def _shortest(words: pa.Array) -> pa.Array:
    words = pc.replace_substring_regex(words, _ZEROS_AFTER_POINT, r"\1\2")
    is_unusual = pc.and_not(pc.match_substring_regex(words, _NUMBER), pc.match_substring_regex(words, _SHORTEST))
    return by_case(is_unusual, words, lambda few: for_each_distinct(few, _plain, pa.string()), _as_they_are)


def _plain(numeral: str) -> str:
    digits = f"{number:f}" if (number := Decimal(numeral)) else "0"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _as_they_are(words: pa.Array) -> pa.Array:
    return words
