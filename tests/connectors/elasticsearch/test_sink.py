import json
from contextlib import closing
from dataclasses import replace

import pyarrow as pa
import pytest

from qanat.connectors.contract import Delivery
from qanat.connectors.elasticsearch.sink import targets
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.data.table import Column
from qanat.data.table_changes import ChangeKind, TableChange
from qanat.data.types import DataType, Kind
from qanat.model.errors import BadRow, JobError, TransientError
from tests.support.direct import fence, read, sink_of

INSERT, BEFORE, AFTER, DELETE = RowKind
PAIR, KEYED = {"id": "int", "v": "string"}, {"primary_keys": ["id"]}
LONG = {"type": "long"}
EVERY_TYPE = {
    "boolean": [True, False],
    "tinyint": [-128, 127],
    "smallint": [-32768, 32767],
    "int": [-(2**31), 2**31 - 1],
    "bigint": [-(2**63), 2**63 - 1],
    "float": ["3.4028235e38", "1e-45"],
    "double": ["1.7976931348623157e308", "5e-324"],
    "decimal(15, 2)": ["9999999999999.99", "-0.10"],
    "decimal(18, 0)": ["9" * 18, "0"],
    "decimal(38, 18)": ["12345678901234567890.123456789012345678", "1e-18"],
    "decimal(60, 2)": ["9" * 58 + ".01", "0"],
    "string": ['é😀"\\\n\0' * 9000, "2024-01-01"],
    "bytes": ["AP8=", ""],
    "date": ["0001-01-01", "9999-12-31"],
    "time": ["00:00:00", "23:59:59.999999"],
    "timestamp": ["1899-01-01T00:00:00.000001", "9999-12-31T23:59:59.999999"],
    "timestamp_tz": ["1969-12-31T23:59:59.999999Z", "2024-06-01T12:00:00+08:00"],
    "array<int>": [[1, None], []],
    "array<array<string>>": [[["a"], []], [None]],
    "array<timestamp>": [["2024-01-01T00:00:00.000001"], []],
    "map<string, decimal(30, 2)>": [{"a.b": "1" * 28 + ".01", "": None}, {}],
    "map<int, date>": [{"1": "2024-01-01"}, {}],
    "float_vector": [[0.1, 2], []],
}


@pytest.mark.parametrize(
    ("key", "has_maps"), [([], True), (["id"], True), (["id"], False)], ids=["indexed", "scripted", "merged"]
)
def test_every_type_comes_back_as_it_was_written(es, key, has_maps):
    cases = {written: values for written, values in EVERY_TYPE.items() if has_maps or "map" not in written}
    types = {f"c{number}": written for number, written in enumerate(cases)}
    plain = [*zip(*cases.values(), strict=True), [None] * len(cases)]
    rows = [[number, *row, list(row) if number < 2 else None] for number, row in enumerate(plain)]
    batch = es.batch({"id": "int", **types, "row": types}, *rows)

    es.write(batch.slice(0, 1), batch.slice(1, 2), primary_keys=key)
    if key:
        es.write(batch, primary_keys=key)
    (table,), (back,) = read(es.options())

    assert [(each.name, each.type) for each in table.columns] == [
        (each.name, each.type) for each in batch.table.columns
    ]
    found, written = (each.rows.to_pylist(maps_as_pydicts="strict") for each in (back, batch))
    assert sorted(found, key=lambda row: row["id"]) == written


def test_verbatim_values_arrive_whole_or_are_named(es):
    table = es.batch({"id": "int", "at": "timestamp"}).table
    moments = ["2024-01-01 00:00:00.123456789", "0000-00-00 00:00:00", "infinity"]

    rejects = es.write_aside(Batch.of(table, [pa.array([1, 2, 3], pa.int32()), pa.array(moments)]), **KEYED)

    assert es.documents() == {"1": {"id": 1, "at": "2024-01-01T00:00:00.123456789"}}
    assert [f"document {id_}: failed to parse field [at]" in each.reason for id_, each in enumerate(rejects, 2)] == [
        1,
        1,
    ]


def test_a_refused_item_names_its_document_and_field_and_the_rest_is_written(es):
    es.create({"v": {"type": "ip"}})
    batch = es.batch(PAIR, (1, "::1"), (2, "nowhere"), (3, "::3"))

    with pytest.raises(BadRow, match=rf"table t, row with id = 2, index {es.name}, document 2: .*field \[v\].*nowhere"):
        es.write(batch, **KEYED)
    (reject,) = es.write_aside(batch, **KEYED)

    assert reject.content == batch.slice(1, 1)
    assert es.documents().keys() == {"1", "3"}


