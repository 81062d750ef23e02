import pytest

from qanat.connectors.formats.charsets import python_charset


@pytest.mark.parametrize(
    ("name", "data", "text"),
    [
        ("utf8", b"\xc3\xa9", "é"),
        ("GBK", b"\xd6\xd0", "中"),
        ("ISO8859_1", b"\xe9", "é"),
        ("x-windows-874", b"\xa1", "ก"),
        ("windows-31j", b"\x87\x40", "①"),
        ("x-MacRoman", b"\x8e", "é"),
        ("IBM01140", b"\x9f", "€"),
        ("Cp037", b"\xc1", "A"),
        ("UnicodeBigUnmarked", b"\x00a", "a"),
        ("UnicodeLittle", b"\xff\xfea\x00", "a"),
    ],
)
def test_a_java_name_gives_the_same_character_set(name, data, text):
    assert data.decode(python_charset(name)) == text


@pytest.mark.parametrize("name", ["", "klingon", "base64", "rot13", "unicode_escape", "idna", "a\0b"])
def test_what_is_no_character_set_is_refused(name):
    assert python_charset(name) is None
