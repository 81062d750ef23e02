"""Where BSON holds less than a column may: milliseconds, 34 digits, and no text in place of a value. Pure."""

from __future__ import annotations

from decimal import ROUND_HALF_UP, Decimal, DecimalException

import pyarrow as pa
import pyarrow.compute as pc
from bson.decimal128 import Decimal128, create_decimal128_context

from qanat.connectors.formats.columnar.arrays import BadValue, refuse
from qanat.connectors.formats.columnar.storing import stored
from qanat.connectors.mongodb import decimals
from qanat.data import text
from qanat.data.batch import arrow_type
from qanat.data.moments import divide_down
from qanat.data.types import DataType, Kind

_DAY_MILLISECONDS = 86_400_000
_TOO_FINE = "is finer than the milliseconds of a MongoDB date"
_OR_LOSE_IT = "make the column a string, or set allow_loss = true to {} it"


def unverbatim(values: pa.Array, type_: DataType, allow_loss: bool) -> pa.Array:
    return stored(values, arrow_type(type_), allow_loss) if text.is_text(values) else values


def milliseconds(values: pa.Array, type_: DataType, allow_loss: bool) -> pa.Array:
    """Since 1970. A date, or a timestamp without a zone, is read as UTC."""
    if text.is_text(values) and not allow_loss:
        refuse(pc.match_substring_regex(values, r"\.\d{3}0*[1-9]"), values, _TOO_FINE, _OR_LOSE_IT.format("cut"))
    values = unverbatim(values, type_, allow_loss)
    if type_.kind is Kind.DATE:
        return pc.multiply(values.cast(pa.int32()).cast(pa.int64()), _DAY_MILLISECONDS)
    whole, rest = divide_down(values.cast(pa.int64()), 1000)
    if not allow_loss:
        refuse(pc.not_equal(rest, 0), values, _TOO_FINE, _OR_LOSE_IT.format("cut"))
    return whole


def decimal_bytes(values: pa.Array, allow_loss: bool) -> pa.Array:
    if (encoded := decimals.to_bson(values)) is not None:
        return encoded
    numbers = values.to_pylist()
    return pa.array([None if each is None else _decimal_bytes(each, allow_loss) for each in numbers], pa.binary())


def _decimal_bytes(given: Decimal | str, allow_loss: bool) -> bytes:
    context = create_decimal128_context()
    context.rounding = ROUND_HALF_UP
    try:
        number = Decimal(given)
    except DecimalException:
        raise BadValue(None, f"{str(given)[:80]!r} is not a number") from None
    nearest = context.create_decimal(number)
    if number.is_finite() and not nearest.is_finite():
        raise BadValue(None, f"{number:.3e} is too large for a MongoDB decimal", "make the column a string")
    if number.is_finite() and nearest != number and not allow_loss:
        cause = f"{str(number)[:80]} has more than the {decimals.DIGITS} digits of a MongoDB decimal"
        raise BadValue(None, cause, _OR_LOSE_IT.format("round"))
    return Decimal128(nearest).bid
