"""The formats of messages. Each is imported only when a job uses it."""

from __future__ import annotations

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from qanat.connectors.extras import needing
from qanat.connectors.kafka.options import Format, FormatOptions
from qanat.data.table import Column, Table
from qanat.data.types import DataType, Kind, map_of

if TYPE_CHECKING:
    from qanat.connectors.kafka.formats.contract import Decoder, Encoder
    from qanat.connectors.kafka.source.table import TopicTable

_STRING, _BYTES, _BIGINT = DataType(Kind.STRING), DataType(Kind.BYTES), DataType(Kind.BIGINT)

CONTENT = Column("content", _STRING)
FIXED_COLUMNS = {
    Format.NATIVE: (
        Column("headers", map_of(_STRING, _STRING)),
        Column("key", _BYTES),
        Column("offset", _BIGINT),
        Column("partition", DataType(Kind.INT)),
        Column("timestamp", _BIGINT),
        Column("timestampType", _STRING),
        Column("value", _BYTES),
    ),
    Format.COMPATIBLE_DEBEZIUM_JSON: (Column("topic", _STRING), Column("key", _STRING), Column("value", _STRING)),
}
"""Of the formats whose rows are whole messages."""

_DECODERS = {
    Format.JSON: "json_rows:JsonDecoder",
    Format.TEXT: "delimited:TextDecoder",
    Format.CANAL_JSON: "changes:CanalDecoder",
    Format.MAXWELL_JSON: "changes:MaxwellDecoder",
    Format.OGG_JSON: "changes:OggDecoder",
    Format.DEBEZIUM_JSON: "debezium:DebeziumDecoder",
    Format.COMPATIBLE_KAFKA_CONNECT_JSON: "connect:ConnectDecoder",
    Format.AVRO: "avro:AvroDecoder",
    Format.PROTOBUF: "protobuf:ProtobufDecoder",
    Format.NATIVE: "whole:NativeDecoder",
    Format.COMPATIBLE_DEBEZIUM_JSON: "whole:ForwardingDecoder",
}
_ENCODERS = {
    Format.JSON: "json_rows:JsonEncoder",
    Format.TEXT: "delimited:TextEncoder",
    **{format_: "changes:ChangeEncoder" for format_ in Format if format_.holds_changes},
    Format.COMPATIBLE_KAFKA_CONNECT_JSON: "connect_writing:ConnectEncoder",
    Format.AVRO: "avro:AvroEncoder",
    Format.PROTOBUF: "protobuf:ProtobufEncoder",
}


def decoder_of(options: TopicTable, columns: Sequence[Column]) -> Decoder:
    is_content = options.table_schema is None and options.format not in FIXED_COLUMNS
    decoder: Decoder = _load("whole:ContentDecoder" if is_content else _DECODERS[options.format])(options, columns)
    return decoder


def encoder_of(options: FormatOptions, table: Table, is_key: bool = False) -> Encoder:
    """A change's key is its plain columns: in an envelope, a row's insert and delete would part ways."""
    format_ = Format.JSON if is_key and options.format.holds_changes else options.format
    encoder: Encoder = _load(_ENCODERS[format_])(options, table, is_key)
    return encoder


def _load(name: str) -> Any:
    with needing("kafka", "this format"):
        return resolve_name(f"{__name__}.{name}")
