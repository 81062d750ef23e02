import math
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from bson import Binary, DatetimeMS, DBRef, Decimal128, Int64, ObjectId, Timestamp
from hypothesis import given
from hypothesis import strategies as st

from qanat.connectors.mongodb import decimals
from qanat.connectors.mongodb.source.columns import fields_of
from qanat.data.batch import Batch, arrow_type
from qanat.data.json_values import Misfit
from qanat.data.type_names import parse_type
from qanat.data.types import decimal, row_of
from qanat.model.errors import BadRow

MOMENT = datetime(1969, 12, 31, 23, 59, 58, 123_000)
WIDEST = "-" + "9" * 24 + "." + "9" * 10
# By column: its type, a value, and what MongoDB holds for that.
VALUES = {
    "boolean": ("boolean", False, False),
    "tinyint": ("tinyint", -128, -128),
    "smallint": ("smallint", 32767, 32767),
    "int": ("int", -(2**31), -(2**31)),
    "small_bigint": ("bigint", 1, Int64(1)),
    "bigint": ("bigint", 2**63 - 1, Int64(2**63 - 1)),
    "float": ("float", 0.5, 0.5),
    "double": ("double", -math.inf, -math.inf),
    "decimal": ("decimal(34, 10)", Decimal(WIDEST), Decimal128(WIDEST)),
    "wide_decimal": ("decimal(38, 2)", Decimal("1e35"), Decimal128("1" + "0" * 33 + "e2")),
    "string": ("string", "a\0é😀", "a\0é😀"),
    "bytes": ("bytes", b"\0\xff", b"\0\xff"),
    "date": ("date", date(1, 1, 1), datetime(1, 1, 1)),
    "time": ("time", time(1, 2, 3, 456_789), "01:02:03.456789"),
    "timestamp": ("timestamp", MOMENT, MOMENT),
    "instant": ("timestamp_tz", MOMENT.replace(tzinfo=UTC), MOMENT),
    "null": ("null", None, None),
    "array": ("array<int>", [*range(12), None], [*range(12), None]),
    "empty": ("array<string>", [], []),
    "map": ("map<string, array<int>>", [("a.b", [1]), ("$c", None), ("", [])], {"a.b": [1], "$c": None, "": []}),
    "int_keys": ("map<int, string>", [(-1, "x")], {"-1": "x"}),
    "row": ({"a": "int", "b": {"c": "date"}}, {"a": 1, "b": None}, {"a": 1, "b": None}),
    "vector": ("float_vector", [0.25], [0.25]),
}


@pytest.mark.parametrize("odd_names", [{}, {"a.b": ("int", 1, 1), "$c": ("string", "$int", "$int")}])
@pytest.mark.parametrize("mode", [{}, {"upsert__enable": True, "primary__key": ["id"], "transaction": True}])
def test_every_type_is_stored_as_its_own_and_comes_back_unchanged(mongo, mode, odd_names):
    columns = VALUES | odd_names
    fields = {"id": "int"} | {name: type_ for name, (type_, _, _) in columns.items()}
    full, nulls = [value for _, value, _ in columns.values()], [None] * len(columns)
    batch = mongo.batch(fields, [[0, *full], [1, *nulls], [2, *full]]).slice(1, 2)

    mongo.write(batch, **mode)

    empty, stored = mongo.documents()
    assert empty == {"id": 1} | dict.fromkeys(columns)
    for name, (_, _, expected) in columns.items():
        assert (name, type(stored[name]), stored[name]) == (name, type(expected), expected)
    ((read,),) = ([event for event in events if isinstance(event, Batch)] for events in mongo.events(fields))
    assert read.rows == batch.rows


def test_years_that_python_lacks_and_numbers_that_are_not_finite_come_back(mongo):
    fields = {"at": "timestamp", "day": "date", "double": "double", "decimal": "decimal(10, 2)"}
    at, day = pa.array([4 * 10**17, -(10**17)], pa.timestamp("us")), pa.array([5_000_000, -800_000], pa.date32())
    columns = (at, day, pa.array([math.nan, -0.0]), pa.array(["NaN", "-1.50"]))

    mongo.write(mongo.batch(fields, columns))

    assert mongo.documents()[0]["at"] == DatetimeMS(4 * 10**14)
    read = mongo.events(fields)[0][0].rows
    assert (read["at"], read["day"], read["decimal"]) == (at, day, columns[3])
    assert str(read["double"].to_pylist()) == "[nan, -0.0]"


