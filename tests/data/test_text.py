from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qanat.data import text
from qanat.data.batch import arrow_type
from qanat.data.types import DataType, Kind, decimal

VALUES = {
    DataType(Kind.BOOLEAN): st.booleans(),
    DataType(Kind.DOUBLE): st.floats(allow_nan=False),
    DataType(Kind.DATE): st.dates(),
    DataType(Kind.TIME): st.times(),
    DataType(Kind.TIMESTAMP): st.datetimes(),
    DataType(Kind.TIMESTAMP_TZ): st.datetimes(),
    decimal(76, 40): st.integers(1 - 10**76, 10**76 - 1).map(lambda units: Decimal(f"{units}e-40")),
}


@given(st.sampled_from(list(VALUES)), st.data())
def test_values_come_back_from_their_text(type_, data):
    values = pa.array(data.draw(st.lists(st.none() | VALUES[type_])), arrow_type(type_))
    words = text.render(values)
    assert text.parse(words, type_).equals(values)
    assert not text.holds_any(words, "E")


@pytest.mark.parametrize(("kind", "odd"), [(Kind.BOOLEAN, "4"), (Kind.DATE, "0000-00-00"), (Kind.TIME, "24:00:00")])
def test_r8_a_value_that_arrow_lacks_stays_verbatim(kind, odd):
    assert text.parse(pa.array([None, odd]), DataType(kind)).to_pylist() == [None, odd]


@given(st.lists(st.none() | st.binary(max_size=4), min_size=12, max_size=30), st.integers(0, 12))
def test_any_slice_of_bytes_has_its_own_hex(values, start):
    result = text.to_hex(pa.array(values, pa.binary())[start:])
    assert result.to_pylist() == [None if value is None else value.hex() for value in values[start:]]
