"""Integers, decimals and floats from text.

Arrow's casts are credulous: they read `0x10` as 16 and `1e999` as infinity, and let a long decimal wrap round.
So each `plain_` function gives None unless it has ruled that out, and the rest is first rewritten to be plain.
"""

from __future__ import annotations

import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.cells import kernels
from qanat.connectors.formats.cells.errors import Refused
from qanat.connectors.formats.cells.kernels import like, refuse, unlike
from qanat.connectors.formats.layout import Layout
from qanat.data.batch import arrow_type
from qanat.data.json_values import INTEGER_BITS
from qanat.data.text import first_where, holds_any
from qanat.data.types import FLOATS, INTEGERS, DataType, Kind

_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,4})?"
_NOT_FINITE = r"(?i:nan|-?inf(?:inity)?)"
_SPACES = r" '\x{2019}\x{a0}\x{202f}\x{2009}"
_SIGNS = ((r"^\+([\d.,iI])", r"\1"), (r"^\x{2212}", "-"))
_WHOLE_UP_TO = {Kind.FLOAT: 2.0**24, Kind.DOUBLE: 2.0**53}
_SHORTENED_BY_A_SPREADSHEET = re.compile(r"-?\d\.\d{1,5}E\+(?:1[1-9]|[2-9]\d)")


def plain_numbers(texts: pa.Array, type_: DataType, layout: Layout) -> pa.Array | None:
    if layout.decimal_separator == "," and holds_any(texts, ".,"):
        return None
    if type_.kind in INTEGERS:
        return None if holds_any(texts, "xX") else kernels.cast_or_none(texts, arrow_type(type_))
    return _plain_floats(texts, type_) if type_.kind in FLOATS else _plain_decimals(texts, type_)


def _plain_floats(texts: pa.Array, type_: DataType) -> pa.Array | None:
    floats = kernels.cast_or_none(texts, arrow_type(type_))
    if floats is None or holds_any(texts, "nN"):
        return None
    # Without an exponent, it takes a long text to be too small.
    may_vanish = holds_any(texts, "eE") or kernels.longest(texts) > 40
    if may_vanish and _has_vanished(texts, floats).true_count:
        return None
    return floats if (pc.max(pc.abs(floats)).as_py() or 0) < _WHOLE_UP_TO[type_.kind] else None


def _plain_decimals(texts: pa.Array, type_: DataType) -> pa.Array | None:
    if type_.precision is None or holds_any(texts, "eE"):
        return None
    scale, room = type_.scale or 0, 38 if type_.precision <= 38 else 76
    if kernels.longest(texts) + scale > room and unlike(texts, _fitting(type_.precision - scale, scale)).true_count:
        return None
    return kernels.cast_or_none(texts, arrow_type(type_))


def parse_numbers(texts: pa.Array, type_: DataType, layout: Layout) -> pa.Array:
    """`texts` are trimmed, and none is empty."""
    if type_.kind in INTEGERS and layout.decimal_separator is None:
        refuse(like(texts, r"[-+]?[1-9]\d{0,2}\.000"), "its point may group thousands", separator_fix(layout))
    numbers = ungrouped(texts, layout)
    allowed = f"{_NUMBER}|{_NOT_FINITE}" if type_.kind in FLOATS else _NUMBER
    numbers = kernels.rewritten(numbers, _SIGNS, until=allowed)
    if (row := first_where(unlike(numbers, allowed))) is not None:
        raise _not_a_number(row, texts[row].as_py(), layout)
    if type_.kind in FLOATS:
        return _floats(numbers, type_)
    if type_.kind in INTEGERS:
        limit = 1 << (INTEGER_BITS[type_.kind] - 1)
        why = f"the range is {-limit} to {limit - 1}"
        return kernels.cast_or_refuse(_exactly(numbers, 19, 0, why, "it is not a whole number"), arrow_type(type_), why)
    if type_.precision is None:
        return kernels.mended(numbers, unlike(numbers, r"-?\d+(?:\.\d+)?"), lambda text: f"{Decimal(text):f}")
    scale = type_.scale or 0
    why = f"that holds {type_.precision - scale} digits before the point and {scale} after"
    return _exactly(numbers, type_.precision - scale, scale, why, why).cast(arrow_type(type_))


