"""Every type that other programs store, and every change of type that `schema` may ask for."""

import io
import time as clock
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyorc
import pytest

from qanat.data.batch import arrow_type
from tests.connectors.formats.columnar.helpers import both_formats, failure, foreign, rows, values
from tests.support.memory_files import batch_of, read_files, written

ID = uuid.UUID("123e4567-e89b-12d3-a456-426614174000")
MOMENT = datetime(2024, 1, 2, 3, 4, 5)
FAR = [datetime(9999, 12, 31, 23, 59, 59, 999_999), datetime(1, 1, 1), None, datetime(2027, 3, 14, 2, 30)]


@pytest.mark.parametrize(
    ("stored", "given", "type_", "value"),
    [
        (pa.uint8(), 255, "smallint", 255),
        (pa.uint16(), 65_535, "int", 65_535),
        (pa.uint32(), 2**32 - 1, "bigint", 2**32 - 1),
        (pa.uint64(), 2**64 - 1, "decimal(20, 0)", 2**64 - 1),
        (pa.float16(), 65_504.0, "float", 65_504.0),
        (pa.decimal32(5, 2), Decimal("-1.25"), "decimal(5, 2)", Decimal("-1.25")),
        (pa.decimal256(10, 0), 7, "decimal(10, 0)", 7),
        (pa.large_string(), "é", "string", "é"),
        (pa.string_view(), "é", "string", "é"),
        (pa.json_(), "{}", "string", "{}"),
        (pa.dictionary(pa.int8(), pa.string()), "a", "string", "a"),
        (pa.uuid(), ID.bytes, "string", str(ID)),
        (pa.binary(2), b"\0\xff", "bytes", b"\0\xff"),
        (pa.large_binary(), b"", "bytes", b""),
        (pa.date64(), date(1, 1, 1), "date", date(1, 1, 1)),
        (pa.time32("ms"), 1500, "time", time(0, 0, 1, 500_000)),
        (pa.time64("ns"), 1000, "time", time(0, 0, 0, 1)),
        (pa.timestamp("ms"), FAR[1], "timestamp", FAR[1]),
        (pa.timestamp("ns", "Asia/Tokyo"), MOMENT, "timestamp_tz", MOMENT.replace(tzinfo=UTC)),
        (pa.duration("ms"), 1500, "bigint", 1500),
        (pa.large_list(pa.uint8()), [200, None], "array<smallint>", [200, None]),
        (pa.list_(pa.float32(), 2), [1, 2], "array<float>", [1, 2]),
        (pa.list_view(pa.int8()), [1], "array<tinyint>", [1]),
        (pa.map_(pa.uint8(), pa.large_string()), [(1, "a")], "map<smallint, string>", [(1, "a")]),
        (pa.struct([pa.field("a", pa.uint32(), nullable=False)]), {"a": 1}, "{a = bigint}", {"a": 1}),
    ],
    ids=str,
)
def test_each_parquet_type_is_read_as_one_that_holds_it(stored, given, type_, value):
    [column], [batch] = read_files("parquet", [foreign("parquet", {"v": pa.array([None, given], stored)})])
    assert (str(column.type), batch["v"].type) == (type_, arrow_type(column.type))
    assert batch["v"].to_pylist() == [None, value]


@pytest.mark.parametrize(
    ("format_", "stored", "texts"),
    [
        ("parquet", pa.timestamp("ns"), ["1969-12-31 23:59:59.999999999", "1970-01-01 00:00:10"]),
        ("orc", pa.timestamp("ns"), ["1969-12-31 23:59:59.999999999", "1970-01-01 00:00:10"]),
        ("parquet", pa.timestamp("ns", "UTC"), ["1969-12-31 23:59:59.999999999+00:00", "1970-01-01 00:00:10+00:00"]),
        ("parquet", pa.time64("ns"), ["00:00:00.000000001", "00:00:10"]),
    ],
)
def test_nanoseconds_make_a_column_verbatim_and_are_written_back(format_, stored, texts):
    data = foreign(format_, {"v": pa.array([1 if pa.types.is_time(stored) else -1, 10**10, None], stored)})
    [column], [batch] = read_files(format_, [data])
    assert (batch["v"].to_pylist(), column.scale) == ([*texts, None], 9)
    assert values(format_, written(format_, [batch_of(v=(column.type, batch["v"]))])) == [*texts, None]


@both_formats
def test_nanoseconds_in_an_array_are_an_error_unless_read_as_strings(format_):
    data = foreign(format_, {"v": pa.array([[0, 0], [1]], pa.list_(pa.timestamp("ns")))})
    assert failure(values, format_, data).at == "f1, row 2, column v"
    assert values(format_, data, fields={"v": "array<string>"})[1] == ["1970-01-01T00:00:00.000000001"]


@pytest.fixture(params=["America/New_York", "Asia/Shanghai"])
def host_zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        clock.tzset()
        yield
    clock.tzset()


@pytest.mark.parametrize(
    ("format_", "settings"), [("parquet", {}), ("parquet", {"use_deprecated_int96_timestamps": True}), ("orc", {})]
)
def test_f6_zoneless_timestamps_of_any_year_read_the_same_in_any_zone(format_, settings, host_zone):
    data = foreign(format_, {"v": FAR, "id": range(4), "all": [FAR, [], None, [None]]}, **settings)
    assert rows(format_, data) == list(zip(FAR, range(4), [FAR, [], None, [None]], strict=True))


