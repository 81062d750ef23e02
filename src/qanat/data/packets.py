"""Picks values out of a block of a wire protocol's rows: one column at a time, for all rows at once."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data import text

_TYPE_CODES = {16: "h", 32: "i", 64: "q"}
_HIGH_HALF = pa.scalar(1 << 32, pa.int64())
_OCTET_BITS = pa.scalar(8, pa.int32())


@lru_cache(maxsize=512)
def int32(value: int) -> pa.Scalar:
    """A plain int would widen the arrays that it meets."""
    return pa.scalar(value, pa.int32())


@lru_cache(maxsize=512)
def int64(value: int) -> pa.Scalar:
    """Arrow is slow to guess the type of a plain int."""
    return pa.scalar(value, pa.int64())


def spread(present: pa.Array, like: pa.Array) -> pa.Array:
    """With a NULL between the values wherever `like` has one."""
    if not like.null_count:
        return present
    return pc.replace_with_mask(pa.nulls(len(like), present.type), like.is_valid(), present)


def positions(places: Iterable[int]) -> pa.Array:
    packed = array("i", places)
    return pa.Array.from_buffers(pa.int32(), len(packed), [None, pa.py_buffer(packed)])


def big_endian(raw: pa.Array, type_: pa.DataType) -> pa.Array:
    """All the bytes of a binary array, as numbers of this type."""
    words = array(_TYPE_CODES[type_.bit_width])
    words.frombytes(text.bytes_of(raw))
    words.byteswap()
    return pa.Array.from_buffers(type_, len(words), [None, pa.py_buffer(words)])


class Block:
    def __init__(self, data: bytes | bytearray, row_count: int) -> None:
        self._buffer = pa.py_buffer(data)
        self._octets = pa.Array.from_buffers(pa.uint8(), len(data), [None, self._buffer])
        self._evens = pa.arange(0, 2 * row_count, 2)

    def number(self, at: pa.Array, places: Iterable[int]) -> pa.Array:
        """From the bytes at these distances from each position, the most significant first."""
        total = None
        for place in places:
            octet = self._octets.take(pc.add(at, int32(place)) if place else at).cast(pa.int32())
            total = octet if total is None else pc.add(pc.shift_left(total, _OCTET_BITS), octet)
        return total

    def values(self, starts: pa.Array, ends: pa.Array, is_null: pa.Array | None) -> pa.Array:
        """A binary array, made by viewing the block as values and the gaps between them, and taking the values."""
        if ends[-1].as_py() > self._buffer.size or pc.less(starts[1:], ends[:-1]).true_count:
            raise pa.ArrowInvalid("a value runs past the end of its row")
        offsets = pc.add(starts, pc.multiply(ends, _HIGH_HALF))
        # Arrow reserves room by the distance from the first offset to the last: half a block for every column, which
        # leaves the heap full of holes. So a last gap, which nobody reads, leads back to the start.
        offsets = pa.concat_arrays([offsets, offsets[:1]])
        view = pa.Array.from_buffers(pa.binary(), 2 * len(starts), [None, offsets.buffers()[1], self._buffer])
        return view.take(self._evens if is_null is None else pc.if_else(is_null, None, self._evens))
