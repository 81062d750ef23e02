import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qanat.connectors.contract import Pace
from qanat.connectors.file.source import work
from qanat.connectors.storage.contract import Entry
from qanat.model.errors import JobError
from tests.connectors.file.source.helpers import csv_in, gzip_of, ids_of, lines, parquet_of, prepared
from tests.support import direct

SCHEMA = {"fields": {"id": "bigint", "note": "string"}}
ROWS = 20_000


def notes(count):
    """F1: each holds a delimiter, a quote and a line break."""
    chance = random.Random(1)
    return [f'a,"b"\n{chance.randbytes(110).hex()}' for _ in range(count)]


def content_of(format_, texts):
    if format_ == "parquet":
        return parquet_of({"id": range(len(texts)), "note": texts}, row_group_size=500, compression="none")
    if format_ == "json":
        return "".join(json.dumps({"id": id_, "note": text}) + "\n" for id_, text in enumerate(texts)).encode()
    return "".join('{},"{}"\n'.format(id_, text.replace('"', '""')) for id_, text in enumerate(texts)).encode()


@pytest.mark.parametrize("format_", ["csv", "json", "parquet"])
def test_one_large_file_is_shared_evenly_and_each_row_comes_once(any_folder, format_):
    texts = notes(ROWS)
    any_folder.put("large", content_of(format_, texts))

    _, shares = direct.read_splits(any_folder.options(file_format_type=format_, schema=SCHEMA), readers=4)

    rows = [direct.rows_of([batch for split in splits for batch in split]) for splits in shares]
    assert sorted(row for own in rows for row in own) == list(enumerate(texts))
    assert len(rows) == 4
    assert max(map(len, rows)) <= 1.15 * ROWS / 4


def test_three_large_files_keep_two_readers_equally_busy(folder):
    data = content_of("csv", notes(ROWS))
    for name in "abc":
        folder.put(name, data)

    counts = [len(ids_of(events())) for events in prepared(csv_in(folder, schema=SCHEMA), readers=2)]

    assert sum(counts) == 3 * ROWS
    assert max(counts) <= 1.15 * sum(counts) / 2


def test_a_header_is_skipped_once_and_names_the_columns_of_every_piece(folder):
    folder.put("a.csv", b"note,id\n" + b"".join(b"%b,%d\n" % (b"x" * 200, id_) for id_ in range(ROWS)))

    shares = prepared(folder.options(file_format_type="csv", csv_use_header_line=True), readers=3)

    assert len(shares) == 3
    assert [id_ for events in shares for id_ in ids_of(events())] == list(range(ROWS))


def test_a_compressed_file_is_one_piece(folder):
    folder.put("a.gz", gzip_of(content_of("csv", notes(ROWS))))

    (events,) = prepared(csv_in(folder, schema=SCHEMA, archive_compress_codec="gz"), readers=4)

    assert ids_of(events()) == list(range(ROWS))


def test_a_bad_value_in_a_later_piece_has_its_line_in_the_whole_file(folder):
    path = folder.put("a.csv", content_of("csv", notes(ROWS)) + b"x,y\n")

    with pytest.raises(JobError, match=f"{path}:{2 * ROWS + 1}: column 'id'"):
        direct.read(csv_in(folder, schema=SCHEMA), readers=4)


def test_ten_thousand_tiny_files_are_shared_evenly_by_a_small_plan(folder):
    for id_ in range(10_000):
        folder.put(f"day={id_ // 100}/T_924389266358583823_9f0c51e7ab_0_{id_}_0.csv", lines([id_]))
    source = direct.source_of(csv_in(folder))
    tables = source.describe()

    shares = source.divide(tables, Pace(20), direct.fence())

    assert len(json.dumps([share.work for share in shares])) < 200_000
    pieces = [list(work.from_json(share.work["tables"])[1]) for share in shares]
    assert {len(own) for own in pieces} == {500}
    assert len({piece.file.path for own in pieces for piece in own}) == 10_000
    assert len(set(ids_of(direct.events_of(source, tables, shares[7])))) == 500


@given(st.lists(st.integers(1, 1 << 26), max_size=40), st.integers(1, 8))
def test_each_piece_is_dealt_once_in_order_and_no_reader_is_a_piece_ahead(sizes, readers):
    pieces = [work.Piece("t", Entry(f"/{index:03}", size, 0)) for index, size in enumerate(sizes)]

    hands = work.deal(pieces, sizes, readers)

    paths = [[piece.file.path for piece in hand] for hand in hands]
    assert len(hands) == min(readers, len(pieces))
    assert all(own == sorted(own) for own in paths)
    assert sorted(path for own in paths for path in own) == [piece.file.path for piece in pieces]
    loads = [[piece.file.size + (64 << 10) for piece in hand] for hand in hands]
    assert all(sum(load) - min(load) <= min(map(sum, loads)) for load in loads)
