"""Reads plain objects with Arrow's parser. Whatever that might read otherwise than `careful.py`, it gives up on."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from qanat.data import text
from qanat.data.batch import arrow_type
from qanat.data.json_values import Misfit, layout_of, read_value, to_array
from qanat.data.table import Column
from qanat.data.types import FLOATS, TEMPORALS, DataType, Kind, row_of

_DAY = r"(?:[1-9]\d{3}|0[1-9]\d\d)-\d\d-\d\d"
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
_USUAL_FORMS = {
    Kind.DATE: _DAY,
    Kind.TIME: _CLOCK,
    Kind.TIMESTAMP: f"{_DAY}[T ]{_CLOCK}",
    Kind.TIMESTAMP_TZ: rf"[1-8]\d{{3}}-\d\d-\d\d[T ]{_CLOCK}(?:Z|[+-](?:0\d|1[0-4]):[0-5]\d)",
}
# The parser shifts a decimal to its scale without watching for overflow, so it gets twice the room and no far shift.
_MOST_DECIMAL_DIGITS = 38
_FAR_SHIFT = rb'[\s:,\["][-+]?[\d.]+[eE]-0*(?:[3-9]\d|[1-9]\d{2,})[\s,\]}"]'
_MAY_UNDERFLOW = rb"[\s:,\[]-?\d[\d.]*[eE]-\d{3}|0{200}"
_SOUND_NULLS_AND_ESCAPES = rb'^(?:[^"n]|"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"|null[\s,\]}])*$'


class _Unsure(Exception):
    pass


class QuickReader:
    def __init__(self, columns: Sequence[Column], wanted: Sequence[Column]) -> None:
        self._names = {column.name for column in columns}
        self._types = {column.name: column.type for column in wanted if _is_plain(column.name, column.type)}
        self._expects_only_these = len(self._types) == len(columns)
        self.width = len(self._types)
        """The most columns that it can give."""

    def read(self, data: bytes | None) -> dict[str, pa.Array]:
        """Those of the wanted columns that it is sure of."""
        if not (data and data.strip() and self._types):
            return {}
        chunk = _Chunk(data, row := row_of(self._types), self._names)
        if _holds_decimals(row) and chunk.matches(_FAR_SHIFT):
            return {}
        if self._expects_only_these:
            with suppress(pa.ArrowException):
                return chunk.columns(is_strict=True)
        try:
            columns = chunk.columns(is_strict=False)
        except (pa.ArrowException, _Unsure, ValueError):
            return {}
        self._expects_only_these = False  # Only now is it sure that another key was the cause, and no bad row.
        return columns


def _is_plain(name: str, type_: DataType) -> bool:
    type_ = layout_of(type_)
    if type_.kind is Kind.DECIMAL and not 0 < (type_.precision or 0) <= _MOST_DECIMAL_DIGITS:
        return False
    names = type_.names or [""] * len(type_.children)
    return type_.kind is not Kind.MAP and '"' not in name and all(map(_is_plain, names, type_.children))


def _holds_decimals(type_: DataType) -> bool:
    return type_.kind is Kind.DECIMAL or any(map(_holds_decimals, type_.children))


def _from_texts(texts: pa.Array, type_: DataType) -> pa.Array:
    form = _USUAL_FORMS.get(type_.kind)
    is_usual = form and pc.all(pc.match_substring_regex(texts, f"^{form}$")).as_py()
    if is_usual and not text.is_text(parsed := text.parse(texts, type_)):
        return parsed
    distinct = texts.dictionary_encode()
    return to_array([read_value(given, type_) for given in distinct.dictionary.to_pylist()], type_).take(
        distinct.indices
    )


class _Chunk:
    def __init__(self, data: bytes, row: DataType, names: set[str]) -> None:
        self._data = data
        self._row = row
        self._names = names

    def columns(self, is_strict: bool) -> dict[str, pa.Array]:
        """Strictly, any other key is refused. Otherwise the keys are first searched for other spellings."""
        # In a field that it ignores, the parser takes any word that starts with n for null, and any escape.
        if not (is_strict or self.matches(_SOUND_NULLS_AND_ESCAPES)):
            raise _Unsure
        table = pyarrow.json.read_json(
            pa.BufferReader(self._data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(self._data) + 1),
            pyarrow.json.ParseOptions(
                pa.schema(self._fields(self._row, self._names, is_strict)),
                newlines_in_values=True,
                unexpected_field_behavior="error" if is_strict else "ignore",
            ),
        )
        columns = {}
        for name, type_, values in zip(self._row.names, self._row.children, table.columns, strict=True):
            with suppress(pa.ArrowException, Misfit, _Unsure):
                columns[name] = self._finished(values.combine_chunks(), type_)
        return columns

    def _fields(self, row: DataType, siblings: set[str], is_strict: bool) -> Iterator[pa.Field]:
        for name, type_ in zip(row.names, row.children, strict=True):
            key = name if is_strict else self._spelling(name, siblings)
            yield pa.field(key, self._parsed_type(layout_of(type_), is_strict))

    def _parsed_type(self, type_: DataType, is_strict: bool) -> pa.DataType:
        match type_.kind:
            case Kind.ROW:
                return pa.struct(self._fields(type_, set(type_.names), is_strict))
            case Kind.ARRAY:
                return pa.list_(self._parsed_type(layout_of(type_.children[0]), is_strict))
            case Kind.FLOAT:
                return pa.float64()
            case Kind.DECIMAL:
                return pa.decimal256(type_.precision, type_.scale)
        return pa.string() if type_.kind in TEMPORALS or type_.kind is Kind.BYTES else arrow_type(type_)

    def _spelling(self, name: str, siblings: set[str]) -> str:
        keys = self._keys_by_lower_case[name.lower()] - (siblings - {name})
        if keys <= {name}:
            return name
        if len(keys) > 1 or sum(sibling.lower() == name.lower() for sibling in siblings) > 1:
            raise _Unsure
        return min(keys)

    @cached_property
    def _keys_by_lower_case(self) -> dict[str, set[str]]:
        """Whatever stands between two quotes and before a colon: every key, and perhaps more."""
        parts = pc.split_pattern(pa.array([self._data]).view(pa.string()), '"').flatten()
        is_key = pc.starts_with(pc.ascii_ltrim_whitespace(parts[1:]), ":")
        keys = defaultdict(set)
        for written in pc.unique(parts[:-1].filter(is_key)).to_pylist():
            with suppress(ValueError):
                key = json.loads(f'"{written}"') if "\\" in written else written
                keys[key.lower()].add(key)
        return keys

    @cached_property
    def _may_underflow(self) -> bool:
        return self.matches(_MAY_UNDERFLOW)

    def matches(self, pattern: bytes) -> bool:
        return bool(pc.match_substring_regex(pa.scalar(self._data), pattern).as_py())

    def _finished(self, values: pa.Array, type_: DataType) -> pa.Array:
        type_ = layout_of(type_)
        wanted = arrow_type(type_)
        if values.null_count == len(values):
            return pa.nulls(len(values), wanted)
        if type_.children:
            return self._container(values, type_, wanted)
        if type_.kind in FLOATS:
            return self._floats(values, wanted)
        if type_.kind is Kind.DECIMAL:
            values.validate(full=True)  # The parser lets in too many digits before the point.
            return values.cast(wanted)
        return _from_texts(values, type_) if type_.kind in TEMPORALS or type_.kind is Kind.BYTES else values

    def _container(self, values: pa.Array, type_: DataType, wanted: pa.DataType) -> pa.Array:
        if type_.kind is Kind.ROW:
            fields = list(map(self._finished, values.flatten(), type_.children))
            result = pa.StructArray.from_arrays(fields, type_.names, mask=values.is_null())
        else:
            items = self._finished(values.values, type_.children[0])
            result = pa.ListArray.from_arrays(values.offsets, items, mask=values.is_null())
        if result.type != wanted:  # Something inside is verbatim.
            raise _Unsure
        return result

    def _floats(self, doubles: pa.Array, wanted: pa.DataType) -> pa.Array:
        floats = doubles.cast(wanted)
        is_zero = pc.equal(floats, 0)
        if pc.any(pc.is_inf(floats)).as_py() or is_zero.true_count != pc.equal(doubles, 0).true_count:
            raise _Unsure
        if is_zero.true_count and self._may_underflow:
            raise _Unsure
        return floats
