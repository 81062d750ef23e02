from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qanat.connectors.contract import TransactionalWriter
from qanat.connectors.mongodb.client import connect
from qanat.connectors.mongodb.sink.sending import write_concern
from qanat.connectors.mongodb.sink.statements import LARGEST_DOCUMENT, _outcome
from qanat.data.table import Column
from qanat.data.table_changes import ChangeKind, TableChange
from qanat.data.types import DataType, Kind
from qanat.kit.testing.driving import PEOPLE, options_of, people, save
from qanat.model.errors import BadRow, Fenced, JobError, TransientError
from qanat.model.progress import Checkpoint
from tests.connectors.mongodb.conftest import Mongo
from tests.support.direct import fence, sink_of
from tests.support.waiting import wait_until

FIELDS = {"id": "int", "name": "string"}
KEYED = {"primaryKey": {"name": "key", "columnNames": ["id"]}}
UPSERTS = {"upsert-enable": True, "primary-key": ["id"]}
TRANSACTION = {"transaction": True}


def names(mongo):
    return sorted((each["id"], each["name"]) for each in mongo.documents())


@contextmanager
def writing(mongo, more, table=PEOPLE, own=None):
    sink, own = sink_of(mongo.options(more)), own or fence()
    with closing(sink.open([table], sink.prepare([table], True, own).state, own)) as writer:
        if isinstance(writer, TransactionalWriter):
            writer.recover(Checkpoint())
        yield writer


@pytest.mark.parametrize("mode", [{}, UPSERTS, TRANSACTION])
def test_changes_keep_their_order_for_each_key(mongo, mode):
    first = mongo.batch(FIELDS, [(1, "a"), (2, "b"), (3, "c"), (4, "d")], **KEYED)
    changes = [
        *(("<", 1, "a"), (">", 1, "a1"), ("<", 1, "a1"), (">", 1, "a2")),
        *(("-", 2, "b"), ("+", 2, "b1")),
        *(("<", 3, "c"), (">", 30, "c")),
        *(("<", 4, "d"), (">", 4, "d1"), ("-", 4, "d1")),
        *(("+", 5, "e"), ("-", 5, "e")),
    ]
    second = mongo.batch(FIELDS, [row for _, *row in changes], [kind for kind, *_ in changes], **KEYED)

    mongo.write(first, second, **mode, **{"buffer-flush.max-rows": 3})

    assert names(mongo) == [(1, "a2"), (2, "b1"), (30, "c")]
    assert "id_1" in mongo.people.index_information()


@given(st.lists(st.tuples(st.sampled_from("+<>-"), st.integers(0, 3)), min_size=1))
def test_deletes_and_then_writes_end_as_the_changes_would_one_by_one(changes):
    batch = Mongo.batch({"id": "int"}, [(key,) for _, key in changes], [kind for kind, _ in changes])
    expected, found = dict.fromkeys(range(4), "old"), dict.fromkeys(range(4), "old")
    for row, (kind, key) in enumerate(changes):
        expected[key] = row if kind in "+>" else None

    removed, written = _outcome(batch.kinds, [key for _, key in changes])

    found |= {changes[row][1]: None for row in removed} | {changes[row][1]: row for row in written}
    assert found == expected


def test_an_update_keeps_the_id_and_the_fields_that_the_table_lacks(mongo):
    mongo.people.insert_one({"_id": "mine", "id": 1, "name": "a", "note": "kept"})

    mongo.write(mongo.batch(FIELDS, [(1, "a"), (1, None)], "<>"), **UPSERTS)

    assert list(mongo.people.find()) == [{"_id": "mine", "id": 1, "name": None, "note": "kept"}]


@pytest.mark.parametrize("index", [{"keys": "id", "unique": True}, {"keys": ["id", "name"], "unique": True}])
def test_a_large_batch_of_upserts_leaves_the_last_row_of_each_key_however_the_key_is_indexed(mongo, index):
    mongo.people.create_index(**index)
    mongo.people.insert_one({"id": 120, "name": "old"})
    rows = [*((id_, "first") for id_ in range(100)), (5, "second"), *((id_, "first") for id_ in range(100, 130))]

    mongo.write(mongo.batch(FIELDS, rows), **UPSERTS, **{"buffer-flush.max-rows": 40})

    assert names(mongo) == sorted(dict(rows).items())