def test_a_field_that_a_strict_mapping_lacks_is_no_bad_row(es):
    es.create({"id": LONG}, dynamic="strict")
    with pytest.raises(JobError, match=r"dynamic introduction of \[v\]"):
        es.write_aside(es.batch(PAIR, (1, "a")))


def test_a_fraction_is_not_cut_to_fit_a_whole_number_unless_that_is_allowed(es):
    es.create({"d": LONG, "m": LONG, "o": {"properties": {"s": LONG}}})
    types = {"d": "double", "m": "decimal(5, 2)", "o": {"s": "array<string>"}}
    batch = es.batch(types, (1, 2, [["3"]]), (1.5, 2, None), (1, "2.01", None), (1, 2, [["3", ""]]))

    with pytest.raises(BadRow, match=r"column d: 1\.5 is no whole number.*\n.*allow_loss"):
        es.write(batch.slice(1, 1))
    assert [each.reason.partition(":")[0] for each in es.write_aside(batch)] == ["column d", "column m", "column o"]
    assert es.write_aside(batch, allow_loss=True) == []


def test_a_date_is_written_in_its_fields_format_if_that_holds_it(es):
    formats = {"a": "yyyy-MM-dd HH:mm:ss", "b": "basic_date||epoch_second"}
    es.create({name: {"type": "date", "format": form} for name, form in formats.items()})
    rows = [
        (1, "2024-01-02T03:04:05", "2024-01-02T00:00:00Z"),
        (2, None, "2024-01-02T00:00:01.5Z"),
        (3, "2024-01-02T03:04:05.5", None),
    ]

    (reject,) = es.write_aside(es.batch({"id": "int", "a": "timestamp", "b": "timestamp_tz"}, *rows), **KEYED)

    assert "cannot be written whole" in reject.reason
    assert es.documents() == {
        "1": {"id": 1, "a": "2024-01-02 03:04:05", "b": "20240102"},
        "2": {"id": 2, "a": None, "b": "1704153601.5"},
    }


def test_a_copy_keeps_ids_and_the_fields_that_hold_objects(es):
    kinds = ("keyword", "geo_point", "long_range", "nested")
    es.create({name: {"type": name} for name in kinds} | {"raw": {"type": "object", "enabled": False}})
    document = {
        "keyword": "a",
        "geo_point": {"lat": 1.5, "lon": 2},
        "long_range": {"gte": 1},
        "nested": [{"a": 1}],
        "raw": {"b": [1, {}]},
    }
    es.add(document, first_id=7)

    es.write(*read(es.options(source=["_id", *document]))[1], end="-copy", primary_keys=["${primary_key}"])

    assert es.documents("-copy") == {"7": document}
    assert es.fields("-copy") == es.fields()


def test_text_for_an_object_cannot_become_another_action(es):
    es.create({"v": {"type": "object"}})
    batch = es.batch(PAIR, (1, '{\n"a": 1}'), (2, '{}}}\n{"delete":{"_id":"1"}}'))

    (reject,) = es.write_aside(batch, **KEYED)

    assert "it is not JSON" in reject.reason
    assert es.documents() == {"1": {"id": 1, "v": {"a": 1}}}


def test_changes_apply_in_order_and_keep_the_fields_of_other_writers(es):
    es.add({"theirs": 1}, {"theirs": 2}, first_id=1)
    changes = [
        (INSERT, 1, {"a": 1}),
        *((BEFORE, 1, None), (AFTER, 1, {"b": 2})),
        *((DELETE, 2, None), (INSERT, 2, {})),
        *((INSERT, 3, {}), (BEFORE, 3, None), (AFTER, 4, {})),
        (DELETE, 99, None),
    ]
    kinds, rows = [kind for kind, *_ in changes], [row for _, *row in changes]
    batch = es.batch({"id": "int", "v": "map<string, int>"}, *rows, kinds=kinds)

    es.write(batch, **KEYED, max_batch_size=4)

    assert es.documents() == {
        "1": {"theirs": 1, "id": 1, "v": {"b": 2}},
        "2": {"id": 2, "v": {}},
        "4": {"id": 4, "v": {}},
    }
    with pytest.raises(JobError, match="set primary_keys"):
        es.write(batch)


