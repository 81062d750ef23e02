"""One table's rows as Debezium's JSON converter writes them."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.json.connect import CONNECT, DEBEZIUM, logical_schema, plain_schema, with_schema
from qanat.connectors.jdbc.address import Product
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.changes import is_removal
from qanat.data.json_columns import json_objects
from qanat.data.kinds import RowKind
from qanat.data.table import DEFAULT_PATH, Column, Table
from qanat.data.types import TEMPORALS, DataType, Kind, row_of
from qanat.model.errors import JobError
from qanat.model.json import Json, compact

_STRING, _BIGINT = DataType(Kind.STRING), DataType(Kind.BIGINT)
MESSAGES = Table(DEFAULT_PATH, tuple(Column(name, _STRING) for name in ("topic", "key", "value")))
_CONNECTORS = {Product.MYSQL: ("mysql", "mysql_binlog_source"), Product.POSTGRES: ("postgresql", "postgres_cdc_source")}
"""Each with the name that SeaTunnel gives its server."""


class Envelopes:
    def __init__(self, table: Table, product: Product, properties: Mapping[str, str]) -> None:
        connector, server = _CONNECTORS[product]
        server, path = properties.get("topic.prefix") or properties.get("database.server.name") or server, table.path
        self._table = table
        self._topic = f"{server}.{path.schema or path.database}.{path.name}"
        self._key = [table.column(name) for name in table.primary_key.columns] if table.primary_key else []
        origin = {
            "connector": connector,
            "name": server,
            "db": path.database,
            "schema": path.schema,
            "table": path.name,
        }
        self._origin = {name: value for name, value in origin.items() if value}
        row = _struct(f"{self._topic}.Value", list(map(_field, table.columns)), is_optional=True)
        source = [*(_named(name, "string") for name in (*self._origin, "snapshot")), _named("ts_ms", "int64")]
        parts = [row | {"field": "before"}, row | {"field": "after"}]
        parts += [_struct(f"io.debezium.connector.{connector}.Source", source) | {"field": "source"}]
        parts += [_named("op", "string"), _named("ts_ms", "int64")]
        schemas = {
            "key": _struct(f"{self._topic}.Key", list(map(_field, self._key))),
            "value": _struct(f"{self._topic}.Envelope", parts),
        }
        self._schemas = {
            part: schema
            for part, schema in schemas.items()
            if properties.get(f"{part}.converter.schemas.enable", "true").lower() != "false"
        }

    def around(self, batch: Batch, messages: Table) -> Batch:
        """An update is one message, unless it changes the key. Then it is a delete and a create."""
        count, now = len(batch), str(round(time.time() * 1000))
        rows = _objects(batch, self._table.columns)
        keys = _objects(batch, self._key) if self._key else pa.nulls(count, pa.string())
        kinds = pa.repeat(pa.scalar(RowKind.INSERT, pa.int8()), count) if batch.kinds is None else batch.kinds
        keeps_key = pc.fill_null(pc.equal(keys[:-1], keys[1:]), True)
        is_pair = pc.and_(pc.equal(kinds[:-1], RowKind.UPDATE_BEFORE), keeps_key)
        is_update, is_gone = pa.concat_arrays([pa.array([False]), is_pair]), is_removal(kinds)
        is_snapshot = batch.stamps is None
        before = pc.if_else(is_update, pa.concat_arrays([rows[:1], rows[:-1]]), pc.if_else(is_gone, rows, "null"))
        op = pc.if_else(is_update, "u", pc.if_else(is_gone, "d", "r" if is_snapshot else "c"))
        origin = compact(self._origin | {"snapshot": str(is_snapshot).lower()}).removesuffix("}")
        changed_at = now if batch.stamps is None else batch.stamps["EventTime"].cast(pa.string())
        values = text.joined(
            *('{"before":', before, ',"after":', pc.if_else(is_gone, "null", rows)),
            *(f',"source":{origin},"ts_ms":', changed_at, '},"op":"', op, f'","ts_ms":{now}}}'),
        )
        columns = [pa.repeat(self._topic, count), self._with_schema("key", keys), self._with_schema("value", values)]
        is_message = pa.concat_arrays([pc.invert(is_pair), pa.array([True])])
        return Batch.of(messages, columns, stamps=batch.stamps).filter(is_message)

    def _with_schema(self, part: str, payloads: pa.Array) -> pa.Array:
        schema = self._schemas.get(part)
        return with_schema(schema, payloads) if schema else payloads


def _objects(batch: Batch, columns: Sequence[Column]) -> pa.Array:
    encoded = [_encoded(batch, column) for column in columns]
    types = {column.name: type_ for column, (_, type_) in zip(columns, encoded, strict=True)}
    return json_objects([values for values, _ in encoded], row_of(types))


def _encoded(batch: Batch, column: Column) -> tuple[pa.Array, DataType]:
    values, kind = batch.rows[column.name], column.type.kind
    if kind not in TEMPORALS:
        return values, column.type
    if text.is_text(values):
        raise JobError(
            "it has a value that is no day or time of the calendar, which Debezium's messages cannot hold",
            at=f"table {batch.table.id}, column {column.name}",
            fix="use format = DEFAULT; for MySQL's zero dates, add zeroDateTimeBehavior=CONVERT_TO_NULL to the URL",
        )
    if kind is Kind.TIMESTAMP_TZ:
        return text.joined(pc.replace_substring(text.render(values.cast(pa.timestamp("us"))), " ", "T"), "Z"), _STRING
    ticks = values.cast(pa.int32()).cast(pa.int64()) if kind is Kind.DATE else values.cast(pa.int64())
    return pc.divide(ticks, 1000) if _is_in_milliseconds(column) else ticks, _BIGINT


def _is_in_milliseconds(column: Column) -> bool:
    return column.type.kind is Kind.TIMESTAMP and column.scale is not None and column.scale <= 3


def _field(column: Column) -> Json:
    return _type(column.type, _is_in_milliseconds(column)) | {"optional": column.nullable, "field": column.name}


def _type(type_: DataType, is_in_milliseconds: bool = False) -> Json:
    logical = {
        Kind.DATE: (Kind.INT, "Date"),
        Kind.TIME: (Kind.BIGINT, "MicroTime"),
        Kind.TIMESTAMP: (Kind.BIGINT, "Timestamp" if is_in_milliseconds else "MicroTimestamp"),
        Kind.TIMESTAMP_TZ: (Kind.STRING, "ZonedTimestamp"),
    }.get(type_.kind)
    if logical:
        return logical_schema(logical[0], DEBEZIUM + logical[1])
    if type_.kind is Kind.DECIMAL:  # Its values are numbers, as under the converter's decimal.format = NUMERIC.
        return logical_schema(Kind.BYTES, CONNECT + "Decimal") | {"parameters": {"scale": str(type_.scale or 0)}}
    if type_.kind is Kind.ARRAY:
        return {"type": "array", "items": _type(type_.children[0]) | {"optional": True}}
    return plain_schema(Kind.SMALLINT if type_.kind is Kind.TINYINT else type_.kind)  # Debezium has no int8.


def _named(name: str, type_: str) -> Json:
    return {"type": type_, "optional": False, "field": name}


def _struct(name: str, fields: list[Json], *, is_optional: bool = False) -> Json:
    return {"type": "struct", "fields": fields, "optional": is_optional, "name": name}
