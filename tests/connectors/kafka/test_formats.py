"""Every format, without a broker."""

import base64
import json
from collections import Counter
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from confluent_kafka import Message

from qanat.connectors.kafka.formats import encoder_of
from qanat.connectors.kafka.source.rows import TableRows
from qanat.connectors.kafka.source.table import TopicTable
from qanat.data.batch import Batch
from qanat.data.json_values import to_array
from qanat.data.kinds import RowKind
from qanat.model.errors import JobError
from tests.support import direct

INSERT, BEFORE, AFTER, DELETE = RowKind
PEOPLE = {"id": "bigint", "name": "string"}
VALUES = {
    "flag": ("boolean", True),
    "tiny": ("tinyint", -128),
    "big": ("bigint", 2**63 - 1),
    "single": ("float", 3.0999999046325684),
    "twice": ("double", 0.1 + 0.2),
    "money": ("decimal(38, 10)", Decimal("-9999999999999999999999999999.0000000001")),
    "words": ("string", 'a "line"\nand 水'),
    "data": ("bytes", b"raw"),
    "day": ("date", date(1582, 10, 4)),
    "clock": ("time", time(0, 0, 1, 999_999)),
    "moment": ("timestamp", datetime(1969, 12, 31, 23, 59, 59, 123_000)),
    "instant": ("timestamp_tz", datetime(2024, 2, 29, 1, 2, 3, 456_789, UTC)),
    "items": ("array<int>", [1, -2]),
    "pairs": ("map<string, bigint>", [("a", 2**53 + 1)]),
    "inner": ({"price": "decimal(5, 2)", "day": "date"}, {"price": Decimal("1.50"), "day": date(2000, 1, 1)}),
}
PROTO = {
    "protobuf_message_name": "Row",
    "protobuf_schema": """syntax = "proto3"; package shop; import "google/protobuf/timestamp.proto";
        message Row {
          optional bool flag = 1; optional sint32 tiny = 2; optional int64 big = 3; optional float single = 4;
          optional double twice = 5; optional string money = 6; optional string words = 7; optional bytes data = 8;
          optional string day = 9; optional string clock = 10; google.protobuf.Timestamp moment = 11;
          google.protobuf.Timestamp instant = 12; repeated int32 items = 13; map<string, int64> pairs = 14;
          message Inner { optional string price = 1; optional string day = 2; }
          Inner INNER = 15; enum Colour { RED = 0; BLUE = 1; } Colour colour = 16;
        }""",
}


def config_of(format_, fields, **options):
    schema = {"columns" if isinstance(fields, list) else "fields": fields}
    return TopicTable.model_validate({"topic": "t", "format": format_, "schema": schema, **options})


def read(config, *values, skipped=None):
    """Each row after its kind."""
    values = [json.dumps(v, separators=(",", ":")).encode() if isinstance(v, dict | list) else v for v in values]
    messages = [Message(topic="t", partition=0, offset=offset, value=value) for offset, value in enumerate(values)]
    batches = TableRows(config, config.to_table()).batches(messages, Counter() if skipped is None else skipped)
    return [
        (kind, *row)
        for batch in batches
        for kind, row in zip(
            batch.kinds.to_pylist() if batch.kinds else [INSERT] * len(batch), direct.rows_of([batch]), strict=True
        )
    ]


def write(config, *rows, kinds=None, stamps=None):
    table = config.to_table()
    columns = [
        to_array(values, column.type) for column, values in zip(table.columns, zip(*rows, strict=True), strict=True)
    ]
    batch = Batch.of(table, columns, kinds and pa.array(kinds, pa.int8()), stamps)
    return encoder_of(config, table).encode(batch).cast(pa.binary()).to_pylist()


@pytest.mark.parametrize(
    "format_",
    [
        "json",
        "text",
        "avro",
        "protobuf",
        "canal_json",
        "debezium_json",
        "maxwell_json",
        "ogg_json",
        "compatible_kafka_connect_json",
    ],
)
def test_every_value_comes_back_exactly(format_):
    config = config_of(format_, {name: type_ for name, (type_, _) in VALUES.items()}, **PROTO)
    full = tuple(value for _, value in VALUES.values())
    empty = (None,) * 12 + full[12:]

    assert read(config, *write(config, full, empty)) == [(INSERT, *full), (INSERT, *empty)]


@pytest.mark.parametrize("format_", ["canal_json", "debezium_json", "maxwell_json", "ogg_json"])
def test_an_update_is_written_as_a_delete_and_an_insert(format_):
    config = config_of(format_, PEOPLE)

    written = write(config, (1, "a"), (1, "a"), (1, "b"), (1, "b"), kinds=list(RowKind))

    assert read(config, *written) == [(INSERT, 1, "a"), (DELETE, 1, "a"), (INSERT, 1, "b"), (DELETE, 1, "b")]


