"""Rows as the documents of one mapping. Raises `BadRow` for what the server would change in silence. No I/O."""

from __future__ import annotations

import json

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.documents import parse_exactly
from qanat.connectors.elasticsearch.dates import DATED, DateFormats
from qanat.connectors.elasticsearch.leaves import with_leaf_types, with_leaves
from qanat.connectors.elasticsearch.mappings import STRUCTURES, WHOLE_NUMBERS, Field, field_at, type_name
from qanat.connectors.elasticsearch.sink.fields import is_wide_decimal
from qanat.connectors.formats.json.scanning import BadJson
from qanat.data import text
from qanat.data.json_columns import json_texts
from qanat.data.json_values import layout_of
from qanat.data.moments import Moments
from qanat.data.table import Column, Table
from qanat.data.types import FLOATS, DataType, Kind, array_of
from qanat.model.errors import BadRow, JobError

_STRING = DataType(Kind.STRING)
_MAY_BE_CUT = FLOATS | {Kind.DECIMAL, Kind.STRING}


class DocumentMaker:
    def __init__(self, table: Table, mapping: Field, *, allows_loss: bool) -> None:
        self._columns = [(column, field_at(mapping, column.name)) for column in table.columns if column.name != "_id"]
        self._allows_loss = allows_loss
        self.has_open_objects = any(_is_open(column.type, field) for column, field in self._columns)
        """Whether an object may lack keys that it had before, which a merge would leave in it."""

    def documents(self, rows: pa.RecordBatch) -> pa.Array:
        parts: list[pa.Array | str] = []
        for column, field in self._columns:
            try:
                values = self._json(rows[column.name], column, field)
            except JobError as error:
                raise BadRow(error.cause, at=f"column {column.name}", fix=error.fix) from None
            parts += [("," if parts else "{") + json.dumps(column.name, ensure_ascii=False) + ":", values]
        return text.joined(*parts, "}") if parts else pa.repeat("{}", rows.num_rows)

    def _json(self, values: pa.Array, column: Column, field: Field) -> pa.Array:
        type_ = layout_of(column.type)
        if _holds_json(type_, field):
            return _as_json(values, type_)
        written = with_leaf_types(type_, field, lambda leaf, _: _STRING if is_wide_decimal(leaf) else leaf)
        return json_texts(with_leaves(values, type_, field, self._fitted), written)

    def _fitted(self, values: pa.Array, type_: DataType, field: Field) -> pa.Array:
        if type_name(field) in WHOLE_NUMBERS and type_.kind in _MAY_BE_CUT and not self._allows_loss:
            _require_whole(values, field)
        if type_.kind in DATED:
            return _dates(values, type_.kind, DateFormats.of(field))
        return text.render(values) if is_wide_decimal(type_) else values


def _holds_json(type_: DataType, field: Field) -> bool:
    return type_ in (_STRING, array_of(_STRING)) and type_name(field) in STRUCTURES


def _is_open(type_: DataType, field: Field) -> bool:
    if type_.kind is Kind.ROW:
        return any(_is_open(child, {}) for child in type_.children)
    return layout_of(type_).kind is Kind.MAP or _holds_json(type_, field)


def _as_json(values: pa.Array, type_: DataType) -> pa.Array:
    """For a field that takes objects, text that is the JSON of one is that object."""

    def one(written: str | None) -> str:
        if written is None or not written.lstrip().startswith(("{", "[")):
            return json.dumps(written, ensure_ascii=False)
        try:
            parse_exactly(written)
        except BadJson as bad:
            raise BadRow(bad.cause) from None
        return written.replace("\n", " ").replace("\r", " ")  # A line break would end the document.

    def many(items: list[str | None] | None) -> str:
        return "null" if items is None else f"[{','.join(map(one, items))}]"

    return pa.array([(many if type_.children else one)(value) for value in values.to_pylist()], pa.string())


def _require_whole(values: pa.Array, field: Field) -> None:
    if pa.types.is_floating(values.type):
        is_whole = pc.equal(pc.floor(values), values)
    else:
        is_whole = pc.match_substring_regex(text.render(values), r"^[+-]?\d+(?:\.0*)?$")
    if (row := text.first_where(pc.invert(is_whole))) is not None:
        cause = f"{text.shown(values, row)} is no whole number, and its field is of type {type_name(field)}"
        raise BadRow(cause, fix="write to an index that maps it as double, or set allow_loss = true")


def _dates(values: pa.Array, kind: Kind, formats: DateFormats | None) -> pa.Array:
    if not formats or formats.take_iso:
        return pc.replace_substring_regex(values, r"(\d) (\d)", r"\1T\2") if text.is_text(values) else values
    texts = formats.write(Moments.of(values, kind))
    if (row := text.first_where(pc.and_(values.is_valid(), texts.is_null()))) is not None:
        cause = f"{text.shown(values, row)} cannot be written whole in its field's format, {formats.name}"
        raise BadRow(cause, fix="cut it in a transform, or write to an index with a finer format")
    return texts
