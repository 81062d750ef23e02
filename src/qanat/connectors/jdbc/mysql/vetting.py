"""Refuses the values that MySQL would change without a word, or refuse without naming them. Pure."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting import Fit, Misfit
from qanat.connectors.jdbc.mysql import types
from qanat.connectors.losses import Loss
from qanat.data import text
from qanat.data.types import TEMPORALS

_MOST_BYTES = {"tiny": (1 << 8) - 1, "": (1 << 16) - 1, "medium": (1 << 24) - 1}
_LONG_NUMBER = r"[\d.]{17}|\d[eE][-+]?\d{3}"
_CLOCK = r"\d\d?(:\d\d?(\.\d+)?)?"
_DATE_AND_TIME = rf"^\d{{4}}([-/.]\d\d?[-/.]\d\d?([ T]\d\d?:{_CLOCK})?|\d{{4}}(\d{{6}})?)(\+00:00)?$"
_DURATION = rf"^-?((\d+ )?\d+:{_CLOCK}|\d{{6}})$"
_JSON_INTEGERS = range(-(1 << 63), 1 << 64)


def vet(values: pa.Array, how: Fit) -> pa.Array:
    base = types.base_name(how.target.native)
    if base == "timestamp" and not how.target.nullable:  # MariaDB would store the present time.
        how.refuse(values.is_null(), "is NULL, which it does not allow")
    if values.null_count == len(values):
        return values
    if pa.types.is_floating(values.type):
        how.refuse(pc.invert(pc.is_finite(values)), "is not a finite number")
    elif how.target.type.kind in TEMPORALS and text.is_text(values):  # It would guess the century of 01/02/03.
        pattern = _DURATION if base == "time" else _DATE_AND_TIME
        how.refuse(pc.invert(pc.match_substring_regex(values, pattern)), f"is not a {base} that MySQL can hold")
    elif base == "year":  # 24 would become 2024.
        how.refuse(pc.and_(pc.greater(values, 0), pc.less(values, 100)), "is not a year of four digits")
    elif base in ("enum", "set"):  # 'A' would become 'a', and '1' the first member.
        members = set(types.members_of(how.target.native or ""))
        strange = [value for value in values.unique().drop_null().to_pylist() if not _is_among(value, members, base)]
        how.refuse(pc.is_in(values, pa.array(strange, values.type)), "is not one of its members")
    elif base == "char" and not (how.source.native or "").startswith(("character(", "bpchar")):
        how.refuse(pc.ends_with(values, " "), "ends in a space, which it would drop", Loss.TRUNCATION)
    elif base == "json":
        how.mend(values, pc.match_substring_regex(values, _LONG_NUMBER), lambda value: _with_exact_numbers(value, how))
    elif (sized := re.fullmatch("(.*)(text|blob)", base)) and sized[1] in _MOST_BYTES:
        return _within(values, _MOST_BYTES[sized[1]], how)
    return values


def _is_among(value: str, members: Collection[str], base: str) -> bool:
    listed = types.as_listed(value)
    return listed in members if base == "enum" else not listed or all(part in members for part in listed.split(","))


def _within(values: pa.Array, limit: int, how: Fit) -> pa.Array:
    """The limit is in bytes of the column's character set. One that is not UTF-8 takes at least one a character."""
    is_too_long = pc.greater(pc.binary_length(values), limit)
    if not pc.any(is_too_long).as_py():
        return values
    is_binary = pa.types.is_binary(values.type)
    if is_binary or (how.target.collation or "").startswith("utf8"):
        how.refuse(is_too_long, f"is longer than {limit} bytes", Loss.TRUNCATION)
        return how.mend(
            values, is_too_long, lambda v: v[:limit] if is_binary else v.encode()[:limit].decode(errors="ignore")
        )
    how.refuse(pc.greater(pc.utf8_length(values), limit), f"is longer than {limit} characters", Loss.TRUNCATION)
    return pc.utf8_slice_codeunits(values, 0, limit)


def _with_exact_numbers(document: str, how: Fit) -> str:
    """MySQL's JSON keeps a number as a 64-bit integer or as a double."""

    def check(number: str) -> None:
        is_integer = re.fullmatch(r"-?\d{1,20}", number) and int(number) in _JSON_INTEGERS
        if not is_integer and Decimal(number) != Decimal(repr(float(number))):
            raise Misfit(0, f"holds the number {number[:40]}, which would have to be rounded", Loss.ROUNDING)

    if Loss.ROUNDING not in how.rules.losses:
        try:
            json.loads(document, parse_int=check, parse_float=check)
        except (ValueError, ArithmeticError, RecursionError):
            raise Misfit(0, "is not JSON that MySQL can hold") from None
    return document
