"""Into integer, decimal, float and boolean columns. A value that changes type goes by its text, never by a float."""

from __future__ import annotations

import math
import re
import struct
from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting import bits
from qanat.connectors.fitting.fit import Fit, Misfit, is_whole, unlike
from qanat.connectors.losses import Loss
from qanat.data import text
from qanat.data.batch import arrow_type
from qanat.data.types import Kind

_NUMBER = re.compile(
    r"\s*[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,6})?|nan|inf|infinity)\s*", re.IGNORECASE | re.ASCII
)
_INT64_DIGITS = 19
_OUT_OF_RANGE = "is out of its range"
_NOT_BOOLEAN = "is neither true nor false"
_TRUE, _FALSE = ("1", "true", "t", "yes", "y", "on"), ("0", "false", "f", "no", "n", "off")


def to_integers(values: pa.Array, how: Fit) -> pa.Array:
    wanted = arrow_type(how.target.type)
    if values.type == wanted:
        return values
    if pa.types.is_floating(values.type):
        values = _whole_floats(values.cast(pa.float64()), how)
    elif not is_whole(values):
        digits = _exactly(_number_text(values, how), _INT64_DIGITS, 0, how)
        how.refuse(unlike(digits, r"-?\d+"), "is not a whole number")
        values = digits.cast(pa.decimal128(_INT64_DIGITS, 0))
    if values.type.bit_width > wanted.bit_width:
        limit = 1 << (wanted.bit_width - 1)
        lowest, highest = pa.scalar(-limit, values.type), pa.scalar(limit - 1, values.type)
        how.refuse(pc.or_(pc.less(values, lowest), pc.greater(values, highest)), _OUT_OF_RANGE)
    return values.cast(wanted)


def _whole_floats(floats: pa.Array, how: Fit) -> pa.Array:
    """Not by their text: a large float prints with zeros in place of its last digits."""
    how.refuse(pc.invert(pc.is_finite(floats)), "is not a whole number")
    rounded = pc.round(floats, round_mode="half_towards_infinity")
    how.refuse(pc.not_equal(rounded, floats), "would have to be rounded", Loss.ROUNDING)
    how.refuse(pc.or_(pc.less(rounded, -(2.0**63)), pc.greater_equal(rounded, 2.0**63)), _OUT_OF_RANGE)
    return rounded.cast(pa.int64(), safe=False)


def to_decimals(values: pa.Array, how: Fit) -> pa.Array:
    type_, column = how.target.type, how.target
    precision, scale = (type_.precision, type_.scale) if type_.precision else (column.length, column.scale)
    if pa.types.is_decimal(values.type):
        given = values.type
        if not precision or (given.scale <= (scale or 0) and given.precision - given.scale <= precision - (scale or 0)):
            return values
    numbers = _number_text(values, how)
    if not precision:
        return numbers
    numbers = _exactly(numbers, precision - (scale or 0), scale or 0, how)
    # Only now is Arrow's cast safe: given more digits than its type holds, it wraps round without an error.
    return text.parse(numbers, type_)


def to_floats(values: pa.Array, how: Fit) -> pa.Array:
    wanted = arrow_type(how.target.type)
    if values.type == wanted or values.type == pa.float32():
        floats = values.cast(wanted)
    else:
        floats = _floats_from_text(_number_text(values, how), how)
    if (scale := how.target.scale) is not None:  # MySQL's FLOAT(m, d), which rounds by itself.
        printed = text.render(floats)
        is_doubtful = unlike(printed, r"-?\d+" + (rf"(\.\d{{1,{scale}}})?" if scale else ""))
        if Loss.ROUNDING not in how.rules.losses:
            how.mend(printed, is_doubtful, lambda number: _require_scale(number, scale))
    return floats


def _require_scale(number: str, scale: int) -> str:
    exponent = Decimal(number).as_tuple().exponent
    if isinstance(exponent, int) and exponent < -scale:
        raise Misfit(0, f"has more than {scale} digits after the point", Loss.ROUNDING)
    return number