def test_a_key_is_a_value_even_if_it_looks_like_an_operator(mongo):
    mongo.people.insert_one({"id": 1})

    mongo.write(mongo.batch({"id": {"$gt": "int"}}, [({"$gt": 0},)], "-"), **UPSERTS)

    assert mongo.documents() == [{"id": 1}]


def test_changes_without_a_key_and_a_null_key_are_errors(mongo):
    with pytest.raises(JobError, match="need a key"):
        mongo.write(mongo.batch(FIELDS, [(1, "a")], "-"))
    with pytest.raises(BadRow, match="a key cannot be NULL"):
        mongo.write(mongo.batch(FIELDS, [(None, "a")]), **UPSERTS)


@pytest.mark.parametrize(
    ("existing", "made"),
    [
        (None, {"id_1": True}),
        ({"keys": "name"}, {"id_1": None}),
        ({"keys": "id", "name": "some", "partialFilterExpression": {"id": {"$gt": 5}}}, {"id_1": None}),
        ({"keys": [("id", -1), ("name", 1)]}, {}),
    ],
)
def test_the_key_gets_an_index_which_is_unique_only_in_a_new_collection(mongo, existing, made):
    before = {"_id_", existing and mongo.people.create_index(**existing)}
    announced = sink_of(mongo.options(UPSERTS)).statements([PEOPLE])

    mongo.write(people(1), **UPSERTS)

    indexes = mongo.people.index_information()
    assert {name: index.get("unique") for name, index in indexes.items() if name not in before} == made
    assert len(announced) == len(made)


@pytest.mark.parametrize("mode", [{}, UPSERTS, TRANSACTION, UPSERTS | TRANSACTION])
def test_each_refused_row_is_set_aside_and_the_others_are_written(mongo, mode):
    mongo.database.create_collection("people", validator={"id": {"$ne": 4}})
    mongo.people.create_index("name", unique=True)
    fields = FIELDS | {"tags": "map<string, int>"}
    rows = [(1, "a", []), (2, "a", []), (3, "b", []), (4, "c", []), (5, "d", [("\0", 1)]), (6, "e", [])]
    batch, rejects = mongo.batch(fields, rows), []

    with writing(mongo, mode, batch.table) as writer:
        writer.set_rows_aside(rejects.append)
        writer.write(batch)
        save(writer, 1)

    reasons = {reject.content.rows["id"][0].as_py(): reject.reason for reject in rejects}
    assert names(mongo) == [(1, "a"), (3, "b"), (6, "e")]
    assert len(rejects) == 3
    assert "duplicate key" in reasons[2]
    assert "failed validation" in reasons[4]
    assert "U+0000" in reasons[5]


@pytest.mark.parametrize("mode", [{}, TRANSACTION])
def test_a_refused_update_is_named_or_set_aside_whole_and_leaves_the_old_document(mongo, mode):
    mongo.database.create_collection("people", validator={"name": {"$ne": "bad"}})
    mongo.people.insert_one({"id": 1, "name": "a"})
    batch, rejects = mongo.batch(FIELDS, [(1, "a"), (1, "bad")], "<>"), []

    with pytest.raises(BadRow, match=r"row with id = 1: .*failed validation"):
        mongo.write(batch, **UPSERTS, **mode)
    with writing(mongo, UPSERTS | mode, batch.table) as writer:
        writer.set_rows_aside(rejects.append)
        writer.write(batch)
        save(writer, 1)

    assert [reject.content for reject in rejects] == [batch]
    assert names(mongo) == [(1, "a")]


@pytest.mark.parametrize("mode", [{}, UPSERTS])
def test_a_document_of_16_mib_is_written_and_a_larger_one_refused(mongo, mode):
    room = LARGEST_DOCUMENT - 41

    mongo.write(mongo.batch(FIELDS, [(1, "x" * room), (2, "y")]), **mode)
    with pytest.raises(BadRow, match="id = 3: its document has 16,777,217 bytes"):
        mongo.write(mongo.batch(FIELDS, [(3, "x" * (room + 1))]), **mode)

    assert mongo.people.count_documents({}) == 2


