"""Arrays, maps and rows inside one field, as Hive writes them.

For a value at level n, items, entries and fields are split by separator n + 1, and a key from its value by n + 2.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.cells.errors import BadCell
from qanat.connectors.formats.cells.kernels import null_where
from qanat.connectors.formats.cells.parsing import parse_cells
from qanat.connectors.formats.options import Reading
from qanat.data.batch import arrow_type
from qanat.data.json_values import layout_of
from qanat.data.lists import offsets_of
from qanat.data.text import first_where, is_text, shown
from qanat.data.types import TEMPORALS, DataType, Kind
from qanat.model.errors import JobError

_DEEPEST_LEVEL = 7  # The next separator would be a tab.


def separator(level: int) -> str:
    return chr(level + 1)


def check_depth(name: str, type_: DataType, level: int = 0) -> None:
    type_ = layout_of(type_)
    if type_.children and level + 1 + (type_.kind is Kind.MAP) > _DEEPEST_LEVEL:
        cause = f"text and CSV have separators for {_DEEPEST_LEVEL} levels of arrays, maps and rows"
        raise JobError(cause, at=f"column {name}", fix="use json or parquet")
    for child in type_.children:
        check_depth(name, child, level + 1)


@contextmanager
def blaming_parents(lists: pa.Array) -> Iterator[None]:
    """Turn the index of a bad item into that of its list."""
    try:
        yield
    except BadCell as error:
        error.row = pc.list_parent_indices(lists)[error.row].as_py()
        raise


def parse_field(texts: pa.Array, type_: DataType, options: Reading, level: int = 0) -> pa.Array:
    type_ = layout_of(type_)
    if type_.kind is Kind.BYTES:
        return texts.cast(pa.binary())
    if type_.children:
        return _PARSERS[type_.kind](texts, type_, options, level)
    values = parse_cells(texts, type_, options)
    if level and type_.kind in TEMPORALS and is_text(values):
        row = first_where(pc.match_substring_regex(values, r"\.\d{7}")) or 0
        raise BadCell(row, f"{shown(texts, row)} does not fit a {type_} inside another value, which holds microseconds")
    return values


def _inner(texts: pa.Array, type_: DataType, options: Reading, level: int) -> pa.Array:
    return parse_field(null_where(texts, pc.equal(texts, options.null_format or "")), type_, options, level + 1)


def _items(texts: pa.Array, level: int) -> pa.Array:
    """Empty text has none, and is null here."""
    return pc.split_pattern(null_where(texts, pc.equal(texts, "")), separator(level + 1))


def element_of(lists: pa.Array, index: int) -> pa.Array:
    """Null where a list is too short."""
    places = pc.add(offsets_of(lists)[:-1], index)
    return pc.list_flatten(lists).take(pc.if_else(pc.greater(pc.list_value_length(lists), index), places, None))


def _array(texts: pa.Array, type_: DataType, options: Reading, level: int) -> pa.Array:
    lists = _items(texts, level)
    with blaming_parents(lists):
        items = _inner(pc.list_flatten(lists), type_.children[0], options, level)
    return pa.ListArray.from_arrays(offsets_of(lists), items, arrow_type(type_), mask=texts.is_null())


def _map(texts: pa.Array, type_: DataType, options: Reading, level: int) -> pa.Array:
    lists = _items(texts, level)
    entries = pc.list_flatten(lists)
    # The items of an array that is a map's value have the separator of its key, so only the first counts.
    pairs = pc.split_pattern(entries, separator(level + 2), max_splits=1)
    with blaming_parents(lists):
        keys = parse_field(element_of(pairs, 0), type_.children[0], options, level + 1)
        if (entry := first_where(keys.is_null())) is not None:
            raise BadCell(entry, f"the entry {shown(entries, entry)} has no key")
        _refuse_repeats(keys, pc.list_parent_indices(lists))
        items = _inner(element_of(pairs, 1), type_.children[1], options, level)
    return pa.MapArray.from_arrays(offsets_of(lists), keys, items, arrow_type(type_), mask=texts.is_null())


def _refuse_repeats(keys: pa.Array, parents: pa.Array) -> None:
    numbers = keys.dictionary_encode().indices
    seen = pc.add(pc.multiply(parents, len(keys)), numbers).dictionary_encode().indices
    if (entry := first_where(pc.not_equal(seen, pa.arange(0, len(keys))))) is not None:
        raise BadCell(entry, f"a map has the key {shown(keys, entry)} twice")


def _row(texts: pa.Array, type_: DataType, options: Reading, level: int) -> pa.Array:
    width = len(type_.children)
    if width > 1:
        texts = null_where(texts, pc.equal(texts, ""))
    lists = pc.split_pattern(texts, separator(level + 1))
    row = first_where(pc.not_equal(pc.list_value_length(lists), width))
    if row is not None and not options.allow_ragged_rows:
        cause = f"{shown(texts, row)} has {len(lists[row])} fields between {separator(level + 1)!r}, not {width}"
        raise BadCell(row, cause, "correct the value or its type, or set allow_ragged_rows = true")
    fields = [_inner(element_of(lists, place), child, options, level) for place, child in enumerate(type_.children)]
    return pa.StructArray.from_arrays(fields, fields=list(arrow_type(type_)), mask=texts.is_null())


_PARSERS: dict[Kind, Callable[[pa.Array, DataType, Reading, int], pa.Array]] = {
    Kind.ARRAY: _array,
    Kind.MAP: _map,
    Kind.ROW: _row,
}
