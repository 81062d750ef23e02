"""Joining strings, and changing their characters."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.java.text import java_text
from qanat.data.java.utf16 import is_ascii
from qanat.data.lists import filter_items, with_items
from qanat.data.piecewise import by_case, for_each_distinct
from qanat.data.text import bytes_of
from qanat.data.types import DataType, Kind
from qanat.transforms.sql.functions.settings import Kernel, with_settings
from qanat.transforms.sql.functions.table import ANYTHING, AS_BIGINT, AS_TEXT, TEXT, Group, function
from qanat.transforms.sql.plans import STRING, Argument, Plan
from qanat.transforms.sql.values import Values, arrays, is_scalar, on_array, per_distinct, reserve

# Arrow maps one character to one. These become several, or depend on their neighbours.
_SPECIAL_FOR_UPPER = "[ßŉǰΐΰևẖ-ẚὐ-ῼﬀ-ﬗ]"
_SPECIAL_FOR_LOWER = "[İΣ]"


@function(Group.STRINGS, "CONCAT", [AS_TEXT], "string")
def concat(*value: Argument) -> Plan:
    """The values' texts, end to end. Nulls are skipped, so the result is never null. `a || b` is the same."""
    return Plan(STRING, _concat, keeps_scalars=True)


def _concat(*texts: Values) -> pa.Array:
    _reserve_for(*texts)
    return pc.binary_join_element_wise(*texts, "", null_handling="replace")


def _reserve_for(*texts: Values) -> None:
    count = next(len(some) for some in texts if not is_scalar(some))
    sizes = (count * len(some.as_buffer() or b"") if is_scalar(some) else len(bytes_of(some)) for some in texts)
    reserve(sum(sizes), count)


@function(Group.STRINGS, "CONCAT_WS", [TEXT, ANYTHING], "string")
def concat_ws(separator: Argument, *value: Argument) -> Plan:
    """The values' texts with the separator between them. Nulls are skipped, and an array gives its elements."""

    def kernel(between: Values, *values: Values) -> pa.Array:
        between = pc.coalesce(between, "")
        parts, has_begun = [], pa.scalar(False)
        for argument, some in zip(value, values, strict=True):
            is_there = pc.is_valid(some)
            parts += [pc.if_else(pc.and_(has_begun, is_there), between, ""), _item(some, argument.type, between)]
            has_begun = pc.or_(has_begun, is_there)
        return _concat(*parts)

    return Plan(STRING, kernel, keeps_scalars=True, takes_verbatim=True)


def _item(values: Values, type_: DataType, between: Values) -> Values:
    if type_.kind is not Kind.ARRAY:
        return on_array(partial(java_text, type_=type_), values)
    if is_scalar(values) and is_scalar(between):
        return _item(pa.repeat(values, 1), type_, between)[0]
    lists = arrays(values, between)[0]
    texts = java_text(pc.list_flatten(lists), type_.children[0])
    return pc.binary_join(filter_items(with_items(lists, texts), texts.is_valid()), between)


@function(Group.STRINGS, "UPPER UCASE", [TEXT], STRING)
def upper(s: pa.Array) -> pa.Array:
    """In capitals, by Unicode's full rules: `ß` becomes `SS`."""
    return pc.ascii_upper(s) if is_ascii(s) else _recased(s, _SPECIAL_FOR_UPPER, str.upper, pc.utf8_upper)


@function(Group.STRINGS, "LOWER LCASE", [TEXT], STRING)
def lower(s: pa.Array) -> pa.Array:
    """In small letters, by Unicode's full rules."""
    return pc.ascii_lower(s) if is_ascii(s) else _recased(s, _SPECIAL_FOR_LOWER, str.lower, pc.utf8_lower)


def _recased(s: pa.Array, special: str, one: Callable[[str], str], usual: Kernel) -> pa.Array:
    slow = partial(for_each_distinct, function=one, type_=pa.string())
    return by_case(pc.match_substring_regex(s, special), s, slow, usual)


