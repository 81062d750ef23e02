import codecs
import io
from datetime import date
from decimal import Decimal

import pytest

from qanat.connectors.formats.contract import InputFile
from qanat.connectors.formats.delimited import piece, reading
from tests.connectors.formats.delimited.helpers import failure, file_of, read, reader, types_of

PEOPLE = {"id": "int", "name": "string", "born": "date"}
ROWS = [(1, "Ann", date(1990, 1, 2)), (2, "Zoë", None)]
BODY = "1,Ann,1990-01-02\n2,Zoë,\n"
CLEAN = "id,name,born\n" + BODY
TEXTS = {"a": "string", "b": "string"}
HEADER = {"csv_use_header_line": True}

AS_SAVED = {
    "clean": CLEAN,
    "no last line end": CLEAN[:-1],
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mark before a quoted header": '\ufeff"id"' + CLEAN[2:],
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16, big end first": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "title": "People\n\n" + CLEAN,
    "padded title": "People,,\n,,\n" + CLEAN,
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "delimiter after each row": CLEAN.replace("\n", ",\n"),
    "delimiter after each row but the header": "id,name,born\n" + BODY.replace("\n", ",\n"),
    "spaces in the header": "id, name ,born\n" + BODY,
}


@pytest.mark.parametrize("content", AS_SAVED.values(), ids=AS_SAVED)
@pytest.mark.parametrize(
    "options",
    [{"fields": PEOPLE, **HEADER}, HEADER, {"fields": PEOPLE}, {"fields": PEOPLE, "skip_header_row_number": 1}],
    ids=["by name", "inferred", "header not mentioned", "header skipped"],
)
def test_a_file_as_people_save_it_gives_the_clean_rows(content, options):
    assert read(content, **options) == ROWS
    assert read(content, **options, piece_bytes=8) == ROWS


@pytest.mark.parametrize(
    "options", [HEADER, {}, {"skip_header_row_number": 1}, {"skip_header_row_number": 1, **HEADER}]
)
def test_columns_are_found_in_any_order_and_case(options):
    assert read("BORN,Extra,Name,ID\n1990-01-02,x,Ann,1\n,y,Zoë,2\n", PEOPLE, **options) == ROWS


def test_a_job_that_says_there_is_no_header_is_read_by_position():
    assert read("b,a\n1,2\n", TEXTS, csv_use_header_line=False) == [("b", "a"), ("1", "2")]
    assert read("b,a\n1,2\n", TEXTS, csv_use_header_line=False, skip_header_row_number=1) == [("1", "2")]


def test_a_first_row_that_could_be_header_or_data_stops_the_job():
    error = failure(read, "a,b\n1,2\n", TEXTS)
    assert (error.at, error.cause) == ("in.csv:1", "this row holds the names of the columns")


def test_rows_above_a_header_that_the_job_did_not_mention_are_not_taken_for_a_title():
    assert failure(read, BODY + CLEAN, PEOPLE).at == "in.csv:3"


def test_a_header_with_other_names_is_named_as_a_possible_cause():
    assert "skip_header_row_number" in failure(read, "no,who,when\n" + BODY, PEOPLE).fix
    assert read("no,who,when\n" + BODY, PEOPLE, skip_header_row_number=1) == ROWS


def test_a_missing_column_is_named_with_the_nearest_name():
    error = failure(read, "Title\nid,names,born\n" + BODY, PEOPLE, **HEADER)
    assert error.at == "in.csv:2"
    assert error.cause == "the header has no column 'name': it has 'id', 'names', 'born'"
    assert "'names'" in error.fix


def test_a_header_that_comes_again_is_not_data():
    error = failure(read, "a,b\nx,y\n\ufeffa,b\nz,w\n", **HEADER)
    assert (error.at, error.cause) == ("in.csv:3", "this row repeats the header")


def test_skipping_the_header_that_was_to_name_the_columns_is_noticed():
    assert "skips what seems to be the header" in failure(read, CLEAN, skip_header_row_number=1, **HEADER).cause


def test_any_number_of_lines_can_be_skipped():
    assert read('a "note\n' * 5000 + "x" * 200_000 + "\n" + BODY, PEOPLE, skip_header_row_number=5001) == ROWS
    assert read(BODY, PEOPLE, skip_header_row_number=10**12) == []


