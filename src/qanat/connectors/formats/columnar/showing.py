"""A row of a file as JSON, for its record as a reject. Its values may be ones that no type of ours holds."""

from __future__ import annotations

import json

import pyarrow as pa

from qanat.data.lists import as_lists
from qanat.model.json import Json


def text_of(row: pa.RecordBatch) -> str:
    values = {name: _value_at(column, 0) for name, column in zip(row.schema.names, row.columns, strict=True)}
    return json.dumps(values, ensure_ascii=False, separators=(",", ":"), default=str)


def _value_at(values: pa.Array, index: int) -> Json:
    one = values.slice(index, 1)
    if isinstance(one, pa.DictionaryArray):
        one = one.dictionary_decode()
    if one.null_count:
        return None
    if pa.types.is_struct(one.type):
        return {field.name: _value_at(inner, 0) for field, inner in zip(one.type, one.flatten(), strict=True)}
    if pa.types.is_nested(one.type):
        items = as_lists(one).flatten()
        return [_value_at(items, place) for place in range(len(items))]
    if pa.types.is_temporal(one.type):  # Python has neither nanoseconds nor years past 9999.
        return one.cast(pa.string())[0].as_py()
    try:
        value = one[0].as_py()
    except UnicodeDecodeError as error:
        value = error.object
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
