"""Checksums by range of keys. Pure.

The ranges are of a hash of the key, since no two databases can be trusted to order keys alike, and a file has no order.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.digests import digests, part_of

_RANGE = pa.uint16()
_RANGES = 1 << _RANGE.bit_width
_ROWS_BEFORE_ADDING_UP = 4 * _RANGES


def prints_of(texts: Sequence[pa.Array], key: Sequence[int], target: int) -> pa.RecordBatch:
    """For each row, a hash of its `key` and one of the whole `row`. Targets share the ranges, so each has its own hash.

    As in SQL, a key with a NULL in it names no row. Such a row is not `keyed`, and stands for itself.
    """
    whole, parts = digests(texts, target), [texts[number] for number in key]
    keyed = reduce(pc.and_, (part.is_valid() for part in parts), pa.repeat(bool(key), len(whole)))
    keys = digests(parts, target) if keyed.true_count else whole
    if 0 < keyed.true_count < len(keyed):
        keys = pc.if_else(keyed, keys, whole)
    return pa.record_batch({"key": keys, "row": part_of(whole, pa.uint64(), 1), "keyed": keyed})


def ranges_of(prints: pa.RecordBatch) -> pa.Array:
    return part_of(prints["key"], _RANGE)


class Checksums:
    """Of one side. They are sums that wrap round, so the order of rows is nothing to them, and a repeat counts."""

    def __init__(self) -> None:
        self._of_target: Counter[int] = Counter()
        self._parts = [pa.table({"range": pa.array([], _RANGE), "sum": pa.array([], pa.uint64())})]
        self._loose_rows = 0

    def add(self, target: int, prints: pa.RecordBatch) -> None:
        self._of_target[target] += pc.sum(prints["row"], min_count=0).as_py()
        self._parts.append(pa.table({"range": ranges_of(prints), "sum": prints["row"]}))
        self._loose_rows += len(prints)
        if self._loose_rows > _ROWS_BEFORE_ADDING_UP:
            self._parts, self._loose_rows = [_added_up(self._parts)], 0

    def of(self, target: int) -> int:
        return self._of_target[target] % (1 << 64)

    def unlike(self, other: Checksums) -> pa.Array:
        """For each range, whether the two differ in it."""
        negated = (part.set_column(1, "sum", pc.negate(part["sum"])) for part in other._parts)
        gaps = _added_up([*self._parts, *negated])
        differing = gaps["range"].filter(pc.not_equal(gaps["sum"], pa.scalar(0, pa.uint64())))
        return pc.is_in(pa.arange(0, _RANGES).cast(_RANGE), differing.combine_chunks())


def _added_up(parts: Sequence[pa.Table]) -> pa.Table:
    sums = pa.concat_tables(parts).group_by("range", use_threads=False).aggregate([("sum", "sum")])
    return pa.table({"range": sums["range"], "sum": sums["sum_sum"]})
