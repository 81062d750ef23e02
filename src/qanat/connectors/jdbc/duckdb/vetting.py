"""Refuses the values that DuckDB's casts would round or misread, and names those that they would refuse."""

from __future__ import annotations

from datetime import UTC

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting import Fit
from qanat.connectors.fitting.fit import unlike
from qanat.connectors.jdbc.duckdb import types
from qanat.connectors.jdbc.duckdb.session import DuckDbSession
from qanat.connectors.losses import Loss
from qanat.data import text
from qanat.data.types import NUMBERS, TEMPORALS, Kind

_DATE = r"(?:\d{4}|[1-9]\d{4,6})[-/]\d\d?[-/]\d\d?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_OFFSET = r"(?:Z| UTC|[-+]\d\d(?::?\d\d){0,2})"
_MOMENT = rf"-?infinity|{_DATE}(?:[ T]{_CLOCK}{_OFFSET}?)?(?: BC)?"


def vet(session: DuckDbSession, values: pa.Array, how: Fit) -> pa.Array:
    """Fitted values that are not nested."""
    target = how.target
    if pa.types.is_decimal256(values.type):
        values = text.render(values)
    is_text = text.is_text(values)
    if values.null_count == len(values) or target.native == "VARCHAR" or (types.has_twin(target) and not is_text):
        return values
    if is_text:
        values = _readable(values, how)
    is_refused = session.computed(f"v IS NOT NULL AND TRY_CAST(v AS {target.native}) IS NULL", values)
    is_range = target.type.kind in NUMBERS or not is_text
    how.refuse(is_refused, "is out of its range" if is_range else "is not a value of that type")
    return values


def _readable(values: pa.Array, how: Fit) -> pa.Array:
    native = how.target.native or ""
    if (kind := types.NANOSECONDS.get(native, how.target.type.kind)) in TEMPORALS:
        _require_digits(values, how, 9 if native in types.NANOSECONDS else 6)
        return _readable_times(values, how, kind)
    if native == "INTERVAL":
        _require_digits(values, how, 6)
        has_fraction = pc.match_substring_regex(values, r"(?i)\.\d*[1-9]\d*\s*[a-rt-z]")
        how.refuse(has_fraction, "has a fraction of a unit other than seconds", Loss.ROUNDING)
        return pc.replace_substring_regex(values, r"(^| )\+(\d)", r"\1\2")  # PostgreSQL signs what follows a minus.
    if native == types.TIMETZ:
        _require_digits(values, how, 6)
        how.refuse(unlike(values, _CLOCK + _OFFSET), "is not a time with an offset")
    elif native == types.BIT:
        how.refuse(unlike(values, "[01]+"), "is not a string of bits")
    elif native == "BIGNUM":
        how.refuse(unlike(values, r"-?\d+(?:\.0*)?"), "is not a whole number in plain digits")
    return values


def _require_digits(values: pa.Array, how: Fit, digits: int) -> None:
    is_too_fine = pc.match_substring_regex(values, rf"\.\d{{{digits}}}0*[1-9]")
    how.refuse(is_too_fine, f"has more than {digits} digits after the second", Loss.ROUNDING)


def _readable_times(values: pa.Array, how: Fit, kind: Kind) -> pa.Array:
    """DuckDB would take 01/02/03 for a day of the year 1, and the year 0 for 1 BC."""
    if kind is Kind.TIME:
        how.refuse(unlike(values, _CLOCK), "is not a time such as 23:59:58")
        return values
    is_unreadable = pc.or_(unlike(values, _MOMENT), pc.starts_with(values, "0000"))
    how.refuse(is_unreadable, "is not a date or time such as 2026-01-31 23:59:58")
    zone = how.rules.instant_zone
    if kind is Kind.TIMESTAMP_TZ and zone and zone.utcoffset(None) != UTC.utcoffset(None):
        is_zoneless = unlike(values, rf"-?infinity|.*{_CLOCK}{_OFFSET}(?: BC)?")
        how.refuse(is_zoneless, f"has no offset, and DuckDB would read it in UTC rather than in {zone}")
    return pc.replace_substring_regex(values, rf"^({_DATE})(.*) BC$", r"\1 (BC)\2")