@pytest.mark.parametrize(
    ("type_", "values", "words", "with_loss"),
    [
        ("timestamp", pa.array([MOMENT.replace(microsecond=123_999)]), "finer than the milliseconds", MOMENT),
        ("timestamp", pa.array(["1969-12-31 23:59:58.123000001"]), "finer than the milliseconds", MOMENT),
        ("date", pa.array(["0000-00-00"]), "'0000-00-00' cannot be stored", None),
        ("decimal(38, 0)", pa.array([10**34 + 5], pa.decimal128(38)), "34 digits", Decimal128(f"{10**33 + 1}e1")),
    ],
)
def test_what_bson_cannot_hold_is_an_error_unless_loss_is_allowed(mongo, type_, values, words, with_loss):
    batch = mongo.batch({"id": "int", "v": type_}, (pa.array([7], pa.int32()), values))

    with pytest.raises(BadRow, match=f"(?s)row with id = 7: column v: .*{words}.*allow_loss"):
        mongo.write(batch)
    mongo.write(batch, allow_loss=True)

    assert mongo.documents() == [{"id": 7, "v": with_loss}]


def read_one(value, type_, allow_loss=False):
    (values,) = fields_of([{"v": value}, {}], row_of({"v": parse_type(type_)}), allow_loss, may_be_verbatim=True)
    return values[0].as_py()


@pytest.mark.parametrize(
    ("value", "type_", "expected"),
    [
        (ObjectId("0123456789abcdef01234567"), "string", "0123456789abcdef01234567"),
        ({"a": [Int64(1), Decimal128("1.50")]}, "string", '{"a": [1, {"$numberDecimal": "1.50"}]}'),
        (42, "string", "42"),
        (Int64(5), "tinyint", 5),
        (5.0, "int", 5),
        (float(2**60), "bigint", 2**60),
        (Decimal128("5.00"), "int", 5),
        (Int64(2**60), "double", float(2**60)),
        (Decimal128("0.1"), "double", 0.1),
        (3.1, "float", pytest.approx(3.1)),
        (0.1, "decimal(3, 2)", Decimal("0.10")),
        (Decimal128("1E+2"), "decimal(3, 0)", Decimal(100)),
        (Decimal128("1.500"), "decimal(2, 1)", Decimal("1.5")),
        (Decimal128("-Infinity"), "decimal(2, 1)", "-Infinity"),
        (Binary(b"0123456789abcdef", 4), "bytes", b"0123456789abcdef"),
        (Timestamp(86_400, 1), "timestamp", datetime(1970, 1, 2)),
        (DBRef("c", 1), {"$id": "int"}, {"$id": 1}),
    ],
)
def test_a_value_of_another_type_is_read_if_it_is_exactly_the_same(value, type_, expected):
    assert read_one(value, type_) == expected


@pytest.mark.parametrize(
    ("value", "type_"),
    [
        ("1", "int"),
        (True, "int"),
        (1, "boolean"),
        (Int64(2**31), "int"),
        (math.nan, "bigint"),
        (1e300, "float"),
        (Decimal128("100"), "decimal(3, 1)"),
        (Decimal128("1E+6000"), "decimal(38, 1)"),
        ([Decimal128("NaN")], "array<decimal(3, 1)>"),
        (DatetimeMS(2**62), "timestamp"),
        ("abc", "array<string>"),
        ([], {"a": "int"}),
        ({"1": "a", "01": "b"}, "map<int, string>"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_even_with_loss(value, type_):
    with pytest.raises(Misfit):
        read_one(value, type_, allow_loss=True)


@pytest.mark.parametrize(
    ("value", "type_", "expected"),
    [
        (1.5, "int", 2),
        (Int64(2**53 + 1), "double", float(2**53)),
        (1 + 2**-30, "float", 1.0),
        (Decimal128("1.25"), "decimal(2, 1)", Decimal("1.3")),
        (MOMENT, "date", MOMENT.date()),
    ],
)
def test_a_value_is_rounded_or_cut_only_if_loss_is_allowed(value, type_, expected):
    with pytest.raises(Misfit) as refusal:
        read_one(value, type_)

    assert "allow_loss" in refusal.value.fix
    assert read_one(value, type_, allow_loss=True) == expected


@given(st.lists(st.none() | st.integers(1 - 10**34, 10**34 - 1), min_size=1), st.integers(0, 34))
def test_whole_arrays_of_decimals_are_converted_as_the_driver_converts_each(wholes, scale):
    numbers = [None if whole is None else Decimal(f"{whole}e-{scale}") for whole in wholes]
    values = pa.array([0, *numbers], arrow_type(decimal(38, scale)))[1:]

    encoded = decimals.to_bson(values)

    assert encoded.to_pylist() == [None if number is None else Decimal128(number).bid for number in numbers]
    assert decimals.from_bson(encoded.cast(pa.binary(16)), decimal(38, scale)) == values
    wider = decimal(60, scale + 3)
    assert decimals.from_bson(encoded.cast(pa.binary(16)), wider).to_pylist() == numbers
