from datetime import date, datetime, time

import pytest

from qanat.connectors.formats.excel import reading
from qanat.model.errors import JobError
from tests.connectors.formats.excel.helpers import EXCEL, book_of, saved, xlsx

FIELDS = {"name": "string", "city": "string"}
ROWS = [("Ann", "Oslo"), ("Bo", None)]


def report():
    book = book_of([None, "People"], [], [None, "CITY ", None, "Name"], [None, "Oslo", None, "Ann"], [], [""])
    book.active.append([None, None, None, "Bo"])
    book.active.merge_cells("B1:D1")
    return saved(book)


def test_columns_go_by_position_after_the_skipped_rows(caplog):
    data = xlsx([], ["who", "where"], ROWS[0], [], [*ROWS[1], "note"])

    assert EXCEL.rows(data, FIELDS, skip_header_row_number=2) == ROWS
    assert "cell C5: this and any other value to the right" in caplog.text


@pytest.mark.parametrize("skipped", [0, 1, 3])
def test_a_header_is_found_past_titles_and_empty_rows_and_columns(skipped):
    assert EXCEL.rows(report(), FIELDS, csv_use_header_line=True, skip_header_row_number=skipped) == ROWS


def test_a_skipped_header_in_another_order_is_followed_unless_the_job_denies_it(caplog):
    data = xlsx(["City", "Name"], ["Oslo", "Ann"])

    assert EXCEL.rows(data, FIELDS, skip_header_row_number=1) == [("Ann", "Oslo")]
    assert "row 1 is a header" in caplog.text
    assert EXCEL.rows(data, FIELDS, skip_header_row_number=1, csv_use_header_line=False) == [("Oslo", "Ann")]


def test_without_a_schema_the_header_names_the_columns():
    assert EXCEL.types(report()) == {"CITY": "string", "Name": "string"}
    assert EXCEL.rows(report()) == [row[::-1] for row in ROWS]


def test_merged_cells_have_their_value_in_the_first():
    book = book_of(["name", "city"], ["Ann", "Oslo"], ["Bo"])
    book.active.merge_cells("B2:B3")

    assert EXCEL.rows(saved(book)) == ROWS


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([["Title"], list(FIELDS), *ROWS], {"skip_header_row_number": 1}, "row 2: this row holds the names"),
        ([[None, *row] for row in ROWS], {}, "the table starts in column B"),
        ([["name", "town"], *ROWS], {"csv_use_header_line": True}, "row 1: the header has no column 'city'"),
        (ROWS, {"sheet_name": "Shet"}, "in.xlsx: the workbook has no sheet 'Shet'\n  fix: did you mean 'Sheet'?"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(rows, options, message):
    assert message in EXCEL.refusal(xlsx(*rows), FIELDS, **options)


def test_types_are_inferred_without_loss():
    columns = {
        "whole": ("bigint", [1, "9007199254740993"], [1, 9007199254740993]),
        "part": ("double", [1, 0.25], [1.0, 0.25]),
        "code": ("string", ["007", 8], ["007", "8"]),
        "mixed": ("string", [date(2024, 1, 2), " a "], ["2024-01-02", " a "]),
        "yes": ("boolean", [True, None], [True, None]),
        "day": ("date", [date(2024, 1, 2), None], [date(2024, 1, 2), None]),
        "at": (
            "timestamp",
            [date(2024, 1, 2), datetime(2024, 1, 2, 3)],
            [datetime(2024, 1, 2), datetime(2024, 1, 2, 3)],
        ),
        "clock": ("time", [time(1, 2), None], [time(1, 2), None]),
        "none": ("string", [None, None], [None, None]),
    }
    types, cells, values = zip(*columns.values(), strict=True)
    data = xlsx(list(columns), *zip(*cells, strict=True))

    assert EXCEL.types(data) == dict(zip(columns, types, strict=True))
    assert EXCEL.rows(data) == list(zip(*values, strict=True))


def test_a_column_with_values_and_no_name_is_kept():
    assert EXCEL.types(xlsx([None, "a", "b"], [0, 1, 2], [1, 1, 2])) == dict.fromkeys(["column_1", "a", "b"], "bigint")


def test_f4_a_late_value_widens_the_type_or_fails(monkeypatch):
    first, late = xlsx(["a", "b"], [1, 2]), xlsx(["B", "A"], [3, "007"])
    assert EXCEL.types(xlsx(), first, late) == {"a": "string", "b": "bigint"}

    monkeypatch.setattr(reading, "MOST_SAMPLED_FILES", 1)
    reader = EXCEL.reader()
    columns = reader.describe(map(EXCEL.file, [first, late]))
    with pytest.raises(JobError, match=r"cell B2: column a: '007' does not fit bigint\n  fix: give a schema"):
        list(reader.read(EXCEL.file(late), None, columns, columns))


def test_a_value_in_no_inferred_column_is_not_dropped():
    assert "cell C152: 'late' is in none" in EXCEL.refusal(xlsx(["a", "b"], *[[1, 2]] * 150, [1, 2, "late"]))


def test_an_empty_sheet_gives_no_rows():
    assert EXCEL.rows(xlsx(), FIELDS, csv_use_header_line=True) == EXCEL.rows(xlsx()) == []
