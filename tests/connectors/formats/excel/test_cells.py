from datetime import date, datetime, time
from decimal import Decimal

import pytest
import xlwt
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from qanat.connectors.formats.excel.sheet import Cell, kind_of_format
from tests.connectors.formats.excel.helpers import EXCEL, book_of, by_hand, one_cell, saved, xlsx

MOMENTS = {"n": "int", "day": "date", "at": "timestamp", "clock": "time"}
ROWS = [
    (1, date(2024, 2, 29), datetime(2024, 12, 31, 23, 59, 59), time(0, 0, 1)),
    (2, None, None, None),
    (3, date(9999, 12, 31), datetime(1904, 1, 2), time(23, 59, 59)),
]


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH])
def test_f5_dates_are_those_shown_in_either_system_and_a_blank_is_null(epoch):
    book = book_of(*ROWS)
    book.epoch = epoch
    book.active["B2"].number_format = "yyyy-mm-dd"

    assert EXCEL.rows(saved(book), MOMENTS) == ROWS


@pytest.mark.parametrize("counts_from_1904", [False, True])
def test_f5_an_xls_file_gives_the_same(counts_from_1904):
    book = xlwt.Workbook()
    book.dates_1904 = counts_from_1904
    book.add_sheet("other")
    sheet = book.add_sheet("Data")
    styles = [xlwt.easyxf(num_format_str=code) for code in ("General", "D-MMM-YY", "M/D/YY h:mm", "h:mm:ss", "@", "0")]
    for number, row in enumerate(ROWS):
        for place, value in enumerate((*row, "007", True)):
            sheet.write(number * 2, place, value, styles[place])
    sheet.row(4).set_cell_error(6, "#DIV/0!")
    fields = MOMENTS | {"code": "string", "yes": "boolean"}

    assert EXCEL.rows(saved(book), fields, sheet_name="data") == [(*row, "007", True) for row in ROWS]
    assert "cell G5: column e: the cell holds the error '#DIV/0!'" in EXCEL.refusal(
        saved(book), fields | {"e": "int"}, sheet_name="Data"
    )


def test_f5_a_formula_gives_its_stored_result():
    cells = '<c><f>1+1</f><v>2</v></c><c t="str"><f>A</f><v>a_x000D_</v></c><c t="str"><f>""</f><v/></c>'
    data = by_hand(f'<row>{cells}<c t="b"><f t="shared" si="0"/><v>0</v></c></row>')

    assert EXCEL.rows(data, {"a": "int", "b": "string", "c": "int", "d": "boolean"}) == [(2, "a\r", None, False)]


@pytest.mark.parametrize(("cell", "words"), [("=1+1", "formula has no stored result"), ("#N/A", "the error '#N/A'")])
def test_f5_a_cell_with_no_value_is_named_unless_its_column_is_left_out(cell, words):
    data = xlsx(["a", "b"], [1, 2], [], [3, cell])
    message = EXCEL.refusal(data)

    assert message.startswith("in.xlsx, sheet Sheet, cell B4: column b: ")
    assert words in message
    assert EXCEL.rows(data, None, ["a"]) == [(1,), (3,)]


@pytest.mark.parametrize(
    ("stored", "code", "type_", "value"),
    [
        ("0.10000000000000001", None, "decimal(10, 2)", Decimal("0.1")),
        ("1.33322613E9", None, "int", 1333226130),
        ("1.33322613E12", None, "string", "1333226130000"),
        ("25.0", None, "string", "25"),
        ("1E-7", None, "string", "0.0000001"),
        ("2.12136986349519155E18", None, "bigint", 2121369863495191552),
        ("9007199254740993", None, "bigint", 9007199254740993),
        ("1.256", "0.0%", "double", 1.256),
        ("1", None, "boolean", True),
        ("59", "d/m/y", "date", date(1900, 2, 28)),
        ("61", "d/m/y", "timestamp", datetime(1900, 3, 1)),
        ("45090", "d/m/y h:mm", "date", date(2023, 6, 13)),
        ("45090", "d/m/y", "string", "2023-06-13"),
        ("45090.5", "d/m/y", "string", "2023-06-13 12:00:00"),
        ("45090.9999999999", "h:mm", "timestamp", datetime(2023, 6, 14)),
        ("0.500001423611111", "mm:ss.0", "time", time(12, 0, 0, 123_000)),
        ("1.5", "[h]:mm", "string", "36:00:00"),
    ],
)
def test_a_number_is_read_as_the_sheet_holds_it(stored, code, type_, value):
    assert EXCEL.rows(one_cell(stored, code), {"v": type_}) == [(value,)]


