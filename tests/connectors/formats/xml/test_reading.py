import io
from datetime import date
from decimal import Decimal

import pytest

from qanat.connectors.formats.contract import InputFile
from qanat.connectors.formats.xml import parser
from tests.connectors.formats.xml.helpers import XML

FIELDS = {"id": "int", "name": "string"}
ROW = "<RECORD><id>1</id><name>{}</name></RECORD>"


def document(name, prolog=""):
    return f"{prolog}<all>{ROW.format(name)}</all>"


def test_fields_are_found_by_name_in_rows_at_any_depth():
    text = """<all><id>9</id>
      <RECORD><name> a <![CDATA[<b>]]><!-- c -->&amp;&#13;</name><other><id>8</id></other><ID>
        1
      </ID></RECORD>
      <group><RECORD><name/><id/><RECORD><id>3</id></RECORD></RECORD></group><RECORD/>
    </all>"""

    assert XML.rows(text, FIELDS) == [(1, " a <b>&\r"), (None, ""), (3, None), (None, None)]


def test_attributes_hold_every_type_as_seatunnel_writes_it():
    text = """<RECORD d="2024-01-31" n="7.80" m='{"a": 0.1}' l="[1, null]" r='x;{"k":1};;2' b="é"/>"""
    fields = {"d": "date", "n": "decimal(4, 2)", "m": "map<string, decimal(2, 1)>", "l": "array<int>", "b": "bytes"}
    fields["r"] = {"s": "string", "m": "map<string, int>", "inner": {"a": "int", "b": "int"}, "last": "int"}

    assert XML.rows(text, fields, xml_use_attr_format=True, field_delimiter=";") == [
        (
            *(date(2024, 1, 31), Decimal("7.8"), [("a", Decimal("0.1"))], [1, None], "é".encode()),
            {"s": "x", "m": [("k", 1)], "inner": {"a": None, "b": 2}, "last": None},
        )
    ]


@pytest.mark.parametrize("tag", ["RECORD", "o:RECORD", "open/RECORD"])
def test_namespaces_and_nil_are_understood(tag):
    text = """<all xmlns="urn:a" xmlns:o="urn:o" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
      <open><o:RECORD><o:id>1</o:id><name xsi:nil="true"/></o:RECORD></open></all>"""

    assert XML.rows(text, FIELDS, xml_row_tag=tag) == [(1, None)]


def test_a_path_chooses_among_rows_and_a_prefix_among_fields():
    text = '<a><open><RECORD p:id="1" q:id="2" xml:name="x"/></open><shut><RECORD p:id="3"/></shut></a>'
    fields = {"p:id": "int", "q:id": "int", "name": "string"}

    assert XML.rows(text, fields, xml_row_tag="open/RECORD", xml_use_attr_format=True) == [(1, 2, None)]


@pytest.mark.parametrize(
    ("saved", "declared", "option"),
    [
        ("gbk", "GBK", "UTF-8"),
        ("gbk", None, "gbk"),
        ("gbk", "UTF-8", "gbk"),
        ("utf-8-sig", None, "gbk"),
        ("utf-8", "utf-16", "UTF-8"),
        ("utf-16", "UTF-16", "UTF-8"),
        ("utf-16-be", "UTF-16BE", "UTF-8"),
        ("utf-32", None, "UTF-8"),
        ("cp932", "Windows-31J", "UTF-8"),
    ],
)
def test_the_character_set_is_that_of_the_mark_the_option_or_the_declaration(saved, declared, option):
    prolog = f"<?xml version='1.0' encoding='{declared}'?>\r\n" if declared else ""

    assert XML.rows(document("中文", prolog).encode(saved), FIELDS, encoding=option) == [(1, "中文")]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("<a>\n<RECORD>\n<id>x1</id></RECORD></a>", {}, "in.xml:3: column id: 'x1' does not fit int"),
        ('<a>\n<RECORD id="1.5"/></a>', {"xml_use_attr_format": True}, "in.xml:2: column id: '1.5' does not fit"),
        ("<RECORD><id>1</id>\n<id>2</id></RECORD>", {}, "in.xml:2:1: column id: one row has it twice"),
        (document("a<b>c</b>"), {}, "in.xml:1:31: column name: its element holds the element <b>"),
        (document("a & b"), {}, "in.xml:1:33: XML does not allow this character"),
        (document("&nbsp;"), {}, "in.xml:1:30: this is not well-formed XML: undefined entity"),
        (document("\né").encode("latin-1"), {}, "in.xml:2:1: XML does not allow this character"),
        (document("\na\x81 ").encode("latin-1"), {"encoding": "gbk"}, "in.xml:2:2: XML does not allow this"),
        (document("a", "<?xml version='1.0' encoding='rot13'?>"), {}, "in.xml:1: the file cannot be read as rot13"),
        (document("a")[:-3], {}, "the XML ends too early"),
        (document("a"), {"xml_row_tag": "row"}, 'did you mean xml_row_tag = "RECORD"?'),
        (document("a"), {"xml_row_tag": "all"}, "they hold RECORD"),
        (document("a"), {"xml_use_attr_format": True}, "check xml_use_attr_format"),
        ('<RECORD id="1"/>', {}, "check xml_use_attr_format"),
        (document("a"), {"xml_row_tag": "RECORD[1]"}, "XPath is not supported"),
    ],
)
def test_a_fault_is_named_with_its_place(content, options, message):
    assert message in XML.refusal(content, FIELDS, **options)