def test_a_delimiter_that_the_job_gives_is_not_overruled():
    error = failure(read, CLEAN.replace(",", ";"), PEOPLE, field_delimiter=",", **HEADER)
    assert error.cause == "its fields seem to be separated by ';', not by ','"


def test_two_delimiters_that_both_fit_are_not_chosen_between():
    assert "';' or '|'" in failure(read, "a;b|c\n", TEXTS).cause


def test_the_lines_of_a_long_first_field_do_not_choose_the_delimiter():
    long = "a;b\n" * 50_000
    assert read(f'1,"x;y\n{long}"\n', TEXTS) == [("1", f"x;y\n{long}")]


@pytest.mark.parametrize("format_", ["csv", "text"])
def test_without_schema_or_header_each_line_is_one_value(format_):
    assert read('a,"b\x01\x1f\r\n\n c \n', format=format_) == [('a,"b\x01\x1f',), (None,), (" c ",)]


def test_null_and_the_empty_string_differ_in_csv():
    assert read('"",x\n,y\n" ", \n', TEXTS) == [("", "x"), (None, "y"), (" ", " ")]
    assert read('\\N,"\\N"\n,x\n', TEXTS, null_format="\\N") == [(None, "\\N"), ("", "x")]
    assert read("\\N,\n", {"a": "int", "b": "int"}, null_format="\\N") == [(None, None)]


def test_a_mark_at_the_start_of_a_later_block_is_part_of_its_value():
    assert read("x,y\n\ufeffz,w\n\ufeffv,u\n", TEXTS, piece_bytes=1) == [("x", "y"), ("\ufeffz", "w"), ("\ufeffv", "u")]


def test_empty_rows_under_a_header_are_neither_dropped_nor_invented_unasked():
    content = CLEAN + ",,\nx,,\n"
    error = failure(read, content, PEOPLE, **HEADER)
    assert (error.at, "skip_empty_rows" in error.fix) == ("in.csv:4", True)
    assert read(content[:-4], PEOPLE, skip_empty_rows=True, **HEADER) == ROWS
    assert read(content[:-4], PEOPLE, skip_empty_rows=False, **HEADER) == [*ROWS, (None, None, None)]
    assert failure(read, content, PEOPLE, skip_empty_rows=True, **HEADER).at == "in.csv:5"


def test_empty_rows_of_a_bare_file_are_rows_of_nulls_with_a_warning(caplog):
    assert read(BODY + ",,\n", PEOPLE) == [*ROWS, (None, None, None)]
    assert "skip_empty_rows" in caplog.text


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('a||"x||y\n"\n\x1f||b|\n', {"field_delimiter": "||"}),
        ('a¦"x||y\n"\n\x1f¦b|\n', {"field_delimiter": "¦"}),
        ('a\0"x||y\n"\n\x1f\0b|\n', {"field_delimiter": "\0"}),
        ("a,x||y\n<end>\x1f,b|<end>\n", {"row_delimiter": "<end>"}),
        ("a,'x||y\n'\n\x1f,b|\n", {"quote_char": "'"}),
        ("a|x\\|\\|y\\n\n\x1f|b\\|\n", {"field_delimiter": "|", "escape_char": "\\"}),
        ("a,x||y\\\n\n\x1f,b|\n", {"escape_char": "\\"}),
    ],
)
@pytest.mark.parametrize("chunk_bytes", [1, 1000])
def test_any_delimiters_quotes_and_escapes(content, options, chunk_bytes, monkeypatch):
    monkeypatch.setattr(piece, "CHUNK_BYTES", chunk_bytes)
    assert read(content, TEXTS, **options) == [("a", "x||y\n"), ("\x1f", "b|")]


def test_an_escape_keeps_null_apart_from_its_text():
    content = '\\N,\\\\N\n"a\\"b",C:\\x\n'
    assert read(content, TEXTS, escape_char="\\", null_format="\\N") == [(None, "\\N"), ('a"b', "C:\\x")]


