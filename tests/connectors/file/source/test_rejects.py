"""Each record of a file is a row or a reject, once, wherever the file is cut and wherever a reading resumes."""

import json
import random
from datetime import date
from itertools import islice

import pyarrow as pa
import pytest
from pyarrow import orc

from qanat.connectors.contract import Mark, Pace, Reject
from qanat.connectors.failed_tables import FailedTables
from qanat.connectors.file.source import work
from qanat.connectors.formats.bad_records import Unreadable, sift_records
from qanat.connectors.formats.delimited import piece
from qanat.connectors.formats.json import chunks
from qanat.connectors.formats.xml import decoding as xml_decoding
from qanat.connectors.formats.xml import reading as xml_reading
from qanat.connectors.sifting import Culprit
from qanat.data.batch import Batch
from qanat.model.errors import JobError
from tests.connectors.file.source.helpers import ARCHIVERS, csv_in, gzip_of, ids_of, lines, parquet_of, prepared
from tests.connectors.formats.excel.helpers import xlsx
from tests.exactly_once.rig import SOAK_SEEDS
from tests.support import direct

SCHEMA = {
    "columns": [
        {"name": "id", "type": "int", "nullable": False},
        {"name": "note", "type": "string"},
        {"name": "day", "type": "date"},
    ]
}
SEEDS = range(100 if SOAK_SEEDS else 8)

# Good records with the note that they hold, and bad ones. In these, # is the id, and ÿ a byte that is no character.
CSV = (
    {"#,a,2024-01-31": "a", '#,"a,b",': "a,b", '#,"x\n9,y,\nz",': "x\n9,y,\nz", '#,"""",': '"', '#,a"b,': 'a"b'},
    ["#,a", "#,a,,b", "x#,a,", ",#,", "#,a,2024-02-30", "#,aÿ,", '#,"a,', '#,"a"b,', '#,"a\nb",never', '#,"a\nb","c'],
)
TEXT = ({"#<>a<>": "a", '#<>"a<>': '"a', "#<>\x1f<>": "\x1f"}, ["#<>a", "x#<>\x1f<>", "#<>ÿ<>", "#<>a<><>b"])
OBJECTS = {'{"id":#,"note":"a"}': "a", '{"ID": "#", "more": [1]}': None, '{"id":#,"day":"2024-01-31"}': None}
MISFITS = ['{"id":"x#"}', '{"note":"#"}', '{"id":#,"day":"never"}', '{"id":#,"note":"ÿ"}', '{"id":#,"id":1}', "#"]
JSON_LINES = (OBJECTS, [*MISFITS, '{"id":#', '{"id":#,"note":"a', '{"id":#}}', '{"id":#,"note":', "{'id':#}"])
JSON_DOCUMENT = (OBJECTS | {'{\n"id":#,\n"note":"b"\n}': "b"}, [*MISFITS, '{\n"id":#.5\n}'])
XML = (
    {"<r><id>#</id><note>a&gt;</note></r>": "a>", '<r x="/>">\n<id>#</id>\n</r >': None},
    [
        *("<r>\n<id>x#</id></r>", '<r n="#>"/>', "<r><id>#</id><id>1</id></r>"),
        *("<r><id>#</id><note>a<b/>c</note></r>", "<r><id>#</id><note>ÿ</note></r>"),
    ],
)
LAYOUTS = {
    # The options, the records, and what stands before them, between them and after them.
    "csv": ({}, CSV, "", "\n", ""),
    "csv with a head": (
        {"csv_use_header_line": True, "skip_header_row_number": 1},
        CSV,
        "\ufeffa title\r\nid,note,day\r\n",
        "\r\n",
        "\r\n",
    ),
    "csv with gaps": ({}, CSV, "", "\n\n", "\n"),
    "text": ({"file_format_type": "text", "field_delimiter": "<>"}, TEXT, "", "\n", "\n"),
    "json lines": ({"file_format_type": "json"}, JSON_LINES, "", "\n", "\n"),
    "json document": ({"file_format_type": "json"}, JSON_DOCUMENT, "[\n", ",\n", "]"),
    "xml": ({"file_format_type": "xml", "xml_row_tag": "r", "xml_use_attr_format": False}, XML, "<a>\n", "\n", "</a>"),
}