def test_f6_int96_keeps_nanoseconds_in_the_year_9999():
    settings = {"use_deprecated_int96_timestamps": True, "compression": "none", "use_dictionary": False}
    data = foreign("parquet", {"v": [FAR[0], None, MOMENT]}, **settings)
    data = data.replace((86_399_999_999_000).to_bytes(8, "little"), (86_399_999_999_999).to_bytes(8, "little"))
    assert values("parquet", data) == ["9999-12-31 23:59:59.999999999", None, "2024-01-02 03:04:05"]


def test_f6_int96_keeps_nanoseconds_through_many_batches():
    data = foreign("parquet", {"v": pa.array(range(3000), pa.timestamp("ns"))}, use_deprecated_int96_timestamps=True)
    assert values("parquet", data)[1::1000] == [f"1970-01-01 00:00:00.00000{n}001" for n in range(3)]


def test_a_far_timestamp_late_in_an_orc_stripe_repeats_and_skips_no_row():
    moments = [MOMENT] * 20_000 + FAR
    data = foreign("orc", {"id": range(len(moments)), "v": moments})
    assert rows("orc", data) == list(enumerate(moments))


def test_orc_keeps_nanoseconds_beside_a_far_timestamp():
    class Pair:
        from_orc = None
        to_orc = staticmethod(lambda pair, zone: pair)

    stream = io.BytesIO()
    with pyorc.Writer(stream, "struct<v:timestamp>", converters={pyorc.TypeKind.TIMESTAMP: Pair}) as writer:
        writer.writerows([((253_402_300_799, 999_999_999),), (None,), ((0, 0),)])
    assert values("orc", stream.getvalue()) == ["9999-12-31 23:59:59.999999999", None, "1970-01-01 00:00:00"]


def test_an_orc_union_is_named_and_can_be_left_out():
    stream = io.BytesIO()
    with pyorc.Writer(stream, "struct<u:uniontype<int,string>,c:char(3),v:varchar(3)>") as writer:
        writer.write((1, "abc", "d"))
    assert failure(rows, "orc", stream.getvalue()).at == "f1, column u"
    assert rows("orc", stream.getvalue(), read_columns=["c", "v"]) == [("abc", "d")]


@both_formats
@pytest.mark.parametrize(
    ("given", "type_", "value"),
    [
        (pa.array([7], pa.int16()), "bigint", 7),
        (pa.array([7]), "decimal(3, 2)", Decimal("7.00")),
        (pa.array([Decimal("7.00")]), "tinyint", 7),
        (pa.array([0.1]), "decimal(38, 18)", Decimal("0.1")),
        (pa.array([0.5]), "float", 0.5),
        (pa.array([Decimal("0.1")]), "double", 0.1),
        (pa.array([2**60]), "double", 2.0**60),
        (pa.array([1.5e10], pa.float32()), "string", "1.5E10"),
        (pa.array([1]), "boolean", True),
        (pa.array(["2024-01-02"]), "date", date(2024, 1, 2)),
        (pa.array(["é".encode()]), "string", "é"),
        (pa.array([MOMENT]), "time", time(3, 4, 5)),
        (pa.array([MOMENT]), "timestamp_tz", MOMENT.replace(tzinfo=UTC)),
        (pa.array([date(2024, 1, 2)]), "timestamp", datetime(2024, 1, 2)),
        (pa.array([{"a": [1]}]), "string", '{"a":[1]}'),
        (pa.array([{"A": 1, "b": 2}]), "{b = string, a = int}", {"b": "2", "a": 1}),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_schema_converts_a_column(format_, given, type_, value):
    assert values(format_, foreign(format_, {"v": given}), fields={"v": type_}) == [value]


@both_formats
@pytest.mark.parametrize(
    ("given", "type_", "words"),
    [
        (300, "tinyint", "300"),
        (1.5, "int", "1.5"),
        (2**53 + 1, "double", "9007199254740993"),
        (0.123456789012, "float", "0.123456789012"),
        (Decimal("1.239"), "decimal(4, 2)", "1.239"),
        (Decimal("9" * 38), "decimal(38, 18)", "9999"),
        (4, "boolean", "4"),
        ("x", "int", "'x'"),
        (b"\xff", "string", "not UTF-8"),
        (MOMENT, "date", "time of day"),
        ([1, 300], "array<tinyint>", "300"),
    ],
)
def test_a_conversion_that_would_change_a_value_names_it(format_, given, type_, words):
    error = failure(values, format_, foreign(format_, {"v": [None] * 40 + [given]}), fields={"v": type_})
    assert (error.at, words in error.cause) == ("f1, row 41, column v", True)


@both_formats
def test_a_string_that_is_not_utf8_is_named_and_can_be_read_as_bytes(format_):
    data = foreign(format_, {"v": pa.array([b"a", b"\xff", b"b"]).view(pa.string())})
    assert failure(values, format_, data).at == "f1, row 2, column v"
    assert values(format_, data, fields={"v": "bytes"}) == [b"a", b"\xff", b"b"]
