import json
import math
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from qanat.connectors.formats.json import chunks, reading, scanning
from qanat.data.batch import BATCH_BYTES
from qanat.model.errors import JobError
from tests.support.memory_files import file_of, read_files, reader_for, tuples_of

PEOPLE = {"id": "int", "name": "string"}
ROWS = [(1, "Zoë"), (2, "李")]
OBJECTS = [{"id": 1, "name": "Zoë"}, {"id": 2, "name": "李"}]
FIRST, SECOND = (json.dumps(each, ensure_ascii=False) for each in OBJECTS)


def rows(data, fields=PEOPLE, **options):
    return tuples_of(read_files("json", [data], fields, **options)[1])


def failure(data, fields=PEOPLE, **options):
    with pytest.raises(JobError) as caught:
        rows(data, fields, **options)
    return caught.value


LAYOUTS = {
    "lines": f"{FIRST}\n{SECOND}\n",
    "no last line end": f"{FIRST}\n{SECOND}",
    "mark and crlf": f"\ufeff{FIRST}\r\n{SECOND}\r\n",
    "cr": f"{FIRST}\r{SECOND}\r",
    "blank lines": f"\n  \n{FIRST} \n\n\t{SECOND}\n\n",
    "joined files": f"\ufeff{FIRST}\n\ufeff{SECOND}\n",
    "nothing between": f"{FIRST}{SECOND}\n",
    "one array": f"[{FIRST},{SECOND}]",
    "an array a line": f"[{FIRST}]\n[]\n[{SECOND}]\n",
    "pretty array": json.dumps(OBJECTS, indent=2),
    "pretty objects": "\n".join(json.dumps(each, indent=2) for each in OBJECTS),
    "by position": '[[1, "Zoë"], [2, "李", "extra"]]\n',
    "other order, extra keys": '{"name":"Zoë","x":{"id":[7]},"id":1}\n{"id":2,"name":"李"}\n',
    "upper case": '{"ID":1,"Name":"Zoë"}\n{"ID":2,"Name":"李"}\n',
    "mixed case": '{"id":1,"name":"Zoë"}\n{"\\u0049d" : 2,"NAME":"李"}\n',
    "numbers as text": '{"id":"1","name":"Zoë"}\n{"id":2.0,"name":"李"}\n',
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_rows_wherever_it_is_split(layout):
    for piece_bytes in (None, 1, 7, 26):
        assert rows(LAYOUTS[layout], piece_bytes=piece_bytes) == ROWS


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_rows_wherever_its_blocks_end(layout, monkeypatch):
    for size in (1, 5, 40):
        monkeypatch.setattr(chunks, "BATCH_BYTES", size)
        assert rows(LAYOUTS[layout]) == ROWS
        monkeypatch.setattr(chunks, "_HEAD_BYTES", size)
        assert rows(LAYOUTS[layout]) == ROWS
        monkeypatch.undo()


@pytest.mark.parametrize("encoding", ["gbk", "UTF-16", "UTF-16BE", "UTF-32"])
def test_f2_a_declared_encoding_is_honoured(encoding):
    data = '{"id":1,"name":"李乗"}\n{"id":2,"name":"上"}\n'.encode(encoding)
    assert rows(data, encoding=encoding, piece_bytes=3) == [(1, "李乗"), (2, "上")]


@pytest.mark.parametrize("start", [b"", b"[\n"])
def test_f2_a_bad_byte_is_named_with_its_line(start):
    error = failure(start + b'{"id":1}\n{"name":"a\xff"}\n')
    assert error.at == f"f1:{2 + bool(start)}"
    assert "0xFF" in error.cause
    assert "encoding" in error.fix


def test_a_key_that_is_spelled_exactly_wins_over_another_case():
    assert rows('{"ID":5,"id":1}\n{"ID":5,"id":null}\n') == [(1, None), (None, None)]
    assert rows('{"a":1}\n{"A":2}\n', {"a": "int", "A": "int"}) == [(1, None), (None, 2)]
    assert rows('{"A":2}\n', {"a": "int", "A": "int"}, read_columns=["a"]) == [(None,)]


def test_fields_of_rows_are_found_in_another_case_and_keys_of_maps_are_kept():
    fields = {"r": "array<{a = int}>", "m": "map<string, {a = int}>"}
    assert rows('{"r":[{"A":1}],"m":{"K":{"A":2}}}', fields) == [([{"a": 1}], [("K", {"a": 2})])]


@pytest.mark.parametrize(
    ("type_", "given", "value"),
    [
        ("bigint", "9223372036854775807", 2**63 - 1),
        (
            "decimal(38, 18)",
            "88574263949141714798.835853182708550244",
            Decimal("88574263949141714798.835853182708550244"),
        ),
        ("decimal(38, 0)", "9" * 38, Decimal("9" * 38)),
        ("decimal(4, 2)", "1.2300", Decimal("1.23")),
        ("double", "-Infinity", -math.inf),
        ("string", "1.50e3", "1.50e3"),
        ("string", '{"a": [0.0000001, -0, true]}', '{"a":[0.0000001,-0,true]}'),
        ("bytes", '"AP8="', b"\0\xff"),
        ("date", '"2024/1/2"', date(2024, 1, 2)),
        ("time", '"01:02:03.5"', time(1, 2, 3, 500_000)),
        ("timestamp", '"2024-01-02T03:04:05.123456789"', "2024-01-02 03:04:05.123456789"),
        ("timestamp_tz", '"2024-01-02T03:04:05+08:00"', datetime(2024, 1, 1, 19, 4, 5, tzinfo=UTC)),
        ("map<int, double>", '{"1": 2}', [(1, 2.0)]),
    ],
)
def test_a_value_is_read_exactly(type_, given, value):
    assert rows(f'{{"v":{given}}}\n', {"v": type_}) == [(value,)]


@pytest.mark.parametrize(
    ("type_", "given", "words"),
    [
        ("tinyint", "300", "300 does not fit tinyint"),
        ("int", "1.5", "not a whole number"),
        ("bigint", "1" * 5000, "the range is"),
        ("int", "1e99999999999999999999", "not a number"),
        ("decimal(4, 2)", "123.2", "123.2"),
        ("decimal(4, 2)", "1.239", "1.239"),
        ("decimal(38, 18)", "1e-221", "1e-221"),
        ("float", "1e39", "out of range"),
        ("float", "1e-60", "out of range"),
        ("double", "1e-999", "out of range"),
        ("boolean", '"yes"', "neither true nor false"),
        ("date", '"2023-02-29"', "2023-02-29"),
        ("date", '"0000-00-00"', "0000-00-00"),
        ("string", '"\\ud800"', "surrogate"),
        ("int", '1,"v":2', "'v' twice"),
        ("map<string, int>", '{"k":1,"k":2}', "'k' twice"),
    ],
)
@pytest.mark.parametrize("piece_bytes", [None, 10])
def test_a_bad_value_gives_file_line_column_and_value(type_, given, words, piece_bytes):
    error = failure(f'{{"v":null}}\n\n{{"v":null}}\n{{"v":{given}}}\n', {"v": type_}, piece_bytes=piece_bytes)
    assert error.at == "f1:4, column v"
    assert words in error.cause


def test_a_bad_value_deep_in_a_pretty_file_gives_its_path_and_the_line_of_its_row():
    error = failure('[\n{"r": null},\n{\n"r": {"a": [1, "x"]}\n}]', {"r": "{a = array<int>}"})
    assert error.at == "f1:3, column r.a[1]"


@pytest.mark.parametrize(
    ("data", "line", "words"),
    [
        ('{"id":1}\n{"id":', 2, "ends in the middle"),
        ('{"id":1}\n{"id":\n2}\n', 2, "ends in the middle"),
        ('[\n{"id":1},\n{"id":2}\n', 4, "ends in the middle"),
        ('[\n{"id":1}\n{"id":2}]', 3, "expecting ',' or ']'"),
        ('{"id":1}\n{"id":2},\n', 2, "not JSON"),
        ("{'id': 1}\n", 1, "double quotes"),
        ("id,name\n1,a\n", 1, "'id,name'"),
        ('{"id":1}\nnull\n', 2, "null is no row"),
        ("[1, 2]\n", 1, "1 is no row"),
        ('{"Id":1,"ID":2}\n', 1, "both 'ID' and 'Id'"),
        ('{"data": [{"id": 1}]}', 1, "under 'data'"),
        ('{"id":1}\n{"x":' + "[" * 200 + "]" * 200 + "}\n", 2, "nested more than 128"),
        ("[" * 100_000, 1, "nested more than 128"),
    ],
    ids=lambda given: str(given)[:24],
)
def test_a_file_that_holds_no_rows_says_where_and_why(data, line, words):
    error = failure(data)
    assert error.at.partition(",")[0] == f"f1:{line}"
    assert words in error.cause


@pytest.mark.parametrize("start", ['{"id":1}\n', "[\n"])
def test_a_row_past_the_limit_is_refused(start, monkeypatch):
    for module, name in ((chunks, "MOST_ROW_BYTES"), (scanning, "MOST_ROW_BYTES"), (chunks, "BATCH_BYTES")):
        monkeypatch.setattr(module, name, 1000)
    monkeypatch.setattr(chunks, "_HEAD_BYTES", 100)
    error = failure(start + '{"name":"' + "x" * 5000 + '"}\n')
    assert (error.at, "longer than" in error.cause) == ("f1:2", True)


def test_a_schema_that_names_none_of_the_keys_is_warned_of(caplog):
    assert rows('{"key":1}\n') == [(None, None)]
    assert "none of the schema's columns" in caplog.text


def test_files_need_a_schema_but_an_empty_folder_does_not():
    assert "`schema`" in failure("{}", None).cause
    assert reader_for("json").describe([]) == ()


def test_the_schema_that_is_suggested_for_a_job_without_one_holds_the_first_rows():
    data = '{"id":1,"a b":1.5,"ok":true,"x":1e3,"mixed":1}\n{"id":null,"a b":-2.25,"mixed":"007","late":{"k":[1]}}\n'

    assert failure(data, None).fix.endswith(
        'schema { fields { "id" = bigint, "a b" = "decimal(38, 2)", "ok" = boolean, "x" = double, '
        '"mixed" = string, "late" = string } }'
    )


@pytest.mark.parametrize("start", ["", "["])
def test_dates_are_read_by_the_jobs_pattern_and_an_ambiguous_one_asks_for_it(start):
    between, end = (",\n", "]") if start else ("\n", "\n")
    data = start + between.join(['{"v":"2024-01-31"}', '{"v":null}', '{"v":"01/02/2024"}']) + end

    assert rows(data, {"v": "date"}, date_format="dd/MM/yyyy") == [(date(2024, 1, 31),), (None,), (date(2024, 2, 1),)]
    error = failure(data, {"v": "date"})
    assert (error.at, "01/02/2024" in error.cause, "date_format" in error.fix) == ("f1:3, column v", True, True)


def test_columns_that_are_left_out_are_not_judged():
    assert rows('[["x", "a"]]\n{"id":"x","name":"b"}\n', read_columns=["name"]) == [("a",), ("b",)]


@pytest.mark.parametrize(("opening", "between", "closing"), [("", "\n", "\n"), ("[", ",", "]")])
def test_a_large_file_is_streamed_by_arrow_in_bounded_batches(opening, between, closing, monkeypatch):
    monkeypatch.delattr(reading, "read_carefully")
    objects = (f'{{"ID":{n},"name":"{"x" * 1000}","extra":0}}' for n in range(7000))
    _, batches = read_files("json", [opening + between.join(objects) + closing], PEOPLE)
    assert [row[0] for row in tuples_of(batches)] == list(range(7000))
    assert max(batch.nbytes for batch in batches) < 1.1 * BATCH_BYTES


def test_short_lines_under_a_wide_schema_give_bounded_batches():
    _, batches = read_files("json", ['{"c0":1}\n' * 10_000], {f"c{n}": "bigint" for n in range(500)})
    assert sum(map(len, batches)) == 10_000
    assert max(batch.nbytes for batch in batches) < 5 * BATCH_BYTES


def test_only_a_file_of_lines_is_split():
    reader = reader_for("json", PEOPLE)
    assert len(reader.split(file_of(LAYOUTS["lines"]), 20)) == 3
    assert reader.split(file_of(LAYOUTS["pretty array"]), 20) == [None]