def test_a_replayed_insert_passes_over_its_own_document_and_no_other(mongo):
    mongo.people.insert_many([{"_id": 1, "name": "a"}, {"_id": 2, "name": "another's"}])
    batch, rejects = mongo.batch({"name": "string", "_id": "int"}, [("a", 1), ("b", 2), ("c", 3)]), []

    with writing(mongo, {}, batch.table, fence(epoch=2)) as writer:
        writer.set_rows_aside(rejects.append)
        writer.write(batch)

    assert [reject.content for reject in rejects] == [batch.slice(1, 1)]
    assert mongo.people.count_documents({}) == 3


@pytest.mark.parametrize(
    ("mode", "command", "fault"),
    [
        ({}, "insert", {"writeConcernError": {"code": 64, "errmsg": "waiting for replication timed out"}}),
        ({}, "insert", {"closeConnection": True}),
        (UPSERTS, "update", {"errorCode": 10107}),
        (TRANSACTION, "insert", {"errorCode": 251}),
    ],
)
def test_a_write_that_may_not_last_fails_the_attempt_and_is_no_bad_row(mongo, mode, command, fault):
    with writing(mongo, mode) as writer, mongo.failing(command, **fault):
        writer.set_rows_aside(pytest.fail)
        with pytest.raises(TransientError):  # noqa: PT012
            writer.write(people(1))
            save(writer, 1)


@pytest.mark.parametrize(
    ("query", "expected"),
    [("", ("majority", True)), ("w=1", (1, True)), ("w=2&journal=false", (2, False))],
)
def test_writes_are_journaled_by_a_majority_unless_the_uri_says_otherwise(mongo, query, expected):
    with connect(options_of("sink", mongo.options(uri=mongo.server.uri(query)))) as client:
        concern = write_concern(client).document

    assert (concern["w"], concern["j"]) == expected
    assert concern["wtimeout"]


def test_a_write_concern_that_cannot_be_met_is_an_error(mongo):
    with pytest.raises(JobError, match="lower w"):
        mongo.write(people(1), uri=mongo.server.uri("w=2"))


def test_tables_go_to_the_collections_that_their_names_fill(mongo):
    batches = [mongo.batch(FIELDS, [(1, name)], table=f"shop.{name}") for name in ("a", "b")]

    mongo.write(*batches, collection="${database_name}_${table_name}", transaction=True)

    assert [mongo.documents(f"shop_{name}") for name in "ab"] == [[{"id": 1, "name": name}] for name in "ab"]


@pytest.mark.parametrize(("collection", "upserts"), [("all", True), ("all", False), ("${table_name}", True)])
def test_tables_that_are_upserted_into_one_collection_get_a_warning(mongo, caplog, collection, upserts):
    options = mongo.options({"upsert-enable": upserts, "primary-key": ["id"]}, collection=collection)

    sink_of(options).check([mongo.batch(FIELDS, [(1, name)], table=name).table for name in "ab"], True)

    assert ("share a document" in caplog.text) == (upserts and collection == "all")


def test_a_view_is_refused_beforehand(mongo):
    mongo.database.create_collection("people", viewOn="others", pipeline=[])

    with pytest.raises(JobError, match="a view cannot be written"):
        sink_of(mongo.options()).check([PEOPLE], True)


def open_transactions(mongo):
    listed = mongo.client.admin.aggregate([{"$currentOp": {}}, {"$match": {"transaction": {"$exists": True}}}])
    return len(list(listed))


def test_no_transaction_is_open_between_checkpoints_and_a_large_one_is_asked_to_end(mongo):
    with writing(mongo, TRANSACTION) as writer:
        writer.write(people(1))
        assert not writer.wants_checkpoint()
        writer.write(people(*range(2, 20_002)))

        assert writer.wants_checkpoint()
        assert open_transactions(mongo) == 0
        save(writer, 1)
        assert not writer.wants_checkpoint()

    assert mongo.people.count_documents({}) == 20_001