def test_an_event_is_written_with_the_time_of_its_change():
    stamps = pa.record_batch({"EventTime": [1_700_000_000_123]})

    def event(format_):
        return json.loads(write(config_of(format_, PEOPLE), (1, "a"), stamps=stamps)[0])

    assert (event("debezium_json")["ts_ms"], event("maxwell_json")["ts"]) == (1_700_000_000_123, 1_700_000_000)


def test_json_takes_arrays_of_rows_and_other_letter_cases():
    found = read(config_of("json", PEOPLE), [{"id": 1}, [2, "b"]], b' {"ID": "3",\n"more": 0}\n')

    assert found == [(INSERT, 1, None), (INSERT, 2, "b"), (INSERT, 3, None)]


def test_text_has_nulls_for_missing_fields_and_refuses_to_write_its_delimiter():
    config = config_of("text", PEOPLE, field_delimiter="||")

    assert read(config, b"1", b"|| ||extra") == [(INSERT, 1, None), (INSERT, None, " ")]
    with pytest.raises(JobError, match="offset 1, column id: 'x' does not fit bigint"):
        read(config, b"1", b"x")
    with pytest.raises(JobError, match=r"column name: .* holds the delimiter"):
        write(config, (1, "a||b"))


def test_canal_and_maxwell_complete_the_old_row_and_keep_an_old_null():
    skipped, new = Counter(), [{"id": "1", "name": "a"}, {"id": "2", "name": "b"}]
    canal = [{"type": "UPDATE", "data": new, "old": [{"name": None}, {"id": "9"}]}, {"type": "ALTER", "isDdl": True}]
    maxwell = [{"type": "update", "data": new[0], "old": {"name": None}}, {"type": "bootstrap-start", "data": {}}]
    first = [(BEFORE, 1, None), (AFTER, 1, "a")]

    assert read(config_of("canal_json", PEOPLE), *canal, skipped=skipped) == [*first, (BEFORE, 9, "b"), (AFTER, 2, "b")]
    assert read(config_of("maxwell_json", PEOPLE), *maxwell, skipped=skipped) == first
    assert +skipped == {"without rows": 2}


def test_ogg_completes_a_compressed_update():
    event = {"op_type": "U", "before": {"ID": 1, "NAME": "a"}, "after": {"ID": 2}}

    assert read(config_of("ogg_json", PEOPLE), event) == [(BEFORE, 1, "a"), (AFTER, 2, "a")]


@pytest.mark.parametrize(
    ("format_", "event", "words"),
    [
        ("debezium_json", {"op": "u", "after": {"id": 1}}, "REPLICA IDENTITY"),
        ("debezium_json", {"op": "t"}, "'t' is no insert"),
        ("debezium_json", {"op": "c"}, "a row in it is missing"),
        ("debezium_json", {"id": 1}, "no change event"),
        ("debezium_json", {"schema": 7, "payload": {}}, "not one of Kafka Connect's"),
        ("debezium_json", {"op": "u", "before": {}, "after": {"name": "__debezium_unavailable_value"}}, "column name"),
        ("canal_json", {"type": "TRUNCATE", "isDdl": True}, "'TRUNCATE' is no insert"),
        ("canal_json", {"type": "UPDATE", "data": [{}], "old": [{}, {}]}, "1 rows in 'data', and 2"),
        ("maxwell_json", {"type": "update", "data": 1}, "not objects"),
        ("ogg_json", {"op_type": "D"}, "GETUPDATEBEFORES"),
        ("avro", b"\x02", "no Avro record"),
        ("avro", b"\x00\x00\x00", "goes on after"),
    ],
)
def test_an_event_that_would_lose_a_change_is_an_error(format_, event, words):
    with pytest.raises(JobError, match=f"(?s)offset 0.*{words}"):
        read(config_of(format_, PEOPLE), event)


def unscaled(number):
    return base64.b64encode(number.to_bytes(16, signed=True)).decode()


CONNECT, DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium."


@pytest.mark.parametrize(
    ("name", "given", "type_", "expected"),
    [
        (CONNECT + "Decimal", unscaled(-(10**35) - 1), "decimal(38, 2)", Decimal(f"-1{'0' * 33}.01")),
        (CONNECT + "Decimal", 1.25, "decimal(5, 2)", Decimal("1.25")),
        (DEBEZIUM + "data.VariableScaleDecimal", {"scale": 9, "value": unscaled(1)}, "string", "0.000000001"),
        (DEBEZIUM + "data.Bits", "AQI=", "int", 513),
        (DEBEZIUM + "time.Date", -1, "date", date(1969, 12, 31)),
        (DEBEZIUM + "time.Time", 1001, "time", time(0, 0, 1, 1000)),
        (DEBEZIUM + "time.MicroTime", 1001, "time", time(0, 0, 0, 1001)),
        (DEBEZIUM + "time.Timestamp", -1, "timestamp", datetime(1969, 12, 31, 23, 59, 59, 999_000)),
        (DEBEZIUM + "time.MicroTimestamp", 1, "timestamp_tz", datetime(1970, 1, 1, 0, 0, 0, 1, UTC)),
        (DEBEZIUM + "time.MicroTimestamp", 1, "bigint", 1),
        (DEBEZIUM + "time.NanoTimestamp", 1, "timestamp", "1970-01-01 00:00:00.000000001"),
        (DEBEZIUM + "time.ZonedTimestamp", "2020-01-02T03:04:05Z", "timestamp", datetime(2020, 1, 2, 3, 4, 5)),
    ],
)
def test_debezium_s_logical_types_are_read_by_their_schema(name, given, type_, expected):
    row = {"field": "after", "fields": [{"field": "v", "name": name, "parameters": {"scale": "2"}}]}
    message = {"schema": {"fields": [row]}, "payload": {"op": "r", "after": {"v": given}}}

    assert read(config_of("debezium_json", {"v": type_}), message, message) == [(INSERT, expected)] * 2


