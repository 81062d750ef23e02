import io
from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from qanat.connectors.formats.compression import lzop_blocks
from qanat.data.types import Kind
from qanat.model.errors import JobError
from tests.connectors.formats.delimited.helpers import failure, read, read_batches, write, write_batches
from tests.support.tables import TEXTS as ANY_TEXTS
from tests.support.tables import comparable, schema_of, tables_with_rows

TEXTS = {"a": "string", "b": "string"}
AWKWARD = [("", None), ('a,"b"\r\nc', " d "), ('5"', "\\N")]
DIALECTS = [
    {},
    {"field_delimiter": "|@|", "row_delimiter": "\r\n"},
    {"field_delimiter": "\t", "row_delimiter": "$$", "encoding": "UTF-16"},
    {"field_delimiter": ";", "decimal_separator": ",", "escape_char": "\\", "quote_char": "'"},
]


def samples(texts):
    return tables_with_rows(texts=texts, scalars={Kind.BYTES: texts.map(str.encode)})


def check_round_trip(sample, format_, dialect, has_header):
    table, batches = sample
    options = {"format": format_, "null_format": "\\N", **dialect}
    try:
        content = write_batches(table, batches, enable_header_write=has_header, **options)
    except JobError as error:
        # These have the very text of another value: [''] that of [], and an unquoted \N that of NULL.
        assume("has one item" not in error.cause and "is also the null_format" not in error.cause)
        raise
    fields = schema_of(table)["fields"]
    back = read_batches(content, fields, csv_use_header_line=has_header, skip_empty_rows=False, **options)
    assert comparable(back) == comparable(batches)


@settings(max_examples=120)
@given(
    samples(ANY_TEXTS.filter(lambda text: not set(text) & set("\2\3\4\5"))), st.sampled_from(DIALECTS), st.booleans()
)
def test_every_type_comes_back_from_csv(sample, dialect, has_header):
    check_round_trip(sample, "csv", dialect, has_header)


@settings(max_examples=120)
@given(
    samples(ANY_TEXTS.filter(lambda text: not set(text) & set("\1\2\3\4\5\r\n\t|@$;"))),
    st.sampled_from(DIALECTS),
    st.booleans(),
)
def test_every_type_comes_back_from_text(sample, dialect, has_header):
    check_round_trip(sample, "text", dialect, has_header)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(*[st.none() | st.text('|,"\\\nn~\ufeff', min_size=1, max_size=3)] * 2), min_size=1, max_size=3),
    st.sampled_from(["text", "csv"]),
    st.sampled_from([",", "||", "|"]),
    st.sampled_from(["\n", "~~", "|~|"]),
    st.sampled_from([None, "\\"]),
    st.sampled_from(["MINIMAL", "ALL", "NONE"]),
)
def test_what_is_written_comes_back_or_is_refused(rows, format_, field, row, escape, mode):
    options = {"format": format_, "field_delimiter": field, "row_delimiter": row, "escape_char": escape}
    try:
        content, cause = write(rows, TEXTS, csv_string_quote_mode=mode, **options), None
    except JobError as error:
        content, cause = None, error.cause
    if cause:
        assert "could not be read back" in cause
        assert format_ == "text" or mode == "NONE"
    else:
        assert read(content, TEXTS, **options) == rows


def test_csv_keeps_null_and_the_empty_string_apart_for_other_readers_too(tmp_path):
    content = write(AWKWARD, TEXTS, enable_header_write=True)
    assert content == b'a,b\n"",\n"a,""b""\r\nc", d \n"5""",\\N\n'
    assert read(content, TEXTS, csv_use_header_line=True) == AWKWARD
    (path := tmp_path / "out.csv").write_bytes(content)
    query = "from read_csv(?, header = true, allow_quoted_nulls = false, new_line = '\\n', all_varchar = true)"
    assert duckdb.execute(query, [str(path)]).fetchall() == AWKWARD


