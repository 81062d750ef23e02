import json

import pytest

from qanat.connectors.contract import Mark, Reject, Share
from qanat.connectors.redis.source import containers
from qanat.data.batch import BATCH_BYTES, Batch
from qanat.kit.testing.driving import events_of, fence, rows_of, source_of
from qanat.model.errors import BadRow, JobError
from tests.connectors.redis.helpers import FIELDS, SCHEMA, events, read, until_mark

AS_FIELDS = {
    "hash_key_parse_mode": "kv",
    "schema": {"fields": {"field": "string", "value": "string"}},
    "single_field_name": "value",
}
LARGE = ("list", "set", "zset", "hash")


def fill(client, data_type, key, items):
    """Returns the rows that the key holds, in the order in which they are read."""
    if data_type == "hash":
        client.hset(key, mapping={item: item[::-1] for item in items})
        return [(item, item[::-1]) for item in sorted(items)]
    if data_type == "zset":
        scores = dict(zip(items, ["inf", "-inf", "-0", 0, *(n % 7 - 3.5 for n in range(len(items)))], strict=False))
        client.zadd(key, scores)
        return [(item.decode(),) for item in client.zrange(key, 0, -1)]
    (client.rpush if data_type == "list" else client.sadd)(key, *items)
    return [(item,) for item in (items if data_type == "list" else sorted(items))]


def layout(data_type):
    return AS_FIELDS if data_type == "hash" else {}


def test_only_keys_of_the_type_that_match_are_read(server, client):
    client.mset({"a:1": "one", "a:2": "", b"a:\xff": "odd key", "b:1": "other"})
    client.rpush("a:list", "item")

    assert read(server, "key", keys="a:*") == [("one",), ("",), ("odd key",)]
    assert read(server, "list") == [("item",)]


def test_finding_no_key_gets_a_warning(server, caplog):
    assert read(server, "string") == []
    assert "there are none" in caplog.text


def test_a_hash_is_a_row_or_its_json_and_in_kv_each_field_is_a_row(server, client):
    client.hset("h", mapping={"id": "7", "name": 'a "b"', "tags": "[1,2]"})
    wider = {"fields": FIELDS | {"tags": "array<int>", "absent": "date"}}

    assert read(server, "hash", schema=wider) == [(7, 'a "b"', [1, 2], None)]
    assert json.loads(read(server, "hash")[0][0]) == {"id": "7", "name": 'a "b"', "tags": "[1,2]"}

    client.hset("kv", mapping={"2": '{"name": "two"}', "1": '{"name": "one", "id": 9}'})
    assert read(server, "hash", keys="kv", schema=SCHEMA, hash_key_parse_mode="kv") == [(1, "one"), (2, "two")]


def test_a_value_that_is_an_array_holds_any_number_of_rows(server, client):
    client.mset({"a": "[]", "b": '[{"id": 1}, {"id": 2}]'})

    assert read(server, "string", schema=SCHEMA, batch_size=1) == [(1, None), (2, None)]


def test_the_key_and_a_plain_value_can_have_columns_of_their_own(server, client):
    client.mset({"a": '{"id": 1, "key": "not this"}', "b": "plain"})
    keyed = {"read_key_enabled": True, "schema": {"fields": {"key": "string"} | FIELDS}}

    assert read(server, "string", single_field_name="name", **keyed) == [("a", 1, None), ("b", None, "plain")]
    with pytest.raises(BadRow, match="key 'b': its value is no JSON object"):
        read(server, "string", **keyed)


def test_text_in_braces_is_a_plain_value_but_an_object_that_does_not_fit_is_an_error(server, client):
    client.mset({"a": '{"id": 1}', "b": "{x}", "c": "{user}:{1}", "d": "plain"})
    options = {"schema": SCHEMA, "single_field_name": "name"}

    assert read(server, "string", **options) == [(1, None), (None, "{x}"), (None, "{user}:{1}"), (None, "plain")]
    client.set("e", '{"id": "one"}')
    with pytest.raises(BadRow, match="key 'e', column id"):
        read(server, "string", **options)


def test_any_bytes_can_be_read_into_a_column_of_bytes(server, client):
    client.set(b"\xfe", b"\x00\xff,\r\n")
    schema = {"fields": {"key": "bytes", "value": "bytes"}}

    found = read(server, "string", schema=schema, read_key_enabled=True, single_field_name="value")

    assert found == [(b"\xfe", b"\x00\xff,\r\n")]


@pytest.mark.parametrize(
    ("value", "options", "words"),
    [
        (b"\xff", {}, "not UTF-8"),
        (b'{"name": "\xff"}', {"schema": SCHEMA}, "not UTF-8"),
        (b"nonsense", {"schema": SCHEMA}, "not JSON"),
        (b"", {"schema": SCHEMA}, "not JSON"),
        (b'{"id": 1.5}', {"schema": SCHEMA}, "column id: .*not a whole number"),
        (b"{}", {"schema": {"columns": [{"name": "id", "type": "int", "nullable": False}]}}, "column id"),
    ],
)
def test_a_value_that_does_not_fit_is_an_error_or_a_reject_that_names_its_key(server, client, value, options, words):
    client.mset({"a": '{"id": 1}', "bad": value, "c": '{"id": 2}'})

    with pytest.raises(BadRow, match=f"key 'bad'.*{words}"):
        read(server, "string", **options)
    found = list(events(server, "string", rejects=True, **options))

    (reject,) = (event for event in found if isinstance(event, Reject))
    assert (reject.origin, reject.content) == ("key 'bad'", value.decode(errors="backslashreplace"))
    assert len(rows_of(found)) == 2


