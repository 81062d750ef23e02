import math
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qanat.connectors.file.source.options import FileTable
from qanat.connectors.formats.cells.parsing import BadCell, parse_cells
from qanat.data.type_names import parse_type
from qanat.data.types import DataType, Kind

DAY = date(2024, 1, 2)
MOMENT = datetime(2024, 1, 2, 3, 4, 5)


def parse(texts, type_, **options):
    layout = FileTable.model_validate({"file_format_type": "csv", **options})
    sliced = pa.array(["0x, 1e9", *texts], pa.string())[1:]
    return parse_cells(sliced, parse_type(type_) if isinstance(type_, str) else type_, layout).to_pylist()


def refusal(texts, type_, **options):
    with pytest.raises(BadCell) as caught:
        parse(texts, type_, **options)
    return caught.value


@pytest.mark.parametrize(
    ("type_", "value", "spellings"),
    [
        (
            "int",
            1234567,
            ["1234567", " 1234567\u00a0", "+1234567", "01234567.00", "1,234,567", "12,34,567", "1 234 567"],
        ),
        ("int", -1000, ["\u22121000", "-1e3", "-1'000", "-1,000.0"]),
        ("bigint", -(2**63), [str(-(2**63)), f"{-(2**63)}.0"]),
        ("decimal(6, 2)", Decimal("1234.50"), ["1234.5", "1,234.50", "1.2345E+03", "0001234.5" + "0" * 60]),
        ("decimal(2, 2)", Decimal("0.50"), [".5", "0.5", "5e-1"]),
        ("decimal(76, 0)", Decimal("9" * 76), ["9" * 76]),
        ("double", 0.1, ["0.1", ".1", "1E-1", "0.10000000000000001"]),
        ("double", 2.0**70, [str(2**70), "1.1805916207174113E21"]),
        ("double", -math.inf, ["-Infinity", "-inf"]),
        ("boolean", True, ["true", "TRUE", "1", " Yes", "y", "T", "on"]),
        ("boolean", False, ["False", "0", "no", "N", "f", "OFF"]),
        ("date", DAY, ["2024-01-02", "2024/1/2", "2024.01.02", "20240102", "2024年1月2日", "2024-01-02T00:00:00"]),
        ("date", DAY, ["2 Jan 2024", "02-JAN-2024", "January 2, 2024"]),
        ("time", time(3, 4), ["03:04", "3:04:00", "03:04:00.000000000"]),
        ("timestamp", MOMENT, ["2024-01-02T03:04:05", "2024/1/2 3:04:05,000", "20240102030405", "20240102T030405"]),
        ("timestamp", MOMENT, ["2024年01月02日 03时04分05秒"]),
        ("timestamp_tz", MOMENT.replace(tzinfo=UTC), ["2024-01-02 11:04:05 +0800", "2024-01-02 03:04:05 UTC"]),
        ("bytes", " é".encode(), [" é"]),
    ],
)
def test_every_spelling_that_has_one_meaning_is_read(type_, value, spellings):
    assert parse([*spellings, None, ""], type_) == [value] * len(spellings) + [None, None]
    assert [parse([text], type_)[0] for text in spellings] == [value] * len(spellings)


