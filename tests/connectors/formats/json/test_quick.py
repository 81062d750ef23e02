"""Whatever Arrow's parser is trusted with, the careful reader reads the same."""

import os
import random

import pytest

from qanat.connectors.formats.json.careful import read_carefully
from qanat.connectors.formats.json.chunks import Lines
from qanat.connectors.formats.json.quick import QuickReader
from qanat.data.table import Column
from qanat.data.type_names import parse_type

TRIES = 5000 if os.environ.get("QANAT_TEST_SOAK") else 300
SEEDS = {
    "tinyint": ["127", "-128", "0"],
    "bigint": ["9223372036854775807", "-0"],
    "float": ["3.4028235e38", "1.00000005960464477539062501", "1e-45", "0.0"],
    "double": ["1.7976931348623157e308", "5e-324", "-0", "1e-99"],
    "decimal(4, 2)": ["99.99", '"1.5"', "1e1", "1e-41", '"1e-1"', "0.05"],
    "decimal(38, 18)": ["99999999999999999999.5", "1e19", '"0.1"'],
    "decimal(38, 0)": ["1e37", '"' + "9" * 38 + '"'],
    "boolean": ["true", "false"],
    "string": ['"a\\u00e9\\n"', '"\\ud83d\\ude00"'],
    "bytes": ['"AP8="'],
    "date": ['"2024-02-29"', '"0101-01-01"'],
    "time": ['"23:59:59.999999"'],
    "timestamp": ['"2024-02-29T23:59:59.5"'],
    "timestamp_tz": ['"2024-02-29 00:00:00+08:00"', '"2024-02-29T00:00:00Z"'],
    "array<int>": ["[1,null]", "[]"],
    "{v = date, b = array<decimal(3, 1)>}": ['{"v":"2024-01-01","b":[1.5]}', '{"V":"2024-01-01"}'],
}
FRAMES = ['{"v":%s}', '{"V":%s}', '{"x":[1.5,{"y":"z"},true,null],"v":%s}', '{"v":null}\n{"v":%s}']


def damaged(text, dice):
    for _ in range(dice.choice([0, 1, 1, 2])):
        at = dice.randrange(len(text) + 1)
        text = (
            text[:at] + dice.choice(["", *'0123456789-+.eExX"\\ ,:{}[]\n\rvV\0\x0c']) + text[at + dice.randrange(2) :]
        )
    return text


@pytest.mark.parametrize("type_", SEEDS)
def test_the_quick_reader_accepts_nothing_that_the_careful_one_reads_differently(type_):
    dice, columns, accepted = random.Random(type_), [Column("v", parse_type(type_))], 0
    for _ in range(TRIES):
        frame, value = dice.choice(FRAMES), dice.choice(SEEDS[type_])
        text = damaged(frame % value, dice) if dice.random() < 0.4 else frame % damaged(value, dice)
        lines = Lines(text.encode(), 1)
        if quick := QuickReader(columns, columns).read(lines.objects()):
            accepted += 1
            careful = read_carefully(lines.records(), columns, columns)
            assert (quick["v"].type, repr(quick["v"].to_pylist())) == (
                careful["v"].type,
                repr(careful["v"].to_pylist()),
            ), text
    assert accepted > TRIES / 10