def ungrouped(texts: pa.Array, layout: Layout) -> pa.Array:
    """With a decimal point, and without the marks between thousands wherever they can mean nothing else."""
    has_comma = layout.decimal_separator == ","
    if has_comma:
        for old, new in ((".", "\0"), (",", "."), ("\0", ",")):
            texts = pc.replace_substring(texts, old, new)
    start, fraction = r"[-+\x{2212}]?[1-9]\d{0,2}", r"(?:\.\d*)?"
    is_grouped = like(texts, rf"{start}(?:(?:,\d{{3}})+|(?:,\d\d)+,\d{{3}}|(?:[{_SPACES}]\d{{3}})+){fraction}")
    if not is_grouped.true_count:
        return texts
    if layout.decimal_separator is None:
        is_grouped = pc.and_not(is_grouped, like(texts, rf"{start},\d{{3}}"))
    return pc.if_else(is_grouped, pc.replace_substring_regex(texts, f"[,{_SPACES}]", ""), texts)


def _not_a_number(row: int, text: str, layout: Layout) -> Refused:
    if not re.fullmatch(
        r"[-+\u2212]?[\d.,'\s\u2019\xa0\u202f\u2009]*\d(?:[eE][-+]?\d{1,4})?", text, re.ASCII
    ) or not set(text) & set(".,"):
        return Refused(row, "it is not a number")
    if layout.decimal_separator:
        return Refused(row, f"it is not a number whose decimal_separator is {layout.decimal_separator!r}")
    if "," not in text and text.count(".") == 1:
        return Refused(row, "it is not a number")
    return Refused(row, "the job does not say which mark starts a fraction", separator_fix(layout))


def separator_fix(layout: Layout) -> str:
    if not layout.takes_decimal_separator:
        return "write it with a decimal point, and with nothing between the thousands"
    return 'set decimal_separator = "," for numbers like 1.234,5 or decimal_separator = "." for numbers like 1,234.5'


def _fitting(whole_digits: int, scale: int) -> str:
    return "-?" + (rf"\d{{1,{whole_digits}}}" if whole_digits else "0") + (rf"(?:\.\d{{1,{scale}}})?" if scale else "")


def _exactly(numbers: pa.Array, whole_digits: int, scale: int, too_large: str, too_fine: str) -> pa.Array:
    """Text with no exponent, and at most these digits on each side of the point."""

    def expand(text: str) -> str:
        if not scale and _SHORTENED_BY_A_SPREADSHEET.fullmatch(text):
            raise ValueError("a spreadsheet has dropped its last digits", "save the file with that column as text")
        whole, _, fraction = f"{Decimal(text):f}".partition(".")
        if len(fraction := fraction.rstrip("0")) > scale:
            raise ValueError(too_fine)
        if len(whole.lstrip("-0")) > whole_digits:
            raise ValueError(too_large)
        return f"{whole}.{fraction}" if fraction else whole

    fitting = _fitting(whole_digits, scale)
    padding = ((r"^(-?\d+)(?:\.0*|(\.\d*[1-9])0+)$", r"\1\2"), (r"^(-?)0+(\d)", r"\1\2"), (r"^(-?)\.", r"\10."))
    numbers = kernels.rewritten(numbers, padding, until=fitting)
    return kernels.mended(numbers, unlike(numbers, fitting), expand)


def _floats(numbers: pa.Array, type_: DataType) -> pa.Array:
    floats = numbers.cast(arrow_type(type_))
    is_too_large = pc.and_not(pc.is_inf(floats), like(numbers, _NOT_FINITE))
    refuse(pc.or_(is_too_large, _has_vanished(numbers, floats)), "it is out of range")
    is_large = pc.fill_null(pc.greater_equal(pc.abs(floats), _WHOLE_UP_TO[type_.kind]), False)
    is_large_whole = pc.and_(is_large, like(numbers, r"-?\d+"))

    def require_every_digit(text: str) -> str:
        nearest = pa.scalar(text).cast(floats.type)
        if Decimal(text) not in (Decimal(nearest.as_py()), Decimal(nearest.cast(pa.string()).as_py())):
            raise ValueError(f"it would become {nearest.as_py():.0f}", "declare the column as a bigint or a decimal")
        return text

    kernels.mended(numbers, is_large_whole, require_every_digit)
    return floats


def _has_vanished(numbers: pa.Array, floats: pa.Array) -> pa.Array:
    is_zero = pc.fill_null(pc.equal(floats, 0.0), False)
    if not is_zero.true_count:
        return is_zero
    return pc.replace_with_mask(is_zero, is_zero, like(numbers.filter(is_zero), r"[^eE]*[1-9].*"))
