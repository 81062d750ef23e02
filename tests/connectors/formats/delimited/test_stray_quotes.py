"""A stray quote never takes the following lines without a word."""

import pytest

from tests.connectors.formats.delimited.helpers import failure, read

FIELDS = {"id": "string", "name": "string", "size": "string"}


@pytest.mark.parametrize("later", ["3,c,z", '3,"c",z', '3,c,5"', '3,c"d,z'])
def test_one_that_makes_no_valid_row_is_an_error_that_names_its_line(later):
    assert failure(read, f'1,a,x\n2,"b,y\n{later}\n', FIELDS).at == "in.csv:2"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "lines", [['"2,b,y', '3",c,z'], ['2,"b,y', "3,c,z", '4,5",w'], ['2,b,"y', "3,c,z", "4,d,w", '5,e,5"']]
)
def test_two_that_make_one_valid_row_of_several_bring_a_warning_that_names_the_first_line(lines, end, caplog):
    rows = read(end.join(["1,a,x", *lines, *lines, "9,i,v"]), FIELDS)

    assert len(rows) == 4
    [warning] = caplog.messages
    assert warning.startswith("in.csv:2: a quote here is closed only on a later line")


def test_the_option_that_the_warning_advises_reads_each_line_as_a_row():
    assert read('1,"a,x\n2,5",y\n', FIELDS, quote_char="") == [("1", '"a', "x"), ("2", '5"', "y")]


@pytest.mark.parametrize("value", ["two\nlines", "12 Main St\nSpringfield, IL", "a, b, c\nd", "a,b\nc\nd,e,f,g"])
def test_an_ordinary_value_of_several_lines_brings_no_warning(value, caplog):
    assert read(f'1,"{value}",x\n', FIELDS) == [("1", value, "x")]
    assert caplog.messages == []
