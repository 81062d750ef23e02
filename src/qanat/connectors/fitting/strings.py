"""Into text, binary and array columns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting import bits
from qanat.connectors.fitting.fit import Fit, Misfit, is_whole
from qanat.connectors.losses import Loss
from qanat.data import json_values, text
from qanat.data.lists import with_items
from qanat.data.types import Kind


def to_strings(values: pa.Array, how: Fit) -> pa.Array:
    strings = _as_text(values, how)
    if Loss.NUL_CHARACTERS in how.rules.losses and text.holds_any(strings, "\0"):
        strings = pc.replace_substring(strings, "\0", "")
    limit = how.target.length
    if limit is None or pc.max(pc.binary_length(strings)).as_py() <= limit:
        return strings
    # Servers cut trailing spaces without an error. Those that only pad a CHAR are no part of its value.
    if (how.source.native or "").startswith(("character(", "bpchar")):
        strings = pc.if_else(pc.greater(pc.utf8_length(strings), limit), pc.ascii_rtrim(strings, " "), strings)
    if how.refuse(pc.greater(pc.utf8_length(strings), limit), f"is longer than {limit} characters", Loss.TRUNCATION):
        return pc.utf8_slice_codeunits(strings, 0, limit)
    return strings


def _as_text(values: pa.Array, how: Fit) -> pa.Array:
    if pa.types.is_nested(values.type):
        nested = json_values.to_values(values)
        return pa.array(
            [None if v is None else json_values.write_json(v, how.source.type) for v in nested], pa.string()
        )
    if bits.are_held_by(how.source) and pa.types.is_binary(values.type):
        return bits.as_digits(values, how)
    if bits.are_held_by(how.target) and not text.is_text(values):
        return bits.as_digits(values, how) if is_whole(values) else how.refuse_type(values)
    if pa.types.is_binary(values.type):
        try:
            return values.cast(pa.string())
        except pa.ArrowInvalid:
            return how.mend(values, values.is_valid(), _require_utf8).cast(pa.string())
    if how.source.type.kind is Kind.ARRAY:
        is_unusual = pc.match_substring_regex(values, r"^(\{\{|\[)")
        how.refuse(
            is_unusual, "is an array with several dimensions or its own bounds, which only an array column holds"
        )
    return text.render(values)


def _require_utf8(value: bytes) -> bytes:
    try:
        value.decode()
    except UnicodeDecodeError:
        raise Misfit(0, "is not UTF-8 text") from None
    return value


def to_bytes(values: pa.Array, how: Fit) -> pa.Array:
    native = how.target.native or ""
    is_bit_digits = bits.are_held_by(how.source) and text.is_text(values)
    if bits.are_held_by(how.target) and (is_whole(values) or is_bit_digits):
        return bits.as_bytes(values, how)
    if not (pa.types.is_binary(values.type) or how.source.type.kind is Kind.STRING):
        how.refuse_type(values)
    data, limit = values.cast(pa.binary()), how.target.length
    if limit is None:
        return data
    if native.startswith("binary("):
        how.refuse(pc.less(pc.binary_length(data), limit), f"is shorter than {limit} bytes, and would be padded")
    if how.refuse(pc.greater(pc.binary_length(data), limit), f"is longer than {limit} bytes", Loss.TRUNCATION):
        return pc.binary_slice(data, 0, limit)
    return data


def to_array_literals(values: pa.Array, how: Fit, fit: Callable[[pa.Array, Fit], pa.Array]) -> pa.Array:
    """PostgreSQL's `{"a",NULL}`."""
    if text.is_text(values):
        return values
    if not pa.types.is_list(values.type):
        how.refuse_type(values)
    source = replace(how.source, type=json_values.layout_of(how.source.type).children[0])
    item_type = how.target.type.children[0] if how.target.type.children else how.target.type
    target = replace(how.target, type=item_type, native=(how.target.native or "").removesuffix("[]"))
    if target.native == "bytea" or pa.types.is_nested(values.type.value_type):
        how.refuse_type(values)
    try:
        items = fit(values.flatten(), Fit(source, target, how.rules))
    except Misfit as misfit:
        row = pc.list_parent_indices(values)[misfit.row].as_py()
        raise Misfit(row, f"has an item that {misfit.reason}", misfit.loss, column=target.name) from None
    escaped = pc.replace_substring_regex(text.render(items), r'(["\\])', r"\\\1")
    quoted = pc.fill_null(text.joined('"', escaped, '"'), "NULL")
    return text.joined("{", pc.binary_join(with_items(values, quoted), ","), "}")