def test_a_refused_update_leaves_the_old_document_even_if_it_changes_the_key(es):
    es.create({"v": {"type": "ip"}})
    es.write(es.batch(PAIR, (1, "::1"), (2, "::2"), (3, "::3")), **KEYED)
    rows = [(1, None), (1, "bad"), (2, None), (20, "bad"), (3, None), (30, "::30")]

    rejects = es.write_aside(es.batch(PAIR, *rows, kinds=[BEFORE, AFTER] * 3), **KEYED)

    assert [len(each.content) for each in rejects] == [2, 2]
    assert {id_: each["v"] for id_, each in es.documents().items()} == {"1": "::1", "2": "::2", "30": "::30"}


def test_keys_that_could_share_an_id_or_make_none_are_refused(es):
    types, key = {"a": "string", "b": "string", "n": "int"}, {"primary_keys": ["a", "b", "n"]}
    batch = es.batch(types, ("x", "y_z", 1), ("x_y", "z", 1), ("x", None, 1), ("x", "y" * 512, 1), ('"', "\n", 1))

    reasons = [each.reason for each in es.write_aside(batch, **key)]

    assert es.documents().keys() == {"x_y_z_1", '"_\n_1'}
    assert all(words in reason for words, reason in zip(("same _id", "NULL", "516 bytes"), reasons, strict=True))
    assert es.write_aside(batch.slice(1, 1), **key, allow_loss=True) == []
    assert len(es.write_aside(es.batch(types, ("x:", "y", 1)), **key, key_delimiter="::")) == 1


def test_tables_and_columns_name_the_index_and_a_row_moves_with_its_column(es):
    rows = [(1, "A"), (2, "b"), (1, "A"), (1, "b"), (3, "no good"), (4, None)]
    batch = es.batch(PAIR, *rows, kinds=[INSERT, INSERT, BEFORE, AFTER, INSERT, INSERT], table="Orders")

    rejects = es.write_aside(batch, end="-${table_name}-${v}", **KEYED)

    assert (es.documents("-orders-a"), es.documents("-orders-b").keys()) == ({}, {"1", "2"})
    assert es.fields("-orders-b")["id"] == LONG
    assert ["no index's name" in rejects[0].reason, "NULL" in rejects[1].reason] == [True, True]