def events_in(options):
    return [event for events in prepared(options, sets_rows_aside=True) for event in events()]


def rejects_of(events):
    return [(event.origin.rpartition("/")[2], event.content) for event in events if isinstance(event, Reject)]


def outcome_of(events):
    return [row[:2] for row in direct.rows_of([each for each in events if isinstance(each, Batch)])], rejects_of(events)


def read(folder, content, **options):
    folder.put("in", content.encode() if isinstance(content, str) else content)
    return outcome_of(events_in(csv_in(folder, **{"schema": SCHEMA} | options)))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_record_is_a_row_or_a_reject_for_any_split_batch_and_resume(folder, monkeypatch, layout, seed):
    dice = random.Random(f"{layout} {seed}")
    options, (good, bad), content, between, end = LAYOUTS[layout]
    rows, rejects, share_of_bad = [], [], dice.choice([0.05, 0.3])
    for id_ in range(count := dice.choice([25, 90])):
        shape = dice.choice(bad if dice.random() < share_of_bad else list(good))
        record = shape.replace("#", str(id_))
        if shape in good:
            rows.append((id_, good[shape]))
        else:
            rejects.append((f"in:{content.count(chr(10)) + 1}", record.replace("ÿ", "\\xff")))
        content += record + (between if id_ + 1 < count else end)
    folder.put("in", content.encode().replace("ÿ".encode(), b"\xff"))
    size, piece_bytes = dice.choice([17, 200, 1 << 20]), dice.choice([60, 400, 1 << 20])
    for module, name in (
        *((piece, "CHUNK_BYTES"), (chunks, "BATCH_BYTES")),
        *((xml_decoding, "CHUNK_BYTES"), (xml_reading, "BATCH_BYTES")),
    ):
        monkeypatch.setattr(module, name, size)
    monkeypatch.setattr(work, "piece_bytes", lambda *_: piece_bytes)

    given = csv_in(folder, schema=SCHEMA, **options)
    (events_after,) = prepared(given, sets_rows_aside=True, rows_per_mark=dice.choice([None, 3]))
    events = list(events_after())

    assert outcome_of(events) == (rows, rejects)
    assert isinstance(events[-1], Mark)
    marks = [place for place, event in enumerate(events) if isinstance(event, Mark)]
    for place in dice.sample(marks, min(len(marks), 2)):
        assert outcome_of(events[:place] + list(events_after(events[place].position))) == (rows, rejects)


@pytest.mark.parametrize("seed", SEEDS)
def test_however_quotes_are_strewn_a_split_changes_nothing_and_no_line_is_lost(folder, monkeypatch, seed):
    dice = random.Random(seed)
    fields = ["a", '"a"', '"', '5"', '"a', '""', '"\n"', '"\n1,2\n"', '",', '"""']
    content = "0,a\n" * 40 + "".join(f"1,{dice.choice(fields)}\n" for _ in range(40))
    options = {"schema": {"fields": {"id": "string", "note": "string"}}, "skip_empty_rows": False}
    rows, rejects = read(folder, content, **options)

    texts = ["".join(filter(None, row)) for row in rows] + [text for _, text in rejects]
    assert sum(text.count("\n") + 1 for text in texts) == content.count("\n")
    piece_bytes = dice.randint(5, 60)
    monkeypatch.setattr(work, "piece_bytes", lambda *_: piece_bytes)
    assert read(folder, content, **options) == (rows, rejects)


@pytest.mark.parametrize("options", [{}, {"max_row_bytes": 100}])
def test_a_quote_that_is_never_closed_costs_only_its_own_line(folder, monkeypatch, options):
    monkeypatch.setattr(piece, "CHUNK_BYTES", 64)
    folder.put("in", b'1\n"2\n' + lines(range(3, 200)))
    events = events_in(csv_in(folder, **options))
    assert (ids_of(events), rejects_of(events)) == ([1, *range(3, 200)], [("in:2", '"2')])


