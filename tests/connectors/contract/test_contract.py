"""What `connectors/contract.py` promises, checked for every connector. A new connector adds a case here."""

import json
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace

import pyarrow as pa
import pytest

from qanat.connectors.contract import Delivery, Mark, Pace, StagedWriter, TransactionalWriter
from qanat.connectors.registry import options_model, plugin_names
from qanat.data.batch import BATCH_BYTES, Batch, arrow_type
from qanat.data.table import Column, Table, TablePath
from qanat.data.types import DataType, Kind
from qanat.model.errors import Fenced, QanatError
from qanat.model.progress import Checkpoint, Count
from qanat.plan.prepared import Prepared
from tests.connectors.cdc.rig import create, source_options
from tests.support import direct
from tests.support.fleet import KINDS

ROW_COUNT = 60
PEOPLE = Table(
    TablePath(None, None, "people"), (Column("id", DataType(Kind.BIGINT)), Column("name", DataType(Kind.STRING)))
)


def people(*ids):
    return Batch.of(PEOPLE, [pa.array(ids, pa.int64()), pa.array([f"p{id_}" for id_ in ids], pa.string())])


@pytest.fixture
def new(request, new_database, new_folder):
    """What a case may ask for."""
    return SimpleNamespace(database=new_database, folder=new_folder, kafka=partial(request.getfixturevalue, "kafka"))


