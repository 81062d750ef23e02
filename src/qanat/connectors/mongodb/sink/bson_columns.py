"""The BSON of whole columns, without a Python step for each value. Every result is an array of bytes. Pure.

A document is its length, its elements and a zero. An element is a byte for its type, its name, a zero and its value.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.columnar.arrays import BadValue, refuse
from qanat.connectors.mongodb.sink.fitting import decimal_bytes, milliseconds, unverbatim
from qanat.data import text
from qanat.data.json_columns import json_texts
from qanat.data.json_values import layout_of
from qanat.data.lists import as_lists
from qanat.data.types import FLOATS, INTEGERS, TEMPORALS, DataType, Kind

Bytes: TypeAlias = "pa.Array | bytes"
"""One for each row, or the same for all."""

_DOUBLE, _STRING, _DOCUMENT, _ARRAY, _BINARY = b"\x01", b"\x02", b"\x03", b"\x04", b"\x05"
_BOOLEAN, _DATE, _NULL, _INT32, _INT64, _DECIMAL = b"\x08", b"\x09", b"\x0a", b"\x10", b"\x12", b"\x13"
_END = _GENERIC_SUBTYPE = b"\0"
_NO_ZERO = "cannot name a field, since it holds the character U+0000"


class Values(NamedTuple):
    type: bytes
    encoded: pa.Array
    """Null where the value is. Of a constant, its bytes."""

    def named(self, name: str | pa.Array) -> Bytes:
        if isinstance(name, str) and "\0" in name:
            raise BadValue(None, f"{name!r} {_NO_ZERO}")
        label = name.encode() if isinstance(name, str) else name.cast(pa.binary())
        elements = _joined(self.type, label, _END, self.encoded)
        if isinstance(elements, bytes) or not elements.null_count:
            return elements
        return pc.coalesce(elements, _joined(_NULL, label, _END))


TRUE = Values(_BOOLEAN, b"\1")
ZERO = Values(_INT32, bytes(4))


def string(constant: str) -> Values:
    return Values(_STRING, _strings(pa.array([constant]))[0].as_py())


def document(*elements: Bytes) -> Values:
    body = _joined(*elements, _END)
    if isinstance(body, bytes):
        return Values(_DOCUMENT, (len(body) + 4).to_bytes(4, "little") + body)
    return Values(_DOCUMENT, _joined(_lengths(body, 4), body))


def array(*items: Values) -> Values:
    return Values(_ARRAY, document(*(item.named(str(index)) for index, item in enumerate(items))).encoded)


def encode(values: pa.Array, type_: DataType, allow_loss: bool) -> Values:
    """Raises `BadValue` for one that BSON cannot hold."""
    type_ = layout_of(type_)
    kind = type_.kind
    if values.null_count == len(values):
        return Values(_NULL, pa.nulls(len(values), pa.binary()))
    if kind in (Kind.STRING, Kind.TIME):
        return Values(_STRING, _strings(text.render(values)))
    if kind is Kind.DECIMAL:
        return Values(_DECIMAL, decimal_bytes(values, allow_loss))
    if kind in TEMPORALS:
        return Values(_DATE, _raw(milliseconds(values, type_, allow_loss)))
    values = unverbatim(values, type_, allow_loss)
    if kind in INTEGERS:
        return Values(_INT64, _raw(values)) if kind is Kind.BIGINT else Values(_INT32, _raw(values.cast(pa.int32())))
    if kind in FLOATS:
        return Values(_DOUBLE, _raw(values.cast(pa.float64())))
    if kind is Kind.BOOLEAN:
        return Values(_BOOLEAN, _raw(values.cast(pa.int8())))
    if kind is Kind.BYTES:
        return Values(_BINARY, _joined(_lengths(values, 0), _GENERIC_SUBTYPE, values))
    if kind is Kind.ROW:
        fields = zip(type_.names, values.flatten(), type_.children, strict=True)
        rows = document(*(encode(field, its_type, allow_loss).named(name) for name, field, its_type in fields))
        return Values(_DOCUMENT, pc.if_else(values.is_valid(), rows.encoded, None))
    return _collections(as_lists(values), type_, allow_loss)


def _collections(lists: pa.Array, type_: DataType, allow_loss: bool) -> Values:
    sizes = pc.fill_null(pc.list_value_length(lists), 0)
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), pc.cumulative_sum(sizes)])
    items = lists.flatten()
    if type_.kind is Kind.MAP:
        keys, items = items.flatten()
        names = _names(keys, type_.children[0])
    else:
        starts = offsets.take(pc.list_parent_indices(pa.ListArray.from_arrays(offsets, items)))
        names = pc.subtract(pa.arange(0, len(items)), starts).cast(pa.string())
    elements = encode(items, type_.children[-1], allow_loss).named(names)
    bodies = pc.binary_join(pa.ListArray.from_arrays(offsets, elements, mask=lists.is_null()), b"")
    return Values(_DOCUMENT if type_.kind is Kind.MAP else _ARRAY, document(bodies).encoded)


def _names(keys: pa.Array, type_: DataType) -> pa.Array:
    names = keys if text.is_text(keys) else pc.ascii_trim(json_texts(keys, type_), '"')
    refuse(pc.match_substring(names, "\0"), names, _NO_ZERO)
    return names


def _strings(texts: pa.Array) -> pa.Array:
    return _joined(_lengths(texts, 1), texts.cast(pa.binary()), _END)


def _lengths(values: pa.Array, more: int) -> pa.Array:
    return _raw(pc.add(pc.binary_length(values), pa.scalar(more, pa.int32())))


def _raw(numbers: pa.Array) -> pa.Array:
    return numbers.view(pa.binary(numbers.type.byte_width)).cast(pa.binary())


def _joined(*parts: Bytes) -> Bytes:
    """Null wherever a part is."""
    merged: list[Bytes] = []
    for part in parts:
        if merged and isinstance(part, bytes) and isinstance(merged[-1], bytes):
            merged[-1] += part
        else:
            merged.append(part)
    return merged[0] if len(merged) == 1 else pc.binary_join_element_wise(*merged, b"")