def _floats_from_text(numbers: pa.Array, how: Fit) -> pa.Array:
    wanted, is_single = arrow_type(how.target.type), how.target.type.kind is Kind.FLOAT
    numbers = _without_trailing_zeros(numbers)
    sure_digits = 6 if is_single else 15  # A float of this width gives any such number back.
    is_odd = unlike(numbers, r"-?\d+(\.\d+)?(e[-+]\d{1,3})?")
    is_doubtful = pc.or_(unlike(numbers, r"-?\d+(\.\d+)?"), pc.greater(pc.binary_length(numbers), sure_digits))
    if is_doubtful.true_count:
        nearest = pc.if_else(is_odd, None, numbers).cast(wanted)
        if Loss.ROUNDING in how.rules.losses:
            is_doubtful = pc.and_not(is_doubtful, pc.fill_null(pc.is_finite(nearest), False))
        for printed in (nearest, nearest.cast(pa.float64())) if is_single else (nearest,):
            is_doubtful = pc.and_not(is_doubtful, pc.fill_null(pc.equal(text.render(printed), numbers), False))
    return how.mend(numbers, is_doubtful, lambda number: _as_float(number, is_single, how)).cast(wanted)


def to_booleans(values: pa.Array, how: Fit) -> pa.Array:
    if pa.types.is_boolean(values.type):
        return values
    if pa.types.is_integer(values.type):
        how.refuse(pc.or_(pc.less(values, 0), pc.greater(values, 1)), _NOT_BOOLEAN)
        return values.cast(pa.bool_())
    words = pc.replace_substring_regex(pc.ascii_lower(_number_text(values, how)), r"^([01])\.0*$", r"\1")
    how.refuse(unlike(words, "|".join(_TRUE + _FALSE)), _NOT_BOOLEAN)
    return pc.match_substring_regex(words, f"^(?:{'|'.join(_TRUE)})$")


def _number_text(values: pa.Array, how: Fit) -> pa.Array:
    if bits.are_held_by(how.source):
        return bits.as_numbers(values, how)
    if pa.types.is_boolean(values.type):
        return values.cast(pa.int8()).cast(pa.string())
    if pa.types.is_nested(values.type) or pa.types.is_temporal(values.type) or pa.types.is_binary(values.type):
        how.refuse_type(values)
    return text.render(values)


def _exactly(numbers: pa.Array, whole_digits: int, scale: int, how: Fit) -> pa.Array:
    """Plain text with at most these digits on each side of the point. NaN and infinities pass."""
    if scale < 0 or whole_digits < 0:
        is_unusual = numbers.is_valid()
    else:
        numbers = _without_trailing_zeros(numbers)
        whole = rf"\d{{1,{whole_digits}}}" if whole_digits else "0"
        is_unusual = unlike(numbers, f"-?{whole}" + (rf"(\.\d{{1,{scale}}})?" if scale else ""))
    return how.mend(numbers, is_unusual, lambda number: _as_decimal(number, whole_digits, scale, how))


def _without_trailing_zeros(numbers: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(numbers, r"^(-?\d+)(?:\.0*|(\.\d*[1-9])0+)$", r"\1\2")


def _parsed(number: str) -> Decimal:
    if not _NUMBER.fullmatch(number):
        raise Misfit(0, "is not a number")
    return Decimal(number)


def _as_decimal(number: str, whole_digits: int, scale: int, how: Fit) -> str:
    if not (value := _parsed(number)).is_finite():
        return str(value)
    try:
        rounded = value.quantize(Decimal(1).scaleb(-scale), ROUND_HALF_UP, Context(prec=whole_digits + scale))
    except InvalidOperation:
        raise Misfit(0, _OUT_OF_RANGE) from None
    if rounded != value and Loss.ROUNDING not in how.rules.losses:
        raise Misfit(0, "would have to be rounded", Loss.ROUNDING)
    return f"{rounded:f}" if rounded else "0"


def _as_float(number: str, is_single: bool, how: Fit) -> str:
    """A float holds a number if it is that number, or prints as that number."""
    value = _parsed(number)
    if not value.is_finite():
        return repr(float(value))
    try:
        nearest = struct.unpack("<f", struct.pack("<f", float(value)))[0] if is_single else float(value)
    except OverflowError:
        nearest = math.inf
    if math.isinf(nearest):
        raise Misfit(0, _OUT_OF_RANGE)
    printed = pa.scalar(nearest, pa.float32()).cast(pa.string()).as_py() if is_single else repr(nearest)
    is_held = value in (Decimal(nearest), Decimal(repr(nearest)), Decimal(printed))
    if not is_held and Loss.ROUNDING not in how.rules.losses:
        raise Misfit(0, f"would have to be rounded to {printed}", Loss.ROUNDING)
    return repr(nearest)
