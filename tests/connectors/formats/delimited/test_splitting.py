import csv
import io
import random

import pytest

from qanat.connectors.formats.contract import InputFile
from qanat.connectors.formats.delimited import piece
from qanat.model.errors import JobError
from tests.connectors.formats.delimited.helpers import file_of, read, reader

FIELDS = {"n": "string", "a": "string", "b": "string"}
WRITTEN = ['5"', 'a"b', 'x""', "plain", '"a,b"', '"\n"', '""""', '","', '"\n1,2,3\n4,5,6\n"', '"\n7,""8"",9\r\n"', '""']


def test_a_quoted_line_break_across_a_split_point_leaves_the_row_intact():
    content = '1,5",x\n2,"a,""b""\n9,c,d\n",6"\n3,"e",f\n' * 3
    rows = [("1", '5"', "x"), ("2", 'a,"b"\n9,c,d\n', '6"'), ("3", "e", "f")] * 3
    for piece_bytes in range(1, len(content)):
        assert read(content, FIELDS, piece_bytes=piece_bytes) == rows
    assert len(reader(FIELDS).split(file_of(content), 20)) >= 3


@pytest.mark.parametrize("seed", range(60))
def test_pieces_hold_the_rows_that_pythons_reader_finds(seed, monkeypatch):
    dice = random.Random(seed)
    monkeypatch.setattr(piece, "CHUNK_BYTES", dice.choice([13, 64, 4096]))
    written, end = dice.sample(WRITTEN, dice.randint(1, 5)), dice.choice(["\n", "\r\n", "\r"])
    content = "".join(f"{n},{dice.choice(written)},{dice.choice(written)}{end}" for n in range(30))
    expected = list(map(tuple, csv.reader(io.StringIO(content, newline=""), strict=True)))
    limit = dice.choice([60, 1 << 20])
    assert read(content, FIELDS, piece_bytes=dice.randint(1, 90), max_row_bytes=limit) == expected


@pytest.mark.parametrize("seed", range(60))
def test_a_damaged_file_ends_the_same_way_whether_it_is_split_or_not(seed):
    dice = random.Random(seed)
    content = "".join(f"{n},{dice.choice(WRITTEN)},{dice.choice(WRITTEN)}\n" for n in range(20))
    at = dice.choice([index for index, character in enumerate(content) if character in '",'])
    content = content[:at] + dice.choice(["", '""', ',"']) + content[at + 1 :]

    def outcome(**options):
        try:
            return read(content, FIELDS, **options)
        except JobError:
            return "refused"

    assert outcome(piece_bytes=dice.randint(1, 60)) == outcome()


@pytest.mark.parametrize(("row", "most_share"), [(b'1,"a, b",c\n', 0.1), (b"1,abcdef,c\n", 0.2)])
def test_split_points_are_found_without_reading_the_file(row, most_share):
    data, sizes = row * 2_000_000, []

    class Counted(io.BytesIO):
        def read(self, size):
            sizes.append(len(chunk := super().read(size)))
            return chunk

    spans = reader(FIELDS, max_row_bytes=256 << 10).split(InputFile("f", lambda: Counted(data), len(data)), 4 << 20)
    assert len(spans) == 6
    assert [start for start, _ in spans[1:]] == [stop for _, stop in spans[:-1]]
    assert all(start % len(row) == 0 for start, _ in spans)
    assert sum(sizes) < len(data) * most_share


def test_an_escaped_line_end_is_no_split_point():
    for piece_bytes in range(1, 12):
        rows = read("1,a\\\nb,c\\\r\n" * 5, FIELDS, escape_char="\\", piece_bytes=piece_bytes)
        assert rows == [("1", "a\nb", "c\r")] * 5


@pytest.mark.parametrize(
    ("content", "options", "is_split"),
    [
        ("1||a||b\n" * 9, {"field_delimiter": "||"}, True),
        ('1,"测",b\n'.encode("gbk") * 9, {"encoding": "gbk"}, True),
        (("1,a,b\n" * 9).encode("utf-16"), {}, False),
        ("1,a,b;" * 9, {"row_delimiter": ";"}, False),
    ],
)
def test_a_file_is_split_only_if_it_can_be_entered_anywhere(content, options, is_split):
    assert (len(reader(FIELDS, **options).split(file_of(content), 16)) > 1) == is_split
    assert len(read(content, FIELDS, piece_bytes=16, **options)) == 9