@pytest.mark.parametrize(("option", "mark"), [("\\|", "|"), ("\\|", "\\|"), ("\\001", "\x01"), ("\\t", "\t")])
def test_a_delimiter_may_be_written_as_a_regular_expression(option, mark):
    assert read(f"x{mark}y\n", TEXTS, format="text", field_delimiter=option) == [("x", "y")]


def test_a_declared_encoding_is_honoured():
    assert read("名,值\n测试,亅\n".encode("gbk"), encoding="GBK", **HEADER) == [("测试", "亅")]
    assert (
        read("亅|乗\n".encode("gbk") * 3, TEXTS, encoding="gbk", field_delimiter="|", piece_bytes=1)
        == [("亅", "乗")] * 3
    )
    assert read("x,é\n".encode("utf-16-be"), TEXTS, encoding="UTF-16") == [("x", "é")]


FAULTS = {
    "bad byte": (b"3,Ren\xe9e,\n", "column 'name': the byte 0xe9 in 'Ren\\xe9e' is not utf-8"),
    "field too many": (b"3,Lee, Al,\n", "the row '3,Lee, Al,' has 4 fields, not 3: field 4 is ''"),
    "field too few": (b"3,Al\n", "the row '3,Al' has 2 fields, not 3: it ends before column 'born'"),
    "unclosed quote": (b'3,"Al,\n', "column 'name': the quote that opens '\"Al,' is n"),
    "quote closed by a later row": (b'3,"Al,\n4,"Bo",\n', "column 'name': the quote that opens '\"Al,' is not closed"),
    "text after a quote": (b'3,"Al"x,\n', "column 'name': the quote that opens '\"Al\"x,' is not closed at the end"),
    "bad value": (b"3,Al,1990-02-30\n", "column 'born': '1990-02-30' does not fit date: there is no such date"),
}


@pytest.mark.parametrize(("row", "cause"), FAULTS.values(), ids=FAULTS)
@pytest.mark.parametrize("piece_bytes", [None, 100])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_fault_gives_file_line_column_and_value(row, cause, piece_bytes, line_end, monkeypatch):
    monkeypatch.setattr(piece, "CHUNK_BYTES", 61)
    content = b"Title\nid,name,born\n" + b'1,"two\nlines",\n\n' * 20 + row + b"5,Cy,\n" * 30
    error = failure(read, content.replace(b"\n", line_end), PEOPLE, piece_bytes=piece_bytes, **HEADER)
    assert error.at == "in.csv:63"
    assert error.cause.startswith(cause)


def test_lines_are_counted_through_masks_and_encodings():
    content = "1||a\\\nb||\n2||c||\nx||d||\n".encode("utf-16")
    assert failure(read, content, PEOPLE, field_delimiter="||", escape_char="\\").at == "in.csv:4"


def test_a_character_that_is_cut_short_is_a_bad_byte():
    assert "0xe4" in failure(read, b"x,y\nz,\xe4\xb8", TEXTS).cause
    assert "is not text in UTF-8" in failure(read, "né,b\n".encode("latin-1"), **HEADER).cause