@pytest.mark.parametrize(
    ("content", "options", "reject"),
    [
        ("1,a,\nx,b\\\nc,\n".replace("1,a", "1,\\\na"), {"escape_char": "\\"}, ("in:3", "x,b\\\nc,")),
        ('1,a,;2,"b\nc,;\n', {"row_delimiter": ";"}, ("in:2", '2,"b\nc,')),
        ("1,a,\rx,水,\r".encode("utf-16"), {}, ("in:2", "x,水,")),
        ("1,a,\n2,水".encode("gbk") + b"\x81,\n", {"encoding": "gbk"}, ("in:2", "2,水\\x81,")),
        ("id,note,day\n1,a,\nid,note,day\n", {}, ("in:3", "id,note,day")),
        ("id,note,day\n,,\n1,a,\nx,,\n", {"skip_empty_rows": True}, ("in:4", "x,,")),
        ("1\nx\n", {"allow_ragged_rows": True}, ("in:2", "x")),
        ('{"id":\n{"id":1}\n', {"file_format_type": "json"}, ("in:1", '{"id":')),
        ('{"id":2}}\n{"id":1}', {"file_format_type": "json"}, ("in:1", '{"id":2}}')),
        ('[INFO] start\n{"id":1}\n', {"file_format_type": "json"}, ("in:1", "[INFO] start")),
        ('[{"id":1},{"id":"x"}]\n', {"file_format_type": "json"}, ("in:1", '{"id":"x"}')),
        (b'{"id":1}\n{"id":"\x81"}\n', {"file_format_type": "json", "encoding": "gbk"}, ("in:2", '{"id":"\\x81"}')),
    ],
)
def test_a_reject_has_the_text_that_the_file_has(folder, content, options, reject):
    rows, rejects = read(folder, content, **options)
    assert ([id_ for id_, _ in rows], rejects) == ([1], [reject])


def test_types_are_inferred_from_the_rows_that_can_be_read(folder):
    content = 'id,note\n1,a\nx,b,c\ny,"d\n2,e\n'
    rows, rejects = read(folder, content, schema=None, csv_use_header_line=True)
    assert (rows, rejects) == ([(1, "a"), (2, "e")], [("in:3", "x,b,c"), ("in:4", 'y,"d')])


def test_a_workbooks_rejects_name_their_sheet_and_row(folder):
    book = xlsx(["id", "note", "day"], [1, "a"], [], ["x", "b", date(2024, 1, 31)], [None, "c"], [4, "#N/A"], [5, "e"])
    assert read(folder, book, file_format_type="excel") == (
        [(1, "a"), (5, "e")],
        [
            ("in, sheet Sheet, row 4", '{"A":"x","B":"b","C":"2024-01-31"}'),
            ("in, sheet Sheet, row 5", '{"B":"c"}'),
            ("in, sheet Sheet, row 6", '{"A":"4","B":"#N/A"}'),
        ],
    )


@pytest.mark.parametrize("format_", ["parquet", "orc"])
def test_stored_values_that_do_not_fit_the_schema_are_rejects(folder, format_):
    notes = pa.array([b"a", b"b", b"c", b"\xff", b"e", b"f"]).view(pa.string())
    days = pa.array([0, 0, 0, 0, 1, 0], pa.timestamp("ns"))
    table = pa.table({"id": [1, 2**40, None, 4, 5, 6], "note": notes, "day": days})
    orc.write_table(table, stream := pa.BufferOutputStream())
    content = stream.getvalue().to_pybytes() if format_ == "orc" else parquet_of(table, row_group_size=4)

    rows, rejects = read(folder, content, file_format_type=format_)

    assert rows == [(1, "a"), (6, "f")]
    assert [origin for origin, _ in rejects] == [f"in, row {number}" for number in (2, 3, 4, 5)]
    assert json.loads(rejects[2][1]) == {"id": 4, "note": "\\xff", "day": "1970-01-01 00:00:00.000000000"}


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (gzip_of(lines(range(9999)))[:-20], {"archive_compress_codec": "gz"}, "cut short"),
        (parquet_of({"id": [1]})[:-20], {"file_format_type": "parquet"}, "damaged"),
        (parquet_of({"id": [[1]]}), {"file_format_type": "parquet"}, "is expected"),
        (b'[\n{"id":1},\n{"id":,\n{"id":3}\n]', {"file_format_type": "json"}, "not JSON"),
        (b"<a><r><id>1</r></a>", LAYOUTS["xml"][0], "not well-formed"),
    ],
    ids=["gzip", "parquet", "column", "json", "xml"],
)
def test_damage_that_is_not_one_records_still_fails(folder, content, options, words):
    folder.put("in", content)
    with pytest.raises(JobError, match=words):
        events_in(csv_in(folder, **options))


