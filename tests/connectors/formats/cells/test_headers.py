import pytest

from qanat.connectors.formats.cells.headers import BadHeader, column_names, find_header, match_header
from qanat.data.table import Column
from qanat.data.types import DataType, Kind


def columns(*names):
    return [Column(name, DataType(Kind.STRING)) for name in names]


@pytest.mark.parametrize(
    ("index", "lines"),
    [
        (0, "a,b,c / x,y,z"),
        (0, "a / x / y"),
        (0, "a,b,c"),
        (0, "a,b,c / x,, / y,,"),
        (0, ",a / x,y / z,w"),
        (0, "a,b / 1,y,z / 2,y,z"),
        (2, "Report /  / a,b,c / 1,2,3"),
        (1, "Report,, / country,2023,2024 / x,1,2"),
        (2, "Report,, / Exported,2024-01-02, / a,b,c / 1,2,3 / 4,5,6"),
        (2, "By,Ann, / ,, / a,b,c / x,y,z"),
    ],
)
def test_the_header_is_found_below_titles_and_above_every_row(index, lines):
    assert find_header([line.split(",") for line in lines.split(" / ")], None) == index


def test_with_a_schema_the_header_is_the_row_that_names_most_columns():
    assert find_header([["id", "a report"], ["Name", "ID"], ["name", "id"]], columns("id", "name")) == 1


def test_empty_rows_have_no_header():
    with pytest.raises(BadHeader, match="no header"):
        find_header([[], ["", " "]], None)


def test_names_match_in_any_order_case_and_spacing_but_the_same_name_wins():
    assert match_header(["x", " Order Date", "ID", "id"], columns("id", "order_date", "Id")) == [3, 1, 2]


def test_a_name_that_fits_two_fields_is_refused():
    with pytest.raises(BadHeader, match="2 columns named 'id'"):
        match_header(["ID", "Id"], columns("id"))
    with pytest.raises(BadHeader, match="2 columns named 'a'"):
        column_names(["a", "a "])


def test_a_column_without_a_name_is_named_for_its_place():
    assert column_names(["", " a "]) == ["column_1", "a"]
    assert match_header(["", " a "], columns("column_1", "a")) == [0, 1]