def fake_source(new):
    schema = {"fields": {"id": "bigint", "name": "string"}}
    return {"plugin_name": "FakeSource", "row.num": ROW_COUNT // 3, "split.num": 4, "schema": schema}


def jdbc_source(kind, new):
    database = new.database(kind)
    database.execute("CREATE TABLE people (id bigint PRIMARY KEY, name varchar(20))")
    database.insert("people", direct.rows_of([people(*range(ROW_COUNT))]))
    return database.options(plugin_name="Jdbc", table_path=database.table_path("people"), **{"split.size": 7})


def capture_source(kind, new):
    database = new.database(kind)
    create(database, "people", "id bigint PRIMARY KEY, name varchar(20)")
    database.insert("people", direct.rows_of([people(*range(ROW_COUNT))]))
    return source_options(database, "people", startup__mode="snapshot-only", snapshot__split__size=7)


def file_source(kind, new):
    folder = new.folder(kind)
    for start in range(0, ROW_COUNT, 10):
        folder.put(f"{start}.csv", "".join(f"{id_},p{id_}\n" for id_ in range(start, start + 10)).encode())
    return folder.options(file_format_type="csv", schema={"fields": {"id": "bigint", "name": "string"}})


def kafka_source(new):
    cluster = new.kafka()
    topic = cluster.topic(partitions=3)
    for partition in range(3):
        cluster.send(topic, (f"{id_},p{id_}" for id_ in range(partition, ROW_COUNT, 3)), partition)
    schema = {"fields": {"id": "bigint", "name": "string"}}
    return cluster.options(topic, format="text", schema=schema, **{"kafka.config": {"max.poll.records": 7}})


@dataclass
class SinkCase:
    options: dict
    durable_ids: Callable[[], list[int]] | None = None
    """None for a sink that keeps nothing."""
    needs_fencing: Callable[[], None] = lambda: None
    """Skips the test if the server stands in for a real one, and fences nobody."""


def jdbc_sink(kind, new, **options):
    database = new.database(kind)
    return SinkCase(
        database.options(plugin_name="Jdbc", generate_sink_sql=True, **options),
        lambda: [id_ for (id_,) in database.rows("SELECT id FROM people ORDER BY id")],
    )


def file_sink(kind, new):
    folder = new.folder(kind)

    def durable_ids():
        shown = (folder.get(name) for name in folder.names() if not name.startswith("."))
        return sorted(json.loads(line)["id"] for data in shown for line in data.splitlines())

    return SinkCase(folder.options(file_format_type="json"), durable_ids)


def kafka_sink(semantics, new):
    cluster = new.kafka()
    topic = cluster.topic()
    return SinkCase(
        # Unless it is told to linger, a producer may well send what is never flushed.
        cluster.options(topic, semantics=semantics, **{"kafka.config": {"linger.ms": 60_000}}),
        lambda: [document["id"] for document in cluster.documents(topic)],
        partial(cluster.needs_real, "fences nobody"),
    )


STORAGES = {"LocalFile": "local", "S3File": "s3", "SftpFile": "sftp", "FtpFile": "ftp"}
SOURCES = {
    "FakeSource": fake_source,
    "MySQL-CDC": partial(capture_source, "mysql"),
    "Postgres-CDC": partial(capture_source, "postgres"),
    "Kafka": kafka_source,
    **{f"Jdbc-{kind}": partial(jdbc_source, kind) for kind in KINDS},
    **{name: partial(file_source, kind) for name, kind in STORAGES.items()},
}
STAGED_SINKS = {name: partial(file_sink, kind) for name, kind in STORAGES.items()}
TRANSACTIONAL_SINKS = {
    **{f"Jdbc-{kind}": partial(jdbc_sink, kind) for kind in KINDS},
    "Kafka": partial(kafka_sink, "EXACTLY_ONCE"),
}
SINKS = {
    "Console": lambda _: SinkCase({"plugin_name": "Console"}),
    "Assert": lambda _: SinkCase(
        {"plugin_name": "Assert", "rules": {"row_rules": [{"rule_type": "MAX_ROW", "rule_value": 3}]}}
    ),
    **TRANSACTIONAL_SINKS,
    **STAGED_SINKS,
    "Kafka-flushing": partial(kafka_sink, "AT_LEAST_ONCE"),
    **{f"Jdbc-{kind}-flushing": partial(jdbc_sink, kind, commit_table="") for kind in KINDS},
}


@pytest.mark.parametrize(("role", "cases"), [("source", SOURCES), ("sink", SINKS)])
def test_every_installed_connector_has_a_case_and_documents_its_options(role, cases):
    assert {re.sub("-[a-z].*", "", name) for name in cases} == set(plugin_names(role))
    for name in plugin_names(role):
        assert all(field.description for field in options_model(role, name).model_fields.values())


@pytest.mark.parametrize("name", SOURCES)
class TestSource:
    @pytest.fixture
    def divided(self, name, new):
        """A fresh source, with tables and shares that have been through the store as a later attempt gets them."""
        options = SOURCES[name](new)
        source = direct.source_of(options)
        tables = tuple(source.describe())
        shares = source.divide(tables, Pace(readers=3), direct.fence())
        prepared = Prepared({"s": tables}, tuple(("s", share) for share in shares), {})
        stored = Prepared.from_json(json.loads(json.dumps(prepared.to_json())))
        assert stored.tables["s"] == tables
        return direct.source_of(options), tables, [share for _, share in stored.shares]

    def test_the_shares_hold_every_row_in_batches_of_the_described_types(self, divided):
        source, tables, shares = divided
        batches = [e for share in shares for e in direct.events_of(source, tables, share) if isinstance(e, Batch)]

        assert 1 <= len(shares) <= 3
        assert len(set(direct.rows_of(batches))) == sum(map(len, batches)) == ROW_COUNT
        for batch in batches:
            assert batch.table == tables[0]
            assert batch.rows.schema == pa.schema((c.name, arrow_type(c.type)) for c in tables[0].columns)
            assert batch.nbytes <= 2 * BATCH_BYTES

    def test_opening_after_any_mark_gives_exactly_what_followed_it(self, divided):
        source, tables, shares = divided

        def rows(events):
            return direct.rows_of([event for event in events if isinstance(event, Batch)])

        for share in shares:
            events = list(direct.events_of(source, tables, share))
            marks = [(place, event) for place, event in enumerate(events) if isinstance(event, Mark)]
            assert len(marks) > 1
            assert isinstance(events[-1], Mark)
            for place, mark in marks:
                position = json.loads(json.dumps(mark.position))
                assert rows(direct.events_of(source, tables, share, position)) == rows(events[place:])

    def test_a_reader_may_be_closed_unread_or_half_read(self, divided):
        source, tables, shares = divided
        source.open(tables, shares[0].work, None, direct.fence()).close()
        own = direct.fence()
        with closing(source.open(tables, shares[0].work, None, own)) as reader:
            first = next(iter(reader))
        source.end_connections(own)

        again = next(direct.events_of(source, tables, shares[0]))
        assert direct.rows_of([again]) == direct.rows_of([first])


def begin(sink, state, fence):
    writer = sink.open([PEOPLE], state, fence)
    return writer, writer.recover(Checkpoint()) if isinstance(writer, TransactionalWriter) else None


def save(writer, sequence):
    if isinstance(writer, TransactionalWriter):
        writer.commit(Checkpoint(sequence, {"after": sequence}))
    elif isinstance(writer, StagedWriter):
        writer.publish(json.loads(json.dumps(writer.stage(sequence))))
        writer.sweep()
    else:
        writer.flush()


@pytest.mark.parametrize("name", SINKS)
def test_a_sink_keeps_what_was_saved_and_may_repeat_prepare_and_finish(name, new):
    case, first = SINKS[name](new), direct.fence()
    sink = direct.sink_of(case.options)
    promised = sink.check([PEOPLE], True)
    sink.prepare([PEOPLE], True, first)
    second = replace(first, epoch=2)
    setup = sink.prepare([PEOPLE], True, second)
    state = json.loads(json.dumps(setup.state))

    sink = direct.sink_of(case.options)
    with closing(begin(sink, state, second)[0]) as writer:
        save(writer, 1)  # A checkpoint with no rows.
        writer.write(people(1, 2))
        writer.write(people(0, 3).slice(1, 1))
        save(writer, 2)
        writer.write(people(4))  # Closing never commits.
    for _ in range(2):
        sink.finish([PEOPLE], state, {PEOPLE.id: Count(3, 60)}, second)

    assert setup.guarantee == promised
    assert case.durable_ids is None or case.durable_ids() == [1, 2, 3]


@pytest.mark.parametrize("name", SINKS)
def test_a_sink_is_transactional_only_if_it_may_hold_the_checkpoint(name, new):
    sink, fence = direct.sink_of(SINKS[name](new).options), direct.fence()

    setup = sink.prepare([PEOPLE], False, fence)

    with closing(sink.open([PEOPLE], setup.state, fence)) as writer:
        assert not isinstance(writer, TransactionalWriter)


@pytest.mark.parametrize("name", TRANSACTIONAL_SINKS)
class TestTransactionalSink:
    @pytest.fixture
    def prepared(self, name, new):
        case, fence = SINKS[name](new), direct.fence()
        sink = direct.sink_of(case.options)
        setup = sink.prepare([PEOPLE], True, fence)
        assert setup.guarantee.delivery is Delivery.EXACTLY_ONCE
        return case, partial(begin, sink, setup.state), fence

    def test_a_later_epoch_recovers_the_last_commit_and_the_earlier_can_commit_no_more(self, prepared):
        case, attempt, fence = prepared
        case.needs_fencing()
        old, _ = attempt(fence)
        old.write(people(1))
        save(old, 1)
        old.write(people(2))

        new, recovered = attempt(replace(fence, epoch=2))
        with closing(old), pytest.raises(QanatError):
            save(old, 2)
        with closing(new):
            new.write(people(2))
            save(new, 2)

        assert recovered == Checkpoint(1, {"after": 1})
        assert case.durable_ids() == [1, 2]

    def test_an_attempt_that_the_store_has_given_up_on_cannot_start(self, name, prepared):
        case, _, fence = prepared

        def refuse():
            raise Fenced("replaced")

        with pytest.raises(Fenced):
            direct.sink_of(case.options).prepare([PEOPLE], True, replace(fence, epoch=2, confirm=refuse))

    def test_tasks_of_one_run_checkpoint_apart(self, prepared):
        case, attempt, fence = prepared
        for task in (1, 2):
            writer, recovered = attempt(replace(fence, task=task))
            with closing(writer):
                writer.write(people(task))
                save(writer, 1)
            assert recovered == Checkpoint()

        assert case.durable_ids() == [1, 2]


@pytest.mark.parametrize("name", STAGED_SINKS)
def test_a_later_epoch_publishes_what_a_receipt_lists_once_and_nothing_else(name, new):
    case, fence = SINKS[name](new), direct.fence()
    sink = direct.sink_of(case.options)
    setup = sink.prepare([PEOPLE], False, fence)
    with closing(sink.open([PEOPLE], setup.state, fence)) as old:
        old.write(people(1))
        receipt = json.loads(json.dumps(old.stage(1)))
        old.write(people(2))
        old.stage(2)  # No checkpoint lists it.
    assert case.durable_ids() == []

    for epoch in (2, 3):
        with closing(sink.open([PEOPLE], setup.state, replace(fence, epoch=epoch))) as writer:
            writer.publish(receipt)
            writer.sweep()

    assert setup.guarantee.delivery is Delivery.EXACTLY_ONCE
    assert case.durable_ids() == [1]
