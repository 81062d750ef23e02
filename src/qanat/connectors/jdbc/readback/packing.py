"""Numbers and times as 64 bits each, which cost a fraction of their text. Pure.

Values that pack alike are spelled alike. Where equal ones do not, a comparison only takes longer.
"""

from __future__ import annotations

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.jdbc.readback.spelling import rounded, spelled
from qanat.data import text
from qanat.data.batch import arrow_type
from qanat.data.digests import digests, part_of
from qanat.data.piecewise import by_case
from qanat.data.table import Column
from qanat.data.types import FLOATS, INTEGERS, TEMPORALS, Kind

_PACKED_KINDS = {*INTEGERS, *FLOATS, *TEMPORALS, Kind.BOOLEAN}
_PACKED_DIGITS = 18
_ODD = r"^0000|-00\b|^-?\d{3}:|^(?:-\d|2[4-9]|[3-9]\d):|^\d{5,}-|inf|NaN|BC"
"""What usually makes a column verbatim."""


def packed(values: pa.Array, column: Column) -> pa.Array:
    """A column of any other type is spelled."""
    type_ = column.type
    if not (type_.kind in _PACKED_KINDS or 0 < (type_.precision or 0) <= _PACKED_DIGITS):
        return spelled(values, column)
    if values.type == arrow_type(type_) or (type_.precision and pa.types.is_decimal(values.type)):
        return _bits(values, column)
    words = spelled(values, column)
    return by_case(pc.match_substring_regex(words, _ODD), words, _hashed, partial(_parsed, column))


def _bits(values: pa.Array, column: Column) -> pa.Array:
    if column.type.kind in FLOATS:
        return rounded(values, column.scale).cast(pa.float64()).view(pa.uint64())
    if column.type.kind is Kind.DECIMAL:
        return values.cast(pa.decimal64(_PACKED_DIGITS, column.type.scale)).view(pa.uint64())
    return (values.view(pa.int32()) if column.type.kind is Kind.DATE else values).cast(pa.int64()).view(pa.uint64())


def _parsed(column: Column, words: pa.Array) -> pa.Array:
    values = text.parse(words, column.type)
    is_exact = not text.is_text(values) and spelled(values, column).equals(words)
    return _bits(values, column) if is_exact else _hashed(words)


def _hashed(words: pa.Array) -> pa.Array:
    return pc.if_else(words.is_valid(), part_of(digests([words]), pa.uint64()), None)
