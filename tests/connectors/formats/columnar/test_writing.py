import gc
import io
import struct
from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pyorc
import pytest
from hypothesis import given, settings
from pyarrow import orc
from pydantic import ValidationError

from qanat.connectors.formats import writer_of
from qanat.connectors.formats.options import Writing
from qanat.data.json_values import layout_of
from qanat.data.types import DataType, Kind
from qanat.model.errors import TransientError
from tests.connectors.formats.columnar.helpers import both_formats, failure, values
from tests.support import direct
from tests.support.memory_files import batch_of, read_files, written
from tests.support.tables import comparable, schema_of, tables_with_rows

NUMERIC = DataType(Kind.DECIMAL)
COLUMN = "table shop.things, column v"


def through(format_, type_, texts, **options):
    return values(format_, written(format_, [batch_of(v=(type_, pa.array(texts)))], **options))


@given(tables_with_rows())
def test_rows_of_every_type_come_back_from_parquet(sample):
    table, batches = sample
    columns, back = read_files("parquet", [written("parquet", batches)])
    assert [column.type for column in columns] == [layout_of(column.type) for column in table.columns]
    assert comparable(back) == comparable(batches)


@given(tables_with_rows())
def test_rows_of_every_type_come_back_from_orc(sample):
    table, batches = sample
    data = written("orc", batches, unsized_decimal_type="string")
    assert comparable(read_files("orc", [data], schema_of(table)["fields"])[1]) == comparable(batches)


@settings(max_examples=40)
@given(tables_with_rows(most_digits=38, without={Kind.NULL}))
def test_duckdb_reads_our_parquet(tmp_path, sample):
    _, batches = sample
    (path := tmp_path / "f.parquet").write_bytes(written("parquet", batches, compress_codec="snappy"))
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
        theirs = connection.read_parquet(str(path)).to_arrow_table().cast(batches[0].rows.schema)
    assert comparable(theirs.to_batches()) == comparable(batches)


@pytest.mark.parametrize(
    ("format_", "codec", "ending", "inside"),
    [
        ("parquet", "none", "_0.parquet", "UNCOMPRESSED"),
        ("parquet", "lzo", ".snappy.parquet", "SNAPPY"),
        ("parquet", "snappy", ".snappy.parquet", "SNAPPY"),
        ("parquet", "lz4", ".lz4.parquet", "LZ4"),
        ("parquet", "gzip", ".gz.parquet", "GZIP"),
        ("parquet", "brotli", ".br.parquet", "BROTLI"),
        ("parquet", "zstd", ".zstd.parquet", "ZSTD"),
        ("orc", "none", "_0.orc", "UNCOMPRESSED"),
        ("orc", "lzo", ".snappy.orc", "SNAPPY"),
        ("orc", "snappy", ".snappy.orc", "SNAPPY"),
        ("orc", "lz4", ".lz4.orc", "LZ4"),
        ("orc", "zlib", ".zlib.orc", "ZLIB"),
        ("orc", "zstd", ".zstd.orc", "ZSTD"),
    ],
)
def test_a_file_is_named_for_the_codec_inside_it(tmp_path, format_, codec, ending, inside):
    batch, options = batch_of(v=("int", range(100))), {"file_format_type": format_, "compress_codec": codec}
    direct.write({"plugin_name": "LocalFile", "path": str(tmp_path), **options}, [batch.table], [batch])
    [path] = tmp_path.glob(f"*{ending}")
    found = orc.ORCFile(path) if format_ == "orc" else pq.read_metadata(path).row_group(0).column(0)
    assert found.compression == inside
    assert values(format_, path.read_bytes()) == list(range(100))
    assert len(Writing.model_validate(options).warnings()) == (codec == "lzo")


def test_only_columns_that_repeat_get_a_dictionary_and_decimals_are_bytes_as_hive_needs():
    batch = batch_of(id=("decimal(12, 2)", range(100)), city=("string", ["Oslo", "Rome"] * 50))
    group = pq.read_metadata(io.BytesIO(written("parquet", [batch]))).row_group(0)
    assert [group.column(n).has_dictionary_page for n in (0, 1)] == [False, True]
    assert (group.column(0).physical_type, group.column(0).statistics.max) == ("FIXED_LEN_BYTE_ARRAY", 99)


@both_formats
def test_a_plain_numeric_is_a_decimal_or_the_type_that_the_job_chooses(format_):
    texts = ["-1.5", None, "12345678901234567890", "0.1000000000000000000000"]
    assert through(format_, NUMERIC, texts) == [text and Decimal(text) for text in texts]
    assert through(format_, NUMERIC, ["1e-30"], unsized_decimal_type="decimal(38, 30)") == [Decimal("1e-30")]
    assert through(format_, NUMERIC, ["1e-130", "NaN"], unsized_decimal_type="string") == ["1e-130", "NaN"]


@pytest.mark.parametrize("type_", ["int", "decimal(39, 0)", "numeric"])
def test_another_type_for_plain_numerics_is_refused(type_):
    with pytest.raises(ValidationError, match="unsized_decimal_type"):
        Writing.model_validate({"unsized_decimal_type": type_})


