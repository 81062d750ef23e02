"""Takes the rows of MySQL's text protocol apart.

A value starts with one byte: its length (under 251); 251 for NULL; or 252, 253 or 254, and then a length of
2, 3 or 8 bytes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.packets import Block, int32, positions

_NULL = 251
_LENGTH_WIDTHS = {252: 2, 253: 3, 254: 8}
_USED_WIDTH = 4
"""A packet is at most 1 GB, so the rest of a length is zeros."""


def split_columns(data: bytes | bytearray, row_starts: Sequence[int], column_count: int) -> Iterator[pa.Array]:
    """One binary array for each column."""
    block, at = Block(data, len(row_starts)), positions(row_starts)
    for _ in range(column_count):
        first = block.number(at, [0])
        starts, at = value_bounds(block, at, first)
        is_null = pc.equal(first, int32(_NULL))
        yield block.values(starts, at, is_null if is_null.true_count else None)


def value_bounds(block: Block, at: pa.Array, first: pa.Array | None = None) -> tuple[pa.Array, pa.Array]:
    """Where the value at each position starts and ends, without its length. `first` is the byte there."""
    first = block.number(at, [0]) if first is None else first
    starts, lengths = pc.add(at, int32(1)), first
    if (highest := pc.max(first).as_py()) >= _NULL:
        lengths = pc.if_else(pc.equal(first, int32(_NULL)), int32(0), first)
    for mark, width in _LENGTH_WIDTHS.items():
        if highest >= mark:
            is_long = pc.equal(first, int32(mark))
            length = block.number(pc.if_else(is_long, starts, None), reversed(range(min(width, _USED_WIDTH))))
            lengths = pc.if_else(is_long, length, lengths)
            starts = pc.if_else(is_long, pc.add(starts, int32(width)), starts)
    return starts, pc.add(starts, lengths)
