from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qanat.data.types import Kind
from qanat.model.errors import JobError
from tests.connectors.formats.xml.helpers import XML, table_of
from tests.support.tables import TEXTS, comparable, schema_of, tables_with_rows

XML_TEXTS = TEXTS.map(lambda text: "".join(c for c in text if c in "\t\n\r" or " " <= c not in "\ufffe\uffff"))
AWKWARD = " <a> & \"b\"\t'c' ]]>\r\n\r "


@given(
    tables_with_rows(texts=XML_TEXTS, scalars={Kind.BYTES: XML_TEXTS.map(str.encode)}),
    st.booleans(),
    st.sampled_from([{}, {"field_delimiter": ";"}, {"field_delimiter": "00", "encoding": "gbk"}]),
)
def test_rows_of_every_type_come_back(sample, uses_attributes, options):
    table, batches = sample
    options = {**options, "xml_use_attr_format": uses_attributes}
    data = XML.written(table, batches, **options)

    assert comparable(XML.batches(data, schema_of(table)["fields"], **options)) == comparable(batches)


def test_another_parser_finds_null_and_empty_apart_and_white_space_kept():
    sample = table_of({"a": "string"}, (AWKWARD,), ("",), (None,))
    elements = ElementTree.fromstring(XML.written(*sample))
    attributes = ElementTree.fromstring(
        XML.written(*sample, xml_use_attr_format=True, xml_root_tag="r", xml_row_tag="x")
    )

    assert [row.findtext("a") for row in elements.iter("RECORD")] == [AWKWARD, "", None]
    assert [row.get("a") for row in attributes.iter("x")] == [AWKWARD, "", None]
    assert (elements.tag, attributes.tag) == ("RECORDS", "r")


def test_a_row_is_joined_text_unless_only_json_can_hold_it():
    rows = [({"a": a, "b": 1},) for a in ("x", None, "", "x;y", "\0")]
    data = XML.written(*table_of({"r": {"a": "string", "b": "int"}}, *rows), field_delimiter=";")

    assert [field.text for field in ElementTree.fromstring(data).iter("r")] == [
        *("x;1", ";1", '{"a":"","b":1}', '{"a":"x;y","b":1}', '{"a":"\\u0000","b":1}')
    ]


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "Shift_JIS", "UTF-16"])
def test_a_character_outside_the_character_set_is_kept(encoding):
    data = XML.written(*table_of({"a": "string"}, ("¥é中😀",)), encoding=encoding)

    assert XML.rows(data, {"a": "string"}) == [("¥é中😀",)]


def test_a_file_without_rows_is_complete():
    assert len(ElementTree.fromstring(XML.written(table_of({"a": "int"})[0], []))) == 0


@pytest.mark.parametrize("name", ["1st", "a b", "a:b", "50%", "xmlns", 'a b="c"', "a/><b"])
def test_a_name_that_xml_does_not_allow_is_refused_before_any_row(name):
    with pytest.raises(JobError, match="is not an XML name"):
        XML.writer().check(table_of({name: "int"})[0])
    with pytest.raises(JobError, match="xml_row_tag: "):
        XML.writer(xml_row_tag=name).check(table_of({"a": "int"})[0])


@pytest.mark.parametrize(("type_", "value"), [("string", "a\0"), ("string", "a\uffff"), ("bytes", b"a\xff")])
def test_what_xml_cannot_hold_is_an_error_unless_loss_is_allowed(type_, value):
    sample = table_of({"v": type_}, (value,))

    with pytest.raises(JobError, match=r"table t, column v: .*'a\\"):
        XML.written(*sample)
    assert XML.rows(XML.written(*sample, allow_loss=True), {"v": "string"}) == [("a\ufffd",)]
