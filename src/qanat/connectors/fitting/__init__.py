"""Fits values to a target column exactly, or says which value does not fit.

Servers round, cut and pad without a word, so whatever they would change is caught here. What they refuse by
themselves is left to them. The result is an array of the column's Arrow type, or text for the server to read.
"""

from __future__ import annotations

import pyarrow as pa

from qanat.connectors.fitting import numbers, strings, times
from qanat.connectors.fitting.fit import Fit, Misfit, Rules
from qanat.data import text
from qanat.data.batch import arrow_type
from qanat.data.types import FLOATS, INTEGERS, NUMBERS, TEMPORALS, Kind

__all__ = ["Fit", "Misfit", "Rules", "fit"]


def fit(values: pa.Array, how: Fit) -> pa.Array:
    kind = how.target.type.kind
    if how.rules.holds_nested and how.target.type.children:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), pa.string() if kind is Kind.ARRAY else arrow_type(how.target.type))
    if how.rules.holds_any_text and text.is_text(values) and _is_number_of_like_column(how):
        return values
    if kind in INTEGERS:
        return numbers.to_integers(values, how)
    if kind in FLOATS:
        return numbers.to_floats(values, how)
    if kind in TEMPORALS:
        return times.to_times(values, how)
    match kind:
        case Kind.DECIMAL:
            return numbers.to_decimals(values, how)
        case Kind.BOOLEAN:
            return numbers.to_booleans(values, how)
        case Kind.BYTES:
            return strings.to_bytes(values, how)
        case Kind.ARRAY:
            return strings.to_array_literals(values, how, fit)
        case Kind.NULL:  # A SQLite column with no type.
            return strings.to_strings(values, how) if pa.types.is_nested(values.type) else values
        case Kind.STRING if (how.target.native or "").endswith("[]") and pa.types.is_list(values.type):
            return strings.to_array_literals(values, how, fit)
        case _:
            return strings.to_strings(values, how)


def _is_number_of_like_column(how: Fit) -> bool:
    """Whatever one SQLite column holds, another of the same declaration can."""
    is_alike = (how.source.native, how.source.type) == (how.target.native, how.target.type)
    return is_alike and how.target.type.kind in {*NUMBERS, Kind.BOOLEAN}