@pytest.mark.parametrize(
    ("type_", "text", "words"),
    [
        ("array<int>", "[1,", "'[1,' does not fit array<int>: it is not valid JSON"),
        ("array<int>", "[" * 100_000, "it is not valid JSON"),
        ("array<int>", "[1.5]", "it is not a whole number"),
        ("map<string, int>", '{"a":1,"a":2}', "the key 'a' twice"),
        ({"a": "int", "b": "int"}, "1;2;3", "it has more than 2 fields"),
        ({"a": "int", "b": "int"}, "1;x", "field b: 'x' does not fit int"),
        ({"a": "time"}, "01:02:03.123456789", "more than the 6 decimals"),
    ],
    ids=range(7),
)
def test_a_bad_map_array_or_row_is_named(type_, text, words):
    message = XML.refusal(f"<a><RECORD/>\n<RECORD><v>{text}</v></RECORD></a>", {"v": type_}, field_delimiter=";")

    assert message.startswith("in.xml:2: column v: ")
    assert words in message


def test_a_column_that_is_left_out_cannot_fail():
    assert XML.rows("<RECORD><id>1</id><name><a/></name><name/></RECORD>", FIELDS, ["id"]) == [(1,)]


def test_a_file_without_rows_gives_none():
    assert XML.rows("<all><made>today</made></all>", FIELDS) == []


def test_small_entities_and_defaults_are_filled_in():
    prolog = '<!DOCTYPE a [<!ENTITY co "A &amp; B"><!ENTITY two "&co;&co;"><!ATTLIST RECORD id CDATA "5">]>'

    assert XML.rows(f'{prolog}<RECORD name="&two;"/>', FIELDS, xml_use_attr_format=True) == [(5, "A & BA & B")]


def test_no_other_file_is_read(tmp_path):
    (other := tmp_path / "other.txt").write_text("private")
    for declaration in (f'[<!ENTITY e SYSTEM "{other}">]', f'[<!ENTITY % e SYSTEM "{other}">%e;]', f'SYSTEM "{other}"'):
        assert "which is never read" in XML.refusal(document("&e;", f"<!DOCTYPE all {declaration}>"), FIELDS)


def test_what_passes_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr(parser, "MOST_ROW_BYTES", 1 << 20)
    doubling = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(40))
    long = f'<!DOCTYPE all [<!ENTITY e "{"x" * 1000}">]>'

    assert "expands past" in XML.refusal(document("&e40;", f'<!DOCTYPE all [<!ENTITY e0 "">{doubling}]>'), FIELDS)
    assert "larger than the limit" in XML.refusal(document("&e;" * 2000, long), FIELDS)
    assert "larger than the limit" in XML.refusal(document("x" * (2 << 20)), FIELDS)
    assert "nest deeper than the limit of 256" in XML.refusal("<a>" * 300, FIELDS)
    assert "different names" in XML.refusal("<a>" + "".join(f"<n{n}/>" for n in range(100_001)) + "</a>", FIELDS)


def test_rows_come_in_order_while_the_file_is_still_being_read():
    count, padding = 12_000, "é" * 400
    rows = "".join(f"<RECORD><id>{n}</id><name>{padding}</name></RECORD>" for n in range(count))
    stream = io.BytesIO(data := f"<all>{rows}</all>".encode())
    reader = XML.reader(FIELDS)
    columns = reader.describe([])
    batches = reader.read(InputFile("in.xml", lambda: stream, None), None, columns, columns)

    first = next(batches)
    assert stream.tell() < len(data) / 2
    all_rows = [row for batch in (first, *batches) for row in batch.to_pylist()]
    assert all_rows == [{"id": n, "name": padding} for n in range(count)]