@both_formats
@pytest.mark.parametrize(
    ("type_", "good", "value", "bad", "at_best"),
    [
        (NUMERIC, "1", 1, "0.33333333333333333335", Decimal("0.333333333333333333")),
        (NUMERIC, "1", 1, "1" + "0" * 40, None),
        ("decimal(4, 2)", "1.50", Decimal("1.5"), "NaN", None),
        ("date", "2024-01-02", date(2024, 1, 2), "0000-00-00", None),
        ("timestamp", "2024-01-02 03:04:05", datetime(2024, 1, 2, 3, 4, 5), "infinity", None),
        (
            "timestamp_tz",
            "2024-01-02 03:00:00+01",
            datetime(2024, 1, 2, 2, tzinfo=UTC),
            "0044-03-15 00:00:00+00 BC",
            None,
        ),
        ("time", "01:02:03", time(1, 2, 3), "-100:00:00", None),
        ("time", "01:02:03", time(1, 2, 3), "24:00:00", None),
        ("bigint", "1", 1, "0x10", None),
        ("boolean", "t", True, "4", None),
    ],
)
def test_r8_a_verbatim_value_is_exact_or_named_unless_loss_is_allowed(format_, type_, good, value, bad, at_best):
    if (format_, type_) == ("orc", "time"):
        value = datetime.combine(date(1970, 1, 1), value)
    assert through(format_, type_, [good, None]) == [value, None]
    error = failure(through, format_, type_, [good, bad])
    assert (error.at, bad in error.cause, "allow_loss" in error.fix) == (COLUMN, True, True)
    assert through(format_, type_, [good, bad], allow_loss=True) == [value, at_best]


@both_formats
def test_nanoseconds_after_a_file_has_settled_on_microseconds_are_named(format_):
    plain, fine = (batch_of(v=("timestamp", pa.array([f"2024-01-02 00:00:00.{n}"]))) for n in ("5", "123456789"))
    assert "123456789" in failure(written, format_, [plain, fine]).cause
    assert values(format_, written(format_, [fine], allow_loss=True)) == [datetime(2024, 1, 2, 0, 0, 0, 123_456)]


@both_formats
def test_an_array_of_several_dimensions_is_named(format_):
    assert "{{2}}" in failure(through, format_, "array<int>", ["{1}", "{{2}}"]).cause


def test_a_decimal_too_wide_for_orc_is_written_as_a_plain_numeric():
    assert values("orc", written("orc", [batch_of(v=("decimal(65, 30)", [Decimal("1.5")]))])) == [Decimal("1.5")]
    assert failure(written, "orc", [batch_of(v=("decimal(65, 30)", [Decimal("1e-30")]))]).at == COLUMN


def test_orc_times_are_timestamps_of_1970_as_seatunnel_writes_them():
    data = written("orc", [batch_of(v=("time", [time(1, 2, 3)]))])
    assert pyorc.Reader(io.BytesIO(data)).read() == [(datetime(1970, 1, 1, 1, 2, 3, tzinfo=UTC),)]


def test_f6_timestamps_of_any_year_are_written_as_int96():
    moments = [datetime.max, datetime.min, datetime(1969, 12, 31, 23, 59, 59, 5), None]
    data = written("parquet", [batch_of(v=("timestamp", moments))], parquet_avro_write_timestamp_as_int96=True)
    assert pq.read_metadata(io.BytesIO(data)).schema.column(0).physical_type == "INT96"
    assert values("parquet", data) == moments


def test_twelve_bytes_are_written_as_that_very_int96():
    raw, option = struct.pack("<qI", 3_600_000_001_000, 2_460_311), {"parquet_avro_write_fixed_as_int96": ["v"]}
    data = written("parquet", [batch_of(v=("bytes", [None, raw, None, bytes(12)])).slice(1, 3)], **option)
    assert raw + bytes(12) in data
    assert read_files("parquet", [data])[1][0]["v"][:2].to_pylist() == [datetime(2024, 1, 1, 1, 0, 0, 1), None]
    for wrong in (b"short", b"\xff" * 12):
        assert failure(written, "parquet", [batch_of(v=("bytes", [wrong]))], **option).at == COLUMN
    assert failure(written, "parquet", [batch_of(v=("int", [1]))], **option).at == COLUMN
    assert "no such column" in failure(written, "parquet", [batch_of(w=("int", [1]))], **option).cause


@both_formats
def test_an_abandoned_file_gets_no_ending(format_):
    batch, stream = batch_of(v=("int", [1])), io.BytesIO()
    encoder = writer_of(Writing.model_validate({"file_format_type": format_})).open(batch.table, stream)
    encoder.write([batch])
    so_far = stream.getvalue()
    encoder.abandon()
    del encoder
    gc.collect()
    assert stream.getvalue() == so_far


@both_formats
@pytest.mark.parametrize("room", [0, 100])
def test_a_full_disk_keeps_its_own_error(format_, room):
    class Full(io.BytesIO):
        def write(self, data):
            if self.tell() + len(data) > room:
                raise TransientError("no space is left")
            return super().write(data)

    batch = batch_of(v=("string", map(str, range(1000))))
    encoder = writer_of(Writing.model_validate({"file_format_type": format_})).open(batch.table, Full())
    with pytest.raises(TransientError):  # noqa: PT012
        encoder.write([batch])
        encoder.finish()
    encoder.abandon()
