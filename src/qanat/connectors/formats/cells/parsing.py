"""The text of cells to values of a scalar type. What does not fit is refused, never rounded or guessed."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.cells import kernels, numbers, times
from qanat.connectors.formats.cells.errors import BadCell, Refused
from qanat.connectors.formats.layout import Layout
from qanat.data.batch import arrow_type
from qanat.data.text import shown
from qanat.data.types import NUMBERS, TEMPORALS, DataType, Kind

__all__ = ["BadCell", "parse_cells"]

_TRUE, _FALSE = ("true", "t", "yes", "y", "on", "1"), ("false", "f", "no", "n", "off", "0")
_WORDS_FOR_NULL = {"null", "\\n", "na", "n/a", "#n/a", "none", "nil", "nan", "-", "--", "?"}


def parse_cells(texts: pa.Array, type_: DataType, layout: Layout) -> pa.Array:
    """Null stays null, and a blank is null unless it is a string. Nanoseconds make the result verbatim."""
    if type_.kind is Kind.STRING:
        return texts
    if texts.null_count == len(texts):
        return pa.nulls(len(texts), arrow_type(type_))
    if type_.kind in (Kind.BYTES, Kind.BINARY_VECTOR):
        return kernels.null_where(texts, pc.equal(texts, "")).cast(pa.binary())
    if (values := _plain(texts, type_, layout)) is not None:
        return values
    trimmed = kernels.without_blanks(texts)
    if (values := _plain(trimmed, type_, layout)) is not None:
        return values
    try:
        return _careful(trimmed, type_, layout)
    except Refused as refusal:
        row, fix = refusal.row, refusal.fix
        if layout.is_delimited and (word := texts[row].as_py()).lower() in _WORDS_FOR_NULL:
            fix = f'if it stands for NULL, set null_format = "{word.replace(chr(92), chr(92) * 2)}"'
        cause = f"{shown(texts, row)} does not fit {type_}: {refusal.why}"
        raise BadCell(row, cause, fix or "correct the value, or the column's type") from None


def _plain(texts: pa.Array, type_: DataType, layout: Layout) -> pa.Array | None:
    """By one of Arrow's casts, if all values are spelled as programs spell them."""
    if type_.kind in NUMBERS:
        return numbers.plain_numbers(texts, type_, layout)
    if type_.kind in TEMPORALS:
        return times.plain_times(texts, type_, layout)
    return kernels.cast_or_none(texts, pa.bool_()) if type_.kind is Kind.BOOLEAN else None


def _careful(texts: pa.Array, type_: DataType, layout: Layout) -> pa.Array:
    if type_.kind in NUMBERS:
        return numbers.parse_numbers(texts, type_, layout)
    if type_.kind in TEMPORALS:
        return times.parse_times(texts, type_, layout)
    if type_.kind is Kind.BOOLEAN:
        places = pc.index_in(pc.ascii_lower(texts), pa.array(_TRUE + _FALSE))
        kernels.refuse(pc.and_(texts.is_valid(), places.is_null()), "it is neither true nor false")
        return pc.less(places, len(_TRUE))
    kernels.refuse(texts.is_valid(), "only an empty cell does")
    return pa.nulls(len(texts), arrow_type(type_))
