"""What Java's `toString` gives for each value of a column."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.json_values import layout_of
from qanat.data.lists import as_lists, with_items
from qanat.data.piecewise import by_case
from qanat.data.text import is_text, joined
from qanat.data.types import FLOATS, TEMPORALS, DataType, Kind
from qanat.model.errors import JobError

_NUMBER = r"^(?P<sign>-?)(?P<whole>\d+)\.?(?P<fraction>\d*)e?\+?(?P<exponent>-?\d*)$"
_VERBATIM = r"^(?P<clock>(?:\S+ )?\d\d:\d\d:\d\d)\.?(?P<fraction>\d{0,9})(?P<offset>[+-][\d:]+)?$"


def java_text(values: pa.Array, type_: DataType) -> pa.Array:
    """Null stays null. Where Java would print an object's address, arrays are `[a, b]` and bytes are their UTF-8."""
    type_ = layout_of(type_)
    match type_.kind:
        case kind if kind in TEMPORALS:
            return _verbatim(values) if is_text(values) else _temporals(values, kind)
        case kind if kind in FLOATS:
            return _floats(values)
        case Kind.BYTES:
            return _utf8(values)
        case Kind.ARRAY:
            return _listed("[", values, _inner(pc.list_flatten(values), type_.children[0]), "]")
        case Kind.MAP:
            entries = as_lists(values)
            keys, items = map(_inner, pc.list_flatten(entries).flatten(), type_.children)
            return _listed("{", entries, joined(keys, "=", items), "}")
        case Kind.ROW:
            texts = zip(type_.names, map(_inner, values.flatten(), type_.children), strict=True)
            fields = joined(*(joined(name, "=", text) for name, text in texts), separator=", ") if type_.names else ""
            return joined(pc.if_else(values.is_valid(), "{", None), fields, "}")
    return values.cast(pa.string())


def _inner(values: pa.Array, type_: DataType) -> pa.Array:
    return pc.fill_null(java_text(values, type_), "null")


def _listed(opening: str, lists: pa.Array, items: pa.Array, closing: str) -> pa.Array:
    return joined(opening, pc.binary_join(with_items(lists, items), ", "), closing)


def _utf8(values: pa.Array) -> pa.Array:
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:
        raise JobError("bytes that are not UTF-8 cannot become text", fix="in SQL, use RAWTOHEX") from None


def _floats(values: pa.Array) -> pa.Array:
    size = pc.abs(values)
    is_plain = pc.or_(pc.and_(pc.greater_equal(size, 1e-3), pc.less(size, 1e7)), pc.equal(size, 0.0))
    return by_case(pc.invert(is_plain), values, _unusual_floats, _plain_floats)


def _plain_floats(values: pa.Array) -> pa.Array:
    return joined(values.cast(pa.string()), pc.if_else(pc.equal(pc.trunc(values), values), ".0", ""))


def _unusual_floats(values: pa.Array) -> pa.Array:
    sign, whole, fraction, exponent = pc.extract_regex(values.cast(pa.string()), _NUMBER).flatten()
    digits = pc.ascii_ltrim(joined(whole, fraction), "0")
    places = pc.subtract(pc.subtract(pc.binary_length(digits), pc.binary_length(fraction)), 1)
    power = pc.add(pc.ascii_lpad(exponent, 1, "0").cast(pa.int64()), places)
    rest = pc.ascii_rpad(pc.ascii_rtrim(pc.utf8_slice_codeunits(digits, 1), "0"), 1, "0")
    finite = joined(sign, pc.utf8_slice_codeunits(digits, 0, 1), ".", rest, "E", power.cast(pa.string()))
    return pc.coalesce(
        finite, pc.if_else(pc.is_nan(values), "NaN", pc.if_else(pc.less(values, 0), "-Infinity", "Infinity"))
    )


def _temporals(values: pa.Array, kind: Kind) -> pa.Array:
    if kind is Kind.DATE:
        return values.cast(pa.string())
    text = _shortened((values.cast(pa.timestamp("us")) if kind is Kind.TIMESTAMP_TZ else values).cast(pa.string()))
    return joined(text, "Z") if kind is Kind.TIMESTAMP_TZ else text


def _verbatim(texts: pa.Array) -> pa.Array:
    clock, fraction, offset = pc.extract_regex(texts, _VERBATIM).flatten()
    text = _shortened(_without(joined(clock, ".", pc.ascii_rpad(fraction, 9, "0")), "000"))
    return pc.coalesce(joined(text, pc.replace_substring_regex(offset, r"^\+00(?::00)?$", "Z")), texts)


def _shortened(texts: pa.Array) -> pa.Array:
    """From six digits of fraction or more to as few threes as say it all, and no seconds if all those are zero."""
    for ending in (":00.000000", ".000000"):
        texts = _without(texts, ending)
    return pc.replace_substring(_without(texts, "000"), " ", "T", max_replacements=1)


def _without(texts: pa.Array, ending: str) -> pa.Array:
    has_it = pc.ends_with(texts, ending)
    if not has_it.true_count:
        return texts
    return pc.if_else(has_it, pc.binary_slice(texts.view(pa.binary()), 0, -len(ending)).view(pa.string()), texts)
