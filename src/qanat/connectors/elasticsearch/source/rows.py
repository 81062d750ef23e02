"""The documents of one index as rows. Arrow parses the columns that it can, and Python the rest."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.contract import Reject
from qanat.connectors.documents import parse_exactly, read_objects
from qanat.connectors.elasticsearch.client.cluster import Index
from qanat.connectors.elasticsearch.dates import DATED, DateFormats
from qanat.connectors.elasticsearch.leaves import with_leaf_types, with_leaves
from qanat.connectors.elasticsearch.mappings import STRUCTURES, Field, field_at, properties, type_name
from qanat.connectors.elasticsearch.source.columns import METADATA, path_behind
from qanat.connectors.elasticsearch.source.hits import Hits
from qanat.connectors.elasticsearch.source.shapes import shaped, value_at
from qanat.connectors.formats.bad_records import NULL_REFUSED
from qanat.connectors.formats.json.quick import QuickReader
from qanat.connectors.formats.json.scanning import BadJson
from qanat.connectors.sifting import Culprit, in_halves, reject_or_raise, sift
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.json_values import Misfit, layout_of, read_value, to_array
from qanat.data.table import Column, Table
from qanat.data.types import FLOATS, INTEGERS, DataType, Kind
from qanat.model.errors import BadRow
from qanat.model.json import Json

log = logging.getLogger(__name__)

_STRING, _BIGINT = DataType(Kind.STRING), DataType(Kind.BIGINT)
_DOTTED_KEY = r'\.[^"]*"\s*:'
_OTHER_TYPE = "correct the document, or give the column another type in `schema`"


@dataclass(frozen=True)
class _Plan:
    column: Column
    path: str
    field: Field
    stored: DataType
    """As documents hold it: with text for each date."""


class Rows:
    def __init__(self, table: Table, index: Index, *, sets_rows_aside: bool) -> None:
        self._table = table
        self._index = index
        self._sets_rows_aside = sets_rows_aside
        self._plans = [_plan(column, index.mapping) for column in table.columns if column.name not in METADATA]
        self._plain = {plan.column.name: plan.stored for plan in self._plans if _may_be_plain(plan)}
        """The columns that Arrow is given, and as what. One that it cannot parse would cost it all the others."""
        self._has_objects = any(type_name(plan.field) in STRUCTURES for plan in self._plans)
        self._quick: QuickReader | None = None

    def read(self, hits: Hits) -> Iterator[Batch | Reject]:
        for each in sift(hits, self._arrays, BadJson, in_halves):
            if isinstance(each, Culprit):
                yield self._reject(each.error, each.record)
            else:
                yield Batch.of(self._table, each).coming_from(f"index {self._index.name}")

    def _reject(self, bad: BadJson, hit: Hits) -> Reject:
        origin, source = f"index {self._index.name}, document {hit.ids()[0]}", hit.sources[0].as_py()
        error = BadRow(bad.cause, at=f"field {bad.column}" if bad.column else None, fix=bad.fix)
        return reject_or_raise(error, self._table.id, origin, source, sets_aside=self._sets_rows_aside)

    def _arrays(self, hits: Hits) -> list[pa.Array]:
        try:
            sources = hits.sources.cast(pa.string())
        except pa.ArrowInvalid:
            raise BadJson(0, "it is not UTF-8 text") from None
        arrays = self._read_quickly(sources)
        documents: list[Json] = []
        for plan in self._plans:
            name = plan.column.name
            try:
                if name not in arrays:
                    documents = documents or [parse_exactly(source) for source in sources.to_pylist()]
                    arrays[name] = self._read_carefully(documents, plan)
                arrays[name] = _finished(arrays[name], plan)
            except Misfit as misfit:
                raise BadJson(0, misfit.cause, misfit.fix or _OTHER_TYPE, name + misfit.steps) from None
        if "_id" in self._table.names:
            arrays["_id"] = hits.ids()
        arrays["_index"] = pa.repeat(self._index.name, len(hits))
        return [arrays[name] for name in self._table.names]

    def _read_quickly(self, sources: pa.Array) -> dict[str, pa.Array]:
        if self._quick is None:
            self._quick = self._quick_reader(sources)
        arrays = read_objects(self._quick, sources) if self._plain else {}
        if not arrays:
            self._quick = None  # The next one takes another sample.
        if self._has_objects and pc.any(pc.match_substring_regex(sources, _DOTTED_KEY)).as_py():
            for plan in self._plans:
                if type_name(plan.field) in STRUCTURES:
                    arrays.pop(plan.column.name, None)
        return arrays

    def _quick_reader(self, sources: pa.Array) -> QuickReader:
        sample = bytes(text.bytes_of(sources))
        wanted = [
            Column(name, _BIGINT if _is_a_count(plan, sample) else self._plain[name])
            for plan in self._plans
            if (name := plan.column.name) in self._plain
        ]
        # Knowing the other fields, it takes none of them for a column in another letter case.
        others = [Column(name, _STRING) for name in properties(self._index.mapping) if name not in self._plain]
        return QuickReader([*wanted, *others], wanted)

    def _read_carefully(self, documents: Sequence[Json], plan: _Plan) -> pa.Array:
        given = [value_at(document, plan.path) for document in documents]
        values = [read_value(shaped(value, plan.stored, plan.path), plan.stored) for value in given]
        if plan.column.name in self._plain and not all(_is_plain(value, plan.stored) for value in given):
            del self._plain[plan.column.name]
            self._quick = None
            if plan.stored == plan.column.type == _STRING and any(isinstance(value, list) for value in given):
                words = "index %s: the field %s holds lists, which come as JSON text unless array_column names it"
                log.warning(words, self._index.name, plan.path)
        return to_array(values, plan.stored)


def _plan(column: Column, mapping: Field) -> _Plan:
    field = field_at(mapping, path := path_behind(mapping, column.name))
    stored = with_leaf_types(column.type, field, lambda type_, its: _STRING if _formats(type_, its) else type_)
    return _Plan(column, path, field, stored)


def _formats(type_: DataType, field: Field) -> DateFormats | None:
    return DateFormats.of(field) if type_.kind in DATED else None


def _may_be_plain(plan: _Plan) -> bool:
    is_json = plan.stored.kind is Kind.STRING and type_name(plan.field) in STRUCTURES
    return plan.path == plan.column.name and "." not in plan.path and not is_json


def _is_a_count(plan: _Plan, sample: bytes) -> bool:
    key = re.escape(json.dumps(plan.path, ensure_ascii=False).encode())
    return bool(_formats(plan.column.type, plan.field) and re.search(key + rb"\s*:\s*-?\d", sample))


def _is_plain(value: Json, type_: DataType) -> bool:
    """Whether Arrow takes such a value for such a column."""
    if value is None:
        return True
    match (type_ := layout_of(type_)).kind:
        case Kind.ARRAY:
            return isinstance(value, list) and all(_is_plain(item, type_.children[0]) for item in value)
        case Kind.ROW:
            fields = zip(type_.names, type_.children, strict=True)
            return isinstance(value, dict) and all(_is_plain(value.get(name), child) for name, child in fields)
        case kind if kind in INTEGERS or kind is Kind.BOOLEAN:
            return isinstance(value, int)
        case kind if kind in FLOATS:
            return not isinstance(value, str | list)
        case Kind.DECIMAL:
            return not isinstance(value, list)
    return isinstance(value, str)


def _finished(values: pa.Array, plan: _Plan) -> pa.Array:
    column = plan.column
    if not column.nullable and values.null_count:
        raise Misfit(NULL_REFUSED)
    if plan.stored == column.type:
        return values
    return with_leaves(values, column.type, plan.field, partial(_dates, is_inner=bool(column.type.children)))


def _dates(values: pa.Array, type_: DataType, field: Field, *, is_inner: bool) -> pa.Array:
    if not (formats := _formats(type_, field)):
        return values
    moments = formats.read(texts := values.cast(pa.string()))

    def refuse(is_bad: pa.Array, why: str) -> None:
        if (row := text.first_where(is_bad)) is not None:
            raise Misfit(f"{text.shown(texts, row)} does not fit {type_}: {why}")

    if moments.days.null_count > texts.null_count:
        why = f"it is no moment of the years 1 to 9999 in the format {formats.name}"
        refuse(pc.and_(texts.is_valid(), moments.days.is_null()), why)
    if type_.kind is Kind.DATE:
        refuse(pc.not_equal(moments.nanos, 0), "it has a time of day")
    elif is_inner:
        refuse(pc.not_equal(pc.modulo(moments.nanos, 1000), 0), "inside an array or row it holds 6 digits of a second")
    return replace(moments, kind=type_.kind).to_array()
