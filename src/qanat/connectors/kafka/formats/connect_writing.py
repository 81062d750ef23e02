"""Writes a row with its schema, as Kafka Connect's JsonConverter reads it."""

from __future__ import annotations

from dataclasses import replace
from decimal import Context
from functools import cached_property

import pyarrow as pa

from qanat.connectors.formats.json.connect import CONNECT, DEBEZIUM, logical_schema, plain_schema, with_schema
from qanat.connectors.formats.json.writing import objects_of
from qanat.connectors.kafka.formats.contract import Encoder
from qanat.data import text
from qanat.data.batch import Batch, arrow_type
from qanat.data.json_values import layout_of
from qanat.data.table import Column
from qanat.data.types import MAX_DECIMAL_DIGITS, DataType, Kind
from qanat.model.errors import JobError
from qanat.model.json import Json

# Connect's own times hold only milliseconds.
_COUNTED = {
    Kind.DATE: (Kind.INT, CONNECT + "Date"),
    Kind.TIME: (Kind.BIGINT, DEBEZIUM + "MicroTime"),
    Kind.TIMESTAMP: (Kind.BIGINT, DEBEZIUM + "MicroTimestamp"),
}
_EXACT = Context(MAX_DECIMAL_DIGITS)


class ConnectEncoder(Encoder):
    def encode(self, batch: Batch) -> pa.Array:
        pairs = [self._physical(*each) for each in zip(self.table.columns, batch.rows.columns, strict=True)]
        table = replace(self.table, columns=tuple(column for column, _ in pairs))
        return with_schema(self._schema, objects_of(table, [values for _, values in pairs]))

    @cached_property
    def _schema(self) -> Json:
        fields = [{**_column_schema(column.type), "field": column.name} for column in self.table.columns]
        return {"type": "struct", "fields": fields, "optional": False}

    def _physical(self, column: Column, values: pa.Array) -> tuple[Column, pa.Array]:
        type_ = column.type
        if type_.kind not in _COUNTED and type_.precision is None:
            plain = _with_decimals_as_text(type_)
            return replace(column, type=plain), values if plain == type_ else values.cast(arrow_type(plain))
        if text.is_text(values):
            cause = f"Connect's types cannot hold one of its values, which start with {text.shown(values, 0)}"
            raise JobError(cause, at=self.place(column.name), fix="write json, or cast the column to a string")
        if type_.kind in _COUNTED:
            counts = values.cast(pa.int32() if type_.kind is Kind.DATE else pa.int64())
            return replace(column, type=DataType(_COUNTED[type_.kind][0])), counts
        unscaled = (None if each is None else int(each.scaleb(type_.scale, _EXACT)) for each in values.to_pylist())
        data = [None if each is None else each.to_bytes(each.bit_length() // 8 + 1, signed=True) for each in unscaled]
        return replace(column, type=DataType(Kind.BYTES)), pa.array(data, pa.binary())


def _with_decimals_as_text(type_: DataType) -> DataType:
    if type_.kind is Kind.DECIMAL:
        return DataType(Kind.STRING)
    return replace(type_, children=tuple(map(_with_decimals_as_text, type_.children)))


def _column_schema(type_: DataType) -> Json:
    if type_.kind in _COUNTED:
        return {**logical_schema(*_COUNTED[type_.kind]), "optional": True}
    if type_.precision is not None:
        parameters = {"scale": str(type_.scale), "connect.decimal.precision": str(type_.precision)}
        return {**logical_schema(Kind.BYTES, CONNECT + "Decimal"), "parameters": parameters, "optional": True}
    return _schema(type_)


def _schema(type_: DataType) -> Json:
    """Inside an array, map or row, decimals and times are strings."""
    type_ = layout_of(type_)
    schema = plain_schema(type_.kind)
    if type_.kind is Kind.ARRAY:
        schema = {"type": "array", "items": _schema(type_.children[0])}
    elif type_.kind is Kind.MAP:
        schema = {"type": "map", "keys": {"type": "string", "optional": False}, "values": _schema(type_.children[1])}
    elif type_.kind is Kind.ROW:
        fields = zip(type_.names, type_.children, strict=True)
        schema = {"type": "struct", "fields": [{**_schema(child), "field": name} for name, child in fields]}
    return {**schema, "optional": True}
