"""A row as one Protobuf message. Columns and fields are matched by name, in any letter case."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import methodcaller
from typing import Any

import pyarrow as pa
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError, EncodeError

from qanat.connectors.kafka.formats.contract import BadMessage, Change, Encoder, RowDecoder, without_registry_header
from qanat.connectors.kafka.formats.proto_files import message_class
from qanat.connectors.kafka.formats.python_values import as_json, rows_of
from qanat.connectors.kafka.options import FormatOptions
from qanat.connectors.kafka.source.table import TopicTable
from qanat.data.batch import Batch
from qanat.data.json_values import Value, layout_of, write_text
from qanat.data.kinds import RowKind
from qanat.data.table import Column, Table
from qanat.data.types import DataType, Kind, row_of
from qanat.model.errors import JobError
from qanat.model.suggestions import suggest

Convert = Callable[[Value], Value]
Bound = tuple[str, Any, DataType]

_TIMESTAMP = "google.protobuf.Timestamp"
_WRAPPERS = "google/protobuf/wrappers.proto"


def _class_of(options: FormatOptions) -> Any:
    return message_class(options.protobuf_schema or "", options.protobuf_message_name or "")


def _bind(row: DataType, descriptor: Any) -> list[Bound]:
    by_lower = {field.name.lower(): field for field in descriptor.fields}
    bound = []
    for name, type_ in zip(row.names, row.children, strict=True):
        if (field := descriptor.fields_by_name.get(name) or by_lower.get(name.lower())) is None:
            cause = f"the message {descriptor.name} has no field {name!r}"
            raise JobError(cause, at="protobuf_schema", fix=suggest(name, list(descriptor.fields_by_name)))
        bound.append((name, field, layout_of(type_)))
    return bound


def _shape(field: Any, type_: DataType) -> Kind | None:
    """Of a field that is a map or an array, whose column must be one too."""
    is_map = field.message_type is not None and field.message_type.GetOptions().map_entry
    shape = Kind.MAP if is_map else Kind.ARRAY if field.is_repeated else None
    if shape is not (type_.kind if type_.kind in (Kind.MAP, Kind.ARRAY) else None):
        raise _mismatch(field, type_)
    return shape


def _mismatch(field: Any, type_: DataType) -> JobError:
    return JobError(f"the field {field.full_name} does not hold a {type_}", at="protobuf_schema")


def _row_reader(row: DataType, descriptor: Any) -> Convert:
    parts = [(name, f.name, f.has_presence, _field_reader(f, type_)) for name, f, type_ in _bind(row, descriptor)]
    return lambda message: {
        name: None if may_be_unset and not message.HasField(field) else read(getattr(message, field))
        for name, field, may_be_unset, read in parts
    }


def _field_reader(field: Any, type_: DataType) -> Convert:
    if (shape := _shape(field, type_)) is Kind.MAP:
        read = _reader(field.message_type.fields_by_name["value"], type_.children[1])
        return lambda entries: {str(key): read(entries[key]) for key in sorted(entries)}
    if shape is Kind.ARRAY:
        read = _reader(field, type_.children[0])
        return lambda items: list(map(read, items))
    return _reader(field, type_)


def _reader(field: Any, type_: DataType) -> Convert:
    inner = field.message_type
    if inner is not None and type_.kind is Kind.ROW:
        return _row_reader(type_, inner)
    if inner is not None and inner.full_name == _TIMESTAMP:
        is_local = type_.kind is Kind.TIMESTAMP
        return (lambda moment: moment.ToJsonString()[:-1]) if is_local else methodcaller("ToJsonString")
    if inner is not None and inner.file.name == _WRAPPERS:
        return lambda wrapper: as_json(wrapper.value)
    if inner is not None or type_.children:
        raise _mismatch(field, type_)
    if field.enum_type is not None and type_.kind is Kind.STRING:
        names = {number: value.name for number, value in field.enum_type.values_by_number.items()}
        return lambda number: names.get(number, number)
    return as_json


def _row_writer(row: DataType, descriptor: Any) -> Convert:
    parts = [(name, field.name, _field_writer(field, type_)) for name, field, type_ in _bind(row, descriptor)]
    return lambda given: {field: write(given[name]) for name, field, write in parts if given[name] is not None}


def _field_writer(field: Any, type_: DataType) -> Convert:
    if (shape := _shape(field, type_)) is Kind.MAP:
        key, write = map(_writer, field.message_type.fields, type_.children)
        return lambda entries: {key(name): write(_present(value)) for name, value in entries}
    if shape is Kind.ARRAY:
        write = _writer(field, type_.children[0])
        return lambda items: [write(_present(item)) for item in items]
    return _writer(field, type_)


def _writer(field: Any, type_: DataType) -> Convert:
    inner = field.message_type
    if inner is not None and type_.kind is Kind.ROW:
        return _row_writer(type_, inner)
    if inner is not None and inner.file.name == _WRAPPERS:
        write = _writer(inner.fields[0], type_)
        return lambda value: {"value": write(value)}
    if (inner is not None and inner.full_name != _TIMESTAMP) or type_.children:
        raise _mismatch(field, type_)
    if field.type == FieldDescriptor.TYPE_STRING:
        return partial(write_text, type_=type_)
    if field.type in (FieldDescriptor.TYPE_FLOAT, FieldDescriptor.TYPE_DOUBLE):
        return partial(_unrounded, "f" if field.type == FieldDescriptor.TYPE_FLOAT else "d")
    return lambda value: int(value) if type_.scale == 0 else value


def _present(item: Value) -> Value:
    if item is None:
        raise ValueError("an array or map holds a null")
    return item


def _unrounded(code: str, value: Value) -> float:
    (stored,) = struct.unpack(code, struct.pack(code, value))
    if stored != value and value == value:
        raise ValueError(f"{value} would be rounded to {stored}")
    return float(stored)


class ProtobufDecoder(RowDecoder):
    def __init__(self, options: TopicTable, columns: Sequence[Column]) -> None:
        super().__init__(options, columns)
        self._class = _class_of(options)
        self._read = _row_reader(row_of({column.name: column.type for column in columns}), self._class.DESCRIPTOR)

    def changes_in(self, value: bytes) -> Iterable[Change]:
        if self.options.strip_schema_registry_header:
            value = without_registry_header(value)
            # Then comes the message's path within its file: a doubled count, and as many small numbers.
            value = value[1 + value[0] // 2 :] if value else value
        try:
            return [(RowKind.INSERT, self._read(self._class.FromString(value)))]
        except (DecodeError, ValueError) as error:
            fix = "set the writer's protobuf_schema, and strip_schema_registry_header if it uses a registry"
            raise BadMessage(f"it is no {self._class.DESCRIPTOR.name} message: {error}", fix) from None


class ProtobufEncoder(Encoder):
    def __init__(self, options: FormatOptions, table: Table, is_key: bool) -> None:
        super().__init__(options, table, is_key)
        self._class = _class_of(options)
        self._write = _row_writer(row_of({c.name: c.type for c in table.columns}), self._class.DESCRIPTOR)
        self._serialized = methodcaller(
            "SerializePartialToString" if is_key else "SerializeToString", deterministic=True
        )

    def encode(self, batch: Batch) -> pa.Array:
        return pa.array(list(map(self._message, rows_of(batch))), pa.binary())

    def _message(self, row: dict[str, Value]) -> Value:
        try:
            return self._serialized(self._class(**self._write(row)))
        except (EncodeError, ArithmeticError, AttributeError, TypeError, ValueError, struct.error) as error:
            cause = f"a row does not fit the message {self._class.DESCRIPTOR.name}: {error}"
            raise JobError(cause, at=self.place(self._culprit(row)), fix="change the field's type, or cast") from None

    def _culprit(self, row: dict[str, Value]) -> str | None:
        for name, value in row.items():
            try:
                self._class(**self._write(dict.fromkeys(row) | {name: value}))
            except (ArithmeticError, AttributeError, TypeError, ValueError, struct.error):
                return name
        return None