@pytest.mark.parametrize(("start", "filler"), [(b'x,y\nz,"', b"line\n"), (b"x,y\nz,", b"aaaaa")])
def test_an_endless_row_is_refused_at_the_limit(start, filler):
    class Endless(io.RawIOBase):
        given = 0

        def read(self, size):
            data = (b"" if self.given else start) + filler * (size // 5 - 5)
            self.given += len(data)
            assert self.given < 8 << 20
            return data

    each = reader(TEXTS, max_row_bytes=100_000)
    columns = each.describe([])
    error = failure(list, each.read(InputFile("in.csv", Endless, None), None, columns, columns))
    assert (error.at, "max_row_bytes (100,000)" in error.cause) == ("in.csv:2", True)


def test_a_value_in_a_field_with_no_name_is_not_dropped():
    error = failure(read, "x,y,\n" * 50 + "x,y,z\n", TEXTS)
    assert (error.at, error.cause) == ("in.csv:51", "field 3 is 'z', but there are only 2 columns")


def test_text_may_be_wider_or_narrower_than_its_schema(caplog):
    assert read("x\x01y\x01z\n" * 2, TEXTS, format="text") == [("x", "y")] * 2
    assert read("1\x01Ann\n", PEOPLE, format="text") == [(1, "Ann", None)]
    assert "its rows have 3 fields and the schema has 2" in caplog.text


@pytest.mark.parametrize("format_", ["text", "csv"])
def test_ragged_rows_need_the_option(format_):
    content, options = "x|y\nx|y\nx\nx|y|z\n", {"format": format_, "field_delimiter": "|"}
    assert failure(read, content, TEXTS, **options).at == "in.csv:3"
    assert read(content, TEXTS, allow_ragged_rows=True, **options) == [("x", "y"), ("x", "y"), ("x", None), ("x", "y")]


def test_text_has_no_quotes():
    assert read('"x\x01 \n', TEXTS, format="text") == [('"x', " ")]


def test_nested_values_are_split_as_seatunnel_writes_them():
    fields = {"m": "map<string, array<int>>", "r": {"tags": "array<string>", "n": "int"}}
    rows = read("k\x031\x032\x02j\x01a\x03\x03b\x027\n\x01\n", fields, format="text")
    assert rows == [([("k", [1, 2]), ("j", None)], {"tags": ["a", None, "b"], "n": 7}), (None, None)]


@pytest.mark.parametrize(
    ("type_", "good", "bad", "cause"),
    [
        ("array<array<int>>", "1\x032\x023", "1\x02x", "'x' does not fit int"),
        ("map<int, int>", "1\x032\x023\x034", "1\x032\x0201\x033", "a map has the key 1 twice"),
        ("map<int, int>", "1\x032", "\x032", "has no key"),
        ("{a = int, b = int}", "1\x022", "1\x022\x023", "has 3 fields"),
        ("array<time>", "10:00:00", "10:00:00.123456789", "holds microseconds"),
    ],
)
def test_a_bad_part_of_a_nested_value_is_blamed_on_its_line(type_, good, bad, cause):
    error = failure(read, f"{good}\n\n{good}\n{bad}\n", {"v": type_}, format="text")
    assert (error.at, cause in error.cause) == ("in.csv:4", True)


def test_only_the_wanted_columns_are_converted():
    each, file = reader(PEOPLE), file_of("1,Ann,never\n")
    columns = each.describe([])
    assert [batch.to_pydict() for batch in each.read(file, None, columns, columns[1::-1])] == [
        {"name": ["Ann"], "id": [1]}
    ]
    assert [len(batch) for batch in each.read(file, None, columns, [])] == [1]


def test_inference_loses_nothing():
    content = "zip,pad,id,price,on\n007, a ,12345678901234567890,0.12345678901234567890123,true\n1,b,1,10,FALSE\n"
    assert read(content, **HEADER) == [
        ("007", " a ", Decimal(12345678901234567890), Decimal("0.12345678901234567890123"), True),
        ("1", "b", 1, 10, False),
    ]


def test_a_late_value_widens_the_inferred_type():
    content = "n,m\n" + "1,1\n" * 99_999 + "x,1.5\n"
    assert types_of(content) == {"n": "string", "m": "decimal(38, 1)"}
    assert types_of("a,b\n1,2\n", "\n", "B,A\nx,3\n") == {"a": "bigint", "b": "string"}


@pytest.mark.parametrize("late", ["x", "007", "1.5", " 1"])
def test_a_value_past_what_was_scanned_fails_rather_than_change(late, monkeypatch):
    monkeypatch.setattr(reading, "INFERENCE_BYTES", 100)
    monkeypatch.setattr(piece, "CHUNK_BYTES", 1000)
    error = failure(read, "n,m\n" + "1,1\n" * 20_000 + f"{late},1\n", **HEADER)
    assert (error.at, error.cause) == ("in.csv:20002", f"column 'n': {late!r} does not fit bigint")
    assert error.fix.startswith("give a schema")


def test_a_column_that_only_a_later_file_has_is_not_dropped():
    assert "'c' is not in the first file" in failure(types_of, "a,b\n1,2\n", "a,b,c\n1,2,3\n").cause


def test_files_without_rows():
    assert types_of() == types_of("\n\n") == {}
    assert types_of("a,b") == {"a": "string", "b": "string"}
    assert read("\ufeff", PEOPLE) == read("\n", PEOPLE, **HEADER) == read("id,name,born", PEOPLE, **HEADER) == []
