"""Which files there are, what they are called, and which rows and columns each holds."""

import re
import weakref
from contextlib import closing
from datetime import date

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from qanat.connectors.file.partitions import NULL_NAME, folder_name, value_of
from qanat.connectors.file.sink import rows
from qanat.data.batch import EncodedBatch
from qanat.model.errors import JobError
from tests.connectors.file.sink.helpers import (
    FIXED,
    PEOPLE,
    PIECES,
    batch_of,
    everything_in,
    ids_in,
    local,
    people,
    shown_in,
    table_of,
)
from tests.support import direct


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, r"T_0_[0-9a-f]{10}_0_1_0\.json"),
        ({"file_name_expression": "${now}", "filename_time_format": "yyyy"}, r"T_0_\w{10}_0_1_20\d\d_0\.json"),
        (FIXED | {"file_name_expression": "${table_name}-${uuid}"}, r"people-[0-9a-f-]{36}_0\.json"),
        (FIXED | {"single_file_mode": True, "filename_extension": "dat"}, r"f\.dat"),
        (FIXED | {"file_format_type": "text", "compress_codec": "lzo"}, r"f_0\.lzo\.txt"),
        (FIXED | {"file_format_type": "parquet", "compress_codec": "gzip"}, r"f_0\.gz\.parquet"),
    ],
)
def test_files_are_named_as_seatunnel_names_them(folder, options, name):
    direct.write(local(folder, **options), [PEOPLE], [people(1)])

    [found] = everything_in(folder)
    assert re.fullmatch(name, found)


def test_a_file_holds_at_most_batch_size_rows_in_their_order(folder):
    direct.write(
        local(folder, batch_size=3, sink_columns=["ID"], **FIXED), [PEOPLE], [people(1, 2), people(*range(3, 8))]
    )

    assert shown_in(folder) == {"f_0.json": [(1,), (2,), (3,)], "f_1.json": [(4,), (5,), (6,)], "f_2.json": [(7,)]}


def test_tables_that_share_a_folder_keep_all_their_rows(folder):
    others = table_of("others", id="bigint")

    direct.write(local(folder), [PEOPLE, others], [people(1), batch_of([(2,)], others)])

    assert ids_in(folder) == [1, 2]
    with pytest.raises(JobError, match="two files this name"):
        direct.write(local(folder, single_file_mode=True), [PEOPLE, others], [people(3), batch_of([(4,)], others)])
    assert ids_in(folder) == [1, 2]


@pytest.mark.parametrize("creates", [False, True])
def test_no_rows_make_a_file_only_on_request(folder, creates):
    options = local(folder, file_format_type="csv", enable_header_write=True, create_empty_file_when_no_data=creates)

    direct.write(options, [PEOPLE], [])

    assert [path.read_text() for path in folder.iterdir()] == ["id,city\n"] * creates


def test_each_row_goes_to_the_folder_of_its_values(folder):
    table = table_of(id="int", city="string", day="date")
    day = date(2024, 2, 29)
    given_rows = [(1, "Yazd", day), (2, None, day), (3, "Yazd", None), (4, "Yazd", day), (5, "", day)]

    direct.write(local(folder, partition_by=["city", "day"], **FIXED), [table], [batch_of(given_rows, table)])

    assert shown_in(folder) == {
        "city=Yazd/day=2024-02-29/f_0.json": [(1,), (4,)],
        f"city={NULL_NAME}/day=2024-02-29/f_0.json": [(2,)],
        f"city=Yazd/day={NULL_NAME}/f_0.json": [(3,)],
        "city=/day=2024-02-29/f_0.json": [(5,)],
    }


@given(st.none() | st.text() | st.sampled_from([".", "..", "../..", "/etc", "%2F", NULL_NAME, "a\\..\\b"]))
def test_any_value_names_one_visible_folder_from_which_it_can_be_read(value):
    name = folder_name(value)

    assert value_of(name) == value
    assert not name.startswith(".")
    assert not set(name) & set("/\\\0\n=")


def test_no_partition_value_or_table_name_leads_outside_the_folder(tmp_path):
    table = table_of("../../up", id="bigint", city="string")
    options = local(tmp_path / "out/${table_name}", partition_by=["city"], partition_dir_expression="${v0}", **FIXED)

    direct.write(options, [table], [batch_of([(1, ".."), (2, "/tmp/../x")], table)])

    assert list(shown_in(tmp_path)) == [
        "out/%2E.%2F..%2Fup/%2E./f_0.json",
        "out/%2E.%2F..%2Fup/%2Ftmp%2F..%2Fx/f_0.json",
    ]
    with pytest.raises(JobError, match="empty text cannot name a folder"):
        direct.write(options, [table], [batch_of([(1, "")], table)])


