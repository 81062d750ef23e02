"""A value of any type in one cell of Excel or one field of XML.

Maps and arrays are JSON. A row is its fields joined by `field_delimiter`, as in SeaTunnel, or a JSON
object wherever that text would not give the row back.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.cells.kernels import null_where
from qanat.connectors.formats.cells.parsing import BadCell, parse_cells
from qanat.connectors.formats.cells.rendering import render_cells
from qanat.connectors.formats.layout import Layout
from qanat.connectors.formats.options import Writing
from qanat.data.batch import Batch, arrow_type
from qanat.data.json_columns import json_texts
from qanat.data.json_values import Misfit, Value, layout_of, read_value
from qanat.data.text import first_where, joined, shown
from qanat.data.types import DataType, Kind, array_of
from qanat.model.errors import JobError
from qanat.model.json import Json

_CELLS_AT_ONCE = 100_000
_IN_JSON = (Kind.ARRAY, Kind.MAP)


def parse_any(texts: pa.Array, type_: DataType, layout: Layout) -> pa.Array:
    """As `parse_cells`, for every type. These formats have a NULL of their own, so empty bytes stay empty."""
    type_ = layout_of(type_)
    if type_.kind is Kind.BYTES:
        return texts.cast(pa.binary())
    if not type_.children:
        return parse_cells(texts, type_, layout)
    texts = null_where(texts, _is_blank(texts))
    return _parse_json(texts, type_) if type_.kind in _IN_JSON else _parse_rows(texts, type_, layout)


def render_any(values: pa.Array, type_: DataType, options: Writing, at: str, forbidden: str | None = None) -> pa.Array:
    """Null stays null. A row whose joined text would match `forbidden` is written as JSON, which escapes."""
    try:
        return _render(values, layout_of(type_), options, forbidden)
    except JobError as error:
        raise JobError(error.cause, at=at, fix=error.fix) from None


def slices_of(batches: Sequence[Batch]) -> Iterator[pa.RecordBatch]:
    """Markup makes a small value many times larger, so few are written at once."""
    for batch in batches:
        step = max(_CELLS_AT_ONCE // batch.rows.num_columns, 1)
        for start in range(0, len(batch), step):
            yield batch.rows.slice(start, step)


def _is_blank(texts: pa.Array) -> pa.Array:
    return pc.equal(pc.ascii_trim_whitespace(texts), "")


def _parse_json(texts: pa.Array, type_: DataType) -> pa.Array:
    distinct = texts.dictionary_encode()
    values = []
    for text in distinct.dictionary.to_pylist():
        try:
            values.append(_typed(_loads(text), type_))
        except (ValueError, ArithmeticError, RecursionError) as error:
            row = pc.index(texts, text).as_py()
            if isinstance(error, Misfit):
                raise BadCell(row, error.cause, error.fix) from None
            raise BadCell(row, f"{shown(texts, row)} does not fit {type_}: it is not valid JSON") from None
    return pa.array(values, arrow_type(type_)).take(distinct.indices)


def _typed(given: Json, type_: DataType) -> Value:
    return read_value([given], array_of(type_))[0]


def _loads(text: str) -> Json:
    return json.loads(text, parse_float=Decimal, object_pairs_hook=_object, strict=False)


def _object(pairs: list[tuple[str, Json]]) -> Json:
    members: dict[str, Json] = {}
    for key, value in pairs:
        if key in members:
            raise Misfit(f"an object has the key {key[:80]!r} twice")
        members[key] = value
    return members


def _starts_like_json(texts: pa.Array, row: DataType) -> pa.Array:
    return pc.fill_null(pc.starts_with(texts, "{" + json.dumps(row.names[0], ensure_ascii=False) + ":"), False)


def _parse_rows(texts: pa.Array, type_: DataType, layout: Layout) -> pa.Array:
    is_json = _starts_like_json(texts, type_)
    plain, delimiter, count = null_where(texts, is_json), layout.delimiter_in(None), _leaf_count(type_)
    too_many = pc.greater_equal(pc.count_substring(plain, delimiter), count)
    if (row := first_where(too_many)) is not None:
        cause = f"{shown(texts, row)} does not fit {type_}: it has more than {count} fields"
        raise BadCell(row, cause, f"check the column's type, and that no field holds the field_delimiter {delimiter!r}")
    pieces = (null_where(piece, pc.equal(piece, "")) for piece in _pieces(plain, delimiter, count))
    rows = _row_of(pieces, type_, plain.is_null(), layout)
    if not is_json.true_count:
        return rows
    from_json = _parse_json(null_where(texts, pc.invert(is_json)), type_)
    places = pa.arange(0, len(texts))
    return pa.concat_arrays([rows, from_json]).take(pc.if_else(is_json, pc.add(places, len(texts)), places))


def _leaf_count(type_: DataType) -> int:
    """A row inside a row shares the delimiter of its parent."""
    return sum(map(_leaf_count, type_.children)) if type_.kind is Kind.ROW else 1


def _pieces(texts: pa.Array, delimiter: str, count: int) -> Iterator[pa.Array]:
    lists = pc.list_slice(pc.split_pattern(texts, delimiter), 0, count, return_fixed_size_list=True)
    return (pc.list_element(lists, place) for place in range(count))


def _row_of(pieces: Iterator[pa.Array], type_: DataType, is_null: pa.Array, layout: Layout) -> pa.Array:
    fields = []
    for name, child in zip(type_.names, type_.children, strict=True):
        if child.kind is Kind.ROW:
            fields.append(_row_of(pieces, child, is_null, layout))
            continue
        texts = next(pieces)
        try:
            fields.append(parse_any(texts, child, layout))
        except BadCell as error:
            raise BadCell(error.row, f"field {name}: {error.cause}", error.fix) from None
        if fields[-1].type != arrow_type(child):
            row = first_where(pc.match_substring_regex(texts, r"\.\d{6}0*[1-9]")) or 0
            raise BadCell(row, f"field {name}: {shown(texts, row)} has more than the 6 decimals that a row holds")
    return pa.StructArray.from_arrays(fields, fields=list(arrow_type(type_)), mask=is_null)


def _render(values: pa.Array, type_: DataType, options: Writing, forbidden: str | None = None) -> pa.Array:
    if not type_.children:
        return render_cells(values, type_, options)
    if type_.kind is Kind.ROW:
        texts = _joined_rows(values, type_, options)
        if forbidden:
            texts = null_where(texts, pc.match_substring_regex(texts, forbidden))
        if texts.null_count == values.null_count:
            return texts
        return pc.coalesce(texts, _json_of(values, type_))
    return _json_of(values, type_)


def _json_of(values: pa.Array, type_: DataType) -> pa.Array:
    texts = null_where(json_texts(values, type_), values.is_null())
    # XML forbids these two, and JSON need not escape them.
    return pc.replace_substring(pc.replace_substring(texts, "\ufffe", "\\ufffe"), "\uffff", "\\uffff")


def _joined_rows(values: pa.Array, type_: DataType, options: Writing) -> pa.Array:
    """Null for each row that its text would not give back."""
    try:
        leaves = list(_leaves(values, type_, options))
    except BadCell:
        return pa.nulls(len(values), pa.string())
    delimiter = options.delimiter_in(None)
    texts = joined(*leaves, separator=delimiter)
    is_changed = pc.or_(_is_blank(texts), _starts_like_json(texts, type_))
    is_changed = pc.or_(is_changed, pc.greater_equal(pc.count_substring(texts, delimiter), len(leaves)))
    if len(delimiter) > 1:  # A field may end with the start of it.
        for leaf, piece in zip(leaves, _pieces(texts, delimiter, len(leaves)), strict=True):
            is_changed = pc.or_(is_changed, pc.not_equal(leaf, piece))
    return null_where(texts, is_changed)


def _leaves(rows: pa.Array, type_: DataType, options: Writing) -> Iterable[pa.Array]:
    """The text of each field: empty for a NULL, and null where there is none that is exact."""
    for values, child in zip(rows.flatten(), type_.children, strict=True):
        if child.kind is Kind.ROW:
            yield from _leaves(values, child, options)
        else:
            texts = _render(values, layout_of(child), options)
            has_no_text = pc.or_(rows.is_null(), pc.fill_null(pc.equal(texts, ""), False))
            yield null_where(pc.fill_null(texts, ""), has_no_text)
