"""Fits values to a table's fields exactly, or says which value does not fit."""

from __future__ import annotations

import uuid
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg import types as ice
from pyiceberg.schema import Schema

from qanat.connectors.formats.columnar.arrays import BadValue, refuse, with_changed_items
from qanat.connectors.formats.columnar.storing import stored
from qanat.connectors.iceberg.sink.definition import Mapped
from qanat.connectors.iceberg.tables.reading import CONVERSION
from qanat.connectors.iceberg.tables.types import children_of, our_type, stored_field, stored_type
from qanat.data import text
from qanat.data.batch import Batch, arrow_type
from qanat.data.changes import is_removal
from qanat.data.json_values import layout_of
from qanat.data.types import DataType, Kind
from qanat.model.errors import BadRow

_UUID = r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"
_FIX = "change it with a transform, or give the target's column a type that holds it"


class Fitter:
    def __init__(self, schema: Schema, mapped: Mapped, allow_loss: bool) -> None:
        self._fields = schema.fields
        self._mapped = mapped
        self._allow_loss = allow_loss
        self._stored = pa.schema(map(stored_field, schema.fields))

    def __call__(self, batch: Batch) -> pa.RecordBatch:
        """With every field of the target. Of a row that is removed, only the key counts."""
        stays = None if batch.kinds is None else pc.invert(is_removal(batch.kinds))
        columns = []
        for field in self._fields:
            if not (column := self._mapped.columns.get(field.field_id)):
                columns.append(pa.nulls(len(batch), stored_type(field.field_type)))
                continue
            values, is_key = batch.rows[column.name], field in self._mapped.key
            try:
                if stays is not None and stays.false_count and not is_key:
                    values = values.take(pc.if_else(stays, pa.arange(0, len(batch)), None))
                values = fitted(values, column.type, field.field_type, self._allow_loss)
                if values.null_count and (is_key or field.required):
                    is_lacking = values.is_null() if is_key or stays is None else pc.and_(values.is_null(), stays)
                    refuse(is_lacking, values, "cannot be part of a key" if is_key else "is not allowed in it")
            except BadValue as bad:
                fix = bad.fix if bad.fix and bad.fix.endswith(("write NULL", "microseconds")) else _FIX
                raise BadRow(bad.cause, at=f"table {batch.table.id}, column {column.name}", fix=fix) from None
            columns.append(values)
        return pa.RecordBatch.from_arrays(columns, schema=self._stored)


def fitted(values: pa.Array, source: DataType, type_: ice.IcebergType, allow_loss: bool = False) -> pa.Array:
    source, target = layout_of(source), our_type(type_)
    if text.is_text(values) and arrow_type(source) != values.type and target.kind is not Kind.STRING:  # Verbatim.
        values = stored(values, arrow_type(target if target.kind is Kind.DECIMAL else source), allow_loss)
        source = target if target.kind is Kind.DECIMAL else source
    elif target.kind is Kind.STRING and (text.is_text(values) or source.kind is Kind.DECIMAL):
        values, source = text.render(values), target
    if source != target:
        values = CONVERSION.column(values, source, target)
        values = stored(values, arrow_type(target), allow_loss)  # A text with nanoseconds is still verbatim.
    return as_stored(values, type_)


def as_stored(values: pa.Array, type_: ice.IcebergType) -> pa.Array:
    """From our own type for a field to that of its data files."""
    wanted, children = stored_type(type_), children_of(type_)
    if values.null_count == len(values):
        return pa.nulls(len(values), wanted)
    if isinstance(type_, ice.StructType):
        is_there = values.is_valid()
        inner = [_child(each, child, is_there) for each, child in zip(values.flatten(), children, strict=True)]
        return pa.StructArray.from_arrays(inner, fields=list(wanted), mask=values.is_null())
    if children:
        return with_changed_items(values, *(partial(_child, field=child) for child in children)).cast(wanted)
    if isinstance(type_, ice.UUIDType):
        refuse(pc.invert(pc.match_substring_regex(values, _UUID)), values, "is not a UUID")
        return pa.array([each and uuid.UUID(each).bytes for each in values.to_pylist()], wanted)
    if isinstance(type_, ice.FixedType):
        refuse(pc.not_equal(pc.binary_length(values), len(type_)), values, f"is not {len(type_)} bytes long")
        return values.cast(wanted)
    if values.type != wanted:
        raise BadValue(None, f"{text.shown(values.drop_null(), 0)} cannot be stored as {type_}")
    return values


def _child(values: pa.Array, field: ice.NestedField, is_there: pa.Array | None = None) -> pa.Array:
    if field.required and values.null_count:
        is_lacking = values.is_null() if is_there is None else pc.and_(values.is_null(), is_there)
        refuse(is_lacking, values, f"is not allowed in its {field.name}")
        # Arrow's writer refuses a NULL here even under a struct that is NULL, where it stores nothing.
        values = values.take(pc.fill_null_backward(pc.fill_null_forward(_places_of_values(values))))
    return as_stored(values, field.field_type)


def _places_of_values(values: pa.Array) -> pa.Array:
    return pc.if_else(values.is_valid(), pa.arange(0, len(values)), None)
