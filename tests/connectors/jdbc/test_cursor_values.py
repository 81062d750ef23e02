from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from qanat.connectors.jdbc.incremental.fingerprints import prints_of
from qanat.connectors.jdbc.incremental.options import LookBack
from qanat.connectors.jdbc.incremental.values import stepped_back
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.table import DEFAULT_PATH, Column, Table
from qanat.data.types import DataType, Kind, decimal


@pytest.mark.parametrize(
    ("value", "look_back", "floor"),
    [
        ("9" * 60 + ".5", 1000, "9" * 56 + "8999.5"),
        ("1e+22", 1, "9" * 22),
        ("2024-05-01", "1s", "2024-04-30"),
        ("2024-05-01 00:00:00.000001+00:00", "1.5h", "2024-04-30 22:30:00.000001+00:00"),
        ("2024-05-01T00:00:00.123456789Z", 0, "2024-05-01T00:00:00.123456789Z"),
        ("0001-01-05 00:00:00", "999999999999d", "0001-01-02 00:00:00"),
        ("2024-10-27 02:59:00", "10m", "2024-10-27 01:49:00"),  # Later rows may be stamped 02:00.
        ("2024-10-27 03:05:00", "10m", "2024-10-27 02:55:00"),
    ],
)
def test_a_look_back_loses_no_digit_and_spans_an_hour_that_repeats(value, look_back, floor):
    assert stepped_back(value, LookBack.of(look_back), ZoneInfo("Europe/Berlin")) == floor


def prints(type_, *words):
    table = Table(DEFAULT_PATH, (Column("c", type_),))
    return prints_of(Batch.of(table, [text.parse(pa.array(words, pa.string()), type_)]), ["c"])


def test_a_fingerprint_hangs_on_nothing_but_its_row():
    stamp = DataType(Kind.TIMESTAMP)
    assert prints(stamp, "2024-01-01 00:00:00.500") == prints(stamp, "2024-01-01 00:00:00.500", "0000-00-00")[:1]
    assert prints(decimal(5, 1), "1.5", "10") == prints(decimal(9, 4), "1.5", "10")
    assert len({*prints(DataType(Kind.STRING), "", None, "None"), *prints(decimal(5, 1), "1", "10", "100")}) == 6


def test_stored_fingerprints_keep_their_meaning():
    assert prints(DataType(Kind.STRING), "é")[0].hex() == "eaf90e3dcce3690f"
