import pyarrow as pa
import pytest

from qanat.connectors.formats.cells.errors import BadCell
from qanat.connectors.formats.cells.rendering import render_cells
from qanat.connectors.formats.options import Writing
from qanat.data.types import DataType, Kind


def render(values, kind, **options):
    return render_cells(values, DataType(kind), Writing(**options)).to_pylist()


def test_floats_are_written_as_java_writes_them():
    assert render(pa.array([1.0, 1e10, float("-inf"), None]), Kind.DOUBLE) == ["1.0", "1.0E10", "-Infinity", None]
    assert render(pa.array([3.1], pa.float32()), Kind.FLOAT, decimal_separator=",") == ["3,1"]


def test_only_the_odd_values_of_a_verbatim_column_escape_the_pattern():
    values = pa.array(["2024-01-02", "0000-00-00", None, "infinity"])
    assert render(values, Kind.DATE) == values.to_pylist()
    assert render(values, Kind.DATE, date_format="dd/MM/yyyy") == ["02/01/2024", "0000-00-00", None, "infinity"]
    assert render(pa.array(["03:04:05", "-100:00:00"]), Kind.TIME, time_format="HHmm") == ["0304", "-100:00:00"]


def test_an_instant_never_loses_its_offset_to_a_pattern():
    values = pa.array([0], pa.timestamp("us", "UTC"))
    assert render(values, Kind.TIMESTAMP_TZ, datetime_format="yyyy/MM/dd HH:mm") == ["1970-01-01 00:00:00+00:00"]
    assert render(values, Kind.TIMESTAMP_TZ, datetime_format="yyyy/MM/dd HH:mmXXX") == ["1970/01/01 00:00Z"]


def test_a_date_that_has_no_text_is_refused():
    with pytest.raises(BadCell) as caught:
        render(pa.array([0, 2**31 - 1], pa.date32()), Kind.DATE)
    assert caught.value.row == 1