@pytest.mark.parametrize(
    ("type_", "text", "why"),
    [
        ("int", "0x10", "not a number"),
        ("int", "1.5", "not a whole number"),
        ("int", "1.000", "may group thousands"),
        ("int", "1,234", "which mark starts a fraction"),
        ("int", "1e9999", "the range is"),
        ("tinyint", "128", "the range is -128 to 127"),
        ("bigint", str(2**63), "the range is"),
        ("bigint", "1.23457E+17", "a spreadsheet has dropped"),
        ("decimal(12, 2)", "1.234", "10 digits before the point and 2 after"),
        ("decimal(12, 2)", "12345678901", "10 digits before"),
        ("decimal(12, 2)", str(2**128 + 1), "10 digits before"),
        ("decimal(38, 18)", "400000000000000000000", "20 digits before"),
        ("decimal(38, 18)", "1e30", "20 digits before"),
        ("decimal(12, 2)", "1,5", "which mark starts a fraction"),
        ("decimal(12, 2)", "$5", "not a number"),
        ("double", "1e999", "out of range"),
        ("double", "1e-999", "out of range"),
        ("double", "nan(1)", "not a number"),
        ("double", "9007199254740993", "would become 9007199254740992"),
        ("float", "16777217", "would become 16777216"),
        ("float", "0." + "0" * 50 + "1", "out of range"),
        ("boolean", "2", "neither true nor false"),
        ("date", "01/02/2024", "whether day or month comes first"),
        ("date", "2023-02-29", "no such date"),
        ("date", "2024-01-02 03:04:05", "has a time of day"),
        ("date", "45293", "count of days"),
        ("time", "24:00:00", "no such time"),
        ("time", "10", "no known form"),
        ("timestamp", "2024-01-02T03:04:05Z", "time zone would be dropped"),
        ("timestamp_tz", "2024-01-02T03:04:05", "has no time zone"),
        ("null", "x", "only an empty cell"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_with_its_row(type_, text, why):
    error = refusal([None, None, text, None], type_)
    assert error.row == 2
    assert error.cause.startswith(f"{text!r} does not fit {type_}")
    assert why in error.cause


@settings(max_examples=300)
@given(
    st.text("0159.-+eEx ,", max_size=6),
    st.sampled_from(["tinyint", "bigint", "decimal(3, 1)", "decimal(38, 36)", "float", "double"]),
)
def test_a_number_is_read_the_same_whatever_its_neighbours(text, type_):
    def outcome(*neighbours):
        try:
            return parse([text, *neighbours], type_)[0]
        except BadCell:
            return "refused"

    assert outcome() == outcome("\u22121")  # That sign keeps the column from Arrow's own cast.


def test_the_decimal_separator_settles_what_marks_mean():
    texts = ["1.234", "1,234"]
    assert parse(texts, "decimal(9, 3)", decimal_separator=",") == [1234, Decimal("1.234")]
    assert parse(texts, "double", decimal_separator=".") == [1.234, 1234]
    assert "decimal_separator is ','" in refusal(["1.5"], "double", decimal_separator=",").cause


def test_a_decimal_of_any_size_stays_exact_text():
    assert parse(["1.50", "+1e3", "9" * 90], DataType(Kind.DECIMAL)) == ["1.50", "1000", "9" * 90]


def test_the_fix_for_an_ambiguous_date_reads_it():
    assert refusal(["01/02/2024"], "date").fix == 'set date_format = "d/M/yyyy" or "M/d/yyyy"'
    assert parse(["02/01/2024", "2024-01-02", "2024/1/2"], "date", date_format="d/M/yyyy") == [DAY] * 3
    assert refusal(["02/01/2024", "01/13/2024"], "date", date_format="d/M/yyyy").row == 1


def test_a_pattern_that_looks_like_iso_is_not_overruled():
    assert parse(["2024-02-01"], "date", date_format="yyyy-dd-MM") == [DAY]
    assert "is not like 'yyyy-dd-MM'" in refusal(["2024-01-31"], "date", date_format="yyyy-dd-MM").cause


def test_nanoseconds_make_the_column_verbatim():
    texts = ["2024-01-02T11:04:05.123456789+08:00", "2024-01-02 03:04:00Z", None]
    assert parse(texts, "timestamp_tz") == ["2024-01-02 03:04:05.123456789+00:00", "2024-01-02 03:04:00+00:00", None]
    assert parse(["3:04:05.0000001", "03:04:05.5"], "time") == ["03:04:05.0000001", "03:04:05.5"]


def test_a_word_for_null_is_pointed_out():
    assert refusal(["1", "\\N"], "int").fix == 'if it stands for NULL, set null_format = "\\\\N"'


def test_strings_are_untouched():
    assert parse([" a ", "", None], "string") == [" a ", "", None]
