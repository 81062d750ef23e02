"""A row as one Avro record, without a schema or a container around it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from io import BytesIO
from itertools import count
from typing import Any

import fastavro
import pyarrow as pa
from fastavro.schema import SchemaParseException

from qanat.connectors.kafka.formats.contract import BadMessage, Change, Encoder, RowDecoder, without_registry_header
from qanat.connectors.kafka.formats.logical import row_converter
from qanat.connectors.kafka.formats.python_values import as_json, rows_of
from qanat.connectors.kafka.options import FormatOptions
from qanat.connectors.kafka.source.table import TopicTable
from qanat.data.batch import Batch
from qanat.data.json_values import Value, layout_of, write_text
from qanat.data.kinds import RowKind
from qanat.data.table import Column, Table
from qanat.data.types import DataType, Kind, row_of
from qanat.model.errors import JobError
from qanat.model.json import Json

_SCALARS: dict[Kind, Json] = {
    **dict.fromkeys((Kind.TINYINT, Kind.SMALLINT, Kind.INT), "int"),
    **{kind: kind.value for kind in (Kind.BOOLEAN, Kind.FLOAT, Kind.DOUBLE, Kind.STRING, Kind.BYTES)},
    Kind.BIGINT: "long",
    Kind.DECIMAL: "string",  # Of no stated size.
    Kind.DATE: {"type": "int", "logicalType": "date"},
    Kind.TIME: {"type": "long", "logicalType": "time-micros"},
    Kind.TIMESTAMP: {"type": "long", "logicalType": "local-timestamp-millis"},
    Kind.TIMESTAMP_TZ: {"type": "long", "logicalType": "timestamp-micros"},
}
_FAULTS = (ArithmeticError, AttributeError, EOFError, LookupError, MemoryError, RecursionError, TypeError, ValueError)


def seatunnel_schema(row: DataType) -> Json:
    """As SeaTunnel 2.3.13 lays its messages out: anything but a row may be null."""
    numbers = count(1)

    def record(type_: DataType, name: str) -> Json:
        fields = [{"name": n, "type": schema(child)} for n, child in zip(type_.names, type_.children, strict=True)]
        return {"type": "record", "name": name, "fields": fields}

    def schema(type_: DataType) -> Json:
        match (type_ := layout_of(type_)).kind:
            case Kind.NULL:
                return "null"
            case Kind.ROW:
                return record(type_, f"Row{next(numbers)}")
            case Kind.ARRAY:
                return ["null", {"type": "array", "items": schema(type_.children[0])}]
            case Kind.MAP:
                return ["null", {"type": "map", "values": schema(type_.children[1])}]
            case Kind.DECIMAL if type_.precision is not None:
                sizes = {"precision": type_.precision, "scale": type_.scale}
                return ["null", {"type": "bytes", "logicalType": "decimal", **sizes}]
        return ["null", _SCALARS[type_.kind]]

    return record(row, "SeaTunnelRecord")


def _parsed_schema(written: str | None, columns: Sequence[Column]) -> Any:
    try:
        given = json.loads(written) if written else seatunnel_schema(_row(columns))
        schema: Any = fastavro.parse_schema(given)
        names = {field["name"].lower() for field in schema["fields"]}
    except (*_FAULTS, SchemaParseException) as error:
        raise JobError(f"it is not the schema of an Avro record: {error}", at="avro_schema") from None
    for column in columns:
        if column.name.lower() not in names:
            raise JobError(f"it has no field for the column {column.name!r}", at="avro_schema")
    return schema


def _row(columns: Sequence[Column]) -> DataType:
    return row_of({column.name: column.type for column in columns})


class AvroDecoder(RowDecoder):
    def __init__(self, options: TopicTable, columns: Sequence[Column]) -> None:
        super().__init__(options, columns)
        self._schema = _parsed_schema(options.avro_schema, columns)
        self._convert = row_converter(None, {column.name: (column.type, column.scale) for column in columns})

    def changes_in(self, value: bytes) -> Iterable[Change]:
        stream = BytesIO(without_registry_header(value) if self.options.strip_schema_registry_header else value)
        fix = "set avro_schema to the writer's schema, and strip_schema_registry_header if it uses a registry"
        try:
            record = fastavro.schemaless_reader(stream, self._schema)
        except _FAULTS:
            raise BadMessage("it is no Avro record of this schema", fix) from None
        if stream.read(1):
            raise BadMessage("it goes on after an Avro record of this schema", fix)
        return [(RowKind.INSERT, self._convert(as_json(record)))]


class AvroEncoder(Encoder):
    """The library rounds without a word, so each message is read back."""

    def __init__(self, options: FormatOptions, table: Table, is_key: bool) -> None:
        super().__init__(options, table, is_key)
        self._row = _row(table.columns)
        self._schema = _parsed_schema(None if is_key else options.avro_schema, table.columns)
        spellings = {field["name"].lower(): field["name"] for field in self._schema["fields"]}
        exact = set(spellings.values())
        self._fields = {name: name if name in exact else spellings[name.lower()] for name in table.names}

    def encode(self, batch: Batch) -> pa.Array:
        return pa.array([self._message(_avro_value(row, self._row)) for row in rows_of(batch)], pa.binary())

    def _message(self, row: dict[str, Value]) -> bytes:
        stream, fix = BytesIO(), "set an avro_schema that holds it, such as local-timestamp-micros for a timestamp"
        try:
            fastavro.schemaless_writer(stream, self._schema, {self._fields[name]: row[name] for name in row})
            back: Any = fastavro.schemaless_reader(BytesIO(stream.getvalue()), self._schema)
        except _FAULTS as error:
            raise JobError(
                f"a row does not fit the Avro schema: {str(error)[:200]}", at=self.place(), fix=fix
            ) from None
        for name, value in row.items():
            if not _is_same(value, found := back[self._fields[name]]):
                cause = f"{str(value)[:80]} would be read from Avro as {str(found)[:80]}"
                raise JobError(cause, at=self.place(name), fix=fix)
        return stream.getvalue()


def _avro_value(value: Value, type_: DataType) -> Value:
    if value is None or not (type_ := layout_of(type_)).children or isinstance(value, str):
        return value
    if type_.kind is Kind.ROW:
        return {name: _avro_value(value[name], child) for name, child in zip(type_.names, type_.children, strict=True)}
    if type_.kind is Kind.ARRAY:
        return [_avro_value(item, type_.children[0]) for item in value]
    return {write_text(key, type_.children[0]): _avro_value(item, type_.children[1]) for key, item in value}


def _is_same(value: Value, found: Value) -> bool:
    if value == found:
        return True
    if isinstance(value, dict) and isinstance(found, dict):
        return all(key in found and _is_same(item, found[key]) for key, item in value.items())
    if isinstance(value, list) and isinstance(found, list):
        return all(map(_is_same, value, found))
    return bool(value != value and found != found) or (isinstance(value, str) and value == as_json(found))
