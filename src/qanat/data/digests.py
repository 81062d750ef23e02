"""Hashes of rows, for telling them apart in bulk. They guard against accidents, not against forgers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, repeat

import mmh3
import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.packets import positions

# No UTF-8 text holds these bytes, so rows that differ never join into the same line.
_BETWEEN = pa.scalar(b"\xff", pa.binary())
_NULL = b"\xfe"
_DIGEST = pa.binary(16)
_FACTORS = pa.array([0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53], pa.uint64())
_SHIFT = pa.scalar(33, pa.uint64())
_NO_NUMBER = pa.scalar(0x9E3779B97F4A7C15, pa.uint64())
"""Stands for NULL."""


def digests(texts: Sequence[pa.Array], salt: int = 0) -> pa.Array:
    """16 bytes for each row of these columns. Arrow has no hash kernel, but no Python code runs for a row."""
    columns = [column.view(pa.binary()) for column in texts]
    lines = pc.binary_join_element_wise(*columns, _BETWEEN, null_handling="replace", null_replacement=_NULL)
    return _hashed(lines, salt)


def digests_of_pieces(data: bytearray, sizes: Sequence[int], salt: int = 0) -> pa.Array:
    """For rows that lie end to end."""
    offsets = positions(accumulate(sizes, initial=0)).buffers()[1]
    return _hashed(pa.Array.from_buffers(pa.binary(), len(sizes), [None, offsets, pa.py_buffer(data)]), salt)


def mixed(hashes: pa.Array, numbers: Sequence[pa.Array]) -> pa.Array:
    """Each row's `uint64` hash, with its `uint64` of each column worked in by MurmurHash3's last step."""
    for column in numbers:
        hashes = pc.bit_wise_xor(hashes, pc.fill_null(column, _NO_NUMBER))
        for factor in _FACTORS:
            hashes = pc.multiply(pc.bit_wise_xor(hashes, pc.shift_right(hashes, _SHIFT)), factor)
    return pc.bit_wise_xor(hashes, pc.shift_right(hashes, _SHIFT))


def _hashed(lines: pa.Array, salt: int) -> pa.Array:
    data = b"".join(map(mmh3.mmh3_x64_128_digest, lines.to_pylist(), repeat(salt)))
    return pa.Array.from_buffers(_DIGEST, len(lines), [None, pa.py_buffer(data)])


def part_of(digests: pa.Array, type_: pa.DataType, number: int = 0) -> pa.Array:
    """Each digest is taken for a row of integers of this type, and gives the one with this number."""
    in_each = _DIGEST.bit_width // type_.bit_width
    start, end = digests.offset * in_each, (digests.offset + len(digests)) * in_each
    return pa.Array.from_buffers(type_, end, [None, digests.buffers()[1]]).take(pa.arange(start + number, end, in_each))
