"""A column as the fields of a text or CSV file, such that reading them gives it back."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats import Format
from qanat.connectors.formats.cells.errors import BadCell
from qanat.connectors.formats.cells.rendering import render_cells
from qanat.connectors.formats.delimited.nesting import blaming_parents, separator
from qanat.connectors.formats.layout import LINE_ENDS
from qanat.connectors.formats.options import QuoteMode, Writing
from qanat.data.json_values import layout_of
from qanat.data.lists import as_lists, offsets_of
from qanat.data.text import bytes_of, first_where, joined, shown
from qanat.data.types import DataType, Kind

_ELSE = "or set allow_loss = true to write it as it is"


class Fields:
    """`on_empty` is called when an empty value is written in a way that reads back as NULL."""

    def __init__(self, options: Writing, delimiter: str | None, on_empty: Callable[[], None]) -> None:
        self._options, self._on_empty = options, on_empty
        self._null = options.null_format or ""
        is_csv = options.format is Format.CSV
        self._quote = options.quote_char if is_csv else ""
        self._escape = (options.escape_char or "") if is_csv and options.escape_char != self._quote else ""
        self.may_quote = bool(self._quote) and options.csv_string_quote_mode is not QuoteMode.NONE
        row_ends = ("\r", "\n") if options.row_delimiter in LINE_ENDS else (options.row_delimiter,)
        self._marks = [*row_ends, *([delimiter] if delimiter else [])]

    def of(self, values: pa.Array, type_: DataType) -> pa.Array:
        """With no nulls."""
        texts = self._text(values, type_, 0)
        if self._escape:
            texts = self._escaped(texts)
        if self.may_quote:
            return pc.fill_null(self._quoted(texts, type_), self._null)
        if not self._escape:
            self._refuse_marks(texts)
        return self._with_nulls(texts)

    def _escaped(self, texts: pa.Array) -> pa.Array:
        marks = [self._escape] if self.may_quote else [self._escape, self._quote, *self._marks]
        for mark in _occurring(texts, filter(None, marks)):
            texts = pc.replace_substring(texts, mark, self._escape + mark)
        for mark in () if self.may_quote else self._marks:
            self._refuse(_runs_into(texts, mark), texts, f"would run into the {mark!r} after it", "quote the values")
        return texts

    def _quoted(self, texts: pa.Array, type_: DataType) -> pa.Array:
        quote = self._quote
        if self._options.csv_string_quote_mode is QuoteMode.ALL and type_.kind is Kind.STRING:
            needs_quotes = texts.is_valid()
        else:
            # Any part of a delimiter may join with its neighbours to make a whole one.
            needs_quotes = pc.or_(pc.equal(texts, ""), pc.equal(texts, self._null))
            for character in _occurring(texts, set("".join(self._marks)) | {quote}):
                needs_quotes = pc.or_(needs_quotes, pc.match_substring(texts, character))
            if type_.kind is Kind.STRING:  # Alone in the first line, it would name the delimiter.
                needs_quotes = pc.or_(needs_quotes, pc.equal(texts, "sep="))
        if not needs_quotes.true_count:
            return texts
        doubled = pc.replace_substring(texts, quote, quote * 2) if _occurring(texts, quote) else texts
        return pc.if_else(needs_quotes, joined(quote, doubled, quote), texts)

    def _refuse_marks(self, texts: pa.Array) -> None:
        fix = "write csv with quotes, choose another delimiter"
        for mark in self._marks:
            what = "a line break" if mark in LINE_ENDS else f"the delimiter {mark!r}"
            if _occurring(texts, [mark]):
                self._refuse(pc.match_substring(texts, mark), texts, f"holds {what}", fix)
            self._refuse(_runs_into(texts, mark), texts, f"would run into {what} after it", fix)
        if self._quote:
            self._refuse(pc.starts_with(texts, self._quote), texts, "starts with a quote", "set escape_char")

    def _text(self, values: pa.Array, type_: DataType, level: int) -> pa.Array:
        type_ = layout_of(type_)
        if type_.kind is Kind.ROW:
            children = zip(values.flatten(), type_.children, strict=True)
            fields = [self._part(self._with_nulls(self._text(*each, level + 1)), level + 1) for each in children]
            return pc.if_else(values.is_valid(), joined(*fields, separator=separator(level + 1)), None)
        if not type_.children:
            return render_cells(values, type_, self._options)
        values = as_lists(values)
        with blaming_parents(values):
            items = self._part(self._items(pc.list_flatten(values), type_, level), level + 1)
        lists = pa.ListArray.from_arrays(offsets_of(values), items, mask=values.is_null())
        texts = pc.binary_join(lists, separator(level + 1))
        vanishes = pc.and_(pc.equal(texts, ""), pc.equal(pc.list_value_length(values), 1))
        self._refuse(vanishes, values, "has one item, and no text to show for it", "write json or parquet")
        return texts

    def _items(self, items: pa.Array, type_: DataType, level: int) -> pa.Array:
        if type_.kind is Kind.ARRAY:
            return self._with_nulls(self._text(items, type_.children[0], level + 1))
        keys, values = (self._text(*each, level + 1) for each in zip(items.flatten(), type_.children, strict=True))
        return joined(self._part(keys, level + 2), separator(level + 2), self._with_nulls(values))

    def _part(self, texts: pa.Array, level: int) -> pa.Array:
        """Text that is to stand between the separators of this level."""
        if _occurring(texts, mark := separator(level)):
            why = f"holds {mark!r}, which separates the parts of arrays, maps and rows"
            self._refuse(pc.match_substring(texts, mark), texts, why, "write json or parquet")
        return texts

    def _with_nulls(self, texts: pa.Array) -> pa.Array:
        is_like_null = pc.equal(texts, self._null)
        if self._null:
            self._refuse(is_like_null, texts, "is also the null_format", "choose another null_format")
        elif is_like_null.true_count:
            self._on_empty()
        return pc.fill_null(texts, self._null)

    def _refuse(self, mask: pa.Array | None, values: pa.Array, why: str, fix: str) -> None:
        if mask is not None and not self._options.allow_loss and (row := first_where(mask)) is not None:
            raise BadCell(row, f"{shown(values, row)} {why}, so it could not be read back", f"{fix}, {_ELSE}")


def _occurring(texts: pa.Array, marks: Iterable[str]) -> list[str]:
    """One pass over the bytes is far cheaper than one over the values."""
    data = bytes(bytes_of(texts))
    return [mark for mark in marks if mark.encode() in data]


def _runs_into(texts: pa.Array, mark: str) -> pa.Array | None:
    """Which values end so that the mark after them would be found too early, as `a|` does before `||`."""
    starts = [mark[:size] for size in range(1, len(mark)) if (mark[:size] + mark).startswith(mark)]
    mask = None
    for start in _occurring(texts, starts):
        mask = pc.ends_with(texts, start) if mask is None else pc.or_(mask, pc.ends_with(texts, start))
    return mask
