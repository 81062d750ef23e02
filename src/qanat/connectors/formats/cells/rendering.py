"""Values of a scalar type to the text of cells."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.cells import kernels, times
from qanat.connectors.formats.cells.errors import BadCell, Refused
from qanat.connectors.formats.options import Writing
from qanat.data.batch import arrow_type
from qanat.data.java.date_columns import format_column
from qanat.data.java.text import java_text
from qanat.data.text import first_where, holds_any, is_text, render, shown
from qanat.data.types import FLOATS, NUMBERS, TEMPORALS, DataType, Kind


def render_cells(values: pa.Array, type_: DataType, options: Writing) -> pa.Array:
    """Null stays null. A value that has no text is a `BadCell`."""
    if type_.kind is Kind.STRING:
        return values
    if type_.kind in (Kind.BYTES, Kind.BINARY_VECTOR):
        return _bytes(values, options)
    if type_.kind in TEMPORALS:
        return _times(values, type_, options)
    texts = java_text(values, type_) if type_.kind in FLOATS else render(values)
    if type_.kind in NUMBERS and options.decimal_separator == ",":
        return pc.replace_substring(texts, ".", ",")
    return texts


def _bytes(values: pa.Array, options: Writing) -> pa.Array:
    try:
        return kernels.cast_or_refuse(values, pa.string(), "not UTF-8")
    except Refused as refusal:
        if not options.allow_loss:
            cause = f"the bytes {shown(values, refusal.row)} are not UTF-8 text, as which {options.format} holds bytes"
            fix = "write json or parquet, or set allow_loss = true to put U+FFFD for such bytes"
            raise BadCell(refusal.row, cause, fix) from None
    return pa.array([None if each is None else each.decode(errors="replace") for each in values.to_pylist()], "string")


def _times(values: pa.Array, type_: DataType, options: Writing) -> pa.Array:
    pattern = times.pattern_for(type_.kind, options)
    if is_text(values):
        return values if pattern is None else _verbatim_by_pattern(values, type_, options)
    if pattern is not None:
        return format_column(values, pattern)
    texts = render(values)
    if holds_any(texts, "<"):  # Arrow's words for a year past 32767.
        row = first_where(pc.starts_with(texts, "<")) or 0
        raise BadCell(row, f"a {type_} is more than 32,767 years from year 0", "convert the column to a string first")
    return texts


def _verbatim_by_pattern(texts: pa.Array, type_: DataType, options: Writing) -> pa.Array:
    """A value's text must not depend on its neighbours, so only those that Arrow cannot hold stay as they are."""
    distinct = texts.dictionary_encode()
    source = distinct.dictionary
    if type_.kind is Kind.TIME:
        source = pc.binary_join_element_wise("1970-01-01 ", source, "")
    wanted = pa.timestamp("us") if type_.kind is Kind.TIME else arrow_type(type_)
    held = _held(source, wanted).cast(arrow_type(type_))
    return pc.coalesce(_times(held, type_, options), distinct.dictionary).take(distinct.indices)


def _held(texts: pa.Array, type_: pa.DataType) -> pa.Array:
    """Null for each value that the cast refuses."""
    if (values := kernels.cast_or_none(texts, type_)) is not None:
        return values
    if len(texts) == 1:
        return pa.nulls(1, type_)
    return pa.concat_arrays([_held(half, type_) for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :])])
