"""Bit strings, which MySQL gives as bytes and PostgreSQL as binary digits."""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting.fit import Fit, unlike
from qanat.data import text
from qanat.data.piecewise import for_each_distinct
from qanat.data.table import Column
from qanat.data.types import Kind

_BIT_STRING = re.compile(r"bit(?: varying)?(?:\((\d+)\))?")
_MOST_BITS = 4096


def are_held_by(column: Column) -> bool:
    return column.type.kind in (Kind.BYTES, Kind.STRING) and bool(_BIT_STRING.fullmatch(column.native or ""))


def as_numbers(values: pa.Array, how: Fit) -> pa.Array:
    """Decimal digits."""
    if not text.is_text(values):
        return for_each_distinct(values, lambda bits: str(int.from_bytes(bits)), pa.string())
    how.refuse(pc.or_(unlike(values, "[01]+"), pc.greater(pc.binary_length(values), _MOST_BITS)), "is not a number")
    return for_each_distinct(values, lambda bits: str(int(bits, 2)), pa.string())


def as_digits(values: pa.Array, how: Fit) -> pa.Array:
    """From bytes, booleans or integers. As wide as a target of fixed width, or else as the source."""
    is_fixed = (how.target.native or "").startswith("bit(")
    declared = _BIT_STRING.fullmatch((how.target if is_fixed else how.source).native or "")
    width = int(declared[1] or 1) if declared else 1
    if pa.types.is_binary(values.type):
        return for_each_distinct(values, lambda bits: f"{int.from_bytes(bits):0{width}b}", pa.string())
    return for_each_distinct(_unsigned(values, how), lambda number: f"{number:0{width}b}", pa.string())


def as_bytes(values: pa.Array, how: Fit) -> pa.Array:
    """From binary digits, booleans or integers. With no leading zero bytes."""
    numbers = as_numbers(values, how) if text.is_text(values) else _unsigned(values, how)
    return for_each_distinct(
        numbers, lambda number: int(number).to_bytes((int(number).bit_length() + 7) // 8), pa.binary()
    )


def _unsigned(values: pa.Array, how: Fit) -> pa.Array:
    numbers = values.cast(pa.int64())
    how.refuse(pc.less(numbers, 0), "is negative")
    return numbers
