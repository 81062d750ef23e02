"""From a column of values to the XML of its cells. What Excel would change as a number goes as text."""

from __future__ import annotations

import sys

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.cells import kernels
from qanat.connectors.formats.compound import render_any
from qanat.connectors.formats.excel.parts import Style
from qanat.connectors.formats.excel.serials import serials_of
from qanat.connectors.formats.options import Writing
from qanat.connectors.formats.xml.escaping import escaped, forbidden_in
from qanat.data.text import first_where, is_text, joined, render, shown
from qanat.data.types import FLOATS, INTEGERS, DataType, Kind
from qanat.model.errors import JobError

MOST_CELL_CHARACTERS = 32_767

_SURE_DIGITS = 15  # Excel shows no more, and drops the rest when the cell is edited.
_EMPTY_TEXT = "></t></is></c>"
_STYLES = {
    Kind.DATE: (Style.DATE, Style.DATE),
    Kind.TIME: (Style.TIME, Style.FINE_TIME),
    Kind.TIMESTAMP: (Style.TIMESTAMP, Style.FINE_TIMESTAMP),
}


def cell_ends(values: pa.Array, type_: DataType, options: Writing, at: str) -> pa.Array:
    """All of each `<c>` that follows its address. Null for a NULL, which gets no cell."""
    native = _native_ends(values, type_)
    if native.null_count == values.null_count:
        return native
    rest = kernels.null_where(values, native.is_valid())
    return pc.coalesce(native, _text_ends(_fitted(render_any(rest, type_, options, at), options, at)))


def looks_empty(ends: pa.Array) -> pa.Array:
    return pc.fill_null(pc.ends_with(ends, _EMPTY_TEXT), True)


def _native_ends(values: pa.Array, type_: DataType) -> pa.Array:
    kind = type_.kind
    if kind is Kind.DECIMAL:
        return _number_ends(_short_decimals(render(values)))
    if not is_text(values):
        if kind is Kind.BOOLEAN:
            return pc.if_else(values, ' t="b"><v>1</v></c>', ' t="b"><v>0</v></c>')
        if kind in INTEGERS:
            is_long = pc.or_(pc.less_equal(values, -(10**_SURE_DIGITS)), pc.greater_equal(values, 10**_SURE_DIGITS))
            return _number_ends(render(kernels.null_where(values, is_long)))
        if kind in FLOATS:
            is_tiny = pc.and_(pc.less(pc.abs(values.cast(pa.float64())), sys.float_info.min), pc.not_equal(values, 0))
            return _number_ends(render(kernels.null_where(values, pc.or_(is_tiny, pc.invert(pc.is_finite(values))))))
        if kind in _STYLES:
            return _moment_ends(values, *_STYLES[kind])
    return pa.nulls(len(values), pa.string())


def _number_ends(texts: pa.Array) -> pa.Array:
    return joined("><v>", texts, "</v></c>")


def _short_decimals(texts: pa.Array) -> pa.Array:
    significant = pc.replace_substring(pc.ascii_trim(texts, "-0."), ".", "")
    is_short = pc.less_equal(pc.binary_length(significant), _SURE_DIGITS)
    is_plain = kernels.like(texts, r"-?\d{1,100}(?:\.\d{1,100})?")
    return kernels.null_where(texts, pc.invert(pc.and_(is_short, is_plain)))


def _moment_ends(values: pa.Array, whole: Style, fine: Style) -> pa.Array:
    style: pa.Array | str = f' s="{whole:d}"'
    if fine is not whole:
        style = pc.if_else(pc.equal(pc.millisecond(values), 0), style, f' s="{fine:d}"')
    return joined(style, _number_ends(render(serials_of(values))))


def _fitted(texts: pa.Array, options: Writing, at: str) -> pa.Array:
    if kernels.longest(texts) <= MOST_CELL_CHARACTERS:
        return texts
    units = pc.add(pc.utf8_length(texts), pc.count_substring_regex(texts, r"[\x{10000}-\x{10ffff}]"))
    is_long = pc.fill_null(pc.greater(units, MOST_CELL_CHARACTERS), False)
    if (row := first_where(is_long)) is not None and not options.allow_loss:
        cause = f"{shown(texts, row)} has {units[row].as_py():,} characters, and a cell holds {MOST_CELL_CHARACTERS:,}"
        raise JobError(cause, at=at, fix="use another format, or set allow_loss = true to cut it")
    return kernels.mended(texts, is_long, _cut)


def _cut(text: str) -> str:
    return text.encode("utf-16-le")[: 2 * MOST_CELL_CHARACTERS].decode("utf-16-le", "ignore")


def _text_ends(texts: pa.Array) -> pa.Array:
    if pc.match_substring(texts, "_x").true_count:
        texts = pc.replace_substring_regex(texts, "_(x[0-9A-Fa-f]{4})", r"_x005F_\1")
    for character in forbidden_in(texts):
        texts = pc.replace_substring(texts, character, f"_x{ord(character):04X}_")
    return joined(f' s="{Style.TEXT:d}" t="inlineStr"><is><t xml:space="preserve">', escaped(texts), "</t></is></c>")
