import io
import json
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qanat.connectors.formats.compression import lzop_blocks
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError
from tests.support.memory_files import batch_of, read_files, tuples_of, written
from tests.support.tables import comparable, schema_of, tables_with_rows

LAYOUTS = [{}, {}, {"encoding": "gbk"}, {"encoding": "UTF-16"}, {"row_delimiter": "\r\n"}, {"row_delimiter": "|;"}]


@given(tables_with_rows(), st.sampled_from(LAYOUTS))
def test_rows_of_every_type_come_back(sample, layout):
    table, batches = sample
    data = written("json", batches, **layout)
    _, back = read_files("json", [data], schema_of(table)["fields"], piece_bytes=100, **layout)
    assert comparable(back) == comparable(batches)


def test_a_row_is_one_compact_object_with_its_nulls():
    batch = batch_of(
        at=("timestamp", [datetime(2024, 1, 2, 3, 4, 5, 600_000), None]),
        total=("decimal(38, 18)", [Decimal("1e-18"), None]),
        tags=("map<int, bytes>", [[(1, b"\xff")], None]),
    )
    assert written("json", [batch]) == (
        b'{"at":"2024-01-02T03:04:05.600","total":0.000000000000000001,"tags":{"1":"/w=="}}\n'
        b'{"at":null,"total":null,"tags":null}\n'
    )


@pytest.mark.parametrize("encoding", ["latin-1", "shift_jis"])
def test_a_character_that_the_encoding_lacks_is_escaped(encoding):
    data = written("json", [batch_of(v=("string", ["é¥李😀"]))], encoding=encoding)
    assert json.loads(data.decode(encoding)) == {"v": "é¥李😀"}


def test_verbatim_values_keep_their_text():
    batch = batch_of(n=(DataType(Kind.DECIMAL), ["1.50", "NaN"]), d=("date", pa.array(["0000-00-00", "infinity"])))
    assert written("json", [batch]) == b'{"n":1.50,"d":"0000-00-00"}\n{"n":"NaN","d":"infinity"}\n'


def test_nanoseconds_come_back():
    data = written("json", [batch_of(v=("timestamp", pa.array(["2024-01-02 03:04:05.123456789"])))])
    assert tuples_of(read_files("json", [data], {"v": "timestamp"})[1]) == [("2024-01-02 03:04:05.123456789",)]


@pytest.mark.parametrize(
    ("type_", "values", "words"),
    [
        ("array<int>", pa.array(["{1}", "{{2}}"]), "{{2}}"),
        ("timestamp", pa.array([2**62], pa.timestamp("us")), "32,767"),
    ],
)
def test_what_has_no_json_is_an_error_that_names_its_column(type_, values, words):
    with pytest.raises(JobError) as caught:
        written("json", [batch_of(v=(type_, values))])
    assert (caught.value.at, words in caught.value.cause) == ("table shop.things, column v", True)


def test_lzo_holds_the_same_lines():
    packed = written("json", [batch_of(id=("int", [1]))], compress_codec="lzo")
    assert b"".join(lzop_blocks(io.BytesIO(packed))) == b'{"id":1}\n'
