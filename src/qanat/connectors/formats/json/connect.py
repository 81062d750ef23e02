"""The schemas that Kafka Connect's JsonConverter puts before a payload, with Debezium's types."""

from __future__ import annotations

import pyarrow as pa

from qanat.data import text
from qanat.data.types import Kind
from qanat.model.json import Json, compact

CONNECT, DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium.time."
"""What the names of their logical types start with."""
_PLAIN = {
    Kind.BOOLEAN: "boolean",
    Kind.TINYINT: "int8",
    Kind.SMALLINT: "int16",
    Kind.INT: "int32",
    Kind.BIGINT: "int64",
    Kind.FLOAT: "float",
    Kind.DOUBLE: "double",
    Kind.BYTES: "bytes",
}


def plain_schema(kind: Kind) -> Json:
    """Whatever Connect has no type for is a string."""
    return {"type": _PLAIN.get(kind, "string")}


def logical_schema(kind: Kind, name: str) -> Json:
    """Values of a plain `kind` that stand for something else, such as a number of days for a date."""
    return plain_schema(kind) | {"name": name, "version": 1}


def with_schema(schema: Json, payloads: pa.Array) -> pa.Array:
    return text.joined(f'{{"schema":{compact(schema)},"payload":', payloads, "}")