@pytest.mark.parametrize(
    ("value", "options", "reason"),
    [("x", {"schema": SCHEMA}, "column id"), (b"\xff", {"schema": SCHEMA}, "UTF-8"), (b"\xff", {}, "UTF-8")],
)
def test_a_hash_that_does_not_fit_is_a_reject(server, client, value, options, reason):
    client.hset("bad", "id", value)
    client.hset("good", "id", 1)

    reject, batch, *_ = events(server, "hash", rejects=True, **options)

    assert (reject.origin, len(batch)) == ("key 'bad'", 1)
    assert reason in reject.reason
    assert reject.content.startswith('{"id":')


def test_a_nested_field_must_be_one_whole_document(server, client):
    client.hset("spliced", "tags", '[1],"b":2')

    with pytest.raises(BadRow, match=r"key 'spliced'.*column tags.*not JSON"):
        read(server, "hash", schema={"fields": {"tags": "array<int>"}})


def test_a_hash_too_large_for_a_row_is_refused_unread(server, client, monkeypatch):
    monkeypatch.setattr(containers, "MOST_HASH_BYTES", 2 << 20)
    client.hset("huge", "field", "x" * (3 << 20))

    with pytest.raises(BadRow, match=r"(?s)key 'huge'.*hash_key_parse_mode = kv"):
        read(server, "hash")
    assert next(events(server, "hash", rejects=True)).origin == "key 'huge'"


@pytest.mark.parametrize("data_type", ["string", "set", "hash"])
def test_a_key_that_goes_or_changes_type_after_the_listing_is_left_out_and_counted(server, client, caplog, data_type):
    for key in "abcd":
        client.set(key, key) if data_type == "string" else fill(client, data_type, key, [key])
    stream = events(server, data_type, batch_size=1)
    first, _ = until_mark(stream)

    client.delete("b", "c")
    client.rpush("c", "another type")

    assert len(first + rows_of(stream)) == 2
    assert "2 were deleted, expired or changed type" in caplog.text


def test_a_resume_gives_each_lasting_key_once_though_the_server_has_restarted_and_rehashed(server, client):
    lasting = {f"key:{number}": f"{number}" for number in range(300)}
    client.mset(lasting)
    first, position = until_mark(events(server, "string", keys="key:*", batch_size=50), 4)

    client.mset({f"other:{number}": "" for number in range(5000)})
    server.restart()

    rest = read(server, "string", position, keys="key:*")
    assert 0 < len(first) < len(lasting)
    assert sorted(first + rest) == sorted((value,) for value in lasting.values())


def test_a_server_that_has_lost_its_keys_is_not_taken_for_the_end_of_them(server, client, caplog):
    client.mset(dict.fromkeys("abc", "value"))
    _, position = until_mark(events(server, "string", batch_size=1))

    client.delete("a")
    assert len(read(server, "string", position)) == 2
    assert "1 of those already read have gone" in caplog.text

    client.flushall()
    with pytest.raises(JobError, match="may have lost its data"):
        read(server, "string", position)


def test_large_strings_make_batches_of_bounded_size(server, client):
    client.mset({f"{number:03}": "x" * (10 if number < 100 else 30_000) for number in range(500)})

    batches = [event for event in events(server, "string") if isinstance(event, Batch)]

    assert sum(map(len, batches)) == 500
    assert max(batch.nbytes for batch in batches) <= 2 * BATCH_BYTES


@pytest.mark.parametrize("data_type", LARGE)
def test_a_large_key_comes_in_bounded_pages_and_resumes_after_any(server, client, data_type):
    items = [f"{number * 7919 % 5000:04}".ljust(1000, "x") for number in range(5000)]
    expected = [
        row
        for key, its in (("a", ["p", "o"]), ("large", items), ("z", ["q"]))
        for row in fill(client, data_type, key, its)
    ]

    found = list(events(server, data_type, **layout(data_type)))

    assert rows_of(found) == expected
    assert max(event.nbytes for event in found if isinstance(event, Batch)) <= 1.1 * BATCH_BYTES
    for place, mark in enumerate(found):
        if isinstance(mark, Mark):
            assert read(server, data_type, mark.position, **layout(data_type)) == rows_of(found[place:])


@pytest.mark.parametrize("data_type", ["set", "hash"])
def test_a_resume_within_a_key_that_has_changed_gives_each_lasting_member_once(server, client, data_type):
    rows = fill(client, data_type, "large", [f"m{number}".ljust(500, "x") for number in range(3000)])
    first, position = until_mark(events(server, data_type, batch_size=1000, **layout(data_type)))

    fill(client, data_type, "large", [f"a{number}" for number in range(9000)])

    assert first + read(server, data_type, position, **layout(data_type)) == rows


def test_a_list_that_grows_while_it_is_read_ends_all_the_same_with_a_warning(server, client, caplog):
    rows = fill(client, "list", "queue", ["x" * 500] * 3000)
    found = []

    for event in events(server, "list", batch_size=1000):
        found += rows_of([event])
        client.rpush("queue", *["more"] * 1000)

    assert found == rows
    assert "the list 'queue' changed while it was read" in caplog.text


@pytest.mark.parametrize("data_type", LARGE)
def test_an_account_that_may_not_ask_for_sizes_reads_in_pages(server, client, account, data_type):
    rows = fill(client, data_type, "key", ["b", "a", "c"])

    assert read(server, data_type, **account("~*", "+@read", "-memory"), **layout(data_type)) == rows


def test_listing_keys_counts_as_work_only_while_it_goes_on(server, client):
    client.set("a", "1")
    source = source_of(server.connection() | {"keys": "*", "data_type": "string"})

    list(events_of(source, source.describe(), Share({})))

    assert "listing the keys" in source.activity(fence()).description
    assert source.activity(fence()) is None