def test_requests_shrink_to_what_the_server_takes_and_a_larger_row_is_named(es):
    limit = es.server.most_request_bytes
    sizes = [limit // 3, limit // 3, limit // 3 + 3, limit + 100, 4]
    batch = es.batch({"id": "int", "v": "bytes"}, *((id_, "AAAA" * (size // 4)) for id_, size in enumerate(sizes)))

    (reject,) = es.write_aside(batch, **KEYED)

    assert "document 3" in reject.reason
    assert "http.max_content_length" in reject.reason
    assert es.documents().keys() == {"0", "1", "2", "4"}


def turning_away(times, status, type_):
    """The first row of so many requests, while the others are written."""
    left = [times]

    def meddle(path, body, send):
        if path.startswith("/_bulk") and left[0]:
            left[0] -= 1
            rest = body.split(b"\n", 2)[2]
            items = send(rest)[1]["items"] if rest else []
            return 200, {"items": [{"update": {"status": status, "error": {"type": type_, "reason": "busy"}}}, *items]}
        return None

    return meddle


@pytest.mark.parametrize("fault", [(429, "es_rejected_execution_exception"), (503, "unavailable_shards_exception")])
def test_a_row_that_is_turned_away_is_sent_again_and_does_not_overtake_a_later_change(es, door, fault):
    batch = es.batch(PAIR, (1, "old"), (2, "other"), (1, "new"))

    door.meddle = turning_away(1, *fault)
    assert es.write_aside(batch, **door.options(), **KEYED) == []
    assert {id_: each["v"] for id_, each in es.documents().items()} == {"1": "new", "2": "other"}

    door.meddle = turning_away(2, *fault)
    with pytest.raises(TransientError, match="after 1 retries: busy"):
        es.write_aside(batch, **door.options(), **KEYED, max_retry_count=1)


def test_a_reply_that_lacks_an_item_is_not_taken_for_success(es, door):
    door.meddle = lambda path, *_: (200, {"items": []}) if path.startswith("/_bulk") else None
    with pytest.raises(TransientError, match="got 0 answers"):
        es.write(es.batch(PAIR, (1, "a")), **door.options())


def test_an_account_that_may_only_write_documents_can_ignore_the_schema(es, door):
    refusal = {"error": {"type": "security_exception", "reason": "no permissions"}}
    door.meddle = lambda path, *_: None if path.startswith("/_bulk") else (403, refusal)

    es.write(es.batch(PAIR, (1, "a")), **door.options(), schema_save_mode="IGNORE")

    assert len(es.documents()) == 1
    with pytest.raises(JobError, match="no permissions"):
        es.write(es.batch(PAIR, (1, "a")), **door.options())


def test_save_modes_refuse_empty_or_recreate_the_index(es, monkeypatch):
    monkeypatch.setattr(targets, "_DELETED_AT_ONCE", 2)
    batch = es.batch(PAIR, (1, "a"))
    with pytest.raises(JobError, match="API-11"):
        es.write(batch, schema_save_mode="ERROR_WHEN_SCHEMA_NOT_EXIST")
    es.add({"old": 1}, {"old": 2}, {"old": 3})
    with pytest.raises(JobError, match="API-10"):
        es.write(batch, data_save_mode="ERROR_WHEN_DATA_EXISTS")

    es.write(batch, data_save_mode="DROP_DATA")
    assert (es.client.count(index=es.name)["count"], list(es.fields())) == (1, ["id", "old", "v"])

    es.write(batch, schema_save_mode="RECREATE_SCHEMA", data_save_mode="ERROR_WHEN_DATA_EXISTS")
    assert (es.client.count(index=es.name)["count"], list(es.fields())) == (1, ["id", "v"])


def test_a_save_mode_spares_the_index_that_is_read_under_any_name(es):
    es.add({"id": 1})
    es.client.indices.put_alias(index=es.name, name=f"{es.name}-alias")
    _, batches = read(es.options())

    with pytest.raises(JobError, match="both source and target"):
        es.write(*batches, end="-alias", data_save_mode="DROP_DATA")
    with pytest.raises(JobError, match="it is an alias"):
        es.write(es.batch(PAIR, (1, "a")), end="-alias", schema_save_mode="RECREATE_SCHEMA")
    assert len(es.documents()) == 1


def test_a_template_decides_before_the_sink_does(es):
    template = {"mappings": {"_meta": {"owner": "them"}, "properties": {"v": {"type": "keyword"}}}}
    es.client.indices.put_index_template(name=es.name, body={"index_patterns": [es.name], "template": template})

    es.write(es.batch(PAIR, (1, "a")))

    assert es.fields() == {"id": LONG, "v": {"type": "keyword"}}
    assert '"owner": "them"' in json.dumps(es.client.indices.get_mapping(index=es.name))


def test_the_guarantee_is_by_key_only_if_every_table_has_one(es):
    table = es.batch(PAIR).table
    assert sink_of(es.options(**KEYED)).check([table], True).delivery is Delivery.ONCE_BY_KEY
    assert sink_of(es.options(primary_keys=["${primary_key}"])).check([table], True).delivery is Delivery.AT_LEAST_ONCE


def test_an_alias_is_once_by_key_only_while_it_stands_for_one_index(es, caplog):
    sink, tables = sink_of(es.options(**KEYED)), [es.batch(PAIR).table]
    es.client.indices.create(index=f"{es.name}-1", body={"aliases": {es.name: {"is_write_index": True}}})
    assert sink.check(tables, True).delivery is Delivery.ONCE_BY_KEY

    es.client.indices.rollover(alias=es.name)

    assert sink.check(tables, True).delivery is Delivery.AT_LEAST_ONCE
    assert "several indexes" in caplog.text


def test_a_new_column_is_mapped_and_a_truncation_empties_only_an_index_of_one_table(es):
    sink, batch = sink_of(es.options(**KEYED)), es.batch(PAIR, (1, "a"))
    es.write(batch, **KEYED)
    new = Column("day", DataType(Kind.DATE))
    table = replace(batch.table, columns=(*batch.table.columns, new))

    sink.alter(TableChange(ChangeKind.ADD_COLUMN, table, new=new), [table], None, fence())
    with closing(sink.open([table], None, fence())) as writer:
        writer.write(es.batch(PAIR | {"day": "date"}, (2, "b", "2024-01-01")))
    assert es.read()[0]["day"] == "date"

    truncation = TableChange(ChangeKind.TRUNCATE, table)
    with pytest.raises(JobError, match="cannot be told from others"):
        sink.alter(truncation, [table, es.batch(PAIR, table="other").table], None, fence())
    sink.alter(truncation, [table], None, fence())
    assert es.documents() == {}
