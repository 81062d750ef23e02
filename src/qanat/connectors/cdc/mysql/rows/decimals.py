"""DECIMAL is stored as big-endian groups of up to nine digits.

The first bit is set unless the value is negative, and then all bits are inverted.
"""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.cdc.mysql.rows.arrays import big_endian, bits
from qanat.data import text
from qanat.data.packets import int64

_GROUP_BYTES = (0, 1, 1, 2, 2, 3, 3, 4, 4, 4)


def _groups(precision: int, scale: int) -> tuple[list[int], list[int]]:
    """The digits in each group, before the point and after it. The short groups are the outermost."""
    whole = precision - scale
    before, after = [whole % 9, *[9] * (whole // 9)], [*[9] * (scale // 9), scale % 9]
    return list(filter(None, before)), list(filter(None, after))


def width_of(precision: int, scale: int) -> int:
    return sum(_GROUP_BYTES[digits] for side in _groups(precision, scale) for digits in side)


def texts(raw: pa.Array, precision: int, scale: int) -> pa.Array:
    """With leading zeros."""
    before, after = _groups(precision, scale)
    inversion = pc.subtract(bits(big_endian(raw, 0, 1), 7, 1), int64(1))
    parts, at = [], 0
    for digits in before + after:
        width = _GROUP_BYTES[digits]
        group = bits(pc.bit_wise_xor(big_endian(raw, at, width), inversion), 0, 8 * width - (at == 0))
        parts.append(pc.ascii_lpad(group.cast(pa.string()), digits, "0"))
        at += width
    sign = pc.if_else(inversion.cast(pa.bool_()), "-0", "0")
    return text.joined(sign, *parts[: len(before)], "." if after else "", *parts[len(before) :])


def text_of(raw: bytes, precision: int, scale: int) -> str:
    """One value, as the server prints it."""
    before, after = _groups(precision, scale)
    is_negative = raw[0] < 0x80
    plain = bytes(byte ^ 0xFF * is_negative for byte in (raw[0] ^ 0x80, *raw[1:]))
    digits, at = "", 0
    for count in before + after:
        digits += f"{int.from_bytes(plain[at : at + _GROUP_BYTES[count]]):0{count}}"
        at += _GROUP_BYTES[count]
    whole, fraction = digits[: precision - scale].lstrip("0") or "0", digits[precision - scale :]
    return "-" * is_negative + whole + (f".{fraction}" if fraction else "")