def test_a_later_attempt_does_not_wait_for_the_transaction_that_a_dead_one_left_open(mongo):
    first, mode = fence(), UPSERTS | TRANSACTION | {"retry.max": 0}
    with writing(mongo, mode, own=first) as dead:
        dead.write(people(1))
        dead.send_held_rows()
        assert open_transactions(mongo) == 1

        with writing(mongo, mode, own=replace(first, epoch=2)) as live:
            live.write(people(1))
            save(live, 1)
        with pytest.raises(TransientError):
            save(dead, 1)
        with pytest.raises(Fenced):
            dead.recover(Checkpoint())

    assert names(mongo) == [(1, "p1")]


def test_a_commit_whose_reply_is_lost_is_found_by_the_next_attempt(mongo):
    first, lost = fence(), {"writeConcernError": {"code": 64, "errmsg": "waiting for replication timed out"}}
    with writing(mongo, TRANSACTION, own=first) as writer, mongo.failing("commitTransaction", **lost):
        writer.write(people(1))
        with pytest.raises(TransientError):
            save(writer, 1)

    with writing(mongo, TRANSACTION, own=replace(first, epoch=2)) as writer:
        assert writer.recover(Checkpoint()).sequence == 1
    assert names(mongo) == [(1, "p1")]


def test_a_transaction_that_meets_a_conflict_is_repeated_as_often_as_retry_max_says(mongo):
    with writing(mongo, TRANSACTION | {"retry.max": 1, "retry.interval": 0}) as writer:
        writer.write(people(1))
        writer.write(people(2))
        with mongo.failing("insert", errorCode=112):
            save(writer, 1)
    with writing(mongo, TRANSACTION | {"retry.max": 0}) as writer, mongo.failing("insert", errorCode=112):
        writer.write(people(3))
        with pytest.raises(TransientError):
            save(writer, 1)

    assert names(mongo) == [(1, "p1"), (2, "p2")]


def test_a_run_whose_checkpoint_is_gone_is_not_resumed(mongo):
    with writing(mongo, TRANSACTION) as writer:
        save(writer, 1)
        mongo.database["_qanat_commits"].delete_many({})

        with pytest.raises(JobError, match="has no checkpoint of this run"):
            writer.recover(Checkpoint(1))


def test_a_write_that_waits_for_anothers_transaction_says_so_and_can_be_ended(mongo):
    own, sink = fence(), sink_of(mongo.options(UPSERTS))
    with (
        writing(mongo, UPSERTS, own=own) as writer,
        mongo.client.start_session() as other,
        ThreadPoolExecutor() as pool,
    ):
        writer.write(people(1))
        assert sink.activity(own) is None
        other.start_transaction()
        mongo.people.delete_many({}, session=other)
        blocked = pool.submit(writer.write, mongo.batch({"id": "bigint", "name": "string"}, [(1, "new")]))

        wait_until(lambda: (activity := sink.activity(own)) and not activity.is_working, "the write to be blocked")
        sink.end_connections(own)

        with pytest.raises(TransientError):
            blocked.result(30)


def test_documents_follow_changes_to_their_tables_columns(mongo):
    sink, own = sink_of(mongo.options(UPSERTS)), fence()
    state = sink.prepare([PEOPLE], True, own).state
    mongo.write(people(1), **UPSERTS)
    name, age = PEOPLE.column("name"), Column("age", DataType(Kind.INT), default="7")

    def after(kind, others=(), **columns):
        for _ in range(2):
            sink.alter(TableChange(kind, PEOPLE, **columns), [PEOPLE, *others], state, own)
        return mongo.documents()

    assert after(ChangeKind.ADD_COLUMN, new=age) == [{"id": 1, "name": "p1", "age": 7}]
    assert after(ChangeKind.RENAME_COLUMN, old=age, new=replace(age, name="n")) == [{"id": 1, "name": "p1", "n": 7}]
    sharer = mongo.batch(FIELDS, [(1, "a")], table="others").table
    assert after(ChangeKind.DROP_COLUMN, [sharer], old=name) == [{"id": 1, "name": "p1", "n": 7}]
    assert after(ChangeKind.DROP_COLUMN, old=name) == [{"id": 1, "n": 7}]
    with pytest.raises(JobError, match="rows of other tables"):
        after(ChangeKind.TRUNCATE, [sharer])
    assert after(ChangeKind.TRUNCATE) == []
