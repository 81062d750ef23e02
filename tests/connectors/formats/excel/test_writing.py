import gc
import io
import math
import tempfile
from datetime import UTC, date, datetime, time
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qanat.connectors.formats.excel import writing
from qanat.data.types import Kind
from qanat.model.errors import JobError
from tests.connectors.formats.excel.helpers import EXCEL
from tests.connectors.formats.xml.helpers import Pipe, table_of
from tests.support.direct import write
from tests.support.tables import TEXTS, comparable, schema_of, tables_with_rows

ESCAPES = TEXTS | st.lists(st.sampled_from(["_", "_x0041", "_x005F_", "\x01", "\uffff", ";", "{"])).map("".join)


def sheet_of(data):
    return openpyxl.load_workbook(io.BytesIO(data)).active


@given(
    tables_with_rows(texts=ESCAPES, scalars={Kind.BYTES: ESCAPES.map(str.encode)}),
    st.sampled_from([{}, {"field_delimiter": ";"}]),
)
def test_rows_of_every_type_come_back(sample, options):
    table, batches = sample
    data = EXCEL.written(table, batches, **options)
    read = EXCEL.batches(data, schema_of(table)["fields"], csv_use_header_line=True, **options)

    assert comparable(read) == comparable(batches)


@given(st.lists(st.datetimes(datetime(1900, 1, 1)), min_size=1))
def test_every_millisecond_comes_back(moments):
    rows = [(at.replace(microsecond=at.microsecond // 1000 * 1000),) for at in moments]
    rows = [(at, at.time()) for (at,) in rows]
    fields = {"at": "timestamp", "clock": "time"}

    assert EXCEL.rows(EXCEL.written(*table_of(fields, *rows)), fields, skip_header_row_number=1) == rows


@pytest.mark.parametrize(
    ("type_", "value", "in_cell"),
    [
        *(("string", text, text) for text in ("=1+1", "007", "https://example.org", "#N/A", " a\r\n<b> ")),
        ("boolean", False, False),
        ("bigint", 999_999_999_999_999, 999_999_999_999_999),
        ("bigint", -(2**63), "-9223372036854775808"),
        ("decimal(38, 18)", Decimal("1234.5"), 1234.5),
        ("decimal(20, 2)", Decimal("12345678901234.56"), "12345678901234.56"),
        ("float", 3.1, 3.1),
        ("double", 0.1 + 0.2, 0.30000000000000004),
        ("double", -math.inf, "-Infinity"),
        ("date", date(1900, 3, 1), datetime(1900, 3, 1)),
        ("date", date(1899, 12, 31), "1899-12-31"),
        ("time", time(1, 2, 3), time(1, 2, 3)),
        ("timestamp", datetime(2024, 1, 2, 3, 4, 5, 678_000), datetime(2024, 1, 2, 3, 4, 5, 678_000)),
        ("timestamp", datetime(2024, 1, 2, 3, 4, 5, 678_901), "2024-01-02 03:04:05.678901"),
        ("timestamp", "2024-01-02 03:04:05.123456789", "2024-01-02 03:04:05.123456789"),
        ("timestamp_tz", datetime(2024, 1, 2, tzinfo=UTC), "2024-01-02 00:00:00+00:00"),
        ("map<string, int>", [("a", 1)], '{"a":1}'),
        ("int", None, None),
    ],
)
def test_another_library_finds_a_number_only_where_excel_keeps_it_exactly(type_, value, in_cell):
    sheet = sheet_of(EXCEL.written(*table_of({"=v": type_}, (value,))))

    assert (sheet["A1"].value, sheet["A1"].data_type) == ("=v", "s")
    assert (sheet["A2"].value, type(sheet["A2"].value)) == (in_cell, type(in_cell))
    assert (sheet["A2"].data_type == "s") == isinstance(in_cell, str)


def test_a_row_of_nulls_is_still_a_row():
    rows = [(None, None), ("", None), ("a", 1), (None, None)]

    assert EXCEL.rows(EXCEL.written(*table_of({"a": "string", "b": "int"}, *rows))) == rows


def test_the_options_name_the_sheet_and_say_how_dates_are_shown():
    sample = table_of({"d": "date", "t": "timestamp"}, (date(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5)))
    sheet = sheet_of(EXCEL.written(*sample, sheet_name='A & "B"', date_format="dd/MM/yyyy", datetime_format="yyyy QQ"))

    assert sheet.title == 'A & "B"'
    assert [cell.number_format for cell in sheet[2]] == ["dd/mm/yyyy", "yyyy-mm-dd hh:mm:ss"]


@pytest.mark.parametrize("name", ["a/b", "'a", "x" * 32])
def test_a_sheet_name_that_excel_refuses_is_refused(name):
    with pytest.raises(JobError, match="does not allow a sheet named"):
        EXCEL.writer(sheet_name=name).check(table_of({"a": "int"})[0])


def test_text_past_a_cells_length_is_an_error_unless_loss_is_allowed():
    fitting, long = "é" * 32_767, "😀" * 16_384
    sample = table_of({"v": "string"}, (fitting,), (long,))

    with pytest.raises(JobError, match=r"table t, column v: '😀.*has 32,768 characters"):
        EXCEL.written(*sample)
    assert EXCEL.rows(EXCEL.written(*sample, allow_loss=True)) == [(fitting,), (long[:-1],)]


def test_a_sheet_too_large_for_a_plain_zip_file_is_named(monkeypatch):
    monkeypatch.setattr(writing, "MOST_SHEET_BYTES", 1000)

    with pytest.raises(JobError, match="sheet_max_rows"):
        EXCEL.written(*table_of({"v": "string"}, ("x" * 1000,)))


def test_rows_go_straight_to_the_file_and_no_more_once_it_is_abandoned(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/nowhere")
    table, batches = table_of({"n": "int"}, *((n,) for n in range(50_000)))
    encoder = EXCEL.writer().open(table, stream := Pipe())

    encoder.write(batches)
    size = len(stream.getvalue())
    encoder.abandon()
    del encoder
    gc.collect()

    assert len(stream.getvalue()) == size > 100_000


def test_sheet_max_rows_starts_a_new_file_with_its_own_header(tmp_path):
    table, batches = table_of({"n": "int"}, *((n,) for n in range(5)))
    options = {"plugin_name": "LocalFile", "path": str(tmp_path), "file_format_type": "excel", "sheet_max_rows": 3}

    write(options, [table], batches)

    sheets = [[n for (n,) in sheet_of(path.read_bytes()).values] for path in sorted(tmp_path.iterdir())]
    assert sheets == [["n", 0, 1], ["n", 2, 3], ["n", 4]]