def test_quote_modes():
    rows, fields = [(1, "x"), (2, None)], {"n": "int", "s": "string"}
    assert write(rows, fields, csv_string_quote_mode="ALL") == b'1,"x"\n2,\n'
    assert write([(1, "x,y")], fields, csv_string_quote_mode="NONE", escape_char="\\") == b"1,x\\,y\n"
    assert "holds the delimiter" in failure(write, [(1, "x,y")], fields, csv_string_quote_mode="NONE").cause


def test_values_are_written_in_full():
    fields = {"d": "decimal(38, 20)", "f": "double", "t": "time", "s": "timestamp", "z": "timestamp_tz", "b": "bytes"}
    moment = datetime(2024, 1, 2, 3, 4, 5, 600)
    row = (Decimal("1e-20"), 1.0, time(1, 2), moment, moment.replace(tzinfo=UTC), "é".encode())
    expected = "0.00000000000000000001,1.0,01:02:00,2024-01-02 03:04:05.0006,2024-01-02 03:04:05.0006+00:00,é\n"
    assert write([row], fields).decode() == expected


def test_the_jobs_patterns_are_followed_and_quoted_where_needed():
    fields, row = {"d": "date", "s": "timestamp"}, (date(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5, 600))
    content = write([row], fields, date_format="MMM d, yyyy", datetime_format="yyyyMMddHHmmss")
    assert content == b'"Jan 2, 2024",20240102030405\n'


def test_nested_values_are_written_as_seatunnel_writes_them():
    fields = {"m": "map<string, array<int>>", "r": {"tags": "array<string>", "n": "int"}}
    row = ([("k", [1, 2]), ("j", None)], {"tags": ["a", None, "b"], "n": 7})
    assert write([row], fields, format="text") == b"k\x031\x032\x02j\x03\x01a\x03\x03b\x027\n"


@pytest.mark.parametrize(
    ("type_", "value", "cause", "lossy"),
    [
        ("string", "a\x01b", "holds the delimiter '\\x01'", b"a\x01b"),
        ("string", "a\nb", "holds a line break", b"a\nb"),
        ("bytes", b"\xff", "are not UTF-8", "\ufffd".encode()),
        ("array<string>", ["a\x02b"], "separates the parts", b"a\x02b"),
        ("array<int>", [None], "has one item", b""),
    ],
)
def test_what_text_cannot_give_back_is_an_error_unless_loss_is_allowed(type_, value, cause, lossy):
    error = failure(write, [(value,)], {"v": type_}, format="text")
    assert (error.at, cause in error.cause, "allow_loss" in error.fix) == ("table t, column v", True, True)
    assert write([(value,)], {"v": type_}, format="text", allow_loss=True) == lossy + b"\n"


def test_an_empty_string_in_text_is_a_warning(caplog):
    assert write([("", "x"), ("", "y")], TEXTS, format="text") == b"\x01x\n\x01y\n"
    assert caplog.text.count("column a: empty values will read back as NULL") == 1


def test_lines_that_were_read_whole_are_written_whole():
    assert write([("a\x01b",)], {"content": "string"}, format="text") == b"a\x01b\n"


def test_a_character_that_the_encoding_lacks_is_an_error():
    assert write([("测", "x")], TEXTS, encoding="gbk") == "测,x\n".encode("gbk")
    error = failure(write, [("x", "y😀")], TEXTS, encoding="gbk")
    assert (error.at, "U+1F600" in error.cause) == ("table t, column b", True)
    assert write([("x", "y😀")], TEXTS, encoding="gbk", allow_loss=True) == b"x,y?\n"


def test_a_first_row_is_not_mistaken_for_the_files_own_marks():
    for row in [("sep=", None), ("\ufeffx", "y")]:
        assert read(write([row], TEXTS), TEXTS) == [row]


def test_a_file_without_rows_has_only_its_header():
    assert write([], TEXTS) == b""
    assert write([], TEXTS, enable_header_write=True) == b"a,b\n"


def test_lzo():
    assert b"".join(lzop_blocks(io.BytesIO(write([("x", "y")], TEXTS, compress_codec="lzo")))) == b"x,y\n"


def test_a_type_that_is_nested_too_deep_is_refused_before_any_row():
    assert "7 levels" in failure(write, [], {"v": "array<" * 8 + "int" + ">" * 8}).cause
