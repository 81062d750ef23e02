import io
import random

import pyarrow as pa
import pytest

from qanat.connectors.formats.contract import InputFile
from qanat.data.batch import BATCH_BYTES
from qanat.model.errors import JobError, TransientError
from tests.connectors.formats.columnar.helpers import both_formats, failure, foreign, rows, values
from tests.support.memory_files import batch_of, file_of, read_files, reader_for, written

FIRST = {"id": pa.array([1], pa.int32()), "name": ["a"]}


def two_files(format_, second, **options):
    return rows(format_, foreign(format_, FIRST), foreign(format_, second), **options)


@both_formats
def test_later_files_are_matched_by_name_in_any_order_case_or_width(format_):
    assert two_files(format_, {"NAME": ["b"], "id": [2]}) == [(1, "a"), (2, "b")]


@both_formats
@pytest.mark.parametrize(
    ("second", "at", "words"),
    [
        ({"id": [2]}, "f2", "lacks the column 'name'"),
        ({"id": [2], "name": ["b"], "age": [3]}, "f2", "has a column 'age'"),
        ({"id": [2**40], "name": ["b"]}, "f2, row 1, column id", "1099511627776"),
        ({"id": ["007"], "name": ["b"]}, "f2, column id", "has string where int is expected"),
    ],
)
def test_a_later_file_that_differs_is_named(format_, second, at, words):
    error = failure(two_files, format_, second)
    assert (error.at, words in error.cause) == (at, True)


@both_formats
def test_a_field_that_only_a_later_file_has_is_not_dropped(format_):
    files = foreign(format_, {"r": [{"a": 1}]}), foreign(format_, {"r": [{"a": 1, "b": 2}]})
    assert failure(rows, format_, *files).at == "f2, column r"
    assert values(format_, *files, fields={"r": "{a = int, b = int}"}) == [{"a": 1, "b": None}, {"a": 1, "b": 2}]


@both_formats
def test_a_column_of_the_schema_is_null_in_the_files_that_lack_it(format_):
    second, fields = {"id": [2], "age": [3]}, {"id": "int", "name": "string", "age": "int"}
    assert two_files(format_, second, fields=fields) == [(1, "a", None), (2, None, 3)]
    assert two_files(format_, second, fields=fields, read_columns=["age"]) == [(None,), (3,)]


def test_a_column_of_the_schema_that_no_parquet_file_has_is_an_error():
    assert failure(two_files, "parquet", FIRST, fields={"id": "int", "nmae": "string"}).fix == "did you mean 'name'?"


@both_formats
def test_columns_that_the_schema_leaves_out_are_kept(format_):
    assert two_files(format_, FIRST, fields={"id": "string"}) == [("1", "a")] * 2


def test_orc_columns_of_other_names_are_taken_by_position():
    data = foreign("orc", {"_col0": [1], "_col1": [{"_col0": 2}]})
    columns, [batch] = read_files("orc", [data], {"id": "string", "r": "{a = string}"})
    assert batch.to_pylist() == [{"id": "1", "r": {"a": "2"}}]
    assert [column.name for column in columns] == ["id", "r"]


@both_formats
def test_projection_gives_the_listed_columns_whatever_their_names(format_):
    data = foreign(format_, {"a": [{"b": 1}], "a.b": [2], "c": [3]})
    assert rows(format_, data, read_columns=["c", "a.b"]) == [(3, 2)]
    assert rows(format_, data, read_columns=["a"]) == [({"b": 1},)]
    assert two_files(format_, {"id": [2], "age": [3]}, read_columns=["id"]) == [(1,), (2,)]


@both_formats
def test_no_file_gives_no_columns_and_no_rows_give_the_columns(format_):
    assert read_files(format_, []) == ((), [])
    table = batch_of(id=("int", [])).table
    assert read_files(format_, [written(format_, [], table)], piece_bytes=1) == (table.columns, [])


def test_two_columns_of_one_name_are_refused():
    data = foreign("parquet", pa.table([[1], [2]], names=["a", "a"]))
    assert "2 columns named 'a'" in failure(rows, "parquet", data).cause


@pytest.mark.parametrize(
    ("format_", "settings"), [("parquet", {"row_group_size": 3000}), ("orc", {"stripe_size": 4096})]
)
def test_pieces_hold_every_row_once_and_in_order(format_, settings):
    numbers = random.Random(1).sample(range(2**40), 20_000)
    data = foreign(format_, {"n": numbers}, **settings)
    assert len(reader_for(format_).split(file_of(data), len(data) // 4)) > 2
    assert values(format_, data, piece_bytes=len(data) // 4) == numbers


@pytest.mark.parametrize(
    ("format_", "settings"),
    [("parquet", {}), ("parquet", {"use_dictionary": False}), ("orc", {"dictionary_key_size_threshold": 1.0})],
)
def test_one_huge_part_of_wide_rows_is_read_in_bounded_memory(format_, settings):
    data = foreign(format_, {"v": pa.chunked_array([pa.repeat("x" * 50_000, 100)] * 20)}, **settings)
    reader, file, before = reader_for(format_), file_of(data), pa.total_allocated_bytes()
    columns = reader.describe([file])
    seen = [(len(b), b.nbytes, pa.total_allocated_bytes() - before) for b in reader.read(file, None, columns, columns)]
    counts, sizes, held = zip(*seen, strict=True)
    assert sum(counts) == 2000
    assert max(sizes) <= 2 * BATCH_BYTES
    assert max(held) < 30 << 20


@both_formats
def test_a_file_of_another_format_is_named(format_):
    other = "orc" if format_ == "parquet" else "parquet"
    assert failure(rows, format_, foreign(other, FIRST)).cause == f"its format is {other}, not {format_}"
    assert "b'id,n'" in failure(rows, format_, "id,name\n").cause


@both_formats
def test_a_file_that_is_cut_short_is_named(format_):
    data = foreign(format_, FIRST)
    for size in range(4, len(data), 13):
        error = failure(rows, format_, data[:size])
        assert (error.at, "cut short" in error.cause) == ("f1", True)


def test_damage_anywhere_in_parquet_gives_rows_or_a_named_error():
    data = written("parquet", [batch_of(id=("int", range(50)), v=("array<string>", [["a"]] * 50))])
    dice, refused = random.Random(2), 0
    for _ in range(200):
        at = dice.randrange(len(data))
        try:
            read_files("parquet", [data[:at] + dice.randbytes(1) + data[at + 1 :]])
        except JobError:
            refused += 1
    assert refused > 100


def test_a_changed_byte_in_our_parquet_is_found_by_its_checksum():
    data = written("parquet", [batch_of(v=("string", ["a", "middle", "z"]))])
    assert "damaged" in failure(rows, "parquet", data.replace(b"middle", b"muddle")).cause


@both_formats
@pytest.mark.parametrize("good_reads", [1, 2])
def test_a_storage_that_goes_away_is_not_taken_for_damage(format_, good_reads):
    class Failing(io.BytesIO):
        left = good_reads

        def read(self, size=-1):
            self.left -= 1
            if self.left < 0:
                raise TransientError("the connection was lost")
            return super().read(size)

    data, reader = foreign(format_, FIRST), reader_for(format_)
    columns = reader.describe([file_of(data)])
    with pytest.raises(TransientError):
        list(reader.read(InputFile("f", lambda: Failing(data), len(data)), None, columns, columns))
