import codecs

import pytest
from pydantic import ValidationError

from qanat.connectors.formats.options import Writing


@pytest.mark.parametrize(
    ("java", "python"),
    [
        ("GBK", "gbk"),
        ("ISO8859_1", "iso8859-1"),
        ("windows-31j", "cp932"),
        ("x-windows-949", "cp949"),
        ("MS874", "cp874"),
        ("IBM00858", "cp858"),
        ("x-MacRoman", "mac-roman"),
        ("UnicodeLittleUnmarked", "utf-16-le"),
    ],
)
def test_character_sets_go_by_javas_names(java, python):
    assert codecs.lookup(Writing(encoding=java).encoding).name == python


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"encoding": "klingon"}, "no character set"),
        ({"encoding": "base64"}, "no character set"),
        ({"encoding": "unicode_escape"}, "no character set"),
        ({"date_format": "yyyy-MM-dd'"}, "date_format"),
        ({"time_format": "yyyy"}, "time_format"),
        ({"quote_char": "«"}, "cannot quote or escape"),
        ({"field_delimiter": '"'}, "also part of a delimiter"),
        ({"field_delimiter": "\n"}, "cannot be told from row_delimiter"),
        ({"field_delimiter": "|", "row_delimiter": "||"}, "cannot be told from row_delimiter"),
        ({"null_format": "a,b"}, "null_format cannot hold"),
        ({"file_format_type": "json", "decimal_separator": ","}, "json files have no decimal_separator"),
    ],
)
def test_a_layout_that_cannot_work_is_refused(options, words):
    with pytest.raises(ValidationError, match=words):
        Writing.model_validate(options)