@pytest.mark.parametrize(
    ("stored", "code", "type_", "words"),
    [
        ("1.5", "0", "int", "'1.5' does not fit int"),
        ("300", None, "tinyint", "'300' does not fit tinyint"),
        ("1E19", None, "bigint", "'10000000000000000000' does not fit bigint"),
        ("0.30000000000000004", "0.00", "decimal(10, 2)", "'0.30000000000000004' does not fit decimal(10, 2)"),
        ("1E39", None, "float", "out of range"),
        ("45090", None, "date", "'45090' does not fit date"),
        ("45090.5", "d/m/y", "date", "it has a time of day"),
        ("45090", "d/m/y", "int", "'2023-06-13' does not fit int"),
        ("60", "d/m/y", "date", "a day of 1900 that does not exist"),
        ("0", "d/m/y", "date", "a day of 1900 that does not exist"),
        ("-1", "d/m/y", "date", "Excel cannot show"),
        ("1E300", "d/m/y", "date", "Excel cannot show"),
        ("1.5", "[h]:mm", "time", "'36:00:00' does not fit time"),
        ("1.x", None, "double", "is marked as a number"),
    ],
)
def test_a_number_is_never_rounded_to_fit(stored, code, type_, words):
    message = EXCEL.refusal(one_cell(stored, code), {"v": type_})

    assert message.startswith("in.xlsx, sheet Sheet, cell A1: column v: ")
    assert words in message


def test_a_date_format_describes_only_the_dates_that_are_text():
    data = xlsx([date(2024, 1, 2)], ["2024-03-04"])

    assert EXCEL.rows(data, {"d": "date"}, date_format="yyyy-dd-MM") == [(date(2024, 1, 2),), (date(2024, 4, 3),)]


def test_text_is_read_however_it_is_stored():
    runs = "<r><t>東</t></r>\n<r><rPr><b/></rPr><t>京 </t></r><rPh><t>トウ</t></rPh>"
    cells = f'<x:c t="s"><x:v>1</x:v></x:c><c t="inlineStr"><is>{runs}</is></c><c r="D1" t="s"><v>2</v></c>'
    data = by_hand(f"<x:row>{cells}</x:row>", f"<si/><si>{runs}</si><si><t>_x0001__x005F_x0041__xD83D__xDE00_</t></si>")

    assert EXCEL.rows(data, dict.fromkeys("abcd", "string")) == [("東京 ", "東京 ", None, "\x01_x0041_😀")]


def test_a_date_that_is_stored_as_iso_text_is_read():
    book = book_of(*ROWS)
    book.iso_dates = True

    assert EXCEL.rows(saved(book), MOMENTS) == ROWS


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("General", Cell.NUMBER),
        ('0.0 "days";[Red]\\-0.00E+00_s', Cell.NUMBER),
        ("[$USD-409] #,##0", Cell.NUMBER),
        ('[$-F800]yyyy"年"m"月";@', Cell.DATE),
        ("MMM", Cell.DATE),
        ("d.m.yy h:mm AM/PM", Cell.DATE_AND_TIME),
        ("mm:ss", Cell.TIME),
        ("[mm]", Cell.DURATION),
    ],
)
def test_a_number_format_says_what_a_number_stands_for(code, kind):
    assert kind_of_format(164, code) is kind
