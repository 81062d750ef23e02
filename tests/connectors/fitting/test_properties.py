"""Whatever the value and the column, the result is that value or a `Misfit`."""

import math
import struct
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qanat.connectors.fitting import Fit, Misfit, Rules, fit
from qanat.connectors.jdbc.postgres.types import column_of
from qanat.connectors.losses import Loss
from qanat.data.batch import arrow_type

INTEGER_BITS = {"smallint": 16, "integer": 32, "bigint": 64}
numerals = st.from_regex(r"[-+]?[0-9]{1,22}(\.[0-9]{0,22})?(e-?[0-9]{1,2})?", fullmatch=True)
numbers = st.one_of(
    st.tuples(st.just("bigint"), st.integers(-(2**63), 2**63 - 1)),
    st.tuples(st.just("text"), numerals),
    st.tuples(st.just("numeric(38,10)"), st.integers(1 - 10**38, 10**38 - 1).map(lambda n: Decimal(f"{n}e-10"))),
    st.tuples(st.just("numeric(6,3)"), st.integers(-999_999, 999_999).map(lambda n: Decimal(f"{n}e-3"))),
)
moments = st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1))


def fitted(source, value, target, *losses):
    """Among NULLs, and in a slice, as values come."""
    how = Fit(column_of("v", source), column_of("v", target), Rules(losses, instant_zone=UTC))
    values = pa.array([value, None, value, None], arrow_type(how.source.type))[1:]
    try:
        before, result, after = fit(values, how).to_pylist()
    except Misfit as misfit:
        assert (misfit.row, misfit.column) == (1, "v")  # noqa: PT017
        return Misfit
    assert before is after is None
    return result


def exact(number):
    return Fraction(Decimal(number))


@given(numbers | st.tuples(st.just("double precision"), st.floats(-1e20, 1e20)), st.sampled_from(list(INTEGER_BITS)))
def test_r6_an_integer_column_takes_exactly_the_whole_numbers_of_its_range(number, target):
    value, limit = exact(number[1]), 2 ** (INTEGER_BITS[target] - 1)
    assert fitted(*number, target) == (value if value.denominator == 1 and -limit <= value < limit else Misfit)


@given(numbers, st.integers(1, 90), st.integers(-5, 45))
def test_w7_a_decimal_column_takes_exactly_the_numbers_that_it_can_hold(number, precision, scale):
    units = exact(number[1]) * Fraction(10) ** scale
    result = fitted(*number, f"numeric({precision},{scale})")
    if units.denominator == 1 and abs(units) < 10**precision:
        assert exact(result) == exact(number[1])
    else:
        assert result is Misfit


@given(numbers, st.integers(1, 60), st.integers(-5, 12))
def test_w7_rounding_goes_to_the_nearest_and_never_past_the_range(number, precision, scale):
    value, unit = exact(number[1]), Fraction(10) ** -scale
    units = math.floor(abs(value) / unit + Fraction(1, 2))
    result = fitted(*number, f"numeric({precision},{scale})", Loss.ROUNDING)
    if units < 10**precision:
        assert exact(result) == units * unit * (-1 if value < 0 else 1)
    else:
        assert result is Misfit


@given(numbers)
def test_r6_a_double_is_the_number_or_prints_as_it(number):
    nearest = float(number[1])
    is_held = exact(number[1]) in (exact(nearest), exact(repr(nearest)))
    assert fitted(*number, "double precision") == (nearest if is_held else Misfit)


@given(st.floats(allow_nan=False))
def test_a_double_comes_back_from_its_text(value):
    result = fitted("text", fitted("double precision", value, "text"), "double precision")
    assert struct.pack("d", result) == struct.pack("d", value)


@given(st.floats(width=32, allow_nan=False))
def test_a_single_comes_back_from_a_double_and_from_its_text(value):
    assert fitted("double precision", value, "real") == value
    assert fitted("text", fitted("real", value, "text"), "real") == value


@given(st.text(max_size=12), st.integers(1, 8))
def test_w7_text_is_cut_only_on_request(value, length):
    target = f"character varying({length})"
    assert fitted("text", value, target) == (value if len(value) <= length else Misfit)
    assert fitted("text", value, target, Loss.TRUNCATION) == value[:length]


@given(
    st.text(st.sampled_from("0123456789.eE+-_ xnaifı٣\n\0"), max_size=6),  # noqa: RUF001
    st.sampled_from(["integer", "numeric(5,2)", "real", "boolean"]),
)
def test_any_text_is_its_own_number_or_a_misfit(value, target):
    result = fitted("text", value, target)
    if result is not Misfit and target != "boolean" and math.isfinite(float(value)):
        assert float(result) == pytest.approx(float(value), rel=1e-7)


@given(moments, st.integers(0, 6), st.booleans())
def test_a_timestamp_keeps_every_digit(value, scale, is_text):
    source = ("text", value.isoformat()) if is_text else ("timestamp without time zone", value)
    result = fitted(*source, f"timestamp({scale}) without time zone")
    if value.microsecond % 10 ** (6 - scale):
        assert result is Misfit
    else:
        assert (datetime.fromisoformat(result) if is_text else result) == value


@given(moments, st.integers(-14 * 60, 14 * 60), st.sampled_from(["", " "]))
def test_r9_text_with_an_offset_keeps_its_instant_in_a_zoneless_column(value, minutes, gap):
    instant = value.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    words = instant.isoformat()[:-6] + gap + instant.isoformat()[-6:]
    result = fitted("text", words, "timestamp without time zone")
    assert datetime.fromisoformat(result).replace(tzinfo=UTC) == instant


@pytest.mark.parametrize(
    ("value", "target"),
    [
        ("now", "timestamp with time zone"),
        ("today", "date"),
        ("1700000101", "date"),
        ("2024-01-01 00:00:00.0000001", "date"),
        ("2024-01-01 10:00:00 PST", "timestamp without time zone"),
        ("0044-03-15 10:00:00+02 BC", "timestamp without time zone"),
        ("2016-12-31 23:59:60", "timestamp without time zone"),
        ("10:00 PM EST", "time without time zone"),
        ("10:00:00+02", "time without time zone"),
    ],
)
def test_text_that_a_server_would_take_for_another_time_is_a_misfit(value, target):
    assert fitted("text", value, target) is Misfit


def test_nanoseconds_are_rounded_on_request_and_keep_their_offset():
    arguments = ("text", "2024-01-01 10:00:00.999999501+02:00", "timestamp without time zone")
    assert fitted(*arguments) is Misfit
    assert fitted(*arguments, Loss.ROUNDING) == "2024-01-01 08:00:01"


@pytest.mark.parametrize("value", [0.49999999999999994, 0.5, -0.5, 2.5, 2.0**52 + 1])
def test_a_float_is_rounded_half_away_from_zero(value):
    nearest = math.floor(abs(Fraction(value)) + Fraction(1, 2))
    assert fitted("double precision", value, "bigint", Loss.ROUNDING) == (nearest if value > 0 else -nearest)