@pytest.mark.parametrize("kind", ARCHIVERS)
def test_rows_and_rejects_name_the_member_of_an_archive(folder, kind):
    folder.put("in", ARCHIVERS[kind]({"a.csv": b"1\nx\n2\n", "b.csv": b"y\n3\n"}))
    events = events_in(csv_in(folder, archive_compress_codec=kind))
    assert (ids_of(events), rejects_of(events)) == ([1, 2, 3], [("in!a.csv:2", "x"), ("in!b.csv:1", "y")])
    assert {event.origin.rpartition("/")[2] for event in events if isinstance(event, Batch)} == {"in!a.csv", "in!b.csv"}


@pytest.mark.parametrize("kind", ["s3", "sftp", "ftp"])
def test_lines_are_counted_on_a_server_while_a_later_piece_is_being_read(new_folder, monkeypatch, kind):
    monkeypatch.setattr(work, "piece_bytes", lambda *_: 400_000)
    monkeypatch.setattr(piece, "CHUNK_BYTES", 10_000)
    (folder := new_folder(kind)).put("in", lines(id_ if id_ % 70_000 else "x" for id_ in range(1, 200_000)))
    events = events_in(csv_in(folder))
    assert (len(ids_of(events)), rejects_of(events)) == (199_997, [("in:70000", "x"), ("in:140000", "x")])


def test_a_reading_that_failed_at_a_bad_row_goes_on_with_rejects(folder, monkeypatch):
    monkeypatch.setattr(piece, "CHUNK_BYTES", 4096)
    folder.put("in", lines([*range(20_000), "x", 20_000]))
    (strictly,), (leniently,) = (prepared(csv_in(folder), sets_rows_aside=each) for each in (False, True))
    events = []
    with pytest.raises(JobError, match="in:20001"):
        events.extend(strictly())
    last = max(place for place, event in enumerate(events) if isinstance(event, Mark))

    events = events[:last] + list(leniently(events[last].position))

    assert (ids_of(events), rejects_of(events)) == (list(range(20_001)), [("in:20001", "x")])


def test_the_search_for_bad_records_is_lazy_and_far_from_quadratic():
    sizes = []

    def refuse(part):
        sizes.append(len(part))
        raise Unreadable(0, "bad")

    found = sift_records(range(4096), refuse)
    assert [each.record[0] for each in islice(found, 10)] == list(range(10))
    assert sum(sizes) < 3 * 4096
    assert [each.record[0] for each in found if isinstance(each, Culprit)] == list(range(10, 4096))
    assert sum(sizes) < 14 * 4096


def test_a_failing_table_is_named_and_then_passed_over(folder):
    folder.put("bad/in", b"x\n")
    folder.put("good/in", b"1\n")
    entries = [
        csv_in(folder, name, schema={"table": name, "fields": {"id": "int"}}) for name in ("gone", "bad", "good")
    ]
    options = {"plugin_name": "LocalFile", "tables_configs": [each.copy() for each in entries]}
    for entry in options["tables_configs"]:
        del entry["plugin_name"]
    source = direct.source_of(options, failed_tables=(failed := FailedTables(is_allowed=True)))

    tables = source.describe()
    assert ([table.id for table in tables], list(failed.errors)) == (["bad", "good"], ["gone"])
    (share,) = source.divide(tables, Pace(1), direct.fence())
    with pytest.raises(JobError) as raised:
        list(direct.events_of(source, tables, share))
    assert raised.value.table == "bad"
    failed.errors["bad"] = str(raised.value)
    assert ids_of(direct.events_of(source, tables, share)) == [1]