@pytest.mark.parametrize("format_", ["json", "parquet"])
def test_open_files_and_memory_are_bounded_however_many_partitions_there_are(folder, monkeypatch, format_):
    monkeypatch.setattr(rows, "MOST_OPEN_FILES", 4)
    monkeypatch.setattr(rows, "MOST_WAITING_BYTES", 100_000)
    sink, fence = direct.sink_of(local(folder, partition_by=["city"], file_format_type=format_)), direct.fence()
    handles, memory = psutil.Process().num_fds(), pa.total_allocated_bytes()

    with closing(sink.open([PEOPLE], sink.prepare([PEOPLE], False, fence).state, fence)) as writer:
        for start in range(0, 100_000, 5000):
            writer.write(batch_of([(id_, f"c{id_ % 20}") for id_ in range(start, start + 5000)]))
            assert psutil.Process().num_fds() <= handles + 4
            assert pa.total_allocated_bytes() < memory + 600_000
        writer.publish(writer.stage(1))

    source = local(folder, file_format_type=format_, schema={"fields": {"id": "bigint"}})
    assert sorted(direct.rows_of(direct.read(source)[1])) == [(id_, f"c{id_ % 20}") for id_ in range(100_000)]


def test_binary_pieces_become_their_files_again(folder):
    pieces = [(b"ab", "x/a.bin", 0), (b"\0\xff", "x/a.bin", 1), (b"c", "/b.bin", 0)]

    direct.write(local(folder, file_format_type="binary"), [PIECES], [batch_of([piece], PIECES) for piece in pieces])

    assert everything_in(folder) == ["b.bin", "x", "x/a.bin"]
    assert (folder / "x/a.bin").read_bytes() == b"ab\0\xff"


@pytest.mark.parametrize(
    ("pieces", "message"),
    [
        *(([(b"a", path, 0)], "not the path of a file inside") for path in ("../a", "x/../../a", "..\\a", "", None)),
        ([(b"a", "a", 0), (b"c", "a", 2)], "part 2 does not follow"),
        ([(b"a", "a", 0), (b"b", "b", 0), (b"c", "a", 1)], "part 1 does not follow"),
        ([(b"a", "a", 0), (b"b", "./a", 0)], "two files have this path"),
    ],
)
def test_binary_pieces_that_lead_outside_or_are_out_of_order_leave_nothing(folder, tmp_path, pieces, message):
    with pytest.raises(JobError, match=message):
        direct.write(local(folder, file_format_type="binary"), [PIECES], [batch_of(pieces, PIECES)])

    assert everything_in(tmp_path) == ["out"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compress_codec": "snappy"}, "json files cannot be written with snappy"),
        ({"file_name_expression": "../x"}, "cannot hold a /"),
        (FIXED | {"file_name_expression": ".x"}, "hidden from readers"),
        ({"partition_by": ["city"], "partition_dir_expression": "../${v0}"}, "does not start with a dot"),
        ({"partition_by": ["city"], "partition_dir_expression": "${v1}"}, "past the last column"),
        ({"partition_by": ["city"], "partition_dir_expression": "${k0}"}, "neither the folders nor the files"),
        ({"partition_by": ["cty"]}, "did you mean 'city'"),
        ({"partition_by": ["id", "city"]}, "none is left to write"),
        ({"sink_columns": ["id", "ID"]}, "names 'ID' twice"),
        ({"file_format_type": "binary"}, "made from three columns"),
    ],
)
def test_a_layout_that_cannot_work_is_refused_before_anything_is_made(folder, options, message):
    with pytest.raises((ValidationError, JobError), match=message):
        direct.write(local(folder, **options), [PEOPLE], [])

    assert not folder.exists()


def test_rows_that_wait_for_a_row_group_let_go_of_the_bytes_that_they_arrived_as(folder):
    def batches():
        first = EncodedBatch(PEOPLE, "any", bytearray(b"raw"), 1, lambda: people(1).rows.columns)
        held = weakref.ref(first)
        yield first
        del first
        yield people(2)
        assert held() is None

    direct.write(local(folder, file_format_type="parquet"), [PEOPLE], batches())
    assert pq.read_table(folder)["id"].to_pylist() == [1, 2]