@function(Group.STRINGS, "TRIM", [TEXT, TEXT], "string")
def trim(s: Argument, character: Argument | None = None) -> Plan:
    """Without spaces at either end, or without the first character of `character`."""
    return _trimming(pc.utf8_trim, character)


@function(Group.STRINGS, "LTRIM", [TEXT, TEXT], "string")
def ltrim(s: Argument, character: Argument | None = None) -> Plan:
    """As TRIM, at the start only."""
    return _trimming(pc.utf8_ltrim, character)


@function(Group.STRINGS, "RTRIM", [TEXT, TEXT], "string")
def rtrim(s: Argument, character: Argument | None = None) -> Plan:
    """As TRIM, at the end only."""
    return _trimming(pc.utf8_rtrim, character)


def _trimming(strip: Kernel, character: Argument | None) -> Plan:
    return Plan(STRING, with_settings(lambda given=None: partial(strip, characters=(given or " ")[0]), character))


@function(Group.STRINGS, "REPLACE", [TEXT, TEXT, TEXT], STRING)
def replace(s: pa.Array, find: Values, to: Values = None) -> pa.Array:
    """With each `find` replaced, or deleted if `to` is missing or null."""
    to = pa.scalar("") if to is None else pc.coalesce(to, "")
    if not (is_scalar(find) and is_scalar(to)):
        return per_distinct(_replace_one, pa.string(), s, find, to)
    if not (old := find.as_py()):
        return s if find.is_valid else pa.nulls(len(s), pa.string())
    if (growth := len(to.as_buffer()) - len(old.encode())) > 0:
        reserve(growth * (pc.sum(pc.count_substring(s, old)).as_py() or 0), len(s))
    return pc.replace_substring(s, old, to.as_py())


def _replace_one(text: str | None, old: str | None, new: str) -> str | None:
    if text is None or old is None:
        return None
    if not old:
        return text
    reserve(text.count(old) * len(new), 1)
    return text.replace(old, new)


@function(Group.STRINGS, "TRANSLATE", [TEXT, TEXT, TEXT], STRING)
def translate(s: pa.Array, from_: Values, to: Values) -> pa.Array:
    """Each character of `from` becomes the one at its place in `to`. One without a partner is kept."""
    to = pc.coalesce(to, "")
    if is_scalar(from_) and is_scalar(to) and from_.is_valid and (from_.as_py() + to.as_py()).isascii():
        partners = _partners(from_.as_py(), to.as_py())
        validity, offsets, data = (own := pa.concat_arrays([s])).buffers()
        changed = bytes(data or b"").translate(bytes(partners.get(byte, byte) for byte in range(256)))
        return pa.Array.from_buffers(pa.string(), len(own), [validity, offsets, pa.py_buffer(changed)])
    return per_distinct(_translate_one, pa.string(), s, from_, to)


def _translate_one(text: str | None, old: str | None, new: str) -> str | None:
    return None if text is None or old is None else text.translate(_partners(old, new))


def _partners(old: str, new: str) -> dict[int, int]:
    """Where a character is named twice, the first counts."""
    return {ord(one): ord(partner) for one, partner in reversed(list(zip(old, new, strict=False)))}


@function(Group.STRINGS, "REPEAT", [TEXT, AS_BIGINT], STRING)
def repeat(s: Values, n: Values) -> pa.Array:
    """`n` times over, and empty if `n` is not positive. A result over 256 MiB is an error."""
    # Arrow reads the counts of null rows too, and takes its time over many copies of nothing.
    times = pc.fill_null(pc.if_else(pc.equal(s, ""), 0, pc.max_element_wise(n, 0)), 0)
    sizes = pc.multiply(pc.binary_length(s).cast(pa.float64()), times.cast(pa.float64(), safe=False))
    reserve(int(pc.sum(sizes).as_py() or 0), len(times))
    return pc.if_else(pc.is_valid(n), pc.binary_repeat(s, times), None)


@function(Group.STRINGS, "SPACE", [AS_BIGINT], STRING)
def space(n: pa.Array) -> pa.Array:
    """`n` spaces, and empty if `n` is not positive. A result over 256 MiB is an error."""
    return repeat(pa.scalar(" "), n)