def test_without_a_schema_the_unit_of_a_time_is_taken_only_where_it_is_plain():
    def moment(count, **column):
        config = config_of("debezium_json", [{"name": "v", "type": "timestamp", **column}])
        return read(config, {"op": "c", "after": {"v": count}})[0][1]

    assert moment(1_600_000_000_000) == moment(1_600_000_000_000_000) == datetime(2020, 9, 13, 12, 26, 40)
    assert moment(10**14, columnScale=6) == datetime(1973, 3, 3, 9, 46, 40)
    with pytest.raises(JobError, match="column v: nothing says whether"):
        moment(10**14)


def test_debezium_s_table_filter_keeps_one_table():
    config = config_of("debezium_json", PEOPLE, debezium_record_table_filter={"table_name": "people"})
    events = [{"op": "c", "after": {"id": n}, "source": {"table": table}} for n, table in enumerate(["pets", "people"])]

    assert read(config, *events) == [(INSERT, 1, None)]


def test_avro_and_protobuf_have_the_bytes_of_their_specifications_and_pass_over_a_registry_s_header():
    header = b"\0\0\0\0\7"
    avro = config_of("avro", PEOPLE, strip_schema_registry_header=True)
    proto = config_of("protobuf", {"big": "bigint", "colour": "string"}, strip_schema_registry_header=True, **PROTO)

    assert write(avro, (-2, None)) == [b"\x02\x03\x00"]
    assert write(proto, (150, "BLUE")) == [b"\x18\x96\x01\x80\x01\x01"]
    assert read(avro, header + b"\x02\x03\x00") == [(INSERT, -2, None)]
    assert read(proto, header + b"\0\x18\x96\x01", header + b"\x02\x02") == [
        (INSERT, 150, "RED"),
        (INSERT, None, "RED"),
    ]


def test_an_avro_instant_in_a_column_without_a_zone_reads_as_utc():
    field = {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}}
    schema = json.dumps({"type": "record", "name": "R", "fields": [field]})

    found = read(config_of("avro", {"at": "timestamp"}, avro_schema=schema), b"\x02")

    assert found == [(INSERT, datetime(1970, 1, 1, 0, 0, 0, 1000))]


def test_a_value_that_avro_or_protobuf_would_round_is_refused():
    fine = (datetime(2024, 1, 1, 0, 0, 0, 1),)
    field = {"name": "at", "type": {"type": "long", "logicalType": "local-timestamp-micros"}}
    micros = config_of(
        "avro", {"at": "timestamp"}, avro_schema=json.dumps({"type": "record", "name": "R", "fields": [field]})
    )

    assert read(micros, *write(micros, fine)) == [(INSERT, *fine)]
    with pytest.raises(JobError, match=r"(?s)column at: .* would be read from Avro as.*avro_schema"):
        write(config_of("avro", {"at": "timestamp"}), fine)
    with pytest.raises(JobError, match=r"column single: .*0.1 would be rounded"):
        write(config_of("protobuf", {"single": "double"}, **PROTO), (0.1,))
    with pytest.raises(JobError, match=r"column tiny: .*out of range"):
        write(config_of("protobuf", {"tiny": "bigint"}, **PROTO), (2**40,))


@pytest.mark.parametrize(
    ("format_", "fields", "options", "words"),
    [
        ("protobuf", PEOPLE, {**PROTO, "protobuf_schema": "message Row { oops }"}, "protobuf_schema: line 1:"),
        ("protobuf", PEOPLE, {**PROTO, "protobuf_message_name": "Rows"}, "no message 'Rows'"),
        ("protobuf", PEOPLE, PROTO, "no field 'id'"),
        ("protobuf", {"items": "int"}, PROTO, "shop.Row.items does not hold a int"),
        ("avro", PEOPLE, {"avro_schema": "{"}, "not the schema of an Avro record"),
        ("avro", PEOPLE, {"avro_schema": '{"type":"record","name":"R","fields":[]}'}, "no field for the column 'id'"),
    ],
)
def test_a_schema_that_does_not_fit_the_columns_is_named(format_, fields, options, words):
    with pytest.raises(JobError, match=words):
        read(config_of(format_, fields, **options))
