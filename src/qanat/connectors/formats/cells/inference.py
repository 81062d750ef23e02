"""The type of a column that has no schema. Text becomes another type only if nothing of it is lost."""

from __future__ import annotations

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.cells import kernels, numbers, times
from qanat.connectors.formats.cells.errors import BadCell
from qanat.connectors.formats.cells.parsing import parse_cells
from qanat.connectors.formats.layout import Layout
from qanat.data.java.date_columns import parse_column
from qanat.data.text import first_where, shown
from qanat.data.types import MAX_DECIMAL_DIGITS, NUMBERS, TEMPORALS, DataType, Kind, decimal

_WHOLE = r"(?:0|[1-9]\d*)"
_FRACTIONAL = rf"0|-?[1-9]\d*|-?{_WHOLE}\.\d+"
# `12E3` and `1e5` are more often codes than numbers.
_SCIENTIFIC = r"-?\d(?:\.\d+[eE][-+]?|[eE][-+])\d{1,3}"
_DAY = rf"(?:{times.DATE}|\d{{4}}/\d\d?/\d\d?)"
_SPELLINGS = {
    Kind.BOOLEAN: "(?i:true|false)",
    Kind.BIGINT: r"0|-?[1-9]\d*",
    Kind.DECIMAL: _FRACTIONAL,
    Kind.DOUBLE: f"{_FRACTIONAL}|{_SCIENTIFIC}|NaN|-?Infinity",
    Kind.DATE: _DAY,
    Kind.TIME: r"\d\d:\d\d:\d\d(?:\.\d{1,6})?",
    Kind.TIMESTAMP: rf"{_DAY}(?:[ T]{times.CLOCK})?",
    Kind.TIMESTAMP_TZ: rf"{times.DATE}[ T]{times.CLOCK}(?:Z|\+00(?::?00)?)",  # Another offset would not be kept.
}
"""In order of preference."""
_SURE_DIGITS = 15  # A double gives back any number with so many.
_SAMPLE = 32
_MARKED_NUMBER = r"-?(?:[1-9]\d{0,2}(?:[,.'\pZ]\d{3})+(?:[,.]\d+)?|\d+,\d+)"
_OTHER_DATE = r"(?:\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d{4}|\d{4}\.\d\d?\.\d\d?)(?:[ T]\d\d?:.*)?"


class Inference:
    """Whole numbers are bigints, and decimals have 38 digits or 76, to leave room for values that were not seen."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._kinds = list(_SPELLINGS)
        self._first_values = pa.array([], pa.string())
        self._whole_digits = self._scale = 0

    def see(self, texts: pa.Array) -> None:
        if not self._kinds:
            return
        texts = texts.filter(pc.not_equal(pc.utf8_trim_whitespace(texts), "")).unique()
        if len(texts):
            self._first_values = pa.concat_arrays([self._first_values, texts[:_SAMPLE]])[:_SAMPLE]
            for some in (texts[:_SAMPLE], texts[_SAMPLE:]):  # A few values rule out most kinds.
                self._kinds = [kind for kind in self._kinds if not len(some) or self._holds(kind, some)]

    @property
    def type(self) -> DataType:
        if not (len(self._first_values) and self._kinds):
            return DataType(Kind.STRING)
        if self._kinds[0] is Kind.DECIMAL:
            return decimal(38 if self._whole_digits + self._scale <= 38 else MAX_DECIMAL_DIGITS, self._scale)
        return DataType(self._kinds[0])

    @property
    def notes(self) -> list[str]:
        """Why a column that looks like numbers or dates stays text."""
        texts = self._first_values
        if self._kinds:
            return []
        marked = texts.filter(kernels.unlike(texts, _FRACTIONAL))
        if len(marked) and not kernels.unlike(marked, _MARKED_NUMBER).true_count:
            return [f"values such as {shown(marked, 0)} stay text; {numbers.separator_fix(self._layout)}"]
        if not kernels.unlike(texts, _OTHER_DATE).true_count:
            return [f"values such as {shown(texts, 0)} stay text; for dates, set date_format or datetime_format"]
        return []

    def _holds(self, kind: Kind, texts: pa.Array) -> bool:
        if _first_changed(texts, kind, self._layout) is not None:
            return False
        if kind is Kind.DECIMAL:
            self._count_digits(texts)
            return self._whole_digits + self._scale <= MAX_DECIMAL_DIGITS
        try:
            parse_cells(texts, DataType(kind), self._layout)
        except BadCell:
            return False
        return True

    def _count_digits(self, texts: pa.Array) -> None:
        digits = pc.ascii_ltrim(_plainly(texts, self._layout), "-")
        lengths, points = pc.binary_length(digits), pc.find_substring(digits, ".")
        wholes = pc.if_else(pc.less(points, 0), lengths, points)
        self._whole_digits = max(self._whole_digits, pc.max(wholes).as_py())
        self._scale = max(self._scale, pc.max(pc.subtract(lengths, wholes)).as_py() - 1)


def parse_inferred(texts: pa.Array, type_: DataType, layout: Layout) -> pa.Array:
    """As `parse_cells`, but a value that would have given its column another type, such as `007`, is refused."""
    if type_.kind is not Kind.STRING and _first_changed(texts, type_.kind, layout) is not None:
        filled = kernels.null_where(texts, pc.equal(pc.utf8_trim_whitespace(texts), ""))
        if (row := _first_changed(filled, type_.kind, layout)) is not None:
            raise BadCell(row, f"{shown(texts, row)} does not fit {type_}")
    return parse_cells(texts, type_, layout)


def _plainly(texts: pa.Array, layout: Layout) -> pa.Array:
    """Digits in groups, as in a telephone number, are a number only to a job that has said how it writes them."""
    return numbers.ungrouped(texts, layout) if layout.decimal_separator else texts


def _first_changed(texts: pa.Array, kind: Kind, layout: Layout) -> int | None:
    """The first value that is spelled in a way that this kind does not keep."""
    if kind in NUMBERS:
        texts = _plainly(texts, layout)
    is_odd = kernels.unlike(texts, _SPELLINGS[kind])
    if is_odd.true_count and kind in TEMPORALS and (pattern := times.pattern_for(kind, layout)):
        is_odd = pc.and_(is_odd, parse_column(texts, pattern, kind).is_null())
    if is_odd.true_count or kind is not Kind.DOUBLE:
        return first_where(is_odd)
    is_long = pc.greater(pc.binary_length(texts), _SURE_DIGITS)
    is_doubtful = pc.and_(is_long, pc.not_equal(texts.cast(pa.float64()).cast(pa.string()), texts))
    for text in texts.filter(is_doubtful).unique().to_pylist():
        if Decimal(repr(float(text))) != Decimal(text):
            return int(pc.index(texts, text).as_py())
    return None
