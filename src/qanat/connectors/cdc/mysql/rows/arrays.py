"""Steps that the decoders of several types share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.packets import int64


def viewed(raw: pa.Array, type_: pa.DataType) -> pa.Array:
    return raw.cast(pa.binary(type_.byte_width)).view(type_)


def little_endian(raw: pa.Array, width: int) -> pa.Array:
    """Values of up to 8 bytes, as int64. Only those of 8 can be negative."""
    padded = pc.binary_replace_slice(raw, width, width, bytes(8 - width)) if width < 8 else raw
    return viewed(padded, pa.int64())


def big_endian(raw: pa.Array, start: int, width: int) -> pa.Array:
    return little_endian(pc.binary_reverse(pc.binary_slice(raw, start, start + width)), width)


def bits(numbers: pa.Array, lowest: int, count: int) -> pa.Array:
    return pc.bit_wise_and(pc.shift_right(numbers, int64(lowest)), int64((1 << count) - 1))


def each(values: pa.Array, convert: Callable[[Any], object], type_: pa.DataType) -> pa.Array:
    """One Python call for each distinct value."""
    coded = values.dictionary_encode()
    return pa.array(list(map(convert, coded.dictionary.to_pylist())), type_).take(coded.indices)
