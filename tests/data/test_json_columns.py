import json
import random
import struct

import pyarrow as pa
import pytest
from hypothesis import given

from qanat.data.batch import arrow_type
from qanat.data.json_columns import json_objects, json_texts
from qanat.data.json_values import write_json
from qanat.data.types import DataType, Kind, array_of, map_of, row_of
from qanat.model.errors import JobError
from tests.support.tables import tables_with_rows

INT, STRING = DataType(Kind.INT), DataType(Kind.STRING)


def assert_as_one_by_one(values, type_):
    assert json_texts(values, type_).to_pylist() == [write_json(value, type_) for value in values.to_pylist()]


@given(tables_with_rows())
def test_a_column_of_any_type_gives_what_its_values_give_one_by_one(sample):
    table, batches = sample
    for batch in batches:
        for column, values in zip(table.columns, batch.rows.columns, strict=True):
            assert_as_one_by_one(values, column.type)
            assert json_texts(values[:0], column.type).to_pylist() == []


@pytest.mark.parametrize(("kind", "code"), [(Kind.FLOAT, "f"), (Kind.DOUBLE, "d")])
def test_floats_of_every_size_are_spelled_as_one_by_one(kind, code):
    dice = random.Random(1)
    numbers = [
        sign * digits * 10.0**power for power in range(-12, 20) for digits in (1, 1.5, 9.999999) for sign in (1, -1)
    ]
    numbers += [dice.random() * 10.0**power for power in range(-12, 20) for _ in range(30)]
    numbers += struct.unpack(f"<3000{code}", dice.randbytes(3000 * struct.calcsize(code)))
    numbers += [0.0, -0.0, float("inf"), float("-inf"), float("nan"), 1e-45]
    assert_as_one_by_one(pa.array(numbers, arrow_type(DataType(kind))), DataType(kind))


def test_every_control_character_is_escaped():
    assert_as_one_by_one(pa.array([chr(code) + "\\" for code in range(130)]), STRING)


def test_bytes_of_every_length_are_base64():
    assert_as_one_by_one(pa.array([b"\xff" * size for size in range(8)] + [None])[1:], DataType(Kind.BYTES))


def test_what_lies_under_a_null_list_is_left_out():
    lists = pa.ListArray.from_arrays(
        [0, 1, 3, 4], pa.array([1, 2, 3, 4], pa.int32()), mask=pa.array([False, True, False])
    )
    assert json_texts(lists, array_of(INT)).to_pylist() == ["[1]", "null", "[4]"]


def test_empty_maps_are_empty_objects():
    type_ = map_of(DataType(Kind.BYTES), INT)
    assert json_texts(pa.array([[], None], arrow_type(type_)), type_).to_pylist() == ["{}", "null"]


def test_verbatim_text_is_a_number_only_where_json_allows_it():
    numbers = json_texts(pa.array(["1.50", "NaN", ".5", "-1e-130", None]), DataType(Kind.DECIMAL))
    assert numbers.to_pylist() == ["1.50", '"NaN"', '".5"', "-1e-130", "null"]
    assert json_texts(pa.array(["0000-00-00"]), DataType(Kind.DATE)).to_pylist() == ['"0000-00-00"']


def test_a_year_that_arrow_cannot_print_is_an_error():
    with pytest.raises(JobError, match="32,767 years"):
        json_texts(pa.array([2**62], pa.timestamp("us")), DataType(Kind.TIMESTAMP))


def test_an_object_has_every_column_under_its_exact_name():
    objects = json_objects([pa.array([1, None], pa.int32()), pa.array(["x", "y"])], row_of({'a"b': INT, "é": STRING}))
    assert [json.loads(each) for each in objects.to_pylist()] == [{'a"b': 1, "é": "x"}, {'a"b': None, "é": "y"}]


@pytest.mark.parametrize("start", range(4))
def test_a_slice_of_maps_keeps_its_fields_of_the_null_type(start):
    type_ = map_of(INT, row_of({"f": DataType(Kind.NULL)}))
    maps = pa.array([None, [(1, None)], None, [(1, {"f": None}), (2, None)]], arrow_type(type_))
    for length in (1, 2):
        assert_as_one_by_one(maps.slice(start, length), type_)
