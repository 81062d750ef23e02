"""The JSON of whole columns: what `json_values.write_json` gives, without a Python step for each value."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data import text
from qanat.data.json_values import layout_of, write_text
from qanat.data.lists import as_lists, with_items
from qanat.data.types import FLOATS, NUMBERS, TEMPORALS, DataType, Kind
from qanat.model.errors import JobError

# The backslash comes first, since the others' escapes hold one.
_ESCAPED = '\\"' + "".join(map(chr, range(0x20)))
_BARE = r"^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d{1,9})?|true|false)$"
_NOT_FINITE = {"nan": "NaN", "-nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_SMALLEST_NORMAL_FLOAT = 2.0**-126


def json_texts(values: pa.Array, type_: DataType) -> pa.Array:
    """The JSON of each value. A NULL gives the text `null`. Raises `JobError` for a year past 32767."""
    return pc.fill_null(_json(values, layout_of(type_)), "null")


def json_objects(columns: Sequence[pa.Array], row: DataType) -> pa.Array:
    """The object of each row. `columns`, of which there is at least one, are the fields of `row`."""
    parts: list[pa.Array | str] = []
    for name, values, type_ in zip(row.names, columns, row.children, strict=True):
        parts += [("," if parts else "{") + json.dumps(name, ensure_ascii=False) + ":", json_texts(values, type_)]
    return text.joined(*parts, "}")


def _json(values: pa.Array, type_: DataType) -> pa.Array:
    if values.null_count == len(values):
        return pa.nulls(len(values), pa.string())
    if text.is_text(values):
        quoted = _quoted(values)
        if type_.kind in NUMBERS or type_.kind is Kind.BOOLEAN:
            return pc.if_else(pc.match_substring_regex(values, _BARE), values, quoted)
        return quoted
    if type_.kind is Kind.ROW:
        return pc.if_else(values.is_valid(), json_objects(values.flatten(), type_), None)
    if type_.kind is Kind.ARRAY:
        return _enclosed("[", values, json_texts(values.flatten(), type_.children[0]), "]")
    if type_.kind is Kind.MAP:
        lists = as_lists(values)
        (keys, items), (key_type, item_type) = lists.flatten().flatten(), type_.children
        entries = text.joined(_quoted(_scalars(keys, key_type)), ":", json_texts(items, item_type))
        return _enclosed("{", lists, entries, "}")
    texts = _scalars(values, type_)
    if type_.kind in FLOATS:
        return _changed(texts, pc.invert(pc.is_finite(values)), _quoted)
    return text.joined('"', texts, '"') if type_.kind in TEMPORALS or type_.kind is Kind.BYTES else texts


def _enclosed(opening: str, lists: pa.Array, items: pa.Array, closing: str) -> pa.Array:
    return text.joined(opening, pc.binary_join(with_items(lists, items), ","), closing)


def _quoted(texts: pa.Array) -> pa.Array:
    for character in text.holds_any(texts, _ESCAPED):
        texts = pc.replace_substring(texts, character, json.dumps(character)[1:-1])
    return text.joined('"', texts, '"')


def _scalars(values: pa.Array, type_: DataType) -> pa.Array:
    """As `write_text` gives them."""
    if text.is_text(values) or not len(values):
        return values.cast(pa.string())
    if type_.kind in FLOATS:
        return _floats(values, type_)
    if type_.kind in TEMPORALS:
        return _temporals(values, type_.kind)
    return _base64(values) if type_.kind is Kind.BYTES else text.render(values)


def _changed(texts: pa.Array, mask: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    mask = pc.fill_null(mask, False)
    return pc.replace_with_mask(texts, mask, change(texts.filter(mask))) if mask.true_count else texts


def _temporals(values: pa.Array, kind: Kind) -> pa.Array:
    texts = (values.cast(pa.timestamp("us")) if kind is Kind.TIMESTAMP_TZ else values).cast(pa.string())
    if text.holds_any(texts, "<"):  # Arrow's words for a value that it cannot print.
        raise JobError(f"a {kind} lies more than 32,767 years from the year 0, so it cannot be written as text")
    if kind is Kind.DATE:
        return texts
    for zeros in (".000000", "000"):
        has_zeros = pc.ends_with(texts, zeros)
        texts = pc.if_else(has_zeros, pc.binary_replace_slice(texts, -len(zeros), 1 << 30, ""), texts)
    texts = texts if kind is Kind.TIME else pc.replace_substring(texts, " ", "T")
    return text.joined(texts, text.UTC_SUFFIX) if kind is Kind.TIMESTAMP_TZ else texts


def _floats(values: pa.Array, type_: DataType) -> pa.Array:
    """Arrow and Python find the same digits, but turn to an exponent at different sizes."""
    texts, sizes = values.cast(pa.string()), pc.abs(values).cast(pa.float64())
    is_whole = pc.and_(pc.equal(pc.floor(sizes), sizes), pc.less(sizes, 1e10))
    texts = _changed(texts, is_whole, lambda whole: text.joined(whole, ".0"))
    texts = _changed(texts, pc.and_(pc.greater_equal(sizes, 1e10), pc.less_equal(sizes, 2e16)), _without_exponent)
    texts = _changed(texts, pc.and_(pc.greater(sizes, 0), pc.less(sizes, 1e-4)), _with_exponent)
    texts = _changed(texts, pc.invert(pc.is_finite(sizes)), _not_finite)
    if type_.kind is Kind.FLOAT:
        is_tiny = pc.and_(pc.greater(sizes, 0), pc.less(sizes, _SMALLEST_NORMAL_FLOAT))
        texts = _changed(
            texts, is_tiny, lambda _: pa.array(write_text(v, type_) for v in values.filter(is_tiny).to_pylist())
        )
    return texts


def _not_finite(texts: pa.Array) -> pa.Array:
    return pa.array(_NOT_FINITE.values()).take(pc.index_in(texts, pa.array(_NOT_FINITE.keys())))


def _without_exponent(texts: pa.Array) -> pa.Array:
    texts = pc.replace_substring_regex(texts, r"^(-?\d)\.?(\d*)(e\+1[0-5])$", r"\1\2" + "0" * 16 + r"\3")
    for exponent in range(10, 16):
        if pc.any(pc.ends_with(texts, f"e+{exponent}")).as_py():
            texts = pc.replace_substring_regex(texts, rf"^(-?\d{{{exponent + 1}}})(\d+?)0*e\+{exponent}$", r"\1.\2")
    return texts


def _with_exponent(texts: pa.Array) -> pa.Array:
    for exponent in (5, 6):
        texts = pc.replace_substring_regex(texts, rf"^(-?)0\.0{{{exponent - 1}}}([1-9])(\d*)$", rf"\1\2.\3e-{exponent}")
    return pc.replace_substring_regex(pc.replace_substring(texts, ".e", "e"), r"e-(\d)$", r"e-0\1")


def _base64(values: pa.Array) -> pa.Array:
    """Padded to whole groups of three bytes, all the values can be encoded in one call."""
    lengths = pc.fill_null(pc.binary_length(values), 0).cast(pa.int64())
    groups = pc.divide(pc.add(lengths, 2), 3)
    missing = pc.subtract(pc.multiply(groups, 3), lengths)
    padded = pc.binary_join_element_wise(pc.fill_null(values, b""), pc.binary_repeat(b"\0", missing), b"")
    ends = pc.cumulative_sum(pc.multiply(groups, 4)).cast(pa.int32())
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends]).buffers()[1]
    data = pa.py_buffer(base64.b64encode(text.bytes_of(padded)))
    texts = pa.Array.from_buffers(pa.string(), len(values), [None, offsets, data])
    for count in (1, 2):
        texts = pc.if_else(
            pc.equal(missing, count), pc.binary_replace_slice(texts, -count, 1 << 30, "=" * count), texts
        )
    return pc.if_else(values.is_valid(), texts, None)
