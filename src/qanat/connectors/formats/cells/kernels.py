"""Small steps over arrays of text. Patterns are RE2's, and match a whole value."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.cells.errors import Refused
from qanat.data.piecewise import first_failing
from qanat.data.text import first_where

Rewrite = tuple[str, str]

_FIRST_TRIED = 32


def like(texts: pa.Array, pattern: str) -> pa.Array:
    """False for a null."""
    return pc.fill_null(pc.match_substring_regex(texts, f"^(?:{pattern})$"), False)


def unlike(texts: pa.Array, pattern: str) -> pa.Array:
    """False for a null."""
    return pc.and_not(texts.is_valid(), like(texts, pattern))


def longest(texts: pa.Array) -> int:
    return int(pc.max(pc.binary_length(texts)).as_py() or 0)


def without_blanks(texts: pa.Array) -> pa.Array:
    """Trimmed, and null where nothing is left."""
    return null_where(trimmed := pc.utf8_trim_whitespace(texts), pc.equal(trimmed, ""))


def null_where(values: pa.Array, mask: pa.Array) -> pa.Array:
    return pc.if_else(mask, pa.scalar(None, values.type), values) if mask.true_count else values


def rewritten(texts: pa.Array, rewrites: Iterable[Rewrite], until: str) -> pa.Array:
    """Apply each rewrite in turn, once for each distinct value, to the values that are not yet like `until`."""
    is_odd = unlike(texts, until)
    if not is_odd.true_count:
        return texts
    odd = texts.filter(is_odd).dictionary_encode()
    distinct = odd.dictionary
    for pattern, replacement in rewrites:
        if pc.match_substring_regex(distinct, pattern).true_count:
            distinct = pc.replace_substring_regex(distinct, pattern, replacement)
            if not unlike(distinct, until).true_count:
                break
    return pc.replace_with_mask(texts, is_odd, distinct.take(odd.indices))


def mended(texts: pa.Array, mask: pa.Array, mend: Callable[[str], str]) -> pa.Array:
    """Call Python once for each distinct value under the mask. Its `ValueError(why, fix)` refuses that value."""
    if not mask.true_count:
        return texts
    odd = texts.filter(mask).dictionary_encode()
    results = []
    for text in odd.dictionary.to_pylist():
        try:
            results.append(mend(text))
        except ValueError as error:
            raise Refused(pc.index(texts, text).as_py(), *error.args) from None
    return pc.replace_with_mask(texts, mask, pa.array(results, pa.string()).take(odd.indices))


def refuse(mask: pa.Array, why: str, fix: str | None = None) -> None:
    if (row := first_where(mask)) is not None:
        raise Refused(row, why, fix)


def cast_or_none(values: pa.Array, type_: pa.DataType) -> pa.Array | None:
    try:
        if len(values) > 16 * _FIRST_TRIED:  # Arrow words an error for every value that fails, which is slow.
            values[:_FIRST_TRIED].cast(type_)
        return values.cast(type_)
    except pa.ArrowInvalid:
        return None


def cast_or_refuse(values: pa.Array, type_: pa.DataType, why: str, fix: str | None = None) -> pa.Array:
    if (result := cast_or_none(values, type_)) is not None:
        return result
    raise Refused(first_failing(values, lambda part: part.cast(type_)), why, fix)
